"""The one score of each model that a report opens with."""

from collections.abc import Sequence

import pandas as pd

from hopcast.evaluation.curves import at_largest_size
from hopcast.evaluation.evaluate import ALL_TARGETS, measure_of
from hopcast.tables.statistics import short_name


def error_of(row: "pd.Series") -> float:
    return float(row["_".join(measure_of(row["target"]))])


def main_target(targets: Sequence[str]) -> str:
    """Return all targets together if they were scored, or else the mean delay, or else the first target."""
    return next(target for target in (ALL_TARGETS, "mean_s", *targets) if target in targets)


def main_rows(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return each model's rows of its experiment's main target. A learning curve has one for each point."""
    main = metrics.groupby("experiment")["target"].transform(lambda own: main_target(list(own)))
    return metrics[metrics["target"] == main]


def main_scores(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each model, with each experiment's best first. A curve has its last point."""
    parts = [
        rows.loc[rows.apply(error_of, axis=1).sort_values(kind="stable").index]
        for _, rows in main_rows(at_largest_size(metrics)).groupby("experiment", sort=False)
    ]
    return pd.concat(parts) if parts else metrics


def scored_on(rows: pd.DataFrame) -> str:
    """Of one experiment's main scores."""
    target = rows["target"].iloc[0]
    if target == ALL_TARGETS and (count := rows["targets"].max()) > 1:
        return f"{count} statistics"
    return {ALL_TARGETS: "one statistic", "mean_s": "mean delay"}.get(target) or short_name(target)
