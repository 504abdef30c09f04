"""The regular cycles of a network: TCP's sawtooth, repeating bursts, and schedules on a clock.

A run must last a whole cycle, and start at a random point of it. Since a cycle comes round again and again,
it is no rare episode. But two clocks that slip against each other do collide in episodes.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations

from hopcast.network.flow import Flow
from hopcast.network.scheduling import Place
from hopcast.network.tcp_load import round_trip_s, stops_of
from hopcast.network.traffic import Burstiness, Tcp
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.fluid import Fluid
from hopcast.simulate.queue_times import MEMORIES_TO_SETTLE, QueueTimes
from hopcast.simulate.traffic.clocks import USUAL_LAG, Clocks
from hopcast.simulate.transfer_times import LEAST_ROUND_TRIPS, WHOLE_RUN_S

# Only so many different periods of a port are compared, each over so many of its cycles.
_MOST_PERIODS = 100
_ROUNDING = 1e-13
# With more packet-hops in one of TCP's cycles, as on a fast and long path, a simulation cannot afford many.
COSTLY_WORK = 1.5e6
# Buffers are deep if they make the round trip at least this many times as long.
_DEEP_FACTOR = 1.5


@dataclass(frozen=True)
class Sawtooth:
    round_trip_s: float
    """When its buffers are full."""
    cycle_s: float
    """From one loss to the next."""
    is_costly: bool
    is_alone: bool
    """Whether no other TCP uses any of its links."""
    has_deep_buffers: bool
    """Whether its slow start fills the path before it loses a segment."""

    @property
    def has_short_lead(self) -> bool:
        """Flows take several cycles to share a link out, and so does one to climb from an early loss."""
        return self.is_costly and self.is_alone and self.has_deep_buffers

    @property
    def lead_s(self) -> float:
        """The time to its long run, with one cycle within which it starts."""
        return (2 if self.has_short_lead else MEMORIES_TO_SETTLE) * self.cycle_s


def _cycle_s(traffic: Tcp, window: float, round_trip_s: float) -> float:
    """How long a window of this many segments takes to come back after a loss or a mark."""
    if traffic.congestion_control != "cubic":
        return window / 2 * 0.75 * round_trip_s
    # Cubic has a short and a long cycle by turns, and is never slower than its copy of Reno.
    return min(2.5 * (0.75 * window) ** (1 / 3), 0.5 * window * round_trip_s)


def sawteeth(fluid: Fluid) -> dict[int, Sawtooth]:
    """For each TCP flow."""
    network = fluid.network
    stops = {index: stops_of(network, index) for index in network.return_routes}
    segment_s: dict[Place, float] = defaultdict(float)
    for stop in (stop for own in stops.values() for stop in own):
        segment_s[stop.place] = max(segment_s[stop.place], stop.busy_s)
    users = Counter(link for own in stops.values() for link in {stop.place[0] for stop in own})
    work_per_s = packet_hops(network, 1)
    found = {}
    for index, own in stops.items():
        flow = network.flows[index]
        assert isinstance(flow.traffic, Tcp)
        idle_s = round_trip_s(network, index)
        full_s = idle_s
        for link, queue in {stop.place for stop in own} & fluid.filled_by_tcp:
            port = network.links[link]
            buffer = port.queues[queue]
            held_s = (buffer.buffer_packets or 0) * segment_s[link, queue] + (
                buffer.buffer_bits or 0
            ) / port.rate_bps
            if port.ecn:
                marked_s = port.ecn.high_bits(segment_s[link, queue] * port.rate_bps) / port.rate_bps
                held_s = min(held_s or math.inf, marked_s)
            held_s /= max(fluid.offered[link][queue], 0.01)
            full_s += min(held_s, port.scheduling.usual_backlog_s)
        cycle_s = _cycle_s(flow.traffic, flow.packets_per_s * full_s, full_s)
        if loss := sum(network.links[link].loss for link in network.routes[index]):
            cycle_s = min(cycle_s, _cycle_s(flow.traffic, 2 / math.sqrt(loss), full_s))
        cycle_s = max(cycle_s, LEAST_ROUND_TRIPS * full_s)
        is_alone = not network.transfer_flows and all(users[stop.place[0]] == 1 for stop in own)
        has_deep_buffers = full_s >= _DEEP_FACTOR * idle_s
        is_costly = work_per_s * cycle_s > COSTLY_WORK
        found[index] = Sawtooth(full_s, cycle_s, is_costly, is_alone, has_deep_buffers)
    return found


def with_sawteeth(times: QueueTimes, sawteeth: Sequence[Sawtooth]) -> QueueTimes:
    """With TCP's sawtooth. What is irregular in it, such as a time-out, lasts a round trip or two."""
    if not sawteeth:
        return times
    return replace(
        times,
        phase_s=max(times.phase_s, 2 * max(each.round_trip_s for each in sawteeth)),
        lead_s=max(times.lead_s, *(each.lead_s for each in sawteeth)),
    )


@dataclass(frozen=True)
class Pattern:
    """A flow of bursts, or a trace, at one queue."""

    flow: Flow
    load: float
    slip: float
    """By about this share of the time, it moves against other clocks if it runs free."""

    @property
    def bursts(self) -> Burstiness:
        return self.flow.traffic.burstiness(self.flow.packets_per_s)


def with_patterns(times: QueueTimes, patterns: Sequence[Pattern], is_random: bool) -> QueueTimes:
    """`is_random` says whether any of the queue's traffic is."""
    if not patterns:
        return times
    cycle_s = max(each.bursts.cycle_s for each in patterns)
    draining_s = cycle_s
    if times.spare > 0 and not any(each.flow.shaper for each in patterns):
        draining_s = min(sum(each.load * each.bursts.backlog_s for each in patterns) / times.spare, cycle_s)
    free = [each for each in patterns if each.flow.runs_free]
    timed_clocks = {each.flow.clock for each in patterns if not each.flow.runs_free}
    is_one_clock = len(free) + len(timed_clocks) == 1
    phase_s = times.phase_s
    if not is_one_clock:
        moving = [[each] for each in free]
        moving += [[each for each in patterns if each.flow.clock == name] for name in timed_clocks if name]
        for together in moving:
            peak = sum(each.load / each.bursts.duty for each in together)
            busy_s = max(each.bursts.memory_s for each in together) * max(peak, 1) + times.service_s
            phase_s = max(phase_s, 2 * busy_s / together[0].slip)
    is_regular = is_one_clock and not is_random
    return replace(
        times,
        phase_s=phase_s,
        is_regular=is_regular,
        overloaded_share=0.0 if is_regular else times.overloaded_share,
        cycle_s=cycle_s,
        lead_s=2 * draining_s,
    )


@dataclass(frozen=True)
class _Schedule:
    """Of the flows on one clock that meet at a port."""

    cycle_s: float
    """After how long any two of their patterns are back in step."""
    collision_s: float
    """If two of them drift apart: for how long they keep colliding."""

    @classmethod
    def of(cls, flows: Sequence[Flow], width_s: float) -> "_Schedule":
        """`width_s` is how close in time two of them must be to collide."""
        counts = Counter(flow.cycle_s for flow in flows)
        of_patterns = {flow.cycle_s for flow in flows if flow.has_pattern}
        cycle_s = 0.0
        collision_s = 0.0
        for short_s, long_s in combinations(sorted(each for each, _ in counts.most_common(_MOST_PERIODS)), 2):
            ratio = Fraction(long_s / short_s).limit_denominator(_MOST_PERIODS)
            common_s = ratio.denominator * long_s
            drift = abs(1 - ratio.numerator * short_s / common_s)
            if drift > _ROUNDING:
                collision_s = max(collision_s, width_s / drift)
            elif {short_s, long_s} <= of_patterns:
                cycle_s = max(cycle_s, common_s)
        return cls(cycle_s, collision_s)


def with_port_cycle(times: QueueTimes, cycle_s: float, flows: Sequence[Flow]) -> QueueTimes:
    """With a scheduler that acts by the clock or by chance. Each of its cycles counts as an episode.

    Nothing makes a periodic flow slip against that cycle, so its phase may hold for a whole run.
    """
    if not cycle_s:
        return times
    has_clocks = any(flow.runs_free or flow.offset_s is not None for flow in flows)
    return replace(
        times,
        burst_s=max(times.burst_s, cycle_s),
        burst_wait_s=max(times.burst_wait_s, cycle_s),
        overloaded_share=1.0,
        phase_s=WHOLE_RUN_S if has_clocks else times.phase_s,
        is_regular=False,
        cycle_s=max(times.cycle_s, cycle_s),
    )


def with_gates(times: QueueTimes, cycle_s: float) -> QueueTimes:
    """With a gate list. It keeps exact time, and `Clocks` lets all other clocks slip against it."""
    return replace(
        times, cycle_s=max(times.cycle_s, cycle_s), lead_s=max(times.lead_s, MEMORIES_TO_SETTLE * cycle_s)
    )


def _width_s(times: QueueTimes, flows: Sequence[Flow]) -> float:
    """How close in time two of these flows must be to collide."""
    return 4 * times.service_s + 2 * max(
        flow.traffic.burstiness(flow.packets_per_s).memory_s for flow in flows
    )


def with_schedule(times: QueueTimes, flows: Sequence[Flow], clocks: Clocks) -> QueueTimes:
    """With those of the queue's flows that have an offset, on the shared clock or on named ones."""
    timed = [flow for flow in flows if flow.offset_s is not None]
    by_clock = defaultdict(list)
    for flow in timed:
        by_clock[flow.clock].append(flow)
    for own in by_clock.values():
        width_s = _width_s(times, own)
        schedule = _Schedule.of(own, width_s)
        times = replace(
            times,
            cycle_s=max(times.cycle_s, schedule.cycle_s),
            phase_s=max(times.phase_s, schedule.collision_s),
            lead_s=max(times.lead_s, min(len(own) * width_s, 2 * max(flow.cycle_s for flow in own))),
        )
    if len(by_clock) > 1:  # the clocks slip against each other, and their collisions are episodes
        width_s = _width_s(times, timed) + len(timed) * times.service_s
        collision_s = width_s / USUAL_LAG + max(map(clocks.held_s, timed))
        times = replace(times, phase_s=max(times.phase_s, collision_s))
    return times
