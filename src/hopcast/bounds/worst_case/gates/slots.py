"""When a queue of a priority port is sure of the link: its windows, less what other classes may take."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.bounds.worst_case.repeating import Repeating, Spans, ranges


class Blocker(NamedTuple):
    """Frames of lower classes. One that has started is not interrupted."""

    longest_ps: float
    times: tuple[Spans, ...]
    """It holds the link only within each of these, with its gap."""

    def until_ps(self, times_ps: Floats) -> Floats:
        """Return until when a frame that has started by each time may hold the link."""
        until_ps = times_ps + self.longest_ps
        for spans in self.times:
            until_ps = np.minimum(until_ps, spans.last_end_ps(times_ps))
        return until_ps


def unblocked_ps(blockers: Iterable[Blocker], times_ps: Floats) -> Floats:
    """Return by when the link is free of the lower frames that have started by each time."""
    free_ps = times_ps
    for blocker in blockers:
        free_ps = np.maximum(free_ps, blocker.until_ps(times_ps))
    return free_ps


def longest_blocking_ps(blockers: Iterable[Blocker], firsts_ps: Floats, lasts_ps: Floats) -> Floats:
    """Return for how long a lower frame can block one that is ready at any time from a first to its last."""
    blocking_ps = np.zeros(len(firsts_ps))
    for blocker in blockers:
        left_ps = np.minimum(blocker.until_ps(lasts_ps) - firsts_ps, blocker.longest_ps)
        blocking_ps = np.maximum(blocking_ps, left_ps)
    return blocking_ps


def blocking_of_slots_ps(blockers: Iterable[Blocker], starts_ps: Floats, lasts_ps: Floats) -> Floats:
    """Return the longest lower frame that can reach into each slot. It may start, and block, before that."""
    blocking_ps = np.zeros(len(starts_ps))
    for blocker in blockers:
        reaches_in = blocker.until_ps(lasts_ps) > starts_ps
        blocking_ps[reaches_in] = np.maximum(blocking_ps[reaches_in], blocker.longest_ps)
    return blocking_ps


def widened(windows: Spans, by_ps: float) -> Spans:
    return Spans(windows.starts.values_ps, windows.ends.values_ps + by_ps, windows.period_ps)


def narrowed(windows: Spans, by_ps: float) -> Spans:
    """Return when a gate is open however late its clock is, up to this much."""
    if not by_ps:
        return windows
    is_left = windows.lengths_ps > by_ps
    return Spans(
        windows.starts.values_ps[is_left] + by_ps, windows.ends.values_ps[is_left], windows.period_ps
    )


class Slots:
    """A frame is sent in one if it can start by its last start, and be over by its end, with its gap.

    They are the queue's `windows`, cut where a higher class that is not counted may have the link.
    """

    def __init__(self, windows: Spans | None, taken: Sequence[Spans], gap_ps: float) -> None:
        """There are no `windows` for a gate that never closes. Then something must be `taken`."""
        cycle_ps = (taken[0] if windows is None else windows).period_ps
        opens_ps = None
        if not taken:
            assert windows is not None
            opens_ps = starts_ps = windows.starts.values_ps
            last_starts_ps = ends_ps = windows.ends.values_ps + gap_ps
        else:
            free = Spans.of_any(
                np.concatenate([spans.starts.values_ps for spans in taken]),
                np.concatenate([spans.ends.values_ps for spans in taken]),
                cycle_ps,
            ).between()
            starts_ps = free.starts.values_ps
            last_starts_ps = free.ends.values_ps - 1
            ends_ps = free.starts[np.arange(len(free)) + 1] if len(free) else starts_ps
            if windows is not None and len(free):
                own, part = ranges(
                    free.ends.first_above(windows.starts.values_ps),
                    free.starts.first_above(windows.ends.values_ps - 1),
                )
                opens_ps = windows.starts.values_ps[own]
                closes_ps = windows.ends.values_ps[own]
                starts_ps = np.maximum(opens_ps, free.starts[part])
                last_starts_ps = free.ends[part] - 1
                next_ps = free.starts[part + 1]
                ends_ps = np.where(next_ps < closes_ps, next_ps, closes_ps + gap_ps)
        self.cycle_ps = cycle_ps
        self.starts = Repeating(starts_ps, cycle_ps)
        self.last_starts = Repeating(last_starts_ps, cycle_ps)
        self.ends = Repeating(ends_ps, cycle_ps)
        self._opens = None if opens_ps is None else Repeating(opens_ps, cycle_ps)

    def __len__(self) -> int:
        return len(self.starts)

    def gate_opens_ps(self, numbers: Ints) -> Floats:
        """Return when the window of each opens, or minus infinity for a gate that never closes."""
        return np.full(len(numbers), -np.inf) if self._opens is None else self._opens[numbers]

    def ready_ps(self, numbers: Ints, blockers: Sequence[Blocker]) -> Floats:
        """Return from when a frame that waits for each has the link. It wins as its gate opens."""
        starts_ps = self.starts[numbers]
        if self._opens is None or not blockers:
            return starts_ps
        return np.maximum(starts_ps, unblocked_ps(blockers, self._opens[numbers] - 1))

    def last_start_ps(self, numbers: Ints, frames_ps: Floats | float) -> Floats:
        """Return the last time at which a frame of this length is sent in each."""
        return np.minimum(self.last_starts[numbers], self.ends[numbers] - frames_ps)
