"""The paths of routed streams without gates. They leave a least path only where that helps a deadline."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from hopcast.network.flow import Flow
from hopcast.network.gates import open_share
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.routing import Router
from hopcast.schedule.proofs import Proof
from hopcast.schedule.streams import (
    burst_s,
    end_stations,
    frame_s,
    has_deadline,
    receivers_by_stream,
    with_flows,
)

# Above any real delay: the cost of a link that should be a stream's last resort.
_LAST_RESORT_S = 1e3
_LEAST_SPARE = 0.02


def on_one_path(network: Network) -> Network:
    """Return the network in which no hash picks a path. A flow that is split stays so."""
    hashed = {
        index: flow for index, flow in enumerate(network.flows) if flow.has_choice and not flow.is_split
    }
    return with_flows(network, {index: replace(flow, has_choice=False) for index, flow in hashed.items()})


class _Use(NamedTuple):
    """What a stream takes of a link."""

    queue: int
    load: float
    frame_s: float
    burst_s: float
    has_deadline: bool

    @classmethod
    def of(cls, link: Link, flow: Flow) -> "_Use":
        queue = link.queue_of(flow.traffic_class) or 0
        return cls(
            queue, link.utilisation_by(flow), frame_s(link, flow), burst_s(link, flow), has_deadline(flow)
        )


class _Rivals(NamedTuple):
    """What the streams on a link are to a further one in some queue."""

    load: float
    load_ahead: float
    burst_ahead_s: float
    deadlines_behind: int

    @classmethod
    def of(cls, others: Collection[_Use], queue: int) -> "_Rivals":
        ahead = [each for each in others if each.queue <= queue]
        return cls(
            sum(each.load for each in others),
            sum(each.load for each in ahead),
            sum(each.burst_s for each in ahead),
            sum(each.has_deadline and each.queue >= queue for each in others),
        )


class _Traffic:
    """The streams on each link but TCP's, and an estimate of what a further one would cost there."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._on_link: dict[int, dict[str, _Use]] = defaultdict(dict)
        self._links_of: dict[str, set[int]] = defaultdict(set)
        self._rivals: dict[int, dict[int, _Rivals]] = defaultdict(dict)
        """By link and queue, until the link's streams change."""
        for stream, own in receivers_by_stream(network).items():
            self.add(stream, network.flows[own[0]], [link for index in own for link in network.routes[index]])
        self._end_stations = end_stations(network)
        kinds: dict[Link, int] = {}
        self._first_alike = [
            kinds.setdefault(replace(link, source="", target=""), index)
            for index, link in enumerate(network.links)
        ]

    def add(self, stream: str, flow: Flow, links: Sequence[int]) -> None:
        for link in () if flow.is_tcp else links:
            self._on_link[link][stream] = _Use.of(self._network.links[link], flow)
            self._links_of[stream].add(link)
            self._rivals[link].clear()

    def remove(self, stream: str) -> None:
        for link in self._links_of.pop(stream, ()):
            del self._on_link[link][stream]
            self._rivals[link].clear()

    def costs_for(self, flow: Flow) -> Callable[[int], float | None]:
        """Return a function that gives a link's cost, or None if the flow cannot take that link."""
        network = self._network
        is_tcp = flow.is_tcp

        @cache
        def use_of(index: int) -> _Use | None:
            link = network.links[index]
            queue = link.queue_of(flow.traffic_class)
            return None if queue is None or not open_share(link.gates, queue) else _Use.of(link, flow)

        def cost_s(index: int) -> float | None:
            link = network.links[index]
            own = use_of(self._first_alike[index])
            if own is None or (is_tcp and (link.target, link.source) not in network.link_index):
                return None
            return self._cost_s(index, own, flow.path[0])

        return cost_s

    def _cost_s(self, index: int, own: _Use, sender: str) -> float:
        """Return a stream's own delay, and what it adds to the others'."""
        link = self._network.links[index]
        known = self._rivals[index]
        if own.queue not in known:
            known[own.queue] = _Rivals.of(self._on_link[index].values(), own.queue)
        rivals = known[own.queue]
        wait_s = rivals.burst_ahead_s / max(1 - rivals.load_ahead - own.load, _LEAST_SPARE)
        cost_s = wait_s + own.frame_s + rivals.deadlines_behind * own.burst_s / 2
        cost_s += link.delay_s + self._network.node_delays_s[link.source]
        is_full = rivals.load + own.load > 1 - _LEAST_SPARE
        is_lossy = link.loss > 0 and own.has_deadline
        passes_end_station = link.source != sender and link.source in self._end_stations
        return cost_s + _LAST_RESORT_S * sum((is_full, is_lossy, passes_end_station))


def in_trouble(proof: Proof, late: Sequence[int], with_others: bool) -> set[str]:
    """Return the late and the overloaded flows, perhaps with all at a late one's slowest port."""
    network = proof.network
    names = {network.flows[index].name for index in late}
    names.update(name for each in proof.overloads for name in each.streams)
    if with_others:
        slowest = {proof.slowest_link(index) for index in late}
        routes = zip(network.flows, network.routes, strict=True)
        names.update(flow.name for flow, route in routes if slowest.intersection(route))
    return names


def _cheapest_paths(
    graph: nx.DiGraph, traffic: _Traffic, flow: Flow, receivers: set[str]
) -> dict[str, list[str]]:
    """Return them by receiver, for those that the flow can reach."""
    link_cost_s = traffic.costs_for(flow)

    def cost_s(_: str, target: str, edge: dict[str, int]) -> float | None:
        return None if edge["is_dead_end"] and target not in receivers else link_cost_s(edge["index"])

    if len(receivers) > 1:
        return dict(nx.single_source_dijkstra_path(graph, flow.path[0], weight=cost_s))
    try:
        return {receiver: nx.dijkstra_path(graph, flow.path[0], receiver, cost_s) for receiver in receivers}
    except nx.NetworkXNoPath:
        return {}


def rerouted(network: Network, streams: Collection[str]) -> Network:
    """Return the network in which these streams, the heaviest first, take their cheapest path or tree."""
    graph = nx.DiGraph()
    graph.add_edges_from((*ends, {"index": index}) for ends, index in network.link_index.items())
    for source, target, edge in graph.edges(data=True):
        edge["is_dead_end"] = all(onward == source for onward in graph.adj[target])
    bridges = set(map(frozenset, nx.bridges(graph.to_undirected(as_view=True))))
    moving = [
        (stream, own)
        for stream, own in receivers_by_stream(network).items()
        if stream in streams
        and any(frozenset(hop) not in bridges for index in own for hop in pairwise(network.flows[index].path))
    ]
    if not moving:
        return network
    traffic = _Traffic(network)
    router = Router(network.links)
    changed = {}
    for stream, own in sorted(moving, key=lambda each: -network.flows[each[1][0]].rate_bps):
        flow = network.flows[own[0]]
        traffic.remove(stream)
        tree = _cheapest_paths(graph, traffic, flow, {network.flows[index].path[-1] for index in own})
        reaches_all = all(network.flows[index].path[-1] in tree for index in own)
        for index in own:
            receiver = network.flows[index]
            route = network.routes[index]
            if reaches_all:
                route = tuple(network.link_index[hop] for hop in pairwise(tree[receiver.path[-1]]))
            traffic.add(stream, flow, route)
            if route != network.routes[index]:
                changed[index] = router.on_route(receiver, route)
    return with_flows(network, changed)
