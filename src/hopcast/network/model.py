"""The network: nodes, one-way links and flows, in SI units."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

from hopcast.base.errors import HopcastError, some
from hopcast.network.traffic import Cbr, Gamma, Poisson, Traffic

Framing = Literal["udp-ethernet", "none"]
Scheduler = Literal["fifo", "sp", "wfq", "virtual-clock", "drr"]
# UDP 8 B, IPv4 20 B, Ethernet header and checksum 18 B, preamble 8 B; then the gap between frames.
UDP_ETHERNET_OVERHEAD_BITS = 54 * 8
ETHERNET_GAP_BITS = 12 * 8
# A smaller packet is padded, since a frame has at least 64 B.
UDP_ETHERNET_LEAST_BITS = 18 * 8
DEFAULT_QUANTUM_BITS = 1500.0 * 8


@dataclass(frozen=True)
class Node:
    name: str
    delay_s: float = 0.0
    """Added to every packet whose path has this node, as its first and last too."""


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
    """What `drr` shares out among the queues in one round."""

    def queue_of(self, traffic_class: int) -> int | None:
        if self.scheduler == "fifo":
            return 0
        queues = self.class_queues or range(len(self.queues))
        return queues[traffic_class] if traffic_class < len(queues) else None

    def utilisation_by(self, flow: "Flow") -> float:
        return flow.shaped_packets_per_s * (self.mean_frame_bits(flow) + self.gap_bits) / self.rate_bps

    def frame_bits(self, packet_bits: float) -> float:
        """What is sent for a packet of this size: with padding and framing, but without the gap after it."""
        return max(packet_bits, self.least_bits) + self.overhead_bits

    def mean_frame_bits(self, flow: "Flow") -> float:
        padding_bits = flow.mean_padding_bits if self.least_bits else 0
        return flow.packet_size_bits + padding_bits + self.overhead_bits

    @property
    def name(self) -> str:
        return f"{self.source}->{self.target}"

    @property
    def overhead_bits(self) -> int:
        return UDP_ETHERNET_OVERHEAD_BITS if self.framing == "udp-ethernet" else 0

    @property
    def least_bits(self) -> int:
        return UDP_ETHERNET_LEAST_BITS if self.framing == "udp-ethernet" else 0

    @property
    def gap_bits(self) -> int:
        return ETHERNET_GAP_BITS if self.framing == "udp-ethernet" else 0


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

    @property
    def assumed_burst_bits(self) -> float:
        return self.shaper.burst_bits if self.shaper else self.stated_burst_bits or max(self.sizes)[0]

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
    def mean_padding_bits(self) -> float:
        """On Ethernet."""
        return sum(share * max(UDP_ETHERNET_LEAST_BITS - bits, 0) for bits, share in self.sizes)

    @property
    def is_backlogged(self) -> bool:
        """Whether its shaper is no faster than it. In the long run, a packet then always waits there."""
        own_bps = self.packets_per_s * self.packet_size_bits
        return self.shaper is not None and self.shaper.rate_bps <= own_bps * (1 + 1e-9)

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
        return not self.traffic.fixed_phase if isinstance(self.traffic, Cbr) else self.is_backlogged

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
            "link": [f"from {link.source!r} to {link.target!r}" for link in self.links],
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
            for link in (self.links[self.link_index[hop]] for hop in pairwise(flow.path)):
                if link.queue_of(flow.traffic_class) is None:
                    raise HopcastError(
                        f"{self.name}: flow {flow.name} has class {flow.traffic_class}, "
                        f"for which link {link.name} has no queue (classes count from 0)"
                    )

    @cached_property
    def link_index(self) -> dict[tuple[str, str], int]:
        return {(link.source, link.target): index for index, link in enumerate(self.links)}

    @cached_property
    def routes(self) -> tuple[tuple[int, ...], ...]:
        """For each flow, the indices of the links on its path."""
        return tuple(tuple(self.link_index[hop] for hop in pairwise(flow.path)) for flow in self.flows)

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
        return shares

    def stated_delays_s(self) -> list[float]:
        """For each flow, the delays of its nodes and links together."""
        nodes_s = {node.name: node.delay_s for node in self.nodes}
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
