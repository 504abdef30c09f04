"""The paths of routed streams without gates. They leave a least path only where that helps a deadline."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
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
    burst_s: float
    has_deadline: bool

    @classmethod
    def of(cls, link: Link, flow: Flow) -> "_Use":
        queue = link.queue_of(flow.traffic_class) or 0
        return cls(queue, link.utilisation_by(flow), burst_s(link, flow), has_deadline(flow))


class _Traffic:
    """The streams on each link but TCP's, and an estimate of what a further one would cost there."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._on_link: dict[int, dict[str, _Use]] = defaultdict(dict)
        for stream, own in receivers_by_stream(network).items():
            self.add(stream, network.flows[own[0]], [link for index in own for link in network.routes[index]])
        self._end_stations = end_stations(network)

    def add(self, stream: str, flow: Flow, links: Sequence[int]) -> None:
        for link in () if flow.is_tcp else links:
            self._on_link[link][stream] = _Use.of(self._network.links[link], flow)

    def remove(self, stream: str) -> None:
        for streams in self._on_link.values():
            streams.pop(stream, None)

    def cost_s(self, index: int, flow: Flow) -> float | None:
        """Return the flow's own delay and what it adds to the others', or None if it cannot take the link."""
        network = self._network
        link = network.links[index]
        queue = link.queue_of(flow.traffic_class)
        if queue is None or not open_share(link.gates, queue):
            return None
        if flow.is_tcp and (link.target, link.source) not in network.link_index:
            return None
        own = _Use.of(link, flow)
        others = self._on_link[index].values()
        ahead = [each for each in others if each.queue <= queue]
        behind = [each for each in others if each.has_deadline and each.queue >= queue]
        spare = 1 - sum(each.load for each in ahead) - own.load
        wait_s = sum(each.burst_s for each in ahead) / max(spare, _LEAST_SPARE)
        cost_s = wait_s + frame_s(link, flow) + len(behind) * own.burst_s / 2
        cost_s += link.delay_s + network.node_delays_s[link.source]
        is_full = sum(each.load for each in (*others, own)) > 1 - _LEAST_SPARE
        is_lossy = link.loss and has_deadline(flow)
        passes_end_station = link.source != flow.path[0] and link.source in self._end_stations
        return cost_s + _LAST_RESORT_S * sum(map(bool, (is_full, is_lossy, passes_end_station)))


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


def rerouted(network: Network, streams: Collection[str]) -> Network:
    """Return the network in which these streams, the heaviest first, take their cheapest path or tree."""
    graph = nx.DiGraph()
    graph.add_edges_from((*ends, {"index": index}) for ends, index in network.link_index.items())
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
        tree = nx.single_source_dijkstra_path(
            graph, flow.path[0], weight=lambda _, __, edge, flow=flow: traffic.cost_s(edge["index"], flow)
        )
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
