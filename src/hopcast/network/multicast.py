"""Multicast. A stream is one `Flow` for each receiver, and all of those name it in `multicast`.

They have the same traffic, and are the same packets for as long as their paths agree.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hopcast.network.flow import Flow
from hopcast.network.routing import Route, Router


class Branch(NamedTuple):
    """Where a receiver's packets are copied from those of an earlier receiver."""

    trunk: int
    """The index of the flow that carries them over the last shared link, or else of the stream's first."""
    shared_hops: int
    """That is 0 if the paths part at the sender, and all of its hops if its receiver lies on the way."""


def receiver_name(stream: str, receiver: str) -> str:
    return f"{stream}>{receiver}"


def streams_of(flows: Sequence[Flow]) -> dict[str, list[int]]:
    """Return the indices of each multicast stream's flows."""
    streams = defaultdict(list)
    for index, flow in enumerate(flows):
        if flow.multicast:
            streams[flow.multicast].append(index)
    return dict(streams)


def branches_of(flows: Sequence[Flow], routes: Sequence[Route]) -> dict[int, Branch]:
    """Return a branch for each multicast flow but its stream's first. Paths that meet again share nothing."""
    carriers: dict[tuple[str, Route], int] = {}
    branches = {}
    for index, (flow, route) in enumerate(zip(flows, routes, strict=True)):
        if flow.multicast is None:
            continue
        for hops in range(len(route) + 1):
            carrier = carriers.setdefault((flow.multicast, route[:hops]), index)
            if carrier != index:
                branches[index] = Branch(carrier, hops)
    return branches


def on_tree(router: Router, receivers: Sequence[Flow]) -> list[Flow]:
    """Return one stream's flows on a tree of least paths, without those that no path leads to.

    Only the ends of their paths count.
    """
    reaching: dict[str, Route] = {}
    placed = []
    for flow in receivers:
        if not (choices := router.first_choices(flow.path, is_routed=True)):
            continue
        route: Route = ()
        for link, *_ in choices:
            route = reaching.setdefault(router.links[link].target, (*route, link))
        routed = replace(flow, is_routed=True, has_choice=any(len(each) > 1 for each in choices))
        placed.append(router.on_route(routed, route))
    return placed


def equal_trees(router: Router, receivers: Sequence[Flow]) -> Iterator[list[Route]]:
    """Yield every tree that one stream may take, as a route for each receiver."""
    inlets: dict[str, set[int]] = defaultdict(set)
    for flow in receivers:
        for step in router.ways(flow).steps:
            inlets[router.links[step.link].target].add(step.link)

    def route_to(node: str, chosen: dict[str, int]) -> Route:
        backwards = []
        while node in chosen:
            backwards.append(chosen[node])
            node = router.links[chosen[node]].source
        return tuple(reversed(backwards))

    ends = [flow.path[-1] for flow in receivers]
    unfinished: list[tuple[dict[str, int], list[str]]] = [({}, ends)]
    while unfinished:
        chosen, wanted = unfinished.pop()
        if wanted := [node for node in wanted if node in inlets and node not in chosen]:
            *others, node = wanted
            for link in sorted(inlets[node]):
                unfinished.append((chosen | {node: link}, [*others, router.links[link].source]))
        else:
            yield [route_to(end, chosen) for end in ends]
