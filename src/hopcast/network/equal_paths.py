"""Flows with several equal paths, as networks in which each flow has one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from hopcast.base.errors import HopcastError
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.routing import Route, Router

MAX_PATHS_OF_A_FLOW = 1000
MAX_PATHS = 100_000
# A link's cost is its load to this power, so that the busiest link of a path decides.
_STEEPNESS = 8


def is_hashed(flow: Flow) -> bool:
    """Return whether one hash picks the path of the whole flow."""
    return flow.has_choice and not flow.is_split and not flow.transfers


def has_independent_parts(flow: Flow) -> bool:
    """Return whether a split of this flow gives parts that have nothing to do with each other."""
    return flow.shaper is None and flow.traffic.kind == "poisson"


def spread_out(router: Router, flows: Sequence[Flow], kept: Iterable[str] = ()) -> tuple[Flow, ...]:
    """Each hashed flow on the path that is least loaded, the largest first.

    Those named in `kept` stay, and so do multicast trees.
    """
    kept = {*kept, *(flow.name for flow in flows if flow.multicast)}
    free = [index for index, flow in enumerate(flows) if is_hashed(flow) and flow.name not in kept]
    if not free:
        return tuple(flows)
    links = router.links
    by_key = {link.key: index for index, link in enumerate(links)}
    loads = [0.0] * len(links)
    carried = set()
    for flow in flows:
        if flow.multicast:
            for link in (by_key[key] for key in flow.link_keys if (flow.multicast, key) not in carried):
                loads[link] += links[link].utilisation_by(flow)
            carried |= {(flow.multicast, key) for key in flow.link_keys}
        elif not is_hashed(flow):
            for step in router.ways(flow).steps:
                loads[step.link] += step.share * links[step.link].utilisation_by(flow)
        elif flow.name in kept:
            for link in (by_key[key] for key in flow.link_keys):
                loads[link] += links[link].utilisation_by(flow)

    def least_loaded(flow: Flow) -> Route:
        """Of equally loaded paths it is the longest. A TCP transfer has no rate yet, and counts as large."""
        ways = router.ways(flow)
        added = {step.link: links[step.link].utilisation_by(flow) or 0.5 for step in ways.steps}
        route = ways.cheapest(
            lambda link: (loads[link] + added[link]) ** _STEEPNESS * (1 - 1e-6 * links[link].delay_s)
        )
        for link in route:
            loads[link] += added[link]
        return route

    placed = list(flows)
    for index in sorted(free, key=lambda index: -flows[index].rate_bps):
        placed[index] = router.on_route(flows[index], least_loaded(flows[index]))
    return tuple(placed)


def _paths(router: Router, flow: Flow) -> Iterator[tuple[str, Route, float]]:
    """Yield for each of its equal paths the name that the flow has there, the route, and its share."""
    ways = router.ways(flow)
    if ways.count > MAX_PATHS_OF_A_FLOW:
        raise HopcastError(
            f"flow {flow.name} has {ways.count:,} equal paths, and the limit is {MAX_PATHS_OF_A_FLOW:,}. "
            "Give it a path, or give the links metrics."
        )
    for number, (route, share) in enumerate(ways.routes(), 1):
        yield f"{flow.name} (path {number})", route, share


def _copies(router: Router, flow: Flow) -> list[Flow]:
    return [
        router.on_route(flow, route, name=name, has_choice=False) for name, route, _ in _paths(router, flow)
    ]


def _parts(router: Router, flow: Flow) -> list[Flow]:
    scaled = cache(flow.scaled)
    return [
        router.on_route(scaled(share), route, name=name, has_choice=False, whole=flow)
        for name, route, share in _paths(router, flow)
    ]


def _check_count(network: Network, flows: Sequence[Flow]) -> None:
    if len(flows) > MAX_PATHS:
        raise HopcastError(f"{network.name}: its flows have over {MAX_PATHS:,} paths, which is the limit")


def in_parts(network: Network) -> Network:
    """With each split flow replaced by a part for each of its paths."""
    if not any(flow.has_choice and flow.is_split for flow in network.flows):
        return network
    return network.derived(_with_parts)


def _with_parts(network: Network) -> Network:
    router = Router(network.links)
    flows: list[Flow] = []
    for flow in network.flows:
        if flow.has_choice and flow.is_split:
            flows += _parts(router, flow)
        else:
            flows.append(flow)
        _check_count(network, flows)
    return replace(network, flows=tuple(flows))


def wholes(network: Network) -> tuple[list[Flow], list[int]]:
    """The flows before `in_parts`, and for each present flow its place among those."""
    flows: list[Flow] = []
    places = []
    for flow in network.flows:
        if not (flow.whole and flows and flows[-1].name == flow.whole.name):
            flows.append(flow.whole or flow)
        places.append(len(flows) - 1)
    return flows, places


def on_all_paths(network: Network) -> tuple[Network, list[int]]:
    """With a whole copy of each flow on each of its paths, and for each copy the index of its flow.

    No hash and no split puts more on a link, so a bound of this network holds for all of them.
    """
    router = Router(network.links)
    flows: list[Flow] = []
    places = []
    for index, flow in enumerate(network.flows):
        copies = _copies(router, flow) if flow.has_choice else [flow]
        flows += copies
        places += [index] * len(copies)
        _check_count(network, flows)
    return replace(network, flows=tuple(flows)), places


def beyond_single_paths(network: Network) -> Iterator[str]:
    """What only the built-in engine takes, each as a phrase."""
    for flow in network.flows:
        if flow.whole or (flow.has_choice and flow.is_split):
            yield f"flow {(flow.whole or flow).name}, which is split over several paths"
    for link in network.links:
        if link.number > 1:
            yield f"the parallel links from {link.source} to {link.target}"
