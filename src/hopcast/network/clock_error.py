"""One of the networks that a `clock_error` allows: each device's clock is late by an amount of its own."""

from collections.abc import Mapping
from dataclasses import replace

from hopcast.base.seeds import stream
from hopcast.base.units import PS_PER_S
from hopcast.network import gates
from hopcast.network.flow import Flow
from hopcast.network.model import Network


def _starting_later(flow: Flow, late_s: float) -> Flow:
    offset_s = flow.transfers.offset_s if flow.transfers else flow.offset_s
    if offset_s is None or flow.clock:
        return flow
    traffic = replace(flow.traffic, offset_s=offset_s + late_s)  # type: ignore[type-var]
    return replace(flow, traffic=traffic, whole=flow.whole and _starting_later(flow.whole, late_s))


def clocks_matter(network: Network) -> bool:
    """Return whether the network has a `clock_error` and anything that it could move."""
    has_offsets = any(_starting_later(flow, 1.0) is not flow for flow in network.flows)
    return network.clock_error_s > 0 and (network.has_gates or has_offsets)


def drawn_lateness(network: Network, seed: int, number: int = 0) -> dict[str, float]:
    """Return by node how late its clock is, in one of a series of draws.

    In draws 1 and 2 neighbours are a whole error apart wherever the topology allows, first one way round and
    then the other. In later odd draws each node is at either end by chance, and in the others anywhere.
    """
    names = [node.name for node in network.nodes]
    if number in (1, 2):
        import networkx as nx  # slow to load

        graph = nx.Graph((link.source, link.target) for link in network.used_links)
        colours = nx.greedy_color(graph, "connected_sequential_bfs")
        shares = [float((colours.get(name, 0) + number) % 2) for name in names]
    else:
        shares = [stream(seed, "clock error", network.name, name, number).random() for name in names]
        if number % 2:
            shares = [float(round(share)) for share in shares]
    error_ps = round(network.clock_error_s * PS_PER_S)
    return {name: round(share * error_ps) / PS_PER_S for name, share in zip(names, shares, strict=True)}


def with_late_clocks(network: Network, late_s: Mapping[str, float]) -> Network:
    """Return the network with no `clock_error`, in which these nodes' clocks are late by so much.

    Each amount is from 0 to the error. It delays the gates of the node's ports, and the offsets of the flows
    that it sends on the shared clock.
    """
    links = tuple(
        replace(link, gates=gates.delayed(link.gates, round(late_s.get(link.source, 0.0) * PS_PER_S)))
        for link in network.links
    )
    flows = tuple(_starting_later(flow, late_s.get(flow.path[0], 0.0)) for flow in network.flows)
    return replace(network, links=links, flows=flows, clock_error_s=0.0)
