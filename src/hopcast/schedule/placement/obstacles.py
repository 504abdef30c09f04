"""Proofs that no schedule can exist, whatever its classes, offsets and gates, and on any paths not stated."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise

from hopcast.base.units import PS_PER_S, format_time
from hopcast.network.flow import Flow
from hopcast.network.gates import longest_window_ps
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.routing import Route
from hopcast.schedule.placement.paths import Paths
from hopcast.schedule.placement.ports import ticks_down
from hopcast.schedule.placement.streams import Stream, streams_of
from hopcast.schedule.request import Setback
from hopcast.tables.statistics import VARIATION

# Rounding must prove nothing.
_TOLERANCE = 1 + 1e-9


class _Proofs:
    def __init__(self, network: Network, keeps_gates: bool) -> None:
        self._network = network
        self._paths = Paths(network)
        self._parallel: dict[tuple[str, str], list[int]] = defaultdict(list)
        for index, link in enumerate(network.links):
            self._parallel[link.source, link.target].append(index)
        self._longest_window_ps = [
            max(longest_window_ps(link.gates, queue) for queue in range(len(link.queues)))
            if keeps_gates and link.gates
            else math.inf
            for link in network.links
        ]

    def _hop_s(self, index: int, flow: Flow) -> float:
        if (longest_ps := self._longest_window_ps[index]) < math.inf:
            link = self._network.links[index]
            if ticks_down(link.largest_frame_bits(flow) / link.rate_bps) > longest_ps:
                return math.inf
        return self._paths.hop_s(index, flow.largest_bits)

    def _idle_s(self, flow: Flow, route: Route) -> float:
        return self._network.node_delays_s[flow.path[0]] + sum(self._hop_s(index, flow) for index in route)

    def _fastest(self, flow: Flow, without: int | None = None) -> Route | None:
        """A stated path may still take any of parallel links."""

        def cost(index: int) -> float:
            return math.inf if index == without else self._hop_s(index, flow)

        if flow.is_routed:
            routes = self._paths.cheapest([flow], cost)
            return routes[0] if routes else None
        route = tuple(min(self._parallel[hop], key=cost) for hop in pairwise(flow.path))
        return route if sum(map(cost, route)) < math.inf else None

    def of_flow(self, flow: Flow, route: Route) -> Iterator[Setback]:
        links = self._network.links
        slo = dict(flow.slo)
        if "max_s" in slo and self._idle_s(flow, route) > slo["max_s"] * _TOLERANCE:
            if (fastest := self._fastest(flow)) is None:
                port = next(links[index] for index in route if self._hop_s(index, flow) == math.inf)
                yield Setback(
                    (flow.name,), port.name, "its frame fits no window of the stated gate list", True
                )
            elif (idle_s := self._idle_s(flow, fastest)) > slo["max_s"] * _TOLERANCE:
                path = "fastest" if flow.is_routed else "stated"
                reason = (
                    f"it takes {format_time(idle_s)} on its {path} path in an idle network, "
                    f"and its deadline is {format_time(slo['max_s'])}"
                )
                yield Setback((flow.name,), None, reason, True)
        # On a sender's own link, a frame never starts later for being smaller. Further on, it can.
        if VARIATION in slo and flow.has_random_sizes and flow.hops == 1 and not flow.is_routed:
            link = links[route[0]]
            spread_s = (link.largest_frame_bits(flow) - link.frame_bits(min(flow.sizes)[0])) / link.rate_bps
            is_only_link = len(self._parallel[link.source, link.target]) == 1
            if is_only_link and spread_s > slo[VARIATION] * _TOLERANCE:
                reason = (
                    f"its sizes alone vary its latency by {format_time(spread_s)}, "
                    f"and its limit is {format_time(slo[VARIATION])}"
                )
                yield Setback((flow.name,), link.name, reason, True)

    def _cannot_avoid(self, stream: Stream, index: int) -> bool:
        for flow in stream.flows:
            route = self._fastest(flow, without=index)
            if route is None or self._idle_s(flow, route) > dict(flow.slo)["max_s"] * _TOLERANCE:
                return True
        return False

    def overloads(self, indices: list[int]) -> Iterator[Setback]:
        crossing: dict[int, list[Stream]] = defaultdict(list)
        for stream in streams_of(self._network, indices):
            for index in {index for route in stream.routes for index in route}:
                crossing[index].append(stream)
        for index, streams in sorted(crossing.items()):
            link = self._network.links[index]
            if _load(link, streams) <= _TOLERANCE:
                continue
            bound = [stream for stream in streams if self._cannot_avoid(stream, index)]
            if (load := _load(link, bound)) > _TOLERANCE:
                names = tuple(name for stream in bound for name in stream.names)
                percent = math.ceil(round(load * 1000, 6)) / 10
                reason = f"their frames need {percent:g}% of it, and they cannot avoid it"
                yield Setback(names, link.name, reason, True)


def _load(link: Link, streams: list[Stream]) -> float:
    """Random sizes count as the largest, which can follow each other for any length of time."""
    per_s: dict[int, float] = defaultdict(float)
    for stream in streams:
        per_s[stream.flows[0].largest_bits] += PS_PER_S / stream.period_ps
    return (
        sum(count * (link.frame_bits(bits) + link.gap_bits) for bits, count in per_s.items()) / link.rate_bps
    )


def obstacles(
    network: Network, names: Collection[str] | None = None, keeps_gates: bool = True
) -> list[Setback]:
    """Return what rules out any schedule for the flows with these names, or for all.

    Without `keeps_gates`, the links' gate lists may change.
    """
    proofs = _Proofs(network, keeps_gates)
    found: list[Setback] = []
    periodic = []
    for index, flow in enumerate(network.flows):
        if flow.is_tcp or (names is not None and flow.name not in names):
            continue
        own = list(proofs.of_flow(flow, network.routes[index]))
        found += own
        if not own and flow.is_periodic and not flow.shaper and not flow.whole and "max_s" in dict(flow.slo):
            periodic.append(index)
    return [*found, *proofs.overloads(periodic)]
