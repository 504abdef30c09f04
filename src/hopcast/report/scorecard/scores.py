"""Our numbers with their 95% intervals, from rows of predictions or from a value for each seed."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from hopcast.evaluation.bootstrap import ENDS, Bootstrap, Estimate
from hopcast.report.scorecard.rules import Gap, NotTestableError, Value


def _bootstrap(*tables: pd.DataFrame) -> Bootstrap:
    if any(rows.empty for rows in tables):
        raise NotTestableError("The results have no flow of the sort that it is about.")
    return Bootstrap(pd.concat([rows["network"] for rows in tables]))


def _estimate(bootstrap: Bootstrap, rows: pd.DataFrame, column: str, median: bool, name: str) -> Estimate:
    statistic = bootstrap.median if median else bootstrap.mean
    # Labels and other data have no seed.
    return statistic(rows if "seed" in rows else rows.assign(seed=0), rows[column], name)


def score(rows: pd.DataFrame, column: str = "error", median: bool = False) -> Value:
    """Return the mean or the median of a column that is never negative."""
    estimate = _estimate(_bootstrap(rows), rows, column, median, "first")
    return Value.of(estimate.value, *estimate.interval(least=0))


def _gap(first: Estimate, second: Estimate) -> Gap:
    difference = first - second
    return Gap(Value.of(difference.value, *difference.interval()), first.value, second.value)


def gap(first: pd.DataFrame, second: pd.DataFrame, column: str = "error", median: bool = False) -> Gap:
    """Return the first rows' score minus the second's, on the same resampled networks."""
    bootstrap = _bootstrap(first, second)
    return _gap(
        _estimate(bootstrap, first, column, median, "first"),
        _estimate(bootstrap, second, column, median, "second"),
    )


def gap_of_gaps(first: tuple[pd.DataFrame, pd.DataFrame], second: tuple[pd.DataFrame, pd.DataFrame]) -> Gap:
    """Return the gap in median error between the first two sets of rows, minus that between the others."""
    bootstrap = _bootstrap(*first, *second)

    def difference(pair: tuple[pd.DataFrame, pd.DataFrame], name: str) -> Estimate:
        left, right = (
            _estimate(bootstrap, rows, "error", True, f"{name} {number}") for number, rows in enumerate(pair)
        )
        return left - right

    return _gap(difference(first, "first"), difference(second, "second"))


def r_squared(rows: pd.DataFrame) -> Value:
    """Return R², for which each resample has its own variance of the labels."""
    bootstrap = _bootstrap(rows)
    centred = rows["actual"] - rows["actual"].mean()
    residual = bootstrap.mean(rows, (rows["predicted"] - rows["actual"]) ** 2, "residual")
    mean = bootstrap.mean(rows, centred, "mean")
    square = bootstrap.mean(rows, centred**2, "square")
    if not square.value:
        raise NotTestableError("The labels do not vary, so there is no R².")
    with np.errstate(divide="ignore", invalid="ignore"):
        samples = 1 - residual.samples / (square.samples - mean.samples**2)
    estimate = Estimate(1 - residual.value / square.value, samples)
    return Value.of(estimate.value, *estimate.interval(most=1))


def over_seeds(values: "pd.Series[float]", least: float = -np.inf, most: float = np.inf) -> Value:
    """Return the mean of a value for each seed. Its interval leaves out the choice of the networks."""
    mean = values.mean()
    if len(values) < 2:
        return Value.of(mean)
    ends = mean + stdtrit(len(values) - 1, ENDS) * values.std() / np.sqrt(len(values))
    return Value.of(mean, *ends.clip(least, most))


def gap_over_seeds(first: "pd.Series[float]", second: "pd.Series[float]") -> Gap:
    """Return the gap between two values that each seed's model has."""
    return Gap(over_seeds(first - second), float(first.mean()), float(second.mean()))
