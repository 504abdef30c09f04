"""When a frame that is alone in its queue starts, under a gate list that the search may not change."""

from bisect import bisect_left
from collections.abc import Collection, Sequence

import numpy as np

from hopcast.network.gates import GateEntry, Window, cycle_ps, never_closes, windows
from hopcast.schedule.placement.intervals import Busy


class StatedGates:
    def __init__(
        self, gates: Sequence[GateEntry], queue: int, rivals: Collection[int], rival_ps: int, gap_ps: int
    ) -> None:
        """`rivals` are the queues with other traffic, whose largest frame takes `rival_ps`."""
        self.cycle_ps = cycle_ps(gates) or 1
        self.windows = [] if never_closes(gates, queue) else windows(gates, queue)
        self._never_closes = never_closes(gates, queue)
        self._ends = [window.end_ps for window in self.windows]
        self._blocking_ps = rival_ps + gap_ps
        self._higher = self._sending(gates, [rival for rival in rivals if rival < queue], gap_ps)
        self._any = self._sending(gates, list(rivals), gap_ps)

    def _sending(self, gates: Sequence[GateEntry], queues: list[int], gap_ps: int) -> Busy:
        """Return the times at which these queues can keep the link busy."""
        spans = [
            window for queue in queues for window in windows(gates, queue) or [Window(0, 1)] * (not gates)
        ]
        starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
        return Busy(starts, ends + gap_ps, self.cycle_ps)

    def first_start(self, time_ps: int, frame_ps: int) -> int | None:
        """Return the first time from this one at which the frame fits a window, on the port's clock."""
        if self._never_closes:
            return time_ps
        turn_ps = (time_ps // self.cycle_ps - 1) * self.cycle_ps
        for turn_ps in range(turn_ps, turn_ps + 3 * self.cycle_ps, self.cycle_ps):  # noqa: B020
            for number in range(bisect_left(self._ends, time_ps + frame_ps - turn_ps), len(self._ends)):
                if self.windows[number].length_ps >= frame_ps:
                    return max(time_ps, turn_ps + self.windows[number].start_ps)
        return None

    def last_start(self, time_ps: int, frame_ps: int) -> int | None:
        """Return the same at the worst that other traffic can do, or None if that has no end."""
        start_ps = self.first_start(time_ps, frame_ps)
        while start_ps is not None and start_ps - time_ps <= 2 * self.cycle_ps + self._blocking_ps:
            busy_ps = self._any.overlap(start_ps, start_ps + 1)
            if busy_ps > self.cycle_ps:
                busy_ps = self._blocking_ps
            free_ps = start_ps + min(busy_ps, self._blocking_ps)
            higher_ps = self._higher.overlap(free_ps, free_ps + 1)
            start_ps = self.first_start(free_ps + higher_ps, frame_ps)
            if start_ps == free_ps:
                return start_ps
        return None
