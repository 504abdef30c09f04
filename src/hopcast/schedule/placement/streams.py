"""A stream with all its receivers, and the tree of hops that one choice of paths gives it."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from hopcast.base.units import PS_PER_S
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.routing import Route
from hopcast.schedule.placement.ports import Port, ticks_down, ticks_up
from hopcast.schedule.streams import stream_of
from hopcast.tables.statistics import LATENCIES, VARIATION


def can_be_placed(flow: Flow) -> bool:
    return flow.is_periodic and not (flow.clock or flow.can_wait_at_shaper or flow.is_split or flow.whole)


def limit_ps(flow: Flow, statistics: Collection[str]) -> float:
    """Return its strictest limit on any of these."""
    limits = [round(limit * PS_PER_S) for name, limit in flow.slo if name in statistics]
    return min(limits, default=math.inf)


@dataclass(frozen=True, eq=False)
class Stream:
    number: int
    flows: tuple[Flow, ...]
    """One for each receiver."""
    routes: tuple[Route, ...]
    """Those that the flows came with."""
    period_ps: int
    """Of its slots: that of its frames, or a divisor."""
    waived: frozenset[str] = frozenset()
    """The receivers whose limits do not count."""

    def waiving(self, hopeless: Set[str]) -> "Stream":
        """Return it without the limits of these flows, if that can save the limits of another receiver."""
        waived = frozenset(name for name in self.names if name in hopeless)
        return replace(self, waived=waived) if 0 < len(waived) < len(self.flows) else self

    @property
    def offset_ps(self) -> int | None:
        offset_s = self.flows[0].offset_s
        return None if offset_s is None else round(offset_s * PS_PER_S)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(flow.name for flow in self.flows)

    @property
    def is_routed(self) -> bool:
        return all(flow.is_routed for flow in self.flows)


def streams_of(network: Network, indices: Iterable[int]) -> list[Stream]:
    groups: dict[str, list[int]] = {}
    for index in indices:
        groups.setdefault(stream_of(network.flows[index]), []).append(index)
    return [
        Stream(
            number,
            tuple(network.flows[index] for index in group),
            tuple(network.routes[index] for index in group),
            round(PS_PER_S / network.flows[group[0]].packets_per_s),
        )
        for number, group in enumerate(groups.values())
    ]


class Hop(NamedTuple):
    port: Port
    queue: int
    least_delay_ps: int
    """From the end of the sending before, or from the offset, until the frame is in the queue."""
    most_delay_ps: int
    least_frame_ps: int
    most_frame_ps: int


class Receiver(NamedTuple):
    hop: int
    delay_ps: int
    """From the end of that hop's sending."""
    least_idle_ps: int
    """The latency of the smallest frame if it never waits."""
    most_idle_ps: int
    deadline_ps: float
    variation_ps: float


class Tree(NamedTuple):
    routes: tuple[Route, ...]
    hops: tuple[Hop, ...]
    parents: tuple[int, ...]
    """For each hop the number of the one before, which is lower, or -1 at the sender."""
    receivers: tuple[Receiver, ...]

    @property
    def is_fast_enough(self) -> bool:
        return all(receiver.most_idle_ps <= receiver.deadline_ps for receiver in self.receivers)

    @property
    def has_stated_ports(self) -> bool:
        return any(hop.port.is_stated for hop in self.hops)


class Trees:
    """It remembers the trees, and the steps that streams of the same class and sizes share."""

    def __init__(self, ports: Sequence[Port], node_delays_s: Mapping[str, float]) -> None:
        self._ports = ports
        self._node_delays_s = node_delays_s
        self._step = cache(self._find_step)
        self.of = cache(self._find_tree)

    def _find_step(
        self, index: int, traffic_class: int, least_bits: int, most_bits: int, delay_s: float
    ) -> tuple[Hop, float, float, float]:
        """Return a hop after this delay, the times of its frames, and the delay that follows it."""
        port = self._ports[index]
        link = port.link
        least_s = link.frame_bits(least_bits) / link.rate_bps
        most_s = link.frame_bits(most_bits) / link.rate_bps
        times_ps = ticks_down(delay_s), ticks_up(delay_s), ticks_down(least_s), ticks_up(most_s)
        hop = Hop(port, link.queue_of(traffic_class) or 0, *times_ps)
        return hop, least_s, most_s, link.delay_s + self._node_delays_s[link.target]

    def _find_tree(self, stream: Stream, routes: tuple[Route, ...]) -> Tree:
        first = stream.flows[0]
        kind = first.traffic_class, min(first.sizes)[0], first.largest_bits
        hops: dict[tuple[int, int], tuple[int, Hop]] = {}
        receivers = []
        for flow, route in zip(stream.flows, routes, strict=True):
            number = -1
            delay_s = self._node_delays_s[flow.path[0]]
            least_s = most_s = delay_s
            for index in route:
                hop, least_frame_s, most_frame_s, delay_s = self._step(index, *kind, delay_s)
                number, _ = hops.setdefault((number, index), (len(hops), hop))
                least_s += least_frame_s + delay_s
                most_s += most_frame_s + delay_s
            idle_ps = round(least_s * PS_PER_S), round(most_s * PS_PER_S)
            # A limit on the mean or a quantile is kept by every frame, if the largest can.
            deadline_ps = min(limit_ps(flow, ["max_s"]), max(limit_ps(flow, LATENCIES), idle_ps[1]))
            variation_ps = limit_ps(flow, [VARIATION])
            if flow.name in stream.waived:
                deadline_ps = variation_ps = math.inf
            receivers.append(Receiver(number, ticks_up(delay_s), *idle_ps, deadline_ps, variation_ps))
        parents = tuple(parent for parent, _ in hops)
        return Tree(routes, tuple(hop for _, hop in hops.values()), parents, tuple(receivers))
