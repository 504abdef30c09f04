"""Intervals that repeat, seen within one period."""

from bisect import bisect_right

import numpy as np

from hopcast.base.arrays import Ints


def folded(starts: Ints, ends: Ints, periods: Ints, period: int) -> tuple[Ints, Ints, Ints]:
    """Return all places that these repeating intervals take in one `period`, and the row that each is from.

    Each starts within the period, and may end after it.
    """
    steps = np.gcd(periods, period)
    counts = period // steps
    rows = np.repeat(np.arange(len(starts)), counts)
    turns = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    firsts = (starts % steps)[rows] + turns * steps[rows]
    return firsts, firsts + (ends - starts)[rows], rows


def merged(starts: Ints, ends: Ints, least_gap: int | Ints = 1) -> tuple[Ints, Ints]:
    """Return the union in rising order, in which gaps shorter than `least_gap` are filled."""
    if not len(starts):
        return starts, ends
    order = np.argsort(starts)
    starts = starts[order]
    ends = np.maximum.accumulate(ends[order])
    least = least_gap if isinstance(least_gap, int) else least_gap[order][1:]
    breaks = np.flatnonzero(starts[1:] - ends[:-1] >= least)
    return np.concatenate((starts[:1], starts[breaks + 1])), np.concatenate((ends[breaks], ends[-1:]))


def gaps(starts: Ints, ends: Ints, period: int, least_gap: int = 1) -> tuple[Ints, Ints]:
    """Return the gaps between folded intervals, of which there is at least one. The last may wrap around."""
    starts, ends = merged(starts, ends, least_gap)
    firsts = np.maximum(ends, ends[-1] - period)
    lasts = np.append(starts[1:], starts[0] + period)
    kept = lasts - firsts >= least_gap
    return firsts[kept], lasts[kept]


class Busy:
    """Folded intervals, for many single look-ups."""

    def __init__(self, starts: Ints, ends: Ints, period: int, least_gap: int = 1) -> None:
        turns = np.array([[-period], [0], [period]])
        starts, ends = merged((starts + turns).ravel(), (ends + turns).ravel(), least_gap)
        self._starts: list[int] = starts.tolist()
        self._ends: list[int] = ends.tolist()
        self._period = period

    def overlap(self, start: int, end: int) -> int:
        """Return how much later this interval must start to pass the first that it overlaps, or else 0."""
        within = start % self._period
        first = bisect_right(self._ends, within)
        if first == len(self._ends) or self._starts[first] >= within + end - start:
            return 0
        return self._ends[first] - within
