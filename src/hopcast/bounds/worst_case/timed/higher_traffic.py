"""What goes before the frames of a timed queue."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.worst_case.arrivals import Arrivals, Total
from hopcast.bounds.worst_case.curves import Curve
from hopcast.bounds.worst_case.repeating import Tally, whole_ps


class HigherTraffic:
    """The traffic of higher classes that counts: frames with their times on the link, and a curve."""

    def __init__(
        self, frames: tuple[Floats, Floats, Floats] | None, period_ps: float, rest: Sequence[Arrivals]
    ) -> None:
        """`frames` has their earliest starts, their latest ends and how much of each can be in the way."""
        self.has_frames = frames is not None
        self.has_curve = bool(rest)
        self.rate = 0.0
        if frames:
            starts_ps, ends_ps, amounts_ps = frames
            self._started = Tally(starts_ps, amounts_ps, period_ps)
            self._ended = Tally(ends_ps, amounts_ps, period_ps)
            self.rate += self._ended.before.period_ps / period_ps
        if rest:
            self._rest = Total(rest)
            self.rate += self._rest.line.rate

    @cached_property
    def _curve(self) -> Curve:
        return self._rest.curve(8 * self._rest.line.burst_ps / max(1 - self.rate, 0.01))

    def __bool__(self) -> bool:
        return self.has_frames or self.has_curve

    def done_ps(self, times_ps: Floats) -> Floats | float:
        """Return how much of the frames is surely over."""
        if not self.has_frames:
            return 0.0
        ended = self._ended
        coming = ended.times.first_above(times_ps)
        return np.maximum(ended.before[coming], ended.before[coming + 1] - (ended.times[coming] - times_ps))

    def due_ps(self, since_ps: Floats, times_ps: Floats) -> tuple[Floats | float, Floats | float]:
        """Return how much can have started, of the curve only `since_ps`, and how fast that rises."""
        due_ps = self._started.up_to(times_ps) if self.has_frames else 0.0
        if not self.has_curve:
            return due_ps, 0.0
        spans_ps = np.maximum(times_ps - since_ps, 0)
        values_ps, slopes = self._curve.at(spans_ps)
        is_far = spans_ps > self._curve.horizon_ps
        line = self._rest.line
        values_ps = np.where(is_far, line.burst_ps + line.rate * spans_ps, values_ps)
        return due_ps + whole_ps(values_ps), np.where(is_far, line.rate, slopes)
