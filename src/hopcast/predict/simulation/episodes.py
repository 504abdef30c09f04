"""Intervals for a count of packets that come in episodes: those that are late, or lost.

It is Fay and Feuer's gamma interval (Statistics in Medicine 16, 1997) for a sum of rare episodes.
The upper end allows for one more episode that the runs did not meet. So it is never 0, and where the count
rests on few episodes it is far above it. With many, it becomes Student's interval.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numba.extending import register_jitable

from hopcast.base.arrays import Floats
from hopcast.base.compile_cache import cached

_TINY = 1e-300
_BISECTIONS = 30


@dataclass(frozen=True)
class Episodes:
    dispersion: Floats
    """The count's variance over its mean."""
    episode: Floats
    """What one more episode would add."""

    def upper(self, count: Floats, student: float) -> Floats:
        return _upper(count, self.dispersion, self.episode, student)

    def lower(self, count: Floats, student: float) -> Floats:
        return _lower(count, self.dispersion, student)

    def surely_below(self, limit: Floats, student: float) -> Floats:
        """The largest count whose upper end is within the limit; NaN if not even that of 0 is."""
        count = np.empty(len(limit))
        _find_largest_below(limit, self.dispersion, self.episode, student, count)
        return np.where(self.upper(count, student) <= limit, count, np.nan)

    def surely_above(self, limit: Floats, student: float) -> Floats:
        """The least count whose lower end reaches the limit."""
        count = np.empty(len(limit))
        _find_least_above(limit, self.dispersion, student, count)
        return count


@cached
@njit(error_model="numpy")
def _find_largest_below(
    limits: Floats, dispersions: Floats, episodes: Floats, student: float, counts: Floats
) -> None:
    for flow in range(len(limits)):
        limit = limits[flow]
        low = 0.0
        high = limit
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            if _upper(middle, dispersions[flow], episodes[flow], student) <= limit:
                low = middle
            else:
                high = middle
        counts[flow] = low


@cached
@njit(error_model="numpy")
def _find_least_above(limits: Floats, dispersions: Floats, student: float, counts: Floats) -> None:
    for flow in range(len(limits)):
        limit = limits[flow]
        low = limit
        high = 2 * limit + 4 * student**2 * dispersions[flow]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            if _lower(middle, dispersions[flow], student) >= limit:
                high = middle
            else:
                low = middle
        counts[flow] = high


# Python calls these with an array of all flows, and the compiled loops with one flow's numbers.
@register_jitable
def _upper(count: Floats, dispersion: Floats, episode: Floats, student: float) -> Floats:
    return _gamma_quantile(count + episode, dispersion * count + episode**2, student)


@register_jitable
def _lower(count: Floats, dispersion: Floats, student: float) -> Floats:
    return _gamma_quantile(count, dispersion * count, -student)


@register_jitable
def _gamma_quantile(mean: Floats, variance: Floats, deviations: float) -> Floats:
    """By Wilson and Hilferty's cube, which takes Student's quantile in place of the normal one."""
    spread = variance / np.maximum(9 * mean**2, _TINY)
    return mean * np.maximum(1 - spread + deviations * np.sqrt(spread), 0) ** 3
