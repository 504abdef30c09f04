"""The network: nodes, one-way links and flows, in SI units."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

from hopcast.errors import HopcastError, some
from hopcast.network.traffic import Gamma, Poisson, Traffic

Framing = Literal["udp-ethernet", "none"]
# UDP 8 B, IPv4 20 B, Ethernet header and checksum 18 B, preamble 8 B; then the gap between frames.
UDP_ETHERNET_OVERHEAD_BITS = 54 * 8
ETHERNET_GAP_BITS = 12 * 8


@dataclass(frozen=True)
class Node:
    name: str
    delay_s: float = 0.0
    """Added to every packet whose path has this node, as its first and last too."""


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

    @property
    def name(self) -> str:
        return f"{self.source}->{self.target}"

    @property
    def overhead_bits(self) -> int:
        return UDP_ETHERNET_OVERHEAD_BITS if self.framing == "udp-ethernet" else 0

    @property
    def gap_bits(self) -> int:
        return ETHERNET_GAP_BITS if self.framing == "udp-ethernet" else 0


@dataclass(frozen=True)
class Flow:
    name: str
    path: tuple[str, ...]
    rate_bps: float
    """Counts the packet's own bits, without framing."""
    packet_size_bits: float
    traffic: Traffic = Poisson()  # noqa: RUF009 (frozen)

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
            "link": [link.name for link in self.links],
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

    @cached_property
    def link_index(self) -> dict[tuple[str, str], int]:
        return {(link.source, link.target): index for index, link in enumerate(self.links)}

    @cached_property
    def routes(self) -> tuple[tuple[int, ...], ...]:
        """For each flow, the indices of the links on its path."""
        return tuple(tuple(self.link_index[hop] for hop in pairwise(flow.path)) for flow in self.flows)

    def link_loads_bps(self) -> list[float]:
        """The summed rate of each link's flows, without framing."""
        loads = [0.0] * len(self.links)
        for flow, route in zip(self.flows, self.routes, strict=True):
            for link in route:
                loads[link] += flow.rate_bps
        return loads

    def with_link_rate(self, rate_bps: float) -> "Network":
        return replace(self, links=tuple(replace(link, rate_bps=rate_bps) for link in self.links))
