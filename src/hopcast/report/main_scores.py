"""The one score of each model that a report opens with."""

import pandas as pd

from hopcast.evaluation.evaluate import ALL_TARGETS, measure_of
from hopcast.tables.statistics import short_name


def error_of(row: "pd.Series") -> float:
    return float(row["_".join(measure_of(row["target"]))])


def main_scores(metrics: pd.DataFrame) -> pd.DataFrame:
    """Rows of the metrics, with each experiment's best model first.

    They are those of all targets together, or else of the mean delay, or else of the first target.
    """
    parts = []
    for _, rows in metrics.groupby("experiment", sort=False):
        targets = list(rows["target"])
        main = next(target for target in (ALL_TARGETS, "mean_s", *targets) if target in targets)
        own = rows[rows["target"] == main]
        parts.append(own.loc[own.apply(error_of, axis=1).sort_values(kind="stable").index])
    return pd.concat(parts) if parts else metrics


def scored_on(rows: pd.DataFrame) -> str:
    """Of one experiment's main scores."""
    target = rows["target"].iloc[0]
    if target == ALL_TARGETS and (count := rows["targets"].max()) > 1:
        return f"{count} statistics"
    return {ALL_TARGETS: "one statistic", "mean_s": "mean delay"}.get(target) or short_name(target)
