"""The paths that a stream may take."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.routing import Route
from hopcast.schedule.placement.ports import Port
from hopcast.schedule.placement.streams import Stream
from hopcast.schedule.streams import end_stations, has_deadline

_DETOURS = 4
_BUSY_LOAD = 0.3
# A full link costs as much as so many empty ones.
_FULL_LINK_COST = 8


class Paths:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._hops_s: dict[tuple[int, int], float] = {}
        self._leaving: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for index, link in enumerate(network.links):
            self._leaving[link.source].append((index, link.target))
        self._stations = end_stations(network)

    def hop_s(self, index: int, bits: int) -> float:
        """Return what a link and its target add to the latency of a packet that does not wait."""
        if (index, bits) not in self._hops_s:
            link = self._network.links[index]
            passing_s = link.passing_s(link.frame_bits(bits))
            self._hops_s[index, bits] = passing_s + self._network.node_delays_s[link.target]
        return self._hops_s[index, bits]

    def cheapest(
        self, flows: Sequence[Flow], cost: Callable[[int], float], dead_ends: Collection[str] = ()
    ) -> tuple[Route, ...] | None:
        """Return a tree with the cheapest route to each receiver of one stream, if all can be reached."""
        sender = flows[0].path[0]
        wanted = {flow.path[-1] for flow in flows}
        reached: dict[str, Route] = {}
        frontier: list[tuple[float, Route, str]] = [(0.0, (), sender)]
        while frontier and wanted:
            so_far, route, node = heapq.heappop(frontier)
            if node in reached:
                continue
            reached[node] = route
            wanted.discard(node)
            if node in dead_ends and route:
                continue
            for index, target in self._leaving[node]:
                if target not in reached and (step := cost(index)) < math.inf:
                    heapq.heappush(frontier, (so_far + step, (*route, index), target))
        return None if wanted else tuple(reached[flow.path[-1]] for flow in flows)

    def choices(self, stream: Stream, ports: Sequence[Port]) -> Iterator[tuple[Route, ...]]:
        """Yield the stream's own routes, then some around busy ports, and then the fastest. Some may repeat.

        If its own are busy or lossy, a way round comes first. Only the fastest may pass an end station.
        """
        own = {index for route in stream.routes for index in route}
        flow = stream.flows[0]
        lossy = {port.index for port in ports if port.link.loss and has_deadline(flow)}
        is_good = lossy.isdisjoint(own) and max(ports[index].total_load for index in own) < _BUSY_LOAD
        if is_good or not stream.is_routed:
            yield stream.routes
        if not stream.is_routed:
            return
        tried: Counter[int] = Counter()

        def idle_s(index: int) -> float:
            is_barred = index in lossy or ports[index].refusal(flow.traffic_class)
            return math.inf if is_barred else self.hop_s(index, flow.largest_bits)

        def cost(index: int) -> float:
            crowding = 1 + _FULL_LINK_COST * ports[index].total_load ** 2
            return idle_s(index) * crowding * (1 + tried.get(index, 0))

        for _ in range(_DETOURS):
            if routes := self.cheapest(stream.flows, cost, self._stations):
                yield routes
                tried.update({index for route in routes for index in route})
            if lossy.isdisjoint(own):
                yield stream.routes
        if routes := self.cheapest(stream.flows, idle_s):
            yield routes
        yield stream.routes
