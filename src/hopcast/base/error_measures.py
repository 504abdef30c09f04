"""The one definition of every error measure."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def relative_error(actual: ArrayLike, predicted: ArrayLike) -> NDArray[np.float64]:
    """|predicted / actual - 1|"""
    return np.abs(np.asarray(predicted, np.float64) / np.asarray(actual, np.float64) - 1)


def mape_percent(actual: ArrayLike, predicted: ArrayLike) -> float:
    return 100 * float(np.mean(relative_error(actual, predicted)))


def mdape_percent(actual: ArrayLike, predicted: ArrayLike) -> float:
    return 100 * float(np.median(relative_error(actual, predicted)))


def absolute_error(actual: ArrayLike, predicted: ArrayLike) -> NDArray[np.float64]:
    return np.abs(np.asarray(predicted, np.float64) - np.asarray(actual, np.float64))


def mae_points(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Of a share, such as the loss, in percentage points."""
    return 100 * float(np.mean(absolute_error(actual, predicted)))


def r_squared(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The share of the variance that is explained; NaN if there is none."""
    variance = float(np.var(np.asarray(actual, np.float64)))
    return 1 - float(np.mean(absolute_error(actual, predicted) ** 2)) / variance if variance else np.nan


def under_half_percent(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The share of predictions under half the truth. A MAPE forgives these: none costs over 100%."""
    return 100 * float(np.mean(np.asarray(predicted) < np.asarray(actual) / 2))


def is_covered(actual: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> NDArray[np.bool_]:
    return np.less_equal(lower, actual) & np.less_equal(actual, upper)


def coverage_percent(actual: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> float:
    return 100 * float(np.mean(is_covered(actual, lower, upper)))


def interval_ratio(lower: ArrayLike, upper: ArrayLike) -> float:
    """The median of upper / lower."""
    return float(np.median(np.divide(upper, lower)))
