"""A round trip that was measured between two nodes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx

from hopcast.network.model import Network


@dataclass(frozen=True)
class RoundTrip:
    name: str
    there: tuple[str, ...]
    back: tuple[str, ...]
    bits: float
    """The size of its packets."""
    traffic_class: int
    statistics: Mapping[str, float]


def way_between(network: Network, start: str, end: str, other_way: tuple[str, ...] = ()) -> tuple[str, ...]:
    """That of a flow between them, or the other way backwards, or else one with the fewest hops."""
    same = [flow.path for flow in network.flows if (flow.path[0], flow.path[-1]) == (start, end)]
    opposite = [flow.path[::-1] for flow in network.flows if (flow.path[0], flow.path[-1]) == (end, start)]
    for path in [*same, other_way[::-1], *opposite]:
        if path and all(hop in network.link_index for hop in pairwise(path)):
            return path
    try:
        return tuple(nx.bidirectional_shortest_path(nx.DiGraph(list(network.link_index)), start, end))
    except nx.NetworkXNoPath:
        raise ValueError(f"no path leads from {start} to {end}") from None
