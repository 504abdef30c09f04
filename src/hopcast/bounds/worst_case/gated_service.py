"""The longest that a packet can stay in a queue of a priority port with gates or shapers, at any phase."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hopcast.bounds.worst_case.arrivals import (
    MOST_STEPS,
    UNLIMITED,
    Arrivals,
    Bucket,
    Kept,
    Shaped,
    Streams,
    Total,
    longest_wait_ps,
)
from hopcast.bounds.worst_case.closures import Closures
from hopcast.bounds.worst_case.credit import HeldBack, InOpenTime, Released
from hopcast.bounds.worst_case.curves import Line
from hopcast.bounds.worst_case.latest_times import LatestTimes
from hopcast.bounds.worst_case.ports import Port, Service
from hopcast.bounds.worst_case.repeating import Spans, whole_ps
from hopcast.bounds.worst_case.service import rounded_up
from hopcast.bounds.worst_case.slots import Blocker, Slots, blocking_of_slots_ps, narrowed, widened
from hopcast.network.scheduling import TOLERANCE

NO_SERVICE = Service(math.inf, math.inf)


class Sizes(NamedTuple):
    """What is known of the frames that fill a queue's slots."""

    guard_ps: float
    """The longest that must fit before a slot ends."""
    least_ps: float
    """The shortest, if a slot sends a whole number of them. Otherwise 0."""
    own_ps: float = math.inf
    """The shortest of the queue itself, if a slot is to send all that fits it together."""


def window_blockers(port: Port, queues: Sequence[int], error_ps: float = 0.0) -> list[Blocker]:
    """Return these lower classes as frames that may be sent whenever their gates may be open."""
    longest_ps: dict[Spans | None, float] = defaultdict(float)
    for number in queues:
        windows = port.windows(number)
        longest_ps[windows] = max(longest_ps[windows], port.queues[number].longest_ps)
    return [
        Blocker(frame_ps, () if windows is None else (widened(windows, port.gap_ps + error_ps),))
        for windows, frame_ps in longest_ps.items()
        if windows is None or len(windows)
    ]


def slots_of(port: Port, queue: int, uncounted: Sequence[int], error_ps: float = 0.0) -> Slots | None:
    """Return None if it is open all the time. The `uncounted` higher queues must close at some time."""
    own = port.windows(queue)
    windows = dict.fromkeys(port.windows(number) for number in uncounted)
    taken = [widened(spans, port.gap_ps + error_ps) for spans in windows if spans]
    if own is None and not taken:
        return None
    return Slots(None if own is None else narrowed(own, error_ps), taken, port.gap_ps)


def ways_to_count(
    port: Port, queue: int, limited: Sequence[int], among: Sequence[int]
) -> Iterator[list[int]]:
    """Yield which of the higher queues `among` are to count by their traffic, and not by their windows.

    One that is open whenever this queue is has to, so there is no way unless that is `limited`.
    """
    throughout = [number for number in among if port.is_open_throughout(number, queue)]
    if set(throughout) <= set(limited):
        yield throughout
        if len(limited) > len(throughout):
            yield list(limited)


def output_of(port: Port, queue: int) -> Arrivals:
    """Return the most of the link that a queue can take within any time."""
    own = port.queues[queue]
    if "output" not in own.kept:
        sent: Arrivals = Bucket(UNLIMITED)
        if own.delay_ps < math.inf:
            sent = port.arrivals([queue], own.delay_ps + port.gap_ps)
        if port.slope(queue) and own.credit_ps < math.inf:
            sent = Shaped(sent, Line(own.credit_ps + own.longest_ps, port.slope(queue)))
        own.kept["output"] = Kept(sent)
    return own.kept["output"]


def _gate(port: Port, queue: int) -> Closures | None:
    windows = port.windows(queue)
    if windows is not None and windows not in port.kept:
        port.kept[windows] = Closures.of_gate(windows)
    return port.kept.get(windows)


def _by_slope(port: Port, queue: int) -> Line:
    """Return the most that a shaper sends from a moment at which it has no credit."""
    return Line((1 - port.slope(queue)) * port.queues[queue].longest_ps, port.slope(queue))


def _ready(port: Port, queue: int) -> Arrivals:
    """Return the most that a queue can send from a moment at which it has no frame that may go."""
    own = port.queues[queue]
    if "ready" not in own.kept:
        if not port.slope(queue):
            own.kept["ready"] = Kept(port.arrivals([queue]))
            return own.kept["ready"]
        gate = _gate(port, queue)
        rate = port.slope(queue) * (gate.share if gate else 1.0)
        arrivals = port.arrivals([queue], gate.latency_ps if gate else 0.0)
        released = Released(arrivals, rate) if arrivals.line.rate <= rate + TOLERANCE else Bucket(UNLIMITED)
        own.kept["ready"] = Kept(Shaped(released, _by_slope(port, queue)))
    return own.kept["ready"]


def _ready_in_open_time(port: Port, queue: int, gate: Closures) -> Arrivals:
    """The same, by the open time of its own gate."""
    own = port.queues[queue]
    if "open" not in own.kept:
        ready: Arrivals = InOpenTime(_ready(port, queue), gate)
        own.kept["open"] = Kept(Shaped(ready, _by_slope(port, queue)) if port.slope(queue) else ready)
    return own.kept["open"]


def _closures(port: Port, queue: int, counted: Sequence[int], sizes: Sizes, in_open_time: bool) -> Arrivals:
    """Return what the queue loses to its gate, to lower frames and to the other higher ones' windows."""
    blockers = window_blockers(port, [number for number in port.queues if number > queue])
    slots = slots_of(
        port, queue, [number for number in port.queues if number < queue and number not in counted]
    )
    if slots is None:
        return Bucket(Line(max((blocker.longest_ps for blocker in blockers), default=0.0), 0.0))
    if not slots:
        return Bucket(UNLIMITED)
    numbers = np.arange(len(slots))
    starts_ps = np.maximum(slots.ready_ps(numbers, blockers), slots.ends[numbers - 1])
    lasts_ps = slots.last_start_ps(numbers, sizes.guard_ps)
    is_sure = lasts_ps >= starts_ps
    if not is_sure.any():
        return Bucket(UNLIMITED)
    starts_ps = starts_ps[is_sure]
    lasts_ps = lasts_ps[is_sure]
    blocking_ps = blocking_of_slots_ps(blockers, starts_ps, lasts_ps)
    frames = (lasts_ps - starts_ps) // sizes.guard_ps + 1
    sent_ps = np.maximum(lasts_ps - starts_ps + 1, frames * sizes.least_ps)
    windows = port.windows(queue)
    if in_open_time and windows is not None:
        starts_ps = windows.within_ps(starts_ps)
        sent_ps = np.minimum(sent_ps, windows.within_ps(slots.ends[numbers[is_sure]]) - starts_ps)
        overs_ps = windows.within_ps(lasts_ps + 1)
        return Closures(starts_ps, sent_ps, sent_ps, overs_ps, blocking_ps, windows.total_ps)
    reaches_ps = np.maximum(sent_ps, slots.last_start_ps(numbers[is_sure], sizes.own_ps) - starts_ps + 1)
    return Closures(starts_ps, sent_ps, reaches_ps, lasts_ps + 1, blocking_ps, slots.cycle_ps)


class _Analysis:
    """Of one queue, with the higher ones that are `counted` by their traffic.

    Those that are open throughout its windows share its busy periods. Others may bring a backlog.
    """

    def __init__(self, port: Port, queue: int, counted: Sequence[int]) -> None:
        self._port = port
        self._queue = queue
        self._own = port.queues[queue]
        self._counted = counted
        self._along = [number for number in counted if port.is_open_throughout(number, queue)]
        closing = [number for number in self._along if port.windows(number) is not None]
        guard_ps = max(port.queues[number].longest_ps for number in (queue, *closing))
        are_whole = all(
            port.windows(queue) is not None
            and port.windows(number) is port.windows(queue)
            and not port.slope(number)
            for number in counted
        )
        least_ps = min(port.queues[number].shortest_ps for number in (queue, *counted))
        self._sizes = Sizes(guard_ps, least_ps if are_whole else 0.0)

    def _closures(self, sizes: Sizes, in_open_time: bool) -> Arrivals:
        key = self._queue, tuple(self._counted), sizes, in_open_time
        if key not in self._port.kept:
            self._port.kept[key] = _closures(self._port, self._queue, self._counted, sizes, in_open_time)
        closures: Arrivals = self._port.kept[key]
        return closures

    def _higher(self, number: int) -> Arrivals:
        return _ready(self._port, number) if number in self._along else output_of(self._port, number)

    def _delay_ps(
        self, own: Arrivals, first: Arrivals, frame_ps: float, repeat_ps: float = math.inf
    ) -> float:
        if first.line == UNLIMITED:
            return math.inf
        return longest_wait_ps(own, first, frame_ps, repeat_ps) + frame_ps - self._port.gap_ps

    def real_closures(self) -> Arrivals:
        return self._closures(self._sizes._replace(own_ps=self._own.shortest_ps), in_open_time=False)

    def in_real_time(self) -> Service:
        """For a queue without a shaper."""
        first = Total([self.real_closures(), *map(self._higher, self._counted)])
        return Service(self._delay_ps(_ready(self._port, self._queue), first, self._own.shortest_ps))

    def in_whole_frames(self) -> Service:
        """For a queue that has its slots to itself: each frame counts as the longest."""
        frame_ps = self._own.longest_ps
        visits = self._own.visits
        closures = self._closures(Sizes(frame_ps, frame_ps), in_open_time=False)
        if not (isinstance(closures, Closures) and all(visit.step_ps for visit in visits)):
            return Service(math.inf)
        periods_ps = [visit.stream.period_ps for visit in visits]
        frames = [
            replace(visit, step_ps=frame_ps, rate=frame_ps / period_ps)
            for visit, period_ps in zip(visits, periods_ps, strict=True)
        ]
        repeat_ps: float = math.lcm(self._port.link.window_shares.cycle_ps, *map(round, periods_ps))
        if repeat_ps > MOST_STEPS * max(periods_ps) or any(
            abs(each - round(each)) > 1e-3 for each in periods_ps
        ):
            repeat_ps = math.inf
        return Service(self._delay_ps(Streams(frames, 0.0), closures, frame_ps, repeat_ps))

    def in_open_time(self) -> Service:
        """Shapers gain credit only while their gates are open."""
        port = self._port
        gate = _gate(port, self._queue)
        parts = [self._closures(self._sizes, in_open_time=True)]
        for number in self._counted:
            if gate and port.windows(number) is port.windows(self._queue):
                parts.append(_ready_in_open_time(port, number, gate))
            else:
                parts.append(InOpenTime(self._higher(number), gate) if gate else self._higher(number))
        first = Total(parts)
        if not first.line.rate < 1 - TOLERANCE:
            return NO_SERVICE
        slope = port.slope(self._queue) or 1.0
        held_back = HeldBack(first, slope, gate)
        if not port.slope(self._queue):
            return Service(self._delay_ps(_ready(port, self._queue), held_back, self._own.shortest_ps))
        delays_ps = self._shaped_delays_ps(Kept(held_back, 1.0), slope)
        return Service(max(delays_ps), held_back.credit_ps(), delays_ps)

    def _shaped_delays_ps(self, held_back: Arrivals, slope: float) -> tuple[float, ...]:
        """A frame waits for the credit of those ahead, but not for its own. So a longer one is faster.

        Where the periods limit the arrivals, and not the links, a frame counts as its stream's longest.
        """
        port = self._port
        visits = self._own.visits
        is_followed = self._own.is_timed and self._own.frames and self._own.frames.is_followed
        limits = [
            (
                port.arrivals_at_any_phase(visits) if is_followed else port.arrivals([self._queue]),
                np.array([visit.shortest_ps for visit in visits]),
            )
        ]
        if any(visit.step_ps > visit.shortest_ps for visit in visits):
            limits.append(
                (Streams(visits, 0.0), np.array([visit.step_ps or visit.shortest_ps for visit in visits]))
            )
        delays_ps = [
            self._delay_ps(arrivals, held_back, frames_ps.min())
            - (frames_ps - frames_ps.min()) * (1 / slope - 1)
            for arrivals, frames_ps in reversed(limits)
        ]
        return tuple(np.min(delays_ps, axis=0).tolist())

    def methods(self) -> Iterator[Callable[[], Service]]:
        port = self._port
        if port.slope(self._queue):
            yield self.in_open_time
            return
        yield self.in_real_time
        if not self._counted:
            yield self.in_whole_frames
        elif port.windows(self._queue) is not None and any(map(port.slope, self._along)):
            yield self.in_open_time


def under_gates(port: Port, queue: int) -> Service:
    """Return the best of all ways to analyse the queue."""
    if port.is_blocked(queue) or (not port.slope(queue) and _ready(port, queue).line.rate > 1 + TOLERANCE):
        return NO_SERVICE
    higher = port.open_with(queue)
    limited = []
    for number in higher:
        traffic = _ready(port, number) if port.is_open_throughout(number, queue) else output_of(port, number)
        if traffic.line.rate < 1:
            limited.append(number)
    services = [
        method()
        for counted in ways_to_count(port, queue, limited, higher)
        for method in _Analysis(port, queue, counted).methods()
    ]
    if not services:
        return NO_SERVICE
    if not any(map(port.slope, (queue, *higher))):
        return min(services)
    factor = rounded_up(port, 1.0)
    best = min(services)
    credit_ps = min(service.credit_ps for service in services)
    of_visits_ps = tuple(factor * each for each in best.of_visits_ps)
    return Service(factor * best.delay_ps, factor * credit_ps, of_visits_ps)


def has_sure_slot(port: Port, queue: int) -> bool:
    """Return whether its largest frame fits some window even after a frame that has started before that."""
    sizes = Sizes(port.queues[queue].longest_ps, 0.0)
    return _closures(port, queue, port.open_with(queue), sizes, in_open_time=False).line != UNLIMITED


def _all_ways(port: Port, queue: int) -> list[list[int]]:
    higher = port.open_with(queue)
    return list(ways_to_count(port, queue, higher, higher))


def works_ps(port: Port, queue: int, delay_ps: float) -> tuple[float, ...]:
    """Return the most that the port sends from a frame's arrival to its end, for each way to count."""
    if port.slope(queue) or port.windows(queue) is None:
        return ()
    stay_ps = delay_ps + port.gap_ps
    return tuple(
        Total([_ready(port, queue), *(output_of(port, number) for number in counted)]).most_ps(stay_ps)
        for counted in _all_ways(port, queue)
    )


def ends_by_arrival(port: Port, queue: int, error_ps: float) -> list[LatestTimes]:
    """Return what the queue's `works_ps` say of the time by which a frame has left the link."""
    own = port.queues[queue]
    key = "ends", queue, own.at_any_phase.works_ps
    if key not in port.kept:
        port.kept[key] = []
        for counted, work_ps in zip(_all_ways(port, queue), own.at_any_phase.works_ps, strict=False):
            closures = _Analysis(port, queue, counted).real_closures()
            if isinstance(closures, Closures) and work_ps < math.inf:
                port.kept[key].append(closures.ends_by_arrival(whole_ps(work_ps), own.shortest_ps, error_ps))
    found: list[LatestTimes] = port.kept[key]
    return found
