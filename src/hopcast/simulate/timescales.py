"""How long a network remembers: the time that it takes to reach its long run, and the size of an episode.

An episode is one spell of congestion. Its packets are late or lost together, so they are worth one sample.
A queue is taken to be a Brownian motion between 0 and its buffer, as in heavy-traffic theory. That is
accurate where it matters, for slow queues. These figures size the runs and widen their intervals.
"""

import math
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.model import Flow, Link, Network
from hopcast.network.traffic import Gamma
from hopcast.simulate.fluid import Fluid, Place
from hopcast.simulate.traffic.clocks import USUAL_LAG

# After this many of its memories, a queue has forgotten how it started.
MEMORIES_TO_SETTLE = 4
# A flow's bursts are of no account at a port where they take less than this share of what is spare.
NEGLIGIBLE_SHARE = 0.02
Visit = tuple[int, int]


def idle_hops_s(network: Network, smallest: bool = False) -> list[Floats]:
    """For each flow, what a packet takes at each node of its path if it meets no other.

    That is the mean over its sizes, or the time of its `smallest` packet.
    """
    delays_s = {node.name: node.delay_s for node in network.nodes}
    times_s = []
    for flow, route in zip(network.flows, network.routes, strict=True):
        onward_s = []
        for link in (network.links[index] for index in route):
            bits = link.frame_bits(min(flow.sizes)[0]) if smallest else link.mean_frame_bits(flow)
            onward_s.append(bits / link.rate_bps + link.delay_s)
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

    @classmethod
    def of(cls, flow: Flow) -> "_Source":
        rate = flow.shaped_packets_per_s
        if flow.is_backlogged:
            return cls(rate, 0.0, 0.0, 0.0, 1.0)
        bursts = flow.traffic.burstiness(rate)
        size_variance = sum(share * (bits - flow.packet_size_bits) ** 2 for bits, share in flow.sizes)
        memory_s = bursts.memory_s
        if flow.shaper:  # the wait for tokens is a queue too
            spare_bps = flow.shaper.rate_bps - rate * flow.packet_size_bits
            variance = rate * (bursts.dispersion * flow.packet_size_bits**2 + size_variance)
            memory_s += 2 * variance / spare_bps**2
        return cls(rate, bursts.dispersion, size_variance, memory_s, 1 / bursts.duty)


@dataclass(frozen=True)
class QueueTimes:
    """Work is counted in seconds of the link."""

    spare: float
    variance_s: float
    """Of the work that arrives in a long time, for each second of that time."""
    buffer_s: float
    """The work in a full buffer."""
    service_s: float
    """Of the largest packet."""
    surplus_s: float
    """How much longer that takes than its flow's mean packet."""
    burst_s: float
    """For how long the slowest of its sources keeps it busier than usual."""
    burst_wait_s: float
    """The wait that the largest single burst can build up, if bursts can overload it at all."""
    overloaded_share: float
    """At most this share of the time, it has such a backlog."""
    phase_s: float
    """For how long two periodic flows keep colliding."""

    @property
    def memory_s(self) -> float:
        if not self.variance_s:
            return self.service_s
        pull = self.spare**2 / (2 * self.variance_s) + math.pi**2 * self.variance_s / (2 * self.buffer_s**2)
        return self.service_s + 1 / pull if pull else math.inf

    @property
    def filling_s(self) -> float:
        """How long an overloaded queue takes to fill its buffer."""
        if self.spare >= 0:
            return 0.0
        return self.buffer_s / (self.variance_s / self.buffer_s - self.spare)

    @property
    def settling_s(self) -> float:
        return MEMORIES_TO_SETTLE * self.memory_s + 1.5 * self.filling_s

    def backlog_s(self, level: float) -> float:
        """A quantile of its backlog in the long run, which is exponential up to the buffer."""
        if not self.variance_s:
            return self.buffer_s if self.spare < 0 else 0.0
        decay = 2 * abs(self.spare) / self.variance_s
        if not decay:
            return level * self.buffer_s
        from_usual_end_s = -math.log1p(level * math.expm1(-decay * self.buffer_s)) / decay
        return from_usual_end_s if self.spare > 0 else self.buffer_s - from_usual_end_s


def _rivals(fluid: Fluid, place: Place) -> tuple[range, float]:
    """The queues of its port whose traffic can make it grow, and what it has to spare against them."""
    link = fluid.network.links[place[0]]
    number = place[1]
    if link.scheduler in ("fifo", "sp"):
        return range(number + 1), fluid.spare(place)
    guaranteed = link.queues[number].weight / sum(queue.weight for queue in link.queues)
    offered = fluid.offered[place[0]][number]
    if offered < guaranteed / 2:
        return range(number, number + 1), guaranteed - offered
    return range(len(link.queues)), fluid.spare(place)


def _is_paced(network: Network, link: Link, visits: list[Visit]) -> bool:
    """Whether all of a FIFO port's traffic comes over one link that is no faster, so that none piles up."""
    feeders = {network.routes[flow][hop - 1] if hop else None for flow, hop in visits}
    if link.scheduler != "fifo" or len(feeders) > 1 or (feeder := feeders.pop()) is None:
        return False
    return network.links[feeder].rate_bps <= link.rate_bps and network.links[feeder].framing == link.framing


def _overload_chance(peaks: Floats, duties: Floats, room: float) -> float:
    """Chernoff's bound on the chance that the on-off sources which are on need more than `room`."""
    if peaks.sum() <= room:
        return 0.0
    slopes = np.geomspace(0.01, 100, 30) / peaks.max()
    exponents = np.log1p(duties * np.expm1(np.outer(slopes, peaks))).sum(axis=1) - slopes * room
    return math.exp(min(exponents.min(), 0))


def _phase_s(flow: Flow, service_s: float, has_clocks: bool) -> float:
    if flow.runs_free:
        return 4 * service_s / USUAL_LAG if has_clocks else 0.0
    if isinstance(flow.traffic, Gamma):  # nearly even gaps drift apart as a random walk
        return flow.traffic.shape * flow.packets_per_s * service_s**2
    return 0.0


def _queue_times(
    fluid: Fluid, place: Place, visitors: dict[Place, list[Visit]], sources: list[_Source], has_clocks: bool
) -> QueueTimes:
    network = fluid.network
    link = fluid.network.links[place[0]]
    queues, spare = _rivals(fluid, place)
    visits = [visit for number in queues for visit in visitors.get((place[0], number), [])]
    flows = [network.flows[flow] for flow, _ in visits]
    own = [sources[flow] for flow, _ in visits]
    rates = np.array([sources[flow].packets_per_s * fluid.surviving[flow][hop] for flow, hop in visits])
    services_s = np.array([link.mean_frame_bits(flow) + link.gap_bits for flow in flows]) / link.rate_bps
    dispersions, size_variances, memories_s, peak_factors = np.transpose(
        [(each.dispersion, each.size_variance_bits2, each.memory_s, each.peak_factor) for each in own]
    )
    variance_s = float(rates @ (dispersions * services_s**2 + size_variances / link.rate_bps**2))

    queue = link.queues[place[1]]
    weights = rates + 1e-300  # a starved port has packet sizes too
    mean_bits = np.average([flow.packet_size_bits for flow in flows], weights=weights)
    places = min(queue.buffer_packets or math.inf, (queue.buffer_bits or math.inf) / mean_bits)
    buffer_s = places * float(np.average(services_s, weights=weights))

    loads = rates * services_s
    peaks = loads * peak_factors
    counted = peaks > NEGLIGIBLE_SHARE * abs(spare)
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

    largest_bits = max(max(flow.sizes)[0] for flow in flows)
    service_s = (link.frame_bits(largest_bits) + link.gap_bits) / link.rate_bps
    surplus_s = max(max(flow.sizes)[0] - flow.packet_size_bits for flow in flows) / link.rate_bps
    phase_s = max(_phase_s(flow, service_s, has_clocks) for flow in flows)
    variance_s = 0.0 if is_paced else variance_s
    return QueueTimes(
        spare, variance_s, buffer_s, service_s, surplus_s, burst_s, burst_wait_s, overloaded_share, phase_s
    )


@dataclass(frozen=True)
class Timescales:
    """The arrays have an entry for each flow."""

    fluid: Fluid
    queues: dict[Place, QueueTimes]
    late_packets: Floats
    """How many of its packets one episode makes late."""
    lost_packets: Floats
    """How many it drops; 0 if no buffer on the path is finite."""
    surplus_s: Floats
    burst_wait_s: Floats
    overloaded_share: Floats
    """Of its packets. `QueueTimes` explains the last three."""

    @classmethod
    def of(cls, network: Network) -> "Timescales":
        fluid = Fluid.of(network)
        sources = [_Source.of(flow) for flow in network.flows]
        visitors = fluid.visitors()
        has_clocks = sum(flow.runs_free for flow in network.flows) > 1
        queues = {place: _queue_times(fluid, place, visitors, sources, has_clocks) for place in visitors}
        rows = []
        for source, places in zip(sources, fluid.places, strict=True):
            path = [queues[place] for place in places]
            slow_s = max(times.burst_s + times.phase_s for times in path)
            burst_packets = max(source.packets_per_s * slow_s, source.dispersion, 1)
            # While a queue is full, it drops only what arrives beyond the link's rate.
            lost_s = [
                min(times.memory_s, math.sqrt(times.variance_s * times.memory_s) / max(1 - times.spare, 0.5))
                for times in path
                if times.buffer_s < math.inf
            ]
            rows.append(
                (
                    burst_packets + source.packets_per_s * max(times.memory_s for times in path),
                    burst_packets + source.packets_per_s * max(lost_s) if lost_s else 0,
                    max(times.surplus_s for times in path),
                    max(times.burst_wait_s for times in path),
                    min(source.peak_factor * sum(times.overloaded_share for times in path), 1),
                )
            )
        return cls(fluid, queues, *np.transpose(rows))
