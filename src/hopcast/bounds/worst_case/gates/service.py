"""The longest that a packet can stay in a queue of a priority port with gates or shapers, at any phase."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from hopcast.bounds.worst_case.arrivals import (
    MOST_STEPS,
    UNLIMITED,
    Arrivals,
    Kept,
    Streams,
    Total,
    longest_wait_ps,
)
from hopcast.bounds.worst_case.gates.closures import Closures
from hopcast.bounds.worst_case.gates.credit import HeldBack, InOpenTime
from hopcast.bounds.worst_case.gates.port_slots import Sizes, gate_closures, queue_closures, ways_to_count
from hopcast.bounds.worst_case.gates.queue_traffic import output_of, ready_in_open_time, ready_traffic
from hopcast.bounds.worst_case.ports import NO_SERVICE, Port, Service
from hopcast.network.scheduling import TOLERANCE


class GatedQueue:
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
            self._port.kept[key] = queue_closures(self._port, self._queue, self._counted, sizes, in_open_time)
        closures: Arrivals = self._port.kept[key]
        return closures

    def _higher(self, number: int) -> Arrivals:
        return ready_traffic(self._port, number) if number in self._along else output_of(self._port, number)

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
        return Service(self._delay_ps(ready_traffic(self._port, self._queue), first, self._own.shortest_ps))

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
        gate = gate_closures(port, self._queue)
        parts = [self._closures(self._sizes, in_open_time=True)]
        for number in self._counted:
            if gate and port.windows(number) is port.windows(self._queue):
                parts.append(ready_in_open_time(port, number, gate))
            else:
                parts.append(InOpenTime(self._higher(number), gate) if gate else self._higher(number))
        first = Total(parts)
        if not first.line.rate < 1 - TOLERANCE:
            return NO_SERVICE
        slope = port.slope(self._queue) or 1.0
        held_back = HeldBack(first, slope, gate)
        if not port.slope(self._queue):
            return Service(self._delay_ps(ready_traffic(port, self._queue), held_back, self._own.shortest_ps))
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
    if port.is_blocked(queue) or (
        not port.slope(queue) and ready_traffic(port, queue).line.rate > 1 + TOLERANCE
    ):
        return NO_SERVICE
    higher = port.open_with(queue)
    limited = []
    for number in higher:
        traffic = (
            ready_traffic(port, number) if port.is_open_throughout(number, queue) else output_of(port, number)
        )
        if traffic.line.rate < 1:
            limited.append(number)
    services = [
        method()
        for counted in ways_to_count(port, queue, limited, higher)
        for method in GatedQueue(port, queue, counted).methods()
    ]
    if not services:
        return NO_SERVICE
    if not any(map(port.slope, (queue, *higher))):
        return min(services)
    factor = port.rounded_up(1.0)
    best = min(services)
    credit_ps = min(service.credit_ps for service in services)
    of_visits_ps = tuple(factor * each for each in best.of_visits_ps)
    return Service(factor * best.delay_ps, factor * credit_ps, of_visits_ps)
