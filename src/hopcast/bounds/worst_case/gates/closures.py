"""The time that gates keep a queue from sending, at the worst phase, as traffic that goes first."""

import math

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.worst_case.arrivals import Arrivals
from hopcast.bounds.worst_case.curves import Curve, Line
from hopcast.bounds.worst_case.gates.latest_times import LatestTimes
from hopcast.bounds.worst_case.repeating import MOST_PAIRS, Repeating, Spans, rising_steps, running_max


class Closures(Arrivals):
    """Of slots that repeat. The worst moment to start waiting is one at which a slot has just been missed."""

    def __init__(
        self,
        starts_ps: Floats,
        sent_ps: Floats,
        reaches_ps: Floats,
        overs_ps: Floats,
        blocking_ps: Floats | float,
        cycle_ps: float,
    ) -> None:
        """Each slot sends at least `sent_ps`, and starts a frame that has less than its reach ahead of it.

        From `overs_ps` on, it may start no more. A frame that arrives meanwhile can first be blocked.
        """
        missed_ps = overs_ps - blocking_ps
        self._blocking_ps = blocking_ps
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
            windows.starts.values_ps, lengths_ps, lengths_ps, windows.ends.values_ps, 0.0, windows.period_ps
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

    def ends_by_arrival(self, work_ps: float, frame_ps: float, error_ps: float) -> LatestTimes:
        """Return when a frame has left, if with all that goes first it takes `work_ps` at most.

        One that is in time for a slot leaves when the slots have sent all that. A later one does too, if all
        that still fits the slot. The slots' clock may be late by `error_ps`.
        """
        ahead_ps = work_ps - frame_ps
        before_ps = self._before.values_ps
        last = np.maximum(self._reaches.first_above(before_ps + ahead_ps), np.arange(len(before_ps)))
        ends_ps = self._starts[last] + work_ps - (self._before[last] - before_ps) + error_ps
        in_time_ps = self._starts.values_ps - self._blocking_ps
        too_late_ps = np.maximum(in_time_ps + 1, self._missed_ps - ahead_ps)
        # Each slot has a flat piece, and then one that rises.
        cycle_ps = self._starts.period_ps
        borders_ps = np.column_stack([in_time_ps + error_ps + 1, too_late_ps]).ravel()
        borders_ps = -running_max(-borders_ps[::-1], cycle_ps)[::-1]
        starts_ps = np.append(borders_ps[-1] - cycle_ps, borders_ps[:-1])
        firsts_ps = np.column_stack([ends_ps, starts_ps[1::2] + self._blocking_ps + work_ps]).ravel()
        lasts_ps = np.column_stack([ends_ps, np.full(len(ends_ps), np.inf)]).ravel()
        return LatestTimes(starts_ps, firsts_ps, lasts_ps, cycle_ps)

    def curve(self, horizon_ps: float) -> Curve:
        waits = self.waits(horizon_ps)
        # It sends for as long as the wait rises, and nothing while that jumps.
        pauses_ps = np.append(0.0, waits.end_values_ps[:-1])
        starts_ps = np.maximum.accumulate(np.column_stack([pauses_ps, waits.values_ps]).ravel())
        slopes = np.column_stack([np.ones(len(pauses_ps)), 1 - 1 / waits.slopes]).ravel()
        return Curve(starts_ps, starts_ps - waits.starts_ps.repeat(2), slopes, math.inf).until(horizon_ps)
