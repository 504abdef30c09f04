"""One queue's part of the timetable."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.bounds.worst_case.ports import Port
from hopcast.bounds.worst_case.repeating import MOST_PAIRS, Tally, ranges, whole_ps
from hopcast.bounds.worst_case.streams import Visit

if TYPE_CHECKING:
    from hopcast.bounds.worst_case.timed.timetable import Timetable


class FrameTimes(NamedTuple):
    """Of one stream's frames at one port, on its clock. They start within the first hyperperiod or later."""

    hyperperiod_ps: float
    first_arrival_ps: Floats
    last_arrival_ps: Floats
    first_start_ps: Floats
    last_end_ps: Floats


class Ends(NamedTuple):
    """What an analysis finds of a queue's frames on one clock. Each has left the link by `free_ps`."""

    is_local: bool
    free_ps: Floats
    ready_ps: Floats
    """A frame waits for nothing but this time and a lower frame. It is infinite where there may be more."""
    blocking_ps: Floats
    last_blocking_ps: Floats
    """Of a frame that comes at its latest true time, whatever the port's clock shows then."""
    are_alone: bool
    """Whether no frame of the queue waits for another, of its own class or a higher one."""


class QueueFrames:
    """The frames of one queue's timed streams: a run of the timetable's rows."""

    def __init__(self, table: "Timetable", port: Port, queue: int, first_row: int) -> None:
        self.port = port
        self.queue = queue
        self.visits = [visit for visit in port.queues[queue].visits if visit.is_timed]
        self.is_whole_queue = len(self.visits) == len(port.queues[queue].visits)
        self.hyperperiod_ps = float(table.hyperperiods_ps[self.visits[0]])
        self.counts = np.array([round(self.hyperperiod_ps / each.stream.period_ps) for each in self.visits])
        self.firsts = self.counts.cumsum() - self.counts
        self.rows = slice(first_row, first_row + int(self.counts.sum()))
        self.is_followed = port.link.scheduler in ("fifo", "sp") and (
            self.is_whole_queue or not port.slope(queue)
        )
        """Whether the timed analysis is still tried."""
        self._table = table

    @property
    def error_ps(self) -> float:
        return self._table.error_ps

    @property
    def tie_ps(self) -> float:
        return self._table.tie_ps

    @property
    def longest_ps(self) -> Floats:
        return self._table.longest_ps[self.rows]

    @cached_property
    def is_at_sender(self) -> bool:
        return any(visit.before is None for visit in self.visits)

    def arrivals_ps(self, is_local: bool) -> tuple[Floats, Floats]:
        """Return the earliest and the latest."""
        return self._table.arrivals_ps(self.rows, is_local)

    def on_link_ps(self, is_local: bool) -> tuple[Floats, Floats]:
        """Return from when and until when each may hold the link."""
        table = self._table
        starts_ps = table.first_local_start_ps[self.rows]
        if is_local:
            return starts_ps, table.local_free_ps[self.rows]
        return np.maximum(starts_ps, table.first_arrival_ps[self.rows]), table.free_ps[self.rows]

    @property
    def are_known(self) -> bool:
        """Whether it has all frames of the queue, and each has a latest time."""
        return self.is_whole_queue and bool(self._table.free_ps[self.rows].max() < math.inf)

    def earliest_turns_ps(self, is_local: bool) -> Floats:
        """Return for each frame the least latest arrival of those that it may be ahead of, itself included.

        Arrival times leave open what the way does not: frames that have come through the same queues are
        still in the order that they surely had in one of them.
        """
        first_ps, last_ps = self.arrivals_ps(is_local)
        latest = Tally(last_ps, self.longest_ps, self.hyperperiod_ps)
        moved_ps = latest.repeats * self.hyperperiod_ps
        numbers = np.arange(len(moved_ps))
        turns = latest.times.first_above(first_ps[latest.order] - moved_ps - 1)

        def is_behind(own: Ints, others: Ints) -> Flags:
            repeats, places = np.divmod(others, len(numbers))
            later_ps = repeats * self.hyperperiod_ps - moved_ps[places] + moved_ps[own]
            rows = self.rows.start + latest.order
            return self._table.comes_after(rows[own], rows[places], later_ps)

        own = np.flatnonzero(turns < numbers)
        if not len(own):
            return first_ps
        own = own[is_behind(own, turns[own])]
        if (own - turns[own]).sum() <= 10 * MOST_PAIRS:
            pairs, others = ranges(turns[own], own)
            may_pass = ~is_behind(own[pairs], others)
            turns[own] = own
            np.minimum.at(turns, own[pairs[may_pass]], others[may_pass])
        turns_ps = np.empty(len(numbers))
        turns_ps[latest.order] = latest.times[turns] + moved_ps
        return turns_ps

    def record(self, all_ends: Sequence[Ends], delays_ps: Floats) -> bool:
        """Raise the latest times to the least that these allow, and return whether any has risen.

        `delays_ps` has a further bound for each visit.
        """
        table = self._table
        rows = self.rows
        lengths_ps = self.longest_ps
        last_ps = self.arrivals_ps(is_local=False)[1]
        stays_ps = whole_ps(delays_ps).repeat(self.counts) + self.port.gap_ps
        free_ps = local_free_ps = np.full(len(stays_ps), np.inf)
        for ends in all_ends:
            first_ps = self.arrivals_ps(ends.is_local)[0]
            late_ps = table.error_ps if ends.is_local else 0.0
            waits_ps = np.maximum(ends.ready_ps - first_ps, ends.blocking_ps)
            stays_ps = np.minimum.reduce([stays_ps, ends.free_ps - first_ps, waits_ps + lengths_ps])
            starts_ps = np.maximum(last_ps + ends.last_blocking_ps, ends.ready_ps + late_ps)
            free_ps = np.minimum.reduce([free_ps, ends.free_ps + late_ps, starts_ps + lengths_ps])
            local_free_ps = np.minimum(local_free_ps, ends.free_ps)
        free_ps = np.minimum(free_ps, last_ps + stays_ps)
        last_local_ps = self.arrivals_ps(is_local=True)[1]
        local_free_ps = np.minimum.reduce([local_free_ps, free_ps, last_local_ps + stays_ps])
        longest_stays_ps = np.maximum.reduceat(stays_ps, self.firsts).tolist()
        for visit, stay_ps in zip(self.visits, longest_stays_ps, strict=True):
            visit.delay_ps = max(visit.delay_ps, stay_ps - self.port.gap_ps)
        has_risen = table.raise_to(rows, free_ps, local_free_ps, stays_ps)
        if has_risen:
            self.pass_on_jitter()
        return has_risen

    def ages_ps(self) -> tuple[list[float], list[float]]:
        """Return by visit the least and the most time from a frame's release until it has left the link."""
        youngest_ps = np.minimum.reduceat(self._table.youngest_ps[self.rows], self.firsts)
        oldest_ps = np.maximum.reduceat(self._table.oldest_ps[self.rows], self.firsts)
        return youngest_ps.tolist(), oldest_ps.tolist()

    def pass_on_jitter(self) -> None:
        for visit, youngest_ps, oldest_ps in zip(self.visits, *self.ages_ps(), strict=True):
            for after in visit.afters:
                after.lead_ps = visit.stream.lead_ps + oldest_ps - youngest_ps + self._table.latency_ps

    def times_of(self, visit: Visit) -> FrameTimes:
        number = self.visits.index(visit)
        own = slice(self.firsts[number], self.firsts[number] + self.counts[number])
        first_ps, last_ps = self.arrivals_ps(is_local=True)
        starts_ps, free_ps = self.on_link_ps(is_local=True)
        ends_ps = free_ps[own] - self.port.gap_ps
        return FrameTimes(self.hyperperiod_ps, first_ps[own], last_ps[own], starts_ps[own], ends_ps)

    def backlog(self) -> tuple[float, float]:
        """Return the most packets and bits that can be there together."""
        most = [math.inf, math.inf]
        sizes_bits = np.array([float(visit.stream.sizes_bits[-1]) for visit in self.visits]).repeat(
            self.counts
        )
        for is_local in {False, self.error_ps > 0} if self.are_known else ():
            arrivals_ps = self.arrivals_ps(is_local)[0]
            free_ps = self.on_link_ps(is_local)[1]
            for number, amounts in enumerate((np.ones(len(sizes_bits)), sizes_bits)):
                arrived = Tally(arrivals_ps, amounts, self.hyperperiod_ps).up_to(arrivals_ps)
                gone = Tally(free_ps, amounts, self.hyperperiod_ps).up_to(arrivals_ps)
                most[number] = min(most[number], float((arrived - gone).max()))
        return most[0], most[1]
