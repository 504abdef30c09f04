"""What a network file leaves to chance: the hashes, a tree among equal ones, the clocks and the phases."""

from dataclasses import replace
from random import Random

import networkx as nx
import numpy as np
from worst_case_search.adversary import Seen, hunt, stream_of

from hopcast.network.clock_error import with_late_clocks
from hopcast.network.equal_paths import in_parts, is_hashed
from hopcast.network.model import Network
from hopcast.network.routing import Route, Router
from hopcast.simulate.engine.run import run
from hopcast.simulate.engine.work import packet_hops

# The truth takes the worst of so many corners of the clock error, by runs of so many packet-hops.
CORNERS = 8
CORNER_WORK = 3e4
# The adversary has so many tries at each stream.
TRIES = 10


def with_random_hashes(network: Network, seed: int) -> Network:
    """The receivers of a multicast stream reach each node by one way, so they take a tree."""
    rng = Random(seed)
    router = Router(network.links)
    flows = list(network.flows)
    reaching: dict[tuple[str, str], Route] = {}
    for index, flow in enumerate(flows):
        if is_hashed(flow):
            routes, chances = zip(*router.ways(flow).routes(), strict=True)
            route: Route = ()
            for link in rng.choices(routes, chances)[0]:
                route = (*route, link)
                if flow.multicast:
                    route = reaching.setdefault((flow.multicast, network.links[link].target), route)
            flows[index] = router.on_route(flow, route)
    return replace(network, flows=tuple(flows))


def flows_that_hashes_reach(network: Network) -> set[str]:
    """Those that are joined to a hashed flow by a chain of links that flows may share.

    Transfers and shared buffers are taken to join all.
    """
    hashed = [flow.name for flow in network.flows if is_hashed(flow)]
    if hashed and (network.transfer_flows or any(node.shared_buffer_bits for node in network.nodes)):
        return {flow.name for flow in network.flows}
    router = Router(network.links)
    graph = nx.Graph((flow.name, step.link) for flow in network.flows for step in router.ways(flow).steps)
    return {name for start in hashed for name in nx.node_connected_component(graph, start)}


def with_worst_clocks(network: Network, seed: int) -> Network:
    """Return the one of some corners of the clock error in which the mean latencies are longest."""
    if not network.clock_error_s:
        return network
    senders = sorted({link.source for link in network.used_links})
    count = 2 ** len(senders)
    corners = [
        with_late_clocks(
            network, {name: network.clock_error_s for bit, name in enumerate(senders) if mask >> bit & 1}
        )
        for mask in Random(seed).sample(range(count), min(CORNERS, count))
    ]
    if network.transfer_flows:
        return corners[0]

    def slowness(corner: Network) -> float:
        parts = in_parts(corner)
        histograms = run(parts, CORNER_WORK / packet_hops(parts, 1), seed).histograms
        arrived = histograms.counts > 0
        return float(np.log(histograms.sums_s[arrived] / histograms.counts[arrived]).sum())

    return max(corners, key=slowness)


def can_be_hunted(network: Network) -> bool:
    return not any(
        flow.is_tcp or flow.transfers or (flow.is_split and flow.has_choice) for flow in network.flows
    )


def extremes(network: Network, seed: int) -> Seen:
    """Return the worst that the adversary finds, with a receiver of each limited stream as its victim."""
    rng = Random(seed)
    indices = rng.sample(range(len(network.flows)), len(network.flows))
    victims = {stream_of(network.flows[index]): index for index in indices if network.flows[index].bucket}
    found = [hunt(network, victim, TRIES, rng) for victim in victims.values() or indices[:1]]
    return Seen(
        longest_s=np.max([seen.longest_s for seen in found], axis=0),
        shortest_s=np.min([seen.shortest_s for seen in found], axis=0),
        variation_s=np.max([seen.variation_s for seen in found], axis=0),
        dropped=np.sum([seen.dropped for seen in found], axis=0),
    )
