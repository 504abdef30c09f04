"""How often the 90% intervals hold, and how wide they are."""

import numpy as np
import pandas as pd

from hopcast.base.error_measures import coverage_percent, interval_ratio, is_covered
from hopcast.evaluation.bootstrap import Bootstrap
from hopcast.evaluation.curves import SIZE, each_point
from hopcast.evaluation.evaluate import ALL_TARGETS

REFERENCE = "hop-count"


def _ratio_at(rows: pd.DataFrame, percent: float) -> float:
    """The width of these intervals, if they were stretched in the logarithm to hold that often."""
    error, down, up = (np.log(rows[name] / rows["predicted"]) for name in ("actual", "lower", "upper"))
    stretch = np.quantile(np.maximum(error / down, error / up), percent / 100)
    return float(np.exp(stretch * np.median(up - down)))


def coverage_by_target(predictions: pd.DataFrame) -> pd.DataFrame:
    table = []
    for experiment, size, runs in each_point(predictions.dropna(subset=["actual", "lower"])):
        for target, part in [(ALL_TARGETS, runs), *runs.groupby("target", sort=False)]:
            reference = part[part["model"] == REFERENCE]
            for model, rows in part.groupby("model", sort=False):
                ends = rows["lower"], rows["upper"]
                percent = coverage_percent(rows["actual"], *ends)
                covered = 100.0 * is_covered(rows["actual"], *ends)
                low, high = Bootstrap(rows["network"]).mean(rows, covered, str(model)).interval(0, 100)
                matched = _ratio_at(reference, percent) if len(reference) else np.nan
                ratio = interval_ratio(*ends)
                table.append((experiment, model, target, percent, low, high, ratio, matched, size))
    columns = [
        "coverage_percent",
        "coverage_low_percent",
        "coverage_high_percent",
        "ratio",
        "hop_count_ratio",
    ]
    frame = pd.DataFrame(table, columns=["experiment", "model", "target", *columns, SIZE]).astype(
        {SIZE: "Int64"}
    )
    return frame.assign(labels=predictions.attrs["labels"])


def coverage_by_network(predictions: pd.DataFrame) -> pd.DataFrame:
    rows = predictions.dropna(subset=["actual", "lower"])
    covered = rows.assign(coverage_percent=100.0 * is_covered(rows["actual"], rows["lower"], rows["upper"]))
    key = ["experiment", "model", "network", SIZE]
    columns = covered.reindex(columns=[*key, "coverage_percent"]).astype({SIZE: "Int64"})
    table = columns.groupby(key, sort=False, dropna=False)["coverage_percent"].mean()
    return table.reset_index().assign(labels=predictions.attrs["labels"])
