"""A round trip that was measured between two nodes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from hopcast.network.model import Network
from hopcast.network.routing import Router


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
    """That of a flow between them, or the other way backwards if the metrics allow it, or a routed one."""
    same = [flow.path for flow in network.flows if (flow.path[0], flow.path[-1]) == (start, end)]
    opposite = [flow.path[::-1] for flow in network.flows if (flow.path[0], flow.path[-1]) == (end, start)]
    if same:
        return same[0]
    router = Router(network.links)
    if not (choices := router.first_choices((start, end), is_routed=True)):
        raise ValueError(f"no path leads from {start} to {end}")
    has_metrics = any(link.metric != 1 for link in network.links)
    for path in [other_way[::-1], *opposite]:
        hops = [router.links_between(*hop) for hop in pairwise(path)]
        if hops and all(hops):
            metric = sum(network.links[links[0]].metric for links in hops)
            if not has_metrics or math.isclose(metric, router.distance(start, end)):
                return path
    return (start, *(network.links[links[0]].target for links in choices))
