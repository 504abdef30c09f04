"""What share of its link the windows of each queue carry, in frames with their gaps.

That depends on the order of the frames, so there are two limits: more than `most` is surely not carried, and
up to `sure` surely is. They are equal for frames of one size that no other frame can get in the way of.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Flags, Ints
from hopcast.network.gates import GateEntry, windows

# Frames and periods are rounded to picoseconds, and loads are not. So a load that exceeds `most` by less than
# this share of itself may still fit exactly.
ROUNDING = 1e-5


class FrameTimes(NamedTuple):
    """Of one queue's frames, without the gap."""

    least_ps: int
    largest_ps: int


def _edges_ps(gates: Sequence[GateEntry], queue: int) -> tuple[Ints, Ints]:
    starts_ps, ends_ps = np.fromiter(chain.from_iterable(windows(gates, queue)), np.int64).reshape(-1, 2).T
    return starts_ps, ends_ps


class WindowShares:
    def __init__(
        self,
        gates: Sequence[GateEntry],
        gap_ps: int,
        frames: Sequence[FrameTimes | None],
        slope_shares: Sequence[float],
    ) -> None:
        """By queue, `frames` is None where none are known, and `slope_shares` is 0 without a shaper."""
        queues = range(len(frames))
        self._gap_ps = gap_ps
        self._frames = frames
        self._slope_shares = slope_shares
        self._durations_ps = np.array([entry.duration_ps for entry in gates])
        self.cycle_ps = int(self._durations_ps.sum())
        self._is_open: Flags = np.array([[queue in entry.open_queues for entry in gates] for queue in queues])
        self.edges_ps = [_edges_ps(gates, queue) for queue in queues]
        """By queue, the starts and the ends of its windows."""
        self.overlapping = [
            [higher for higher in range(queue) if (self._is_open[higher] & self._is_open[queue]).any()]
            for queue in queues
        ]
        """By queue, the higher ones that are open at the same time."""

    # A simulation needs only the edges, so the shares are worked out when they are first asked for.
    @cached_property
    def _most(self) -> list[float]:
        return [self._most_alone(queue, share) for queue, share in enumerate(self._slope_shares)]

    @cached_property
    def _rooms(self) -> list[list[tuple[list[int], float]]]:
        return [self._shared_rooms(queue) for queue in range(len(self._frames))]

    @cached_property
    def _sure(self) -> list[float]:
        return [self._sure_with_higher(queue) for queue in range(len(self._frames))]

    @cached_property
    def _reserved(self) -> list[float]:
        return [
            share * self._share_of(self._is_open[queue]) if share else math.inf
            for queue, share in enumerate(self._slope_shares)
        ]

    @cached_property
    def _overlaps(self) -> list[dict[int, float]]:
        return [
            {higher: self._overlap(higher, queue) for higher in overlapping}
            for queue, overlapping in enumerate(self.overlapping)
        ]

    def never_closes(self, queue: int) -> bool:
        return bool(self._is_open[queue].all())

    def lengths_ps(self, queue: int) -> Ints:
        starts_ps, ends_ps = self.edges_ps[queue]
        return ends_ps - starts_ps

    def is_blocked(self, queue: int) -> bool:
        """Return whether the queue has a frame that fits no window, and so blocks it for good."""
        frames = self._frames[queue]
        if frames is None or self.never_closes(queue):
            return False
        return not (self.lengths_ps(queue) >= frames.largest_ps).any()

    def frames_per_cycle(self, queue: int, frame_ps: int) -> float:
        """Return how many frames of at least this length its windows can hold."""
        if self.never_closes(queue):
            return self.cycle_ps / (frame_ps + self._gap_ps)
        return float(self._fitting(self.lengths_ps(queue), frame_ps).sum())

    def _fitting(self, lengths_ps: Ints, frame_ps: int) -> Ints:
        return np.maximum((lengths_ps + self._gap_ps) // (frame_ps + self._gap_ps), 0)

    def _share_of(self, entries: Flags) -> float:
        return int(self._durations_ps[entries].sum()) / self.cycle_ps

    def _with_gaps(self, entries: Flags) -> float:
        """Return the share of these entries, with a gap after each run of them."""
        runs = int((entries & ~np.roll(entries, 1)).sum())
        return min(self._share_of(entries) + runs * self._gap_ps / self.cycle_ps, 1.0)

    def _overlap(self, higher: int, queue: int) -> float:
        """Return the most that a higher queue can take of this one's windows."""
        gaps = len(self.lengths_ps(higher)) * self._gap_ps / self.cycle_ps
        return min(self._share_of(self._is_open[higher] & self._is_open[queue]) + gaps, self._most[higher])

    def _most_alone(self, queue: int, slope_share: float) -> float:
        frames = self._frames[queue]
        most = self._with_gaps(self._is_open[queue]) * (slope_share or 1.0)
        if self.is_blocked(queue):
            return 0.0
        if frames is None or self.never_closes(queue):
            return most
        lengths_ps = self.lengths_ps(queue)
        in_frames_ps = self._fitting(lengths_ps, frames.least_ps) * float(frames.largest_ps + self._gap_ps)
        return min(most, float(np.minimum(lengths_ps + self._gap_ps, in_frames_ps).sum()) / self.cycle_ps)

    def _shared_rooms(self, queue: int) -> list[tuple[list[int], float]]:
        """Return groups of higher queues, each with the most that they and this one can send together."""
        overlapping = self.overlapping[queue]
        within = [other for other in overlapping if (self._is_open[other] <= self._is_open[queue]).all()]
        return [
            (group, self._with_gaps(np.logical_or.reduce(self._is_open[[*group, queue]])))
            for group in (within, overlapping)
        ]

    def _blocking_ps(self, queue: int, others: Iterable[int]) -> Ints:
        """Return for how long each window can find the link busy with a frame that started before it."""
        starts_ps, _ = self.edges_ps[queue]
        blocking_ps = np.zeros_like(starts_ps)
        for other in others:
            frames = self._frames[other]
            own_starts_ps, own_ends_ps = self.edges_ps[other]
            if frames is None or not len(own_starts_ps):
                continue
            last = np.searchsorted(own_starts_ps, starts_ps) - 1
            left_ps = own_ends_ps[last] - np.where(last < 0, self.cycle_ps, 0) - starts_ps
            if self.never_closes(other):
                left_ps[:] = frames.largest_ps
            blocking_ps = np.maximum(blocking_ps, np.minimum(left_ps, frames.largest_ps) + self._gap_ps)
        return blocking_ps

    def _sure_with_higher(self, queue: int) -> float:
        """Return what a queue that never runs empty sends in its windows, together with the higher ones.

        A window loses its start to an earlier frame, and its end is shorter than the largest of its own.
        """
        frames = self._frames[queue] or FrameTimes(1, 1)
        if self.never_closes(queue):
            return 1.0
        if self.is_blocked(queue):
            return 0.0
        higher = self.overlapping[queue]
        others = (other for other in range(len(self._frames)) if other not in higher)
        usable_ps = self.lengths_ps(queue) - self._blocking_ps(queue, others)
        sure_ps = np.maximum(usable_ps - frames.largest_ps, 0)
        if not any(self._frames[other] for other in higher):
            in_frames_ps = self._fitting(usable_ps, frames.largest_ps) * (frames.least_ps + self._gap_ps)
            sure_ps = np.maximum(sure_ps, in_frames_ps)
        return int(sure_ps.sum()) / self.cycle_ps

    def sure(self, offered: Sequence[float], queue: int) -> float:
        """Return the share that the queue surely gets if it needs it, while the others ask for `offered`."""
        taken = sum(min(offered[higher], most) for higher, most in self._overlaps[queue].items())
        return min(max(self._sure[queue] - taken, 0.0), self._reserved[queue])

    def most(self, offered: Sequence[float], queue: int) -> float:
        """Return the share that the queue cannot exceed, while the others ask for `offered`."""
        taken = {
            higher: min(offered[higher], self.sure(offered, higher)) for higher in self.overlapping[queue]
        }
        left = min(room - sum(taken[higher] for higher in group) for group, room in self._rooms[queue])
        return min(max(left, 0.0), self._most[queue])
