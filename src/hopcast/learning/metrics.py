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
