"""The latest time of one event as a function of the time of another, such as a frame's end by its arrival."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.worst_case.repeating import Repeating, Spans, ranges


@dataclass(frozen=True)
class LatestTimes:
    """It repeats, in pieces. From its start on, each rises with time from its first value up to its last."""

    starts_ps: Floats
    firsts_ps: Floats
    lasts_ps: Floats
    period_ps: float

    @classmethod
    def at_once(cls, period_ps: float) -> "LatestTimes":
        return cls(np.zeros(1), np.zeros(1), np.array([period_ps - 1.0]), period_ps)

    @classmethod
    def within(cls, spans: Spans) -> "LatestTimes":
        """Of an event that is due by some time, and happens only within the spans or at their ends."""
        return cls(spans.starts.values_ps, spans.starts.values_ps, spans.ends.values_ps, spans.period_ps)

    @property
    def longest_delay_ps(self) -> float:
        return float((self.firsts_ps - self.starts_ps).max())

    def later(self, by_ps: float) -> "LatestTimes":
        return LatestTimes(self.starts_ps, self.firsts_ps + by_ps, self.lasts_ps + by_ps, self.period_ps)

    def _from(self, times_ps: Floats) -> tuple[Floats, Floats]:
        """Return its value at each time, and the last one of that piece."""
        starts = Repeating(self.starts_ps, self.period_ps)
        numbers = starts.first_above(times_ps) - 1
        lasts_ps = Repeating(self.lasts_ps, self.period_ps)[numbers]
        firsts_ps = Repeating(self.firsts_ps, self.period_ps)[numbers]
        return np.minimum(firsts_ps + times_ps - starts[numbers], lasts_ps), lasts_ps

    def _of_pieces(self, starts_ps: Floats, firsts_ps: Floats, lasts_ps: Floats) -> "LatestTimes":
        """Return these pieces without the empty ones, and with last values that they reach."""
        lengths_ps = np.diff(starts_ps, append=starts_ps[0] + self.period_ps)
        lasts_ps = np.minimum(lasts_ps, firsts_ps + lengths_ps - 1)
        kept = lengths_ps > 0
        return LatestTimes(starts_ps[kept], firsts_ps[kept], lasts_ps[kept], self.period_ps)

    def then(self, other: "LatestTimes") -> "LatestTimes":
        """Return the other's value at this one's. Its period must divide this one's."""
        starts = Repeating(other.starts_ps, other.period_ps)
        own, theirs = ranges(starts.first_above(self.firsts_ps) - 1, starts.first_above(self.lasts_ps))
        entered_ps = np.maximum(starts[theirs], self.firsts_ps[own])
        firsts_ps, lasts_ps = other._from(entered_ps)
        return self._of_pieces(
            self.starts_ps[own] + entered_ps - self.firsts_ps[own],
            firsts_ps,
            np.minimum(lasts_ps, firsts_ps + self.lasts_ps[own] - entered_ps),
        )

    def least(self, other: "LatestTimes") -> "LatestTimes":
        """Return the earlier of two that have the same period and the same first start."""
        starts_ps = np.union1d(self.starts_ps, other.starts_ps)
        firsts_ps, lasts_ps = np.minimum(self._from(starts_ps), other._from(starts_ps))
        return self._of_pieces(starts_ps, firsts_ps, lasts_ps)
