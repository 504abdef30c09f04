"""Intervals for a count of packets that come in episodes: those that are late, or lost.

It is Fay and Feuer's gamma interval (Statistics in Medicine 16, 1997) for a sum of rare episodes.
The upper end allows for one more episode that the runs did not meet. So it is never 0, and where the count
rests on few episodes it is far above it. With many, it becomes Student's interval.
"""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats

_TINY = 1e-300
_BISECTIONS = 30


@dataclass(frozen=True)
class Episodes:
    dispersion: Floats
    """The count's variance over its mean."""
    episode: Floats
    """What one more episode would add."""

    def upper(self, count: Floats, student: float) -> Floats:
        return _gamma_quantile(count + self.episode, self.dispersion * count + self.episode**2, student)

    def lower(self, count: Floats, student: float) -> Floats:
        return _gamma_quantile(count, self.dispersion * count, -student)

    def surely_below(self, limit: Floats, student: float) -> Floats:
        """The largest count whose upper end is within the limit; NaN if not even that of 0 is."""
        low = np.zeros_like(limit)
        high = limit
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            holds = self.upper(middle, student) <= limit
            low = np.where(holds, middle, low)
            high = np.where(holds, high, middle)
        return np.where(self.upper(low, student) <= limit, low, np.nan)

    def surely_above(self, limit: Floats, student: float) -> Floats:
        """The least count whose lower end reaches the limit."""
        low = limit
        high = 2 * limit + 4 * student**2 * self.dispersion
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            holds = self.lower(middle, student) >= limit
            low = np.where(holds, low, middle)
            high = np.where(holds, middle, high)
        return high


def _gamma_quantile(mean: Floats, variance: Floats, deviations: float) -> Floats:
    """By Wilson and Hilferty's cube, which takes Student's quantile in place of the normal one."""
    spread = variance / np.maximum(9 * mean**2, _TINY)
    return mean * np.maximum(1 - spread + deviations * np.sqrt(spread), 0) ** 3
