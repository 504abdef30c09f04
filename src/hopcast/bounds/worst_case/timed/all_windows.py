"""The first window that a frame fits, for all frames of a timetable at once."""

from collections.abc import Sequence

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.bounds.worst_case.timed.queue_frames import QueueFrames


class AllWindows:
    """The windows of many queues in one array, to find a window for each of their frames at once."""

    def __init__(self, queues: Sequence[QueueFrames]) -> None:
        opens = []
        closes = []
        cycles_ps = []
        for frames in queues:
            windows = frames.port.windows(frames.queue)
            if windows is None or frames.port.is_blocked(frames.queue):
                cycles_ps.append(0.0)
                opens.append(np.zeros(0))
                closes.append(np.zeros(0))
            else:
                cycles_ps.append(windows.period_ps)
                numbers = np.arange(-1, 2 * len(windows))
                opens.append(windows.starts[numbers])
                closes.append(windows.ends[numbers])
        self._cycles_ps = np.array(cycles_ps)
        self._opens_ps = np.concatenate(opens)
        self._closes_ps = np.concatenate(closes)
        room_ps = 5 * self._cycles_ps.astype(np.int64)
        self._origins_ps = room_ps.cumsum() - room_ps + self._cycles_ps.astype(np.int64)
        self._keys = self._origins_ps.repeat(list(map(len, closes))) + self._closes_ps.astype(np.int64)

    def first_open_ps(self, queues: Ints, arrivals_ps: Floats, frames_ps: Floats) -> Floats:
        """Return when the first window opens that each frame fits. Without a gate that is minus infinity."""
        found_ps = np.full(len(queues), -np.inf)
        rows = np.flatnonzero(self._cycles_ps[queues])
        within_ps = arrivals_ps[rows] % self._cycles_ps[queues[rows]]
        keys = self._origins_ps[queues[rows]] + (within_ps + frames_ps[rows]).astype(np.int64)
        windows = self._keys.searchsorted(keys)
        short = np.arange(len(rows))
        while len(short):
            lengths_ps = self._closes_ps[windows[short]] - self._opens_ps[windows[short]]
            short = short[lengths_ps < frames_ps[rows[short]]]
            windows[short] += 1
        found_ps[rows] = arrivals_ps[rows] - within_ps + self._opens_ps[windows]
        return found_ps
