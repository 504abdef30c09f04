"""The network: nodes, one-way links and flows, in SI units."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from hopcast.base.errors import HopcastError, some
from hopcast.network.framing import (
    ACKNOWLEDGEMENT_BITS,
    FRAMES,
    SEGMENTS_PER_ACKNOWLEDGEMENT,
    Frames,
    Framing,
)
from hopcast.network.mechanics import IDEAL, Forwarding, Processing
from hopcast.network.scheduling import DEFAULT_QUANTUM_BITS, SCHEDULERS, Place, Scheduler
from hopcast.network.tcp_load import fair_segments_per_s, payload_bits, stops_of
from hopcast.network.traffic import Bursts, Cbr, Gamma, Poisson, Tcp, Trace, Traffic

# The kind of the nodes that name no equipment.
DEFAULT_KIND = "default"
# A link's source, target and number.
LinkKey = tuple[str, str, int]


@dataclass(frozen=True)
class Node:
    name: str
    delay_s: float = 0.0
    """Added to every packet whose path has this node, as its first and last too."""
    equipment: str | None = None
    """Its kind of device. Nodes without one share a kind."""


@dataclass(frozen=True)
class Queue:
    """One queue of a port.

    Its buffer counts the packet being sent until the gap after it ends, and is unlimited unless given.
    """

    weight: float = 1.0
    buffer_packets: int | None = None
    buffer_bits: float | None = None

    @property
    def unlimited(self) -> bool:
        return self.buffer_packets is None and self.buffer_bits is None


@dataclass(frozen=True)
class Link:
    """One direction of a cable, with the output port that feeds it."""

    source: str
    target: str
    rate_bps: float
    delay_s: float = 0.0
    framing: Framing = "udp-ethernet"
    usable_rate_bps: float | None = None
    """The part of the line rate that the operator plans with, where the data states one."""
    scheduler: Scheduler = "fifo"
    queues: tuple[Queue, ...] = (Queue(),)
    """Under `sp` the first has the highest priority."""
    class_queues: tuple[int, ...] = ()
    """The queue of each traffic class. Unless given, class k has queue k."""
    quantum_bits: float = DEFAULT_QUANTUM_BITS
    """What `drr` shares out among the queues in one round, or `fq-codel` gives each flow."""
    loss: float = 0.0
    """The chance that a packet is lost on the way, after it has been sent."""
    idle_slopes_bps: tuple[float, ...] = ()
    """Under `sp`, for each queue the rate of its credit-based shaper, or 0 if it has none."""
    states_buffer: bool = field(default=False, compare=False)
    """Whether its input gave a buffer, even an unlimited one."""
    lacks_delay: bool = field(default=False, compare=False)
    """Whether its input gave no delay, so that `delay_s` is 0 or an estimate."""
    forwarding: Forwarding = IDEAL
    processing: Processing | None = None
    metric: float = 1.0
    """Routed flows take the paths with the least sum."""
    number: int = 1
    """It tells parallel links apart. Both directions of a cable have the same."""
    groups: tuple[str, ...] = ()
    """The names of the groups of links with which it may fail, such as those in one duct."""

    @property
    def lacks_buffer(self) -> bool:
        return not self.states_buffer and all(queue.unlimited for queue in self.queues)

    @property
    def is_ideal(self) -> bool:
        return self.forwarding == IDEAL and not self.processing

    @property
    def busy_s_per_bit(self) -> float:
        """How much longer a packet keeps it busy for each further bit."""
        return 0.0 if self.processing else 1 / self.rate_bps

    def passing_s(self, frame_bits: float) -> float:
        """From the start of a frame's sending until the next node has it."""
        sending_s = 0.0 if self.forwarding.cut_through else frame_bits / self.rate_bps
        return sending_s + self.delay_s + frame_bits * self.forwarding.delay_s_per_bit

    def queue_of(self, traffic_class: int) -> int | None:
        if not SCHEDULERS[self.scheduler].has_classes:
            return 0
        queues = self.class_queues or range(len(self.queues))
        return queues[traffic_class] if traffic_class < len(queues) else None

    def most_share(self, queue: int) -> float:
        """The share of the link that a queue may use when all others are empty."""
        slope_bps = self.idle_slopes_bps[queue] if self.idle_slopes_bps else 0
        return min(slope_bps / self.rate_bps, 1.0) if slope_bps else 1.0

    def utilisation_by(self, flow: "Flow") -> float:
        return flow.shaped_packets_per_s * (self.mean_frame_bits(flow) + self.gap_bits) / self.rate_bps

    def frame_bits(self, packet_bits: float) -> float:
        """What is sent for a packet of this size: with padding and framing, but without the gap after it."""
        if self.processing:
            return 1.0
        return max(packet_bits, self.least_bits) + self.overhead_bits

    def mean_frame_bits(self, flow: "Flow") -> float:
        if flow.is_tcp or self.processing:
            return self.largest_frame_bits(flow)
        return flow.packet_size_bits + flow.mean_padding_bits[self.framing] + self.overhead_bits

    def largest_frame_bits(self, flow: "Flow") -> float:
        return self.frame_bits(flow.largest_bits + (self.frames.segment_header if flow.is_tcp else 0))

    @property
    def acknowledgement_frame_bits(self) -> float:
        return self.frame_bits(ACKNOWLEDGEMENT_BITS + self.frames.acknowledgement_header)

    @property
    def frames(self) -> Frames:
        return FRAMES[self.framing]

    @property
    def name(self) -> str:
        return f"{self.source}->{self.target}{self._suffix}"

    @property
    def cable_name(self) -> str:
        return f"{self.source}-{self.target}{self._suffix}"

    @property
    def _suffix(self) -> str:
        return f"#{self.number}" if self.number > 1 else ""

    @property
    def key(self) -> LinkKey:
        return self.source, self.target, self.number

    @property
    def overhead_bits(self) -> int:
        return self.frames.overhead + self.forwarding.extra_bits

    @property
    def least_bits(self) -> int:
        return self.frames.least

    @property
    def gap_bits(self) -> int:
        return self.frames.gap


@dataclass(frozen=True)
class Shaper:
    """A token bucket at the source. Latency counts from the moment that a packet leaves it."""

    rate_bps: float
    burst_bits: float


@dataclass(frozen=True)
class Flow:
    name: str
    path: tuple[str, ...]
    rate_bps: float
    """Counts the packet's own bits, without framing."""
    packet_size_bits: float
    """The mean, if sizes are mixed."""
    traffic: Traffic = Poisson()  # noqa: RUF009 (frozen)
    size_mix: tuple[tuple[int, float], ...] = ()
    """Sizes in bits, with their shares of the packets."""
    traffic_class: int = 0
    shaper: Shaper | None = None
    slo: tuple[tuple[str, float], ...] = ()
    """Statistics, with the value that each must not exceed."""
    stated_burst_bits: float | None = None
    """A burst that its data set states, but that nothing enforces."""
    core: int = 0
    """At a node with several cores, it takes the one of this number, modulo their count."""
    is_routed: bool = field(default=False, compare=False)
    """Whether only its ends are given, so that `path` is one of those with the least sum of metrics."""
    has_choice: bool = field(default=False, compare=False)
    """Whether it has several equal paths, of which `path` is only one. `equal_paths.py` deals with that."""
    is_split: bool = False
    """Whether it divides among its equal paths. If not, a hash picks one."""
    parallel_links: tuple[LinkKey, ...] = ()
    """The links of its path whose number is not 1."""
    whole: "Flow | None" = None
    """The split flow of which it is the part on one path."""

    @property
    def link_keys(self) -> list[LinkKey]:
        numbers = {(source, target): number for source, target, number in self.parallel_links}
        return [(*hop, numbers.get(hop, 1)) for hop in pairwise(self.path)]

    def scaled(self, factor: float) -> "Flow":
        """With this many times its rate. A transfer without a limit takes what is left.

        A shaper grows with its flow, or the added traffic would wait in front of it, unseen.
        """
        traffic = self.traffic
        if isinstance(traffic, Gamma) and traffic.scale_s:
            traffic = Gamma(traffic.shape, traffic.scale_s / factor)
        if isinstance(traffic, Tcp) and traffic.limit_bps:
            traffic = replace(traffic, limit_bps=traffic.limit_bps * factor)
        return replace(
            self,
            rate_bps=self.rate_bps * factor,
            traffic=traffic,
            shaper=self.shaper and Shaper(self.shaper.rate_bps * factor, self.shaper.burst_bits),
            whole=self.whole and self.whole.scaled(factor),
        )

    @property
    def assumed_burst_bits(self) -> float:
        return self.shaper.burst_bits if self.shaper else self.stated_burst_bits or self.largest_bits

    @property
    def bucket(self) -> Shaper | None:
        """A token bucket that it never exceeds: its shaper, or the one that its period implies."""
        if not self.shaper and isinstance(self.traffic, Cbr) and self.traffic.is_periodic:
            return Shaper(self.largest_bits * self.packets_per_s, self.largest_bits)
        return self.shaper

    @cached_property
    def largest_bits(self) -> int:
        return max(self.sizes)[0]

    @property
    def is_tcp(self) -> bool:
        return isinstance(self.traffic, Tcp)

    @property
    def has_pattern(self) -> bool:
        """Whether it repeats one pattern of bursts."""
        return isinstance(self.traffic, Bursts | Trace)

    @property
    def offset_s(self) -> float | None:
        return self.traffic.offset_s if isinstance(self.traffic, Cbr | Bursts | Trace) else None

    @property
    def has_random_sizes(self) -> bool:
        return len(self.sizes) > 1 and not isinstance(self.traffic, Trace)

    @property
    def sizes(self) -> tuple[tuple[int, float], ...]:
        return self.size_mix or ((round(self.packet_size_bits), 1.0),)

    @property
    def shaped_packets_per_s(self) -> float:
        """The mean rate at which packets enter the network."""
        return min(
            self.packets_per_s, self.shaper.rate_bps / self.packet_size_bits if self.shaper else math.inf
        )

    @cached_property
    def mean_padding_bits(self) -> dict[str, float]:
        """By framing."""
        return {
            name: sum(share * (frames.least - bits) for bits, share in self.sizes if bits < frames.least)
            for name, frames in FRAMES.items()
        }

    @property
    def is_backlogged(self) -> bool:
        """Whether in the long run a packet always waits at its shaper.

        That is so if the shaper is no faster than the flow. But a flow that repeats itself exactly gets no
        further ahead of an equally fast shaper than in its first cycle.
        """
        if self.shaper is None:
            return False
        if (self.has_pattern or self.offset_s is not None) and not self.has_random_sizes:
            return self.outruns_shaper
        return self.shaper.rate_bps <= self.packets_per_s * self.packet_size_bits * (1 + 1e-9)

    @property
    def outruns_shaper(self) -> bool:
        return self.shaped_packets_per_s < self.packets_per_s * (1 - 1e-9)

    @property
    def is_constant(self) -> bool:
        """Whether it enters the network at an even bit rate."""
        return self.is_backlogged or (isinstance(self.traffic, Cbr) and len(self.sizes) == 1)

    @property
    def runs_free(self) -> bool:
        """Whether a clock, its own or its shaper's, sends its packets at any phase against other flows."""
        if isinstance(self.traffic, Cbr) and self.traffic.fixed_phase:
            return False
        has_clock = self.has_pattern or isinstance(self.traffic, Cbr)
        return self.is_backlogged or (has_clock and self.offset_s is None)

    @property
    def hops(self) -> int:
        return len(self.path) - 1

    @property
    def packets_per_s(self) -> float:
        if isinstance(self.traffic, Gamma) and self.traffic.scale_s is not None:
            return 1 / (self.traffic.shape * self.traffic.scale_s)
        return self.rate_bps / self.packet_size_bits


@dataclass(frozen=True)
class Network:
    name: str
    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    flows: tuple[Flow, ...]

    def __post_init__(self) -> None:
        names = {
            "node": [node.name for node in self.nodes],
            "link": [
                f"from {link.source!r} to {link.target!r}"
                for link, _ in self._first_links
                if link.number == 1
            ],
            "flow": [flow.name for flow in self.flows],
        }
        for what, listed in names.items():
            if doubled := [name for name, count in Counter(listed).items() if count > 1]:
                raise HopcastError(f"{self.name}: {what} {some(doubled)} is given twice")
        known = set(names["node"])
        for link in self.links:
            if unknown := [end for end in (link.source, link.target) if end not in known]:
                raise HopcastError(f"{self.name}: link {link.name} ends at the unknown node {unknown[0]}")
        for flow in self.flows:
            if flow.hops < 1:
                raise HopcastError(f"{self.name}: the path of flow {flow.name} needs at least two nodes")
            if missing := [hop for hop in pairwise(flow.path) if hop not in self.link_index]:
                source, target = missing[0]
                raise HopcastError(f"{self.name}: flow {flow.name} needs a link from {source} to {target}")
            if flow.shaper and flow.shaper.burst_bits < max(flow.sizes)[0]:
                raise HopcastError(
                    f"{self.name}: the burst of flow {flow.name} is less than its largest packet"
                )
            for link in (self.links[self._index_of(key)] for key in flow.link_keys):
                if link.queue_of(flow.traffic_class) is None:
                    raise HopcastError(
                        f"{self.name}: flow {flow.name} has class {flow.traffic_class}, "
                        f"for which link {link.name} has no queue (classes count from 0)"
                    )
        if any(flow.is_tcp for flow in self.flows):
            self._check_transfers()
            flows = list(self.flows)
            for index, rate in fair_segments_per_s(self).items():
                flows[index] = replace(flows[index], rate_bps=rate * flows[index].packet_size_bits)
            object.__setattr__(self, "flows", tuple(flows))

    def _check_transfers(self) -> None:
        for index, flow in enumerate(self.flows):
            if not flow.is_tcp:
                continue
            place = f"{self.name}: the TCP flow {flow.name}"
            if flow.shaper or flow.has_random_sizes:
                raise HopcastError(f"{place} takes one packet_size and no shaper. Its rate limits it.")
            if payload_bits(self, index) <= 0:
                raise HopcastError(f"{place} has no room for payload: its packet_size counts the headers too")
            for target, source in pairwise(flow.path):
                if (source, target) not in self.link_index:
                    raise HopcastError(
                        f"{place} needs a link from {source} to {target} for its acknowledgements"
                    )
                if self.links[self.link_index[source, target]].queue_of(flow.traffic_class) is None:
                    raise HopcastError(
                        f"{place} has class {flow.traffic_class}, for which link {source}->{target} has no "
                        "queue. Its acknowledgements need one."
                    )

    @property
    def _first_links(self) -> list[tuple[Link, int]]:
        """Each link and its index, but for a node's further cores, which follow its first."""
        return [
            (link, index)
            for index, link in enumerate(self.links)
            if not (link.processing and link.processing.core)
        ]

    @cached_property
    def link_index(self) -> dict[tuple[str, str], int]:
        """By its ends. Of parallel links it has the first."""
        indices: dict[tuple[str, str], int] = {}
        for link, index in self._first_links:
            indices.setdefault((link.source, link.target), index)
        return indices

    @cached_property
    def _indices_by_key(self) -> dict[LinkKey, int]:
        return {link.key: index for link, index in self._first_links}

    def _index_of(self, key: LinkKey) -> int:
        return self._indices_by_key.get(key, self.link_index[key[:2]])

    def _route(self, flow: Flow, keys: Iterable[LinkKey]) -> tuple[int, ...]:
        route = []
        for index in map(self._index_of, keys):
            processing = self.links[index].processing
            route.append(index + flow.core % processing.cores if processing else index)
        return tuple(route)

    @cached_property
    def node_delays_s(self) -> dict[str, float]:
        return {node.name: node.delay_s for node in self.nodes}

    @cached_property
    def kinds(self) -> dict[str, str]:
        """By node, its kind of equipment."""
        return {node.name: node.equipment or DEFAULT_KIND for node in self.nodes}

    @cached_property
    def routes(self) -> tuple[tuple[int, ...], ...]:
        """For each flow, the indices of the links on its path."""
        return tuple(self._route(flow, flow.link_keys) for flow in self.flows)

    @cached_property
    def return_routes(self) -> dict[int, tuple[int, ...]]:
        """For each TCP flow, the links that its acknowledgements take: its own path, backwards."""
        return {
            index: self._route(flow, [(to, back, number) for back, to, number in reversed(flow.link_keys)])
            for index, flow in enumerate(self.flows)
            if flow.is_tcp
        }

    def acknowledgement_loads(self) -> dict[Place, float]:
        """The share of its link that acknowledgements take in each queue that has any."""
        loads: dict[Place, float] = defaultdict(float)
        for index in self.return_routes:
            for stop in stops_of(self, index):
                if not stop.is_data:
                    loads[stop.place] += self.flows[index].packets_per_s * stop.busy_s
        return dict(loads)

    @property
    def used_links(self) -> list[Link]:
        """The links that carry a flow."""
        return [self.links[index] for index in sorted({link for route in self.routes for link in route})]

    def link_loads_bps(self) -> list[float]:
        """The summed rate of each link's flows, without framing."""
        loads = [0.0] * len(self.links)
        for flow, route in zip(self.flows, self.routes, strict=True):
            for link in route:
                loads[link] += flow.rate_bps
        return loads

    def link_utilisations(self) -> list[float]:
        """The share of each link that its flows offer it, with framing."""
        shares = [0.0] * len(self.links)
        for flow, route in zip(self.flows, self.routes, strict=True):
            for index in route:
                shares[index] += self.links[index].utilisation_by(flow)
        for (index, _), load in self.acknowledgement_loads().items():
            shares[index] += load
        return shares

    def node_packets_per_s(self) -> dict[str, float]:
        """What each node is offered, with TCP's acknowledgements."""
        loads = dict.fromkeys(self.kinds, 0.0)
        for flow in self.flows:
            answers = 1 / SEGMENTS_PER_ACKNOWLEDGEMENT if flow.is_tcp else 0
            for node in flow.path:
                loads[node] += flow.shaped_packets_per_s * (1 + answers)
        return loads

    def stated_delays_s(self) -> list[float]:
        """For each flow, the delays of its nodes and links together."""
        nodes_s = self.node_delays_s
        return [
            sum(nodes_s[node] for node in flow.path) + sum(self.links[link].delay_s for link in route)
            for flow, route in zip(self.flows, self.routes, strict=True)
        ]

    def with_limited_buffers(self, buffer_packets: int | None) -> "Network":
        """The network with this buffer on each link that states none."""
        stand_ins = self.overridden(buffer_packets=buffer_packets).links
        links = tuple(
            stand_in if all(queue.unlimited for queue in link.queues) else link
            for link, stand_in in zip(self.links, stand_ins, strict=True)
        )
        return replace(self, links=links)

    def overridden(self, rate_bps: float | None = None, buffer_packets: int | None = None) -> "Network":
        """The network with one rate on every link, or one buffer on every queue, where these are given."""
        links = self.links
        if rate_bps:
            links = tuple(replace(link, rate_bps=rate_bps) for link in links)
        if buffer_packets:
            links = tuple(
                replace(link, queues=tuple(Queue(queue.weight, buffer_packets) for queue in link.queues))
                for link in links
            )
        return replace(self, links=links)
