"""A network with more traffic, or with failed links."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import networkx as nx

from hopcast.base.errors import HopcastError
from hopcast.network.model import Flow, Network, Shaper
from hopcast.network.traffic import Gamma, Tcp


def scaled(network: Network, factor: float) -> Network:
    """The network with this many times each flow's rate. A transfer without a limit takes what is left.

    Shapers grow with their flows, or the added traffic would wait in front of them, unseen.
    """

    def grown(flow: Flow) -> Flow:
        traffic = flow.traffic
        shaper = flow.shaper and Shaper(flow.shaper.rate_bps * factor, flow.shaper.burst_bits)
        if isinstance(traffic, Gamma) and traffic.scale_s:
            traffic = Gamma(traffic.shape, traffic.scale_s / factor)
        if isinstance(traffic, Tcp) and traffic.limit_bps:
            traffic = replace(traffic, limit_bps=traffic.limit_bps * factor)
        return replace(flow, rate_bps=flow.rate_bps * factor, traffic=traffic, shaper=shaper)

    return replace(network, flows=tuple(map(grown, network.flows)))


def _ends(network: Network, typed: str) -> frozenset[str]:
    """Names may hold a dash too, so each is tried."""
    splits = [
        (typed[:i].strip(), typed[i + 1 :].removeprefix(">").strip())
        for i, mark in enumerate(typed)
        if mark == "-"
    ]
    found = {
        frozenset(ends) for ends in splits if ends in network.link_index or ends[::-1] in network.link_index
    }
    if len(found) != 1:
        cause = (
            "could be several links: write it as a->b"
            if found
            else f"is no link, like {network.links[0].source}-{network.links[0].target}"
        )
        raise HopcastError(f"{network.name}: {typed!r} {cause}")
    return found.pop()


def with_failures(network: Network, failures: Sequence[str]) -> Network:
    """Both directions fail. A flow that used one takes a path with the fewest hops, or else is left out."""
    failed = {_ends(network, typed) for typed in failures}
    links = tuple(link for link in network.links if frozenset((link.source, link.target)) not in failed)
    graph = nx.DiGraph((link.source, link.target) for link in links)
    graph.add_nodes_from(node.name for node in network.nodes)

    @cache
    def detour(source: str, target: str) -> tuple[str, ...]:
        try:
            return tuple(nx.bidirectional_shortest_path(graph, source, target))
        except nx.NetworkXNoPath:
            return ()

    flows = [
        replace(flow, path=detour(flow.path[0], flow.path[-1]))
        if failed & set(map(frozenset, pairwise(flow.path)))
        else flow
        for flow in network.flows
    ]
    return replace(network, links=links, flows=tuple(flow for flow in flows if flow.hops > 0))
