"""Long cables at little cost: the engine carries less of their delays, and adds the rest to each latency.

A cable's delay changes a wait only where it shifts traffic against other traffic that depends on it.

- A delay is left out if no way leads around its link. Whatever upstream can affect a port downstream then
  crosses that link, so all of it shifts alike. No long-run statistic changes.
- A delay stays whole on the path of TCP and of a flow with an offset, and where the parts of a split flow
  with a clock, or the copies of a multicast, may meet again. Such traffic notices any shift.
- The other delays lie in a mesh, where traffic parts ways and meets again. They stay whole unless the
  mesh's wires would hold too many packets. Then they all shrink by one factor, so that ways of equal delay
  stay equal, and a typical cable stays far longer than the queues' memory if the limit on packets allows.
- All delays stay whole in a network with transfers, a shared buffer or gates, which tie many links together.

Only the third is not exact. Where the difference between two ways shrinks to less than that memory, traffic
that one port has bunched meets again more closely than it would.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.equal_paths import has_independent_parts
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.simulate.timescales import Timescales

# It is slow to load, and most networks have too few packets on their wires to need it.
if TYPE_CHECKING:
    import networkx as nx

# With fewer packets on the wires, the delays cost too little to matter.
LEAST_PACKETS_ON_WIRES = 10_000
# The meshes' wires hold no more than this together, which leaves most of the engine's limit to the buffers.
MOST_PACKETS_ON_WIRES = 500_000
# A mesh's typical cable stays this many times as long as the longest memory of the queues that feed it.
MEMORIES_PER_CABLE = 30


def with_short_cables(network: Network) -> Network:
    """Return the network with the delays that the engine carries: the same object if that is all of them."""
    if network.transfer_flows or network.shared_buffer_links or network.has_gates:
        return network
    packets_per_s = np.zeros(len(network.links))
    for flow, route in zip(network.flows, network.own_routes, strict=True):
        np.add.at(packets_per_s, np.array(route, np.int64), flow.shaped_packets_per_s)
    delays_s = np.array([link.delay_s for link in network.links])
    if packets_per_s @ delays_s < LEAST_PACKETS_ON_WIRES:
        return network

    influence = _influence(network)
    bypassed = _bypassed(influence, [link for link in np.flatnonzero(delays_s).tolist() if link in influence])
    timed = _timed_links(network, bypassed)
    factors = _mesh_factors(network, influence, bypassed - timed, packets_per_s)
    factors[list(timed)] = 1
    links = (
        replace(link, delay_s=link.delay_s * factor)
        for link, factor in zip(network.links, factors.tolist(), strict=True)
    )
    return replace(network, links=tuple(links))


def _influence(network: Network) -> "nx.DiGraph":
    """Return the graph of what can affect what. Its nodes are links, and what several sources share.

    A link is its index, and the others are negative numbers.
    """
    import networkx as nx

    graph = nx.DiGraph()
    shared_clock = -1
    shared_sources: dict[str, int] = {}
    for index, (flow, route) in enumerate(zip(network.flows, network.routes, strict=True)):
        nx.add_path(graph, route)
        if flow.is_tcp:
            nx.add_cycle(graph, route + network.return_routes[index])
        if flow.offset_s is not None:
            graph.add_edge(shared_clock, route[0])
        if flow.whole and not has_independent_parts(flow.whole):
            graph.add_edge(shared_sources.setdefault(flow.whole.name, -2 - index), route[0])
        if flow.multicast:
            graph.add_edge(-2 - network.sending_flows[index], route[0])
    return graph


def _reached(starts: Iterable[int], following: Mapping[int, set[int]], avoided: int) -> set[int]:
    """Return the starts and all that they lead to, without going through `avoided`."""
    reached = {avoided}
    front = set(starts) - reached
    while front:
        reached |= front
        front = set().union(*(following[node] for node in front)) - reached
    return reached - {avoided}


def _bypassed(influence: "nx.DiGraph", links: list[int]) -> set[int]:
    """Return those of the links that lie on a cycle, or that a way from upstream to downstream avoids."""
    import networkx as nx

    on_cycles = {
        node for part in nx.strongly_connected_components(influence) if len(part) > 1 for node in part
    }
    after = {node: set(influence.successors(node)) for node in influence}
    before = {node: set(influence.predecessors(node)) for node in influence}
    bypassed = on_cycles.intersection(links)
    for link in links:
        if link not in bypassed and after[link] and before[link]:
            around = _reached(_reached(before[link], before, link), after, link)
            if not around.isdisjoint(_reached(after[link], after, link)):
                bypassed.add(link)
    return bypassed


def _is_split_in_step(flow: Flow) -> bool:
    return bool(flow.whole and (flow.whole.runs_free or flow.whole.shaper or flow.whole.is_constant))


def _timed_links(network: Network, bypassed: set[int]) -> set[int]:
    """Return the links whose delays stay whole."""
    timed = {link for route in network.return_routes.values() for link in route}
    for flow, route in zip(network.flows, network.routes, strict=True):
        if flow.is_tcp or flow.offset_s is not None:
            timed.update(route)
        elif flow.multicast or _is_split_in_step(flow):
            timed.update(bypassed.intersection(route))
    return timed


def _mesh_factors(
    network: Network, influence: "nx.DiGraph", links: set[int], packets_per_s: Floats
) -> Floats:
    """Return the share of each link's delay that stays. It is 0 for all but these links."""
    import networkx as nx

    factors = np.zeros(len(network.links))
    on_wires = packets_per_s * [link.delay_s for link in network.links]
    memories_s: dict[int, float] = defaultdict(float)
    if on_wires[list(links)].sum() > LEAST_PACKETS_ON_WIRES:
        for (link, _), times in Timescales.of(network).queues.items():
            memories_s[link] = max(memories_s[link], times.memory_s + times.burst_s)
    for part in nx.weakly_connected_components(influence):
        mesh = list(part & links)
        if not mesh:
            continue
        upstream = nx.multi_source_dijkstra_path_length(influence.reverse(copy=False), mesh)
        memory_s = max(memories_s[link] for link in upstream)
        typical_s = float(np.median([network.links[link].delay_s for link in mesh]))
        cheap = LEAST_PACKETS_ON_WIRES / on_wires[mesh].sum()
        factors[mesh] = min(max(cheap, MEMORIES_PER_CABLE * memory_s / typical_s), 1)
    if (kept := factors @ on_wires) > MOST_PACKETS_ON_WIRES:
        factors *= MOST_PACKETS_ON_WIRES / kept
    return factors
