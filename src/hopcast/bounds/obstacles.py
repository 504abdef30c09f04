"""Ports where token buckets give no finite bound. That holds for all that their traffic reaches, too."""

from collections.abc import Iterator

import networkx as nx

from hopcast.base.errors import some
from hopcast.bounds.servers import PACKET_GRAPH_COVERAGE, ServerGraph
from hopcast.bounds.worst_case.service import without_service_curve
from hopcast.bounds.worst_case.streams import Obstacle
from hopcast.network.link import Link
from hopcast.network.model import Network


def _cycles(graph: ServerGraph) -> Iterator[tuple[int, list[int]]]:
    """For each group of servers that all feed each other, yield its first, and a cycle that this leads to."""
    if len(graph.upstream_first) == len(graph.feeds):
        return
    ports = nx.DiGraph(graph.feeds)
    for component in nx.strongly_connected_components(ports):
        if len(component) > 1:
            yield (
                min(component),
                [server for server, _ in nx.find_cycle(ports.subgraph(component), min(component))],
            )


def _idling(link: Link) -> Obstacle | None:
    """These analyses hold only for a port that sends whenever a packet waits."""
    if link.gates:
        return Obstacle(f"the gates of link {link.name} are not analysed")
    if link.scheduling.never_idles:
        return None
    if link.idle_slopes_bps:
        return Obstacle(f"the credit-based shapers of link {link.name} are not analysed")
    return Obstacle(f"the scheduler {link.scheduler} of link {link.name} may idle, which is not analysed")


def find_obstacles(network: Network, graph: ServerGraph, needs_shapers: bool) -> dict[int, Obstacle]:
    """Return by server the first of: TCP, multicast, a scheduler, an overload, a cycle, an unlimited flow.

    Bounds that hold for packets are those that `needs_shapers`. They also stop at all that is not covered.
    """
    ports = graph.feeds
    links = network.links
    found: dict[int, Obstacle] = {}

    def spread(start: int, obstacle: Obstacle) -> None:
        pending = [start]
        while pending:
            if (server := pending.pop()) not in found:
                found[server] = obstacle
                pending += ports[server]

    for index, back in network.return_routes.items():
        name = network.flows[index].name
        spread(network.routes[index][0], Obstacle(f"flow {name} is TCP, so its bursts have no limit"))
        for server in set(back).intersection(ports):
            spread(server, Obstacle(f"the acknowledgements of the TCP flow {name} have no limit"))
    for index in network.branches:
        stream = network.flows[index].multicast
        spread(network.routes[index][0], Obstacle(f"the multicast stream {stream} is not analysed"))
    for server in ports:
        if obstacle := without_service_curve(links[server]) or _idling(links[server]):
            spread(server, obstacle)
    loads_bps = [0.0] * len(links)
    for flow in graph.flows:
        for server in flow.route:
            loads_bps[server] += flow.rate_bps
    basis = ", with framing, if the shapers pass all that they may" if needs_shapers else ""
    for server in ports:
        if (share := loads_bps[server] / graph.servers[server].rate_bps) > 1:
            spread(
                server,
                Obstacle(f"link {links[server].name} is overloaded ({share:.1%}{basis})", overloaded=True),
            )
    for first, cycle in _cycles(graph):
        names = [links[server].name for server in cycle]
        spread(first, Obstacle(f"the ports {some(names, 12)} feed each other in a cycle"))
    if needs_shapers:
        for described, flow in zip(network.flows, graph.flows, strict=True):
            if described.bucket is None:
                spread(
                    flow.route[0],
                    Obstacle(f"flow {described.name} has no shaper or period, so its bursts have no limit"),
                )
        at_ports = PACKET_GRAPH_COVERAGE.lacks_at_ports(network)
        for described, flow in zip(network.flows, graph.flows, strict=True):
            at_ports[flow.route[0]] = at_ports[flow.route[0]] or PACKET_GRAPH_COVERAGE.lacks(described)
        for server in ports:
            if phrase := at_ports[server]:
                spread(server, Obstacle(f"no analysis covers {phrase}"))
    return found
