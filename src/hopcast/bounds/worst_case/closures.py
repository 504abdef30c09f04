"""The time that gates keep a queue from sending, at the worst phase, as traffic that goes first."""

import math

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.worst_case.arrivals import Arrivals
from hopcast.bounds.worst_case.curves import Curve, Line
from hopcast.bounds.worst_case.repeating import MOST_PAIRS, Repeating, Spans, rising_steps


class Closures(Arrivals):
    """Of slots that repeat. The worst moment to start waiting is one at which a slot has just been missed."""

    def __init__(
        self, starts_ps: Floats, sent_ps: Floats, reaches_ps: Floats, missed_ps: Floats, cycle_ps: float
    ) -> None:
        """Each slot sends at least `sent_ps`, and starts a frame that has less than its reach ahead of it."""
        self._starts = Repeating(starts_ps, cycle_ps)
        self._before = Repeating.of_sums(sent_ps)
        self._reaches = Repeating(self._before.values_ps + reaches_ps, self._before.period_ps)
        self._missed_ps = missed_ps
        self._known_ps = 0.0
        self._steps = np.zeros(0), np.zeros(0)
        self.share = min(self._before.period_ps / cycle_ps, 1.0)
        before_ps = self._before.values_ps
        latest_ps = (starts_ps - before_ps / self.share).max()
        self.latency_ps = float(latest_ps - (missed_ps - (before_ps + sent_ps) / self.share).min())
        """It sends at least its `share` of all that is left of a time after this."""
        self.line = Line(self.share * self.latency_ps, 1 - self.share)

    @classmethod
    def of_gate(cls, windows: Spans) -> "Closures":
        """Return the time for which a gate is closed."""
        lengths_ps = windows.lengths_ps
        return cls(
            windows.starts.values_ps, lengths_ps, lengths_ps, windows.ends.values_ps, windows.period_ps
        )

    def _steps_until(self, ahead_ps: float) -> tuple[Floats, Floats]:
        """Return from how much ahead of it on a frame loses how much time, at most."""
        if ahead_ps <= self._known_ps:
            return self._steps
        firsts = np.arange(len(self._starts)) + 1
        sent_ps = self._before[firsts]
        needed = int((self._before.first_above(sent_ps + 2 * ahead_ps) - firsts).max()) + 1
        count = min(needed, max(MOST_PAIRS // len(firsts), 2))
        slots = firsts[:, None] + np.arange(count)
        lost_ps = self._starts[slots] - self._missed_ps[:, None] - (self._before[slots] - sent_ps[:, None])
        levels_ps = self._reaches[slots - 1] - sent_ps[:, None]
        levels_ps[:, 0] = 0
        covered_ps = float((self._reaches[slots[:, -1]] - sent_ps).min())
        levels_ps, lost_ps = rising_steps(levels_ps, lost_ps, covered_ps)
        self._steps = np.append(levels_ps, covered_ps), lost_ps
        self._known_ps = covered_ps if count == needed else math.inf
        return self._steps

    def waits(self, most_ps: float) -> Curve:
        """Return how long a frame may wait, by what is ahead of it."""
        levels_ps, lost_ps = self._steps_until(most_ps)
        by_line_ps = self.latency_ps + levels_ps[-1] / self.share
        values_ps = np.append(levels_ps[:-1] + lost_ps, by_line_ps)
        slopes = np.append(np.ones(len(lost_ps)), 1 / self.share)
        return Curve(levels_ps, values_ps, slopes, math.inf).until(most_ps)

    def curve(self, horizon_ps: float) -> Curve:
        waits = self.waits(horizon_ps)
        # It sends for as long as the wait rises, and nothing while that jumps.
        pauses_ps = np.append(0.0, waits.end_values_ps[:-1])
        starts_ps = np.maximum.accumulate(np.column_stack([pauses_ps, waits.values_ps]).ravel())
        slopes = np.column_stack([np.ones(len(pauses_ps)), 1 - 1 / waits.slopes]).ravel()
        return Curve(starts_ps, starts_ps - waits.starts_ps.repeat(2), slopes, math.inf).until(horizon_ps)
