"""The latest end of each frame of a queue whose arrival times are all known to within an interval.

The frames are numbered by their latest arrivals, and a position is the sum of the frames before a number.
A frame leaves in a busy period, and one frame of that has the least latest arrival. From that time on, the
queue has to send no more than all frames from there up to those that may arrive before the frame in question.
So the frame's latest end is the worst over the frames that may begin its busy period.
"""

from collections.abc import Sequence

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.bounds.worst_case.gates.slots import Blocker, Slots, longest_blocking_ps, unblocked_ps
from hopcast.bounds.worst_case.repeating import Repeating, Spans, Tally, ranges, running_max
from hopcast.bounds.worst_case.timed.higher_traffic import HigherTraffic
from hopcast.bounds.worst_case.timed.queue_frames import Ends, QueueFrames
from hopcast.network.scheduling import TOLERANCE

# The analysis of a queue is given up after so many steps, or so many steps of single frames.
MOST_STEPS = 1500
MOST_FRAME_STEPS = 3_000_000


class NoEndError(Exception):
    """A busy period is too long to follow."""


class TimedQueue:
    """One queue on one clock, with what it has to wait for."""

    def __init__(
        self,
        frames: QueueFrames,
        is_local: bool,
        lengths_ps: Floats,
        slots: Slots | None,
        blockers: Sequence[Blocker],
        higher: HigherTraffic,
    ) -> None:
        first_ps, last_ps = frames.arrivals_ps(is_local)
        period_ps = frames.hyperperiod_ps
        self._is_local = is_local
        self._tie_ps = frames.tie_ps
        self._lateness_ps = frames.error_ps if is_local else 0.0
        self._guard_ps = frames.port.queues[frames.queue].longest_ps
        latest = Tally(last_ps, lengths_ps, period_ps)
        self._order = latest.order
        self._moved_ps = latest.repeats * period_ps
        self._first_ps = first_ps[self._order] - self._moved_ps
        self._lengths_ps = lengths_ps[self._order]
        self._last = latest.times
        self._positions = latest.before
        self._period_ps = period_ps
        self._slots = slots
        self._blockers = blockers
        self._higher = higher
        self._numbers = np.arange(len(lengths_ps))
        self._steps = 0
        self._frame_steps = 0
        self.spans_slots = False
        """Whether a frame has had to wait for a later slot than the first of its busy period."""
        arrived_ps = Tally(frames.earliest_turns_ps(is_local), lengths_ps, period_ps).up_to(
            self._last.values_ps
        )
        self._targets = Repeating(arrived_ps, self._positions.period_ps)
        """For each frame, the position of all that may arrive before it, and itself."""
        self._find_clusters()

    def _find_clusters(self) -> None:
        """Frames whose arrivals overlap form a cluster. Only the order of the clusters is certain."""
        positions = self._positions
        self._ends_ps = positions.values_ps + self._lengths_ps
        is_last = self._targets.values_ps == self._ends_ps
        if is_last.all():
            self._least_ps = self._longest_ps = self._lengths_ps
            self._floors = positions
            self._is_single = is_last
            return
        lasts = np.flatnonzero(is_last)
        clusters = (is_last.cumsum() - is_last) % max(len(lasts), 1)
        least_ps = np.full(max(len(lasts), 1), np.inf)
        longest_ps = np.zeros(len(least_ps))
        np.minimum.at(least_ps, clusters, self._lengths_ps)
        np.maximum.at(longest_ps, clusters, self._lengths_ps)
        self._least_ps = least_ps[clusters]
        self._longest_ps = longest_ps[clusters]
        self._is_single = is_last & np.roll(is_last, 1)
        if len(lasts):
            borders = Repeating(self._ends_ps[lasts], positions.period_ps)
            coming = borders.first_above(positions.values_ps)
            starts_ps, self._ends_ps = borders[coming - 1], borders[coming]
        else:
            starts_ps = np.full(len(is_last), -np.inf)
            self._ends_ps = -starts_ps
        # A position at which some frame surely ends: of frames of one size, that is each one's own.
        floors_ps = np.where(self._least_ps == self._longest_ps, positions.values_ps, starts_ps)
        self._floors = Repeating(floors_ps, positions.period_ps)

    def as_longest_ps(self) -> Floats | None:
        """Return the lengths if each frame were the longest of its cluster, unless that changes none."""
        if (self._longest_ps == self._lengths_ps).all():
            return None
        return self._unsorted(self._longest_ps)

    def _unsorted(self, values_ps: Floats) -> Floats:
        found_ps = np.empty(len(values_ps))
        found_ps[self._order] = values_ps
        return found_ps

    def _step(self, frames: int) -> None:
        self._steps += 1
        self._frame_steps += frames
        if self._steps > MOST_STEPS or self._frame_steps > MOST_FRAME_STEPS:
            raise NoEndError

    def _chances_ps(self, times_ps: Floats, lengths_ps: Floats) -> Floats:
        """Return when the gates and the lower classes first let a frame start, from each time on."""
        times_ps = unblocked_ps(self._blockers, times_ps).copy()
        if (slots := self._slots) is None:
            return times_ps
        rows = np.arange(len(times_ps))
        numbers = slots.ends.first_above(times_ps)
        for _ in range(len(slots) + 2):
            self._step(len(rows))
            starts_ps = np.maximum(times_ps[rows], slots.ready_ps(numbers, self._blockers))
            fits = starts_ps <= slots.last_start_ps(numbers, lengths_ps[rows])
            times_ps[rows[fits]] = starts_ps[fits]
            rows = rows[~fits]
            numbers = numbers[~fits] + 1
            if not len(rows):
                return times_ps
        raise NoEndError

    def _last_starts_ps(
        self, since_ps: Floats, from_ps: Floats, ahead_ps: Floats, limits_ps: Floats
    ) -> Floats:
        """Return when what is ahead and the higher frames that are due are sent, or a time too late."""
        if not self._higher:
            return from_ps + np.maximum(ahead_ps, 0)
        times_ps = from_ps.copy()
        rows = np.arange(len(times_ps))
        while len(rows):
            self._step(len(rows))
            due_ps, slopes = self._higher.due_ps(since_ps[rows], times_ps[rows])
            short_ps = np.maximum(from_ps[rows] + ahead_ps[rows] + due_ps - times_ps[rows], 0)
            # A curve that rises slowly is caught up with at once, and not by ever smaller steps.
            times_ps[rows] += np.ceil(short_ps / np.where(slopes <= 0.5, 1 - slopes, 1.0))
            rows = rows[(short_ps > 0) & (times_ps[rows] <= limits_ps[rows])]
        return times_ps

    def _free_ps(self, since_ps: Floats, own_ps: Floats, targets_ps: Floats, last_ps: Floats) -> Floats:
        """Return when a queue that stays busy from a chance and a position on has reached a target.

        Its last frame is no shorter than `last_ps`.
        """
        higher = self._higher
        both_ps = own_ps + higher.done_ps(since_ps)  # the sum of its own position and the higher classes'
        if (slots := self._slots) is None:
            self._step(len(since_ps))
            never_ps = np.full(len(since_ps), np.inf)
            return (
                self._last_starts_ps(since_ps, since_ps, targets_ps - last_ps - both_ps, never_ps) + last_ps
            )
        free_ps = np.empty(len(since_ps))
        rows = np.arange(len(since_ps))
        numbers = slots.ends.first_above(since_ps)
        from_ps = since_ps
        while True:
            self._step(len(rows))
            limits_ps = slots.last_start_ps(numbers, last_ps)
            starts_ps = self._last_starts_ps(since_ps, from_ps, targets_ps - last_ps - both_ps, limits_ps)
            free_ps[rows] = starts_ps + last_ps
            left = np.flatnonzero(starts_ps > limits_ps)
            if not len(left):
                return free_ps
            self.spans_slots = True
            rows, numbers, since_ps, from_ps = rows[left], numbers[left], since_ps[left], from_ps[left]
            targets_ps, last_ps = targets_ps[left], last_ps[left]
            own_ps, both_ps = self._after_slot(numbers, since_ps, from_ps, own_ps[left], both_ps[left])
            from_ps = np.maximum(slots.ends[numbers], slots.ready_ps(numbers + 1, self._blockers))
            numbers = numbers + 1
            both_ps = np.maximum(both_ps, own_ps + higher.done_ps(from_ps))

    def _after_slot(
        self, numbers: Ints, since_ps: Floats, from_ps: Floats, own_ps: Floats, both_ps: Floats
    ) -> tuple[Floats, Floats]:
        """Return the least positions after a slot that does not reach the target."""
        assert self._slots is not None
        least_ps, longest_ps = self._lengths_ps.min(), self._lengths_ps.max()
        until_ps = np.minimum(self._slots.ends[numbers], self._slots.last_starts[numbers] + 1)
        room_ps = np.maximum(until_ps - from_ps, 0)
        due_ps, _ = self._higher.due_ps(since_ps, until_ps - 1)
        reached_ps = both_ps + room_ps - due_ps
        frames = self._positions.first_above(reached_ps) - 1
        in_cluster_ps = reached_ps - self._longest_ps[frames % len(self._numbers)] + 1
        own_room_ps = np.maximum(room_ps - (due_ps - self._higher.done_ps(from_ps)), 0)
        both_ps = both_ps + np.maximum(self._slots.last_start_ps(numbers, self._guard_ps) - from_ps + 1, 0)
        by_frames_ps = own_ps + own_room_ps // longest_ps * least_ps
        return np.maximum.reduce(
            [by_frames_ps, self._floors[frames], in_cluster_ps, both_ps - due_ps]
        ), both_ps

    def _busy_periods(self, chances_ps: Floats, restarts_ps: Floats) -> tuple[Floats, Ints]:
        """Return each frame's latest end, and for each how many frames a busy period that it begins can have.

        One need not be followed past a frame that leaves by the restart of the next: that one's is no better.
        """
        count = len(self._numbers)
        free_ps = self._free_ps(
            chances_ps, self._positions.values_ps, self._targets.values_ps, self._least_ps
        )
        restarts = Repeating(restarts_ps, self._period_ps)
        firsts = np.flatnonzero(free_ps > restarts[self._numbers + 1])
        lengths = np.ones(count, np.int64)
        followed = 1
        while len(firsts):
            more = 2 * followed + 2
            self._step(len(firsts) * more)
            frames = (firsts[:, None] + np.arange(followed, followed + more)).ravel()
            begins = firsts.repeat(more)
            repeats, places = np.divmod(frames, count)
            ends_ps = self._free_ps(
                chances_ps[begins],
                self._positions.values_ps[begins],
                self._targets[frames],
                self._least_ps[places],
            )
            goes_on = np.logical_and.accumulate((ends_ps > restarts[frames + 1]).reshape(-1, more), axis=1)
            counts = np.column_stack([np.ones(len(firsts), bool), goes_on[:, :-1]])
            is_kept = counts.ravel()
            np.maximum.at(free_ps, places[is_kept], (ends_ps - repeats * self._period_ps)[is_kept])
            lengths[firsts] += counts.sum(axis=1)
            firsts = firsts[goes_on[:, -1]]
            followed += more
            if len(firsts) and followed > self._longest_busy_period:
                raise NoEndError
        return free_ps, lengths

    @property
    def _longest_busy_period(self) -> float:
        """In frames: those of some hyperperiods, and of the time by which arrivals can bunch."""
        spread_ps = (self._last.values_ps - self._first_ps).max()
        return float(len(self._numbers) * (4 + 8 * spread_ps / self._period_ps) + 32)

    def ends(self) -> Ends:
        """Of a queue without a shaper."""
        last_ps = self._last.values_ps
        chances_ps = self._chances_ps(last_ps, self._least_ps)
        free_ps, _ = self._busy_periods(chances_ps, chances_ps)

        # A frame of a cluster of its own, with no higher one near, starts as soon as it can in its last slot.
        before_ps = Repeating(free_ps, self._period_ps)[self._numbers - 1]
        opens_ps = gate_ps = np.full(len(free_ps), -np.inf)
        is_plain = self._is_single & (not self._higher.has_curve)
        if (slots := self._slots) is not None:
            numbers = slots.ends.first_above(free_ps - 1)
            gate_ps = slots.gate_opens_ps(numbers)
            opens_ps = slots.ready_ps(numbers, self._blockers)
            starts_ps = np.maximum(np.maximum(before_ps, opens_ps), chances_ps)
            is_plain &= starts_ps <= slots.last_start_ps(numbers, self._lengths_ps)
        ready_ps = np.maximum(before_ps, opens_ps)
        if self._higher.has_frames:
            # A higher frame that goes just before it may overlap by a tie.
            from_ps = np.maximum(ready_ps, self._first_ps)
            follows = self._higher.due_ps(from_ps, from_ps)[0] > self._higher.done_ps(from_ps)
            from_ps = np.maximum(from_ps, self._first_ps + np.where(follows, self._tie_ps, 0.0))
            until_ps = np.maximum(np.maximum(free_ps - self._lengths_ps, chances_ps), from_ps)
            is_plain &= self._higher.due_ps(from_ps, until_ps)[0] <= self._higher.done_ps(from_ps)
            ready_ps = from_ps
        are_alone = (
            is_plain.all() and (before_ps <= np.maximum(self._first_ps + self._tie_ps, opens_ps)).all()
        )

        def blocking_ps(firsts_ps: Floats) -> Floats:
            """What blocks a frame that comes before its gate opens is part of `opens_ps`."""
            firsts_ps = np.maximum(firsts_ps, gate_ps)
            longest_ps = longest_blocking_ps(self._blockers, firsts_ps, last_ps)
            return self._unsorted(np.where(firsts_ps <= last_ps, longest_ps, 0.0))

        return Ends(
            self._is_local,
            self._unsorted(free_ps + self._moved_ps),
            self._unsorted(np.where(is_plain, ready_ps + self._moved_ps, np.inf)),
            blocking_ps(self._first_ps),
            blocking_ps(np.maximum(self._first_ps, last_ps - self._lateness_ps)),
            bool(are_alone),
        )

    def shaped_ends(self, slope: float, windows: Spans | None) -> Ends:
        """Of a queue with a shaper. It is like any other, if a frame is ready once it has its credit."""
        positions = self._positions
        open_ps = self._period_ps * (1.0 if windows is None else windows.total_ps / windows.period_ps)
        most_cost = open_ps / positions.period_ps
        if slope * most_cost < 1 - TOLERANCE:
            raise NoEndError
        cost = min((1 + 2 / self._lengths_ps.min()) / slope, most_cost)  # the simulator rounds each frame's
        last_ps = self._last.values_ps
        base_ps = positions.values_ps[0]
        shown_ps = last_ps if windows is None else windows.within_ps(last_ps)
        drift_ps = open_ps - cost * positions.period_ps
        origins = Repeating(
            running_max(shown_ps - cost * (positions.values_ps - base_ps), drift_ps), drift_ps
        )

        def chances_ps(begins: Ints, arrived: Ints, at_ps: Floats) -> Floats:
            """Of the frame at a position, if the credit was last reset by a frame up to number `arrived`."""
            paid_ps = np.ceil(origins[arrived] + cost * (at_ps - base_ps) - 1e-2)
            ready_ps = np.maximum(
                self._last[arrived], paid_ps if windows is None else windows.when_ps(paid_ps)
            )
            return self._chances_ps(ready_ps, self._least_ps[begins % len(last_ps)])

        # In a cluster, a frame may start at any position that leaves room for it.
        numbers = self._numbers
        tops = Repeating(
            np.minimum(positions[numbers + 1], self._ends_ps - self._least_ps), positions.period_ps
        )
        restarts_ps = chances_ps(numbers, numbers, positions.values_ps)
        if self._is_single.all():
            free_ps, _ = self._busy_periods(restarts_ps, restarts_ps)
        else:
            _, lengths = self._busy_periods(chances_ps(numbers, numbers, tops.values_ps), restarts_ps)
            firsts = self._targets.first_above(positions.values_ps)
            self._step(int((numbers + lengths - firsts).sum()))
            begins, frames = ranges(firsts, numbers + lengths)
            highest_ps = self._targets[frames] - self._lengths_ps[frames % len(numbers)]
            is_ahead = positions.values_ps[begins] <= highest_ps
            begins, frames, highest_ps = begins[is_ahead], frames[is_ahead], highest_ps[is_ahead]
            repeats, places = np.divmod(frames, len(numbers))
            since_ps = chances_ps(begins, np.minimum(begins, frames), np.minimum(tops[begins], highest_ps))
            ends_ps = self._free_ps(
                since_ps, positions[begins], self._targets[frames], self._lengths_ps[places]
            )
            free_ps = np.full(len(numbers), -np.inf)
            np.maximum.at(free_ps, places, ends_ps - repeats * self._period_ps)
        never_ps = np.full(len(numbers), np.inf)
        free_ps = self._unsorted(free_ps + self._moved_ps)
        return Ends(self._is_local, free_ps, never_ps, never_ps, never_ps, are_alone=False)
