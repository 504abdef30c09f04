"""How long a network remembers: the time that it takes to reach its long run, and the size of an episode.

An episode is one spell of congestion. Its packets are late or lost together, so they are worth one sample.
These figures size the runs and widen their intervals.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.flow import Flow
from hopcast.network.gate_capacity import surely_served_share
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, Place
from hopcast.simulate.cycles import (
    Pattern,
    Sawtooth,
    sawteeth,
    with_gates,
    with_patterns,
    with_port_cycle,
    with_sawteeth,
    with_schedule,
)
from hopcast.simulate.fluid import Fluid
from hopcast.simulate.queue_times import QueueTimes
from hopcast.simulate.shaper_times import behind_shaper, shaper_times, size_variance_bits2
from hopcast.simulate.traffic.clocks import USUAL_LAG, Clocks
from hopcast.simulate.traffic.transfer_starts import clocks_of
from hopcast.simulate.transfer_times import TransferTimes

# A flow's bursts are of no account at a port where they take less than this share of what is spare.
NEGLIGIBLE_SHARE = 0.02
# They do count if all bursts together overload the port more often than this.
NEGLIGIBLE_CHANCE = 1e-7
Visit = tuple[int, int]


def idle_hops_s(network: Network, smallest: bool = False) -> list[Floats]:
    """For each flow, what a packet takes at each node of its path if it meets no other.

    That is the mean over its sizes, or the time of its `smallest` packet.
    """
    delays_s = network.node_delays_s
    times_s = []
    for flow, route in zip(network.flows, network.routes, strict=True):
        onward_s = []
        for link in (network.links[index] for index in route):
            bits = (
                link.frame_bits(min(flow.sizes)[0])
                if smallest and not flow.is_tcp
                else link.mean_frame_bits(flow)
            )
            wait_s = link.processing.wait_s if link.processing else link.forwarding.holding.mean_s
            onward_s.append(link.passing_s(bits) + (0.0 if smallest else wait_s))
        times_s.append(np.add([delays_s[node] for node in flow.path], [*onward_s, 0]))
    return times_s


@dataclass(frozen=True)
class _Source:
    """A flow as it leaves its shaper."""

    packets_per_s: float
    dispersion: float
    size_variance_bits2: float
    memory_s: float
    peak_factor: float
    """Its rate in a burst, over its mean rate."""
    spike_factor: float
    """The same over a few packets."""

    @classmethod
    def of(cls, flow: Flow) -> "_Source":
        rate = flow.shaped_packets_per_s
        if flow.is_backlogged:
            return cls(rate, 0.0, 0.0, 0.0, 1.0, 1.0)
        bursts = flow.traffic.burstiness(rate)
        size_variance = size_variance_bits2(flow)
        memory_s = bursts.memory_s
        if flow.shaper:  # the wait for tokens is a queue too
            spare_bps = flow.shaper.rate_bps - rate * flow.packet_size_bits
            variance = rate * (bursts.dispersion * flow.packet_size_bits**2 + size_variance)
            memory_s += 2 * variance / spare_bps**2 if variance else 0
        return cls(
            rate,
            bursts.dispersion,
            size_variance,
            memory_s,
            1 / bursts.duty,
            max(1 / bursts.duty, bursts.peak_factor),
        )


def _rivals(fluid: Fluid, place: Place) -> tuple[Sequence[int], float]:
    """The queues of its port whose traffic can make it grow, and what it has to spare against them."""
    link = fluid.network.links[place[0]]
    number = place[1]
    scheduling = link.scheduling
    if link.gates:
        sure_spare = (
            surely_served_share(link, fluid.offered[place[0]], number) - fluid.offered[place[0]][number]
        )
        rivals = [*link.window_shares.overlapping[number], number]
        return rivals, sure_spare if sure_spare > TOLERANCE else fluid.spare(place)
    if scheduling.has_priorities:
        return range(number + 1), fluid.spare(place)
    if not (scheduling.is_weighted and scheduling.never_idles):
        return range(len(link.queues)), fluid.spare(place)
    guaranteed = link.queues[number].weight / sum(queue.weight for queue in link.queues)
    offered = fluid.offered[place[0]][number]
    if offered < guaranteed / 2:
        return range(number, number + 1), guaranteed - offered
    return range(len(link.queues)), fluid.spare(place)


def _is_paced(network: Network, link: Link, visits: list[Visit]) -> bool:
    """Whether all of a FIFO port's traffic comes over one link that is no faster, so that none piles up."""
    feeders = {network.routes[flow][hop - 1] if hop else None for flow, hop in visits}
    is_fifo = link.scheduling.keeps_order and link.scheduling.never_idles
    if not is_fifo or len(feeders) > 1 or (feeder := feeders.pop()) is None:
        return False
    if network.return_routes or network.transfer_loads:  # acknowledgements may join them
        return False
    if not (link.is_ideal and network.links[feeder].is_ideal):
        return False
    return network.links[feeder].rate_bps <= link.rate_bps and network.links[feeder].frames == link.frames


def _overload_chance(peaks: Floats, duties: Floats, room: float) -> float:
    """Chernoff's bound on the chance that the on-off sources which are on need more than `room`."""
    if peaks.sum() <= max(room, 0):
        return 0.0
    slopes = np.geomspace(0.01, 100, 30) / peaks.max()
    exponents = np.log1p(duties * np.expm1(np.outer(slopes, peaks))).sum(axis=1) - slopes * room
    return math.exp(min(exponents.min(), 0))


def _phase_s(flow: Flow, service_s: float, has_clocks: bool) -> float:
    if flow.runs_free and not flow.has_pattern:
        return 4 * service_s / USUAL_LAG if has_clocks else 0.0
    return flow.traffic.collision_s(flow.packets_per_s, service_s)


@dataclass(frozen=True)
class _Traffic:
    """What all queues' times are worked out from."""

    fluid: Fluid
    visitors: dict[Place, list[Visit]]
    sources: list[_Source]
    clocks: Clocks
    sawteeth: dict[int, Sawtooth]

    def rivals(self, place: Place) -> tuple[list[Visit], float]:
        """The visits that can make a queue grow, and what it has to spare against them."""
        queues, spare = _rivals(self.fluid, place)
        return [visit for number in queues for visit in self.visitors.get((place[0], number), [])], spare


def _queue_times(traffic: _Traffic, place: Place) -> QueueTimes:
    fluid = traffic.fluid
    sources = traffic.sources
    network = fluid.network
    link = network.links[place[0]]
    visits, spare = traffic.rivals(place)
    flows = [network.flows[flow] for flow, _ in visits]
    own = [sources[flow] for flow, _ in visits]
    rates = np.array([sources[flow].packets_per_s * fluid.surviving[flow][hop] for flow, hop in visits])
    rates[[bool(flow.transfers) for flow in flows]] = 0  # `TransferTimes` has their part
    services_s = np.array([link.mean_frame_bits(flow) + link.gap_bits for flow in flows]) / link.rate_bps
    dispersions, size_variances, memories_s, peak_factors = np.transpose(
        [(each.dispersion, each.size_variance_bits2, each.memory_s, each.peak_factor) for each in own]
    )
    if place in fluid.filled_by_tcp:  # TCP gives way to the others, and `with_sawteeth` has its own part
        is_tcp = np.array([flow.is_tcp for flow in flows])
        spare = max(spare, 0) + float(rates[is_tcp] @ services_s[is_tcp])
        dispersions[is_tcp] = 0
    variance_s = float(rates @ (dispersions * services_s**2 + size_variances * link.busy_s_per_bit**2))

    queue = link.queues[place[1]]
    weights = rates + 1e-300  # a starved port has packet sizes too
    mean_bits = np.average([flow.packet_size_bits for flow in flows], weights=weights)
    places = min(queue.buffer_packets or math.inf, (queue.buffer_bits or math.inf) / mean_bits)
    buffer_s = places * float(np.average(services_s, weights=weights))

    loads = rates * services_s
    peaks = loads * peak_factors
    counted = loads * [each.spike_factor for each in own] > NEGLIGIBLE_SHARE * abs(spare)
    if ((on_off := peak_factors > 1) & ~counted).any():
        chance = _overload_chance(peaks[on_off], 1 / peak_factors[on_off], spare + loads[on_off].sum())
        counted |= on_off & (spare > 0) & (chance > NEGLIGIBLE_CHANCE)
    burst_s = float(memories_s[counted].max(initial=0))
    is_paced = _is_paced(network, link, visits)
    burst_wait_s = overloaded_share = 0.0
    if (bursty := counted & (peak_factors > 1)).any() and not is_paced:
        chance = _overload_chance(peaks[bursty], 1 / peak_factors[bursty], spare + loads[bursty].sum())
        if chance:
            burst_wait_s = min(float((memories_s * peaks)[bursty].max()), buffer_s)
            draining_s = burst_wait_s / max(spare, 0.1)
            overloaded_share = min(chance * (1 + draining_s / burst_s), 1)
            burst_s += draining_s

    if spare < 0:
        burst_s = max(burst_s, link.scheduling.overload_settling_s(-spare / float(services_s.min())))

    if link.processing:
        burst_s = max(burst_s, link.processing.long_interval_s)
    holding = link.forwarding.holding
    burst_s = max(burst_s, holding.long_interval_s, holding.pause_s + holding.between_pauses_s)

    service_s = (max(link.largest_frame_bits(flow) for flow in flows) + link.gap_bits) / link.rate_bps
    service_s /= link.most_share(place[1]) or 1.0  # a blocked queue has no share
    surplus_s = max(flow.largest_bits - flow.packet_size_bits for flow in flows) * link.busy_s_per_bit
    phase_s = max(_phase_s(flow, service_s, bool(traffic.clocks.own)) for flow in flows)
    variance_s = 0.0 if is_paced else variance_s
    times = QueueTimes(
        spare, variance_s, buffer_s, service_s, surplus_s, burst_s, burst_wait_s, overloaded_share, phase_s
    )
    # Gamma sources bunch their packets at no peak rate, and so may those whose rate wanders.
    bunches = np.where((peak_factors == 1) & ((memories_s == 0) | ~counted), dispersions - 1, 0)
    scheduled_s = np.sort(services_s[[flow.is_scheduled for flow in flows]])[:-1].sum()
    bunch_s = 0.0 if is_paced else float(max((bunches * services_s).max(), scheduled_s))
    times = replace(
        times,
        surplus_s=max(surplus_s, min(bunch_s, buffer_s)),
        light_burst_s=float(memories_s[~counted].max(initial=0)),
        bunch_s=bunch_s,
    )
    patterns = [
        Pattern(flow, load, traffic.clocks.slip(index))
        for (index, _), flow, load, is_counted in zip(visits, flows, loads, counted, strict=True)
        if flow.has_pattern and is_counted
    ]
    is_random = any(each.dispersion or each.size_variance_bits2 for each in own)
    times = with_schedule(with_patterns(times, patterns, is_random), flows, traffic.clocks)
    cycle_s = link.scheduling.cycle_s(link)
    times = with_gates(times, cycle_s) if link.gates else with_port_cycle(times, cycle_s, flows)
    return with_sawteeth(times, [traffic.sawteeth[index] for index, _ in visits if index in traffic.sawteeth])


@dataclass(frozen=True)
class Timescales:
    """The arrays have an entry for each flow."""

    fluid: Fluid
    queues: dict[Place, QueueTimes]
    late_packets: Floats
    """How many of its packets one episode makes late."""
    lost_packets: Floats
    """How many it drops; 0 if its path can lose none."""
    surplus_s: Floats
    burst_wait_s: Floats
    overloaded_share: Floats
    """Of its packets. `QueueTimes` explains the last three."""
    blocking_s: Floats
    """The longest packet of another flow that it can find in its way."""
    transfers: TransferTimes | None
    sawteeth: dict[int, Sawtooth]
    """Of the bulk TCP flows."""

    @classmethod
    def of(cls, network: Network) -> "Timescales":
        fluid = Fluid.of(network)
        sources = [_Source.of(flow) for flow in network.flows]
        traffic = _Traffic(fluid, fluid.visitors(), sources, clocks_of(network), sawteeth(fluid))
        queues = {place: _queue_times(traffic, place) for place in traffic.visitors}
        transfers = TransferTimes.of(network) if network.transfer_flows else None
        if transfers:
            queues = transfers.added_to(network, queues)
        shapers = [shaper_times(flow) for flow in network.flows]
        for shaper, (first, *_) in zip(shapers, fluid.places, strict=True):
            if shaper:
                queues[first] = behind_shaper(queues[first], shaper)
        users = Counter(link for route in network.own_routes for link in route)
        longest_s: dict[int, float] = defaultdict(float)
        for (link, _), times in queues.items():
            longest_s[link] = max(longest_s[link], times.service_s if users[link] > 1 else 0)
        rows = []
        for flow, source, shaper, places in zip(network.flows, sources, shapers, fluid.places, strict=True):
            path = [queues[place] for place in places]
            if shaper:
                path.append(shaper)
            slow_s = max(times.spell_s for times in path)
            if flow.has_pattern:  # it sends a whole cycle's packets within one burst
                slow_s = max(slow_s, min(slow_s, source.memory_s) * source.peak_factor)
            burst_packets = max(source.packets_per_s * slow_s, source.dispersion, 1)
            is_lossy = any(network.links[link].loss for link, _ in places)
            # While a queue is full, it drops only what arrives beyond the link's rate.
            lost_s = [
                min(times.memory_s, math.sqrt(times.variance_s * times.memory_s) / max(1 - times.spare, 0.5))
                for times in path
                if times.buffer_s < math.inf
            ]
            rows.append(
                (
                    burst_packets + source.packets_per_s * max(times.memory_s for times in path),
                    burst_packets + source.packets_per_s * max(lost_s) if lost_s else float(is_lossy),
                    max(times.surplus_s for times in path),
                    max(times.burst_wait_s for times in path),
                    min(source.peak_factor * sum(times.overloaded_share for times in path), 1),
                    max(longest_s[link] for link, _ in places),
                )
            )
        late, lost, surplus_s, burst_wait_s, overloaded_share, blocking_s = np.transpose(rows)
        of_flows = late, lost, surplus_s, burst_wait_s, overloaded_share, blocking_s
        return cls(fluid, queues, *of_flows, transfers, traffic.sawteeth)
