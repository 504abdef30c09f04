"""A network with more traffic, or with failed links and nodes."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from typing import Literal

from hopcast.base.errors import HopcastError
from hopcast.network.equal_paths import spread_out
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.multicast import on_tree, streams_of
from hopcast.network.routing import Router
from hopcast.network.transfer_routes import standing_for


@dataclass(frozen=True)
class Failure:
    name: str
    links: frozenset[int]
    """By index."""
    kind: Literal["link", "node", "group"] = "link"


def scaled(network: Network, factor: float) -> Network:
    return replace(network, flows=tuple(flow.scaled(factor) for flow in network.flows))


def link_failures(network: Network) -> list[Failure]:
    """One for each link, with both of its directions."""
    directions = defaultdict(list)
    for index, link in enumerate(network.links):
        directions[frozenset((link.source, link.target)), link.number].append(index)
    return [Failure(network.links[own[0]].cable_name, frozenset(own)) for own in directions.values()]


def node_failures(network: Network) -> list[Failure]:
    links = defaultdict(set)
    for index, link in enumerate(network.links):
        links[link.source].add(index)
        links[link.target].add(index)
    return [Failure(node, frozenset(own), "node") for node, own in links.items()]


def group_failures(network: Network) -> list[Failure]:
    """One for each named group. A link that is in it fails in both directions."""
    links: dict[str, set[int]] = defaultdict(set)
    for failure in link_failures(network):
        for group in (group for index in sorted(failure.links) for group in network.links[index].groups):
            links[group] |= failure.links
    return [Failure(group, frozenset(own), "group") for group, own in links.items()]


def _spellings(network: Network, failure: Failure) -> set[str]:
    link = network.links[min(failure.links)]
    numbers = [f"#{link.number}", *([""] if link.number == 1 else [])]
    return {
        f"{first}{dash}{second}{number}"
        for first, second in ((link.source, link.target), (link.target, link.source))
        for dash in ("-", "->", " - ", " -> ")
        for number in numbers
    }


def failure_named(network: Network, typed: str) -> Failure:
    """A link as a-b or a->b, one of parallel links as a-b#2, a node, or a group of links."""
    name = typed.strip()
    found = [failure for failure in link_failures(network) if name in _spellings(network, failure)]
    found += [each for each in (*node_failures(network), *group_failures(network)) if each.name == name]
    if len(found) > 1:
        raise HopcastError(
            f"{network.name}: {typed!r} could be several links, nodes or groups. Write a link as a->b, and "
            "give a group a name of its own."
        )
    if not found:
        raise HopcastError(
            f"{network.name}: {typed!r} is no link, like {network.links[0].cable_name}, and no node or group"
        )
    return found[0]


def with_failures(network: Network, names: Iterable[str]) -> Network:
    return without_links(network, {link for name in names for link in failure_named(network, name).links})


def _on_new_trees(network: Network, failed: Set[int], router: Router) -> dict[str, Flow | None]:
    """By name, the receivers of each multicast stream that is routed anew. One that is cut off has None.

    A stream with stated paths keeps them as long as they reach every receiver that any path could.
    """

    def needs_detour(index: int) -> bool:
        flow = network.flows[index]
        if failed.isdisjoint(network.routes[index]) or not router.first_choices(flow.path, is_routed=True):
            return False
        return flow.is_routed or not router.first_choices(flow.path, is_routed=False)

    placed: dict[str, Flow | None] = {}
    for indices in streams_of(network.flows).values():
        if any(map(needs_detour, indices)):
            receivers = [network.flows[index] for index in indices]
            placed |= {flow.name: None for flow in receivers}
            placed |= {flow.name: flow for flow in on_tree(router, receivers)}
    return placed


def without_links(network: Network, failed: Set[int]) -> Network:
    """A flow whose path is gone is routed anew, or else is left out. So is the whole tree of a multicast."""
    if not failed:
        return network
    links = tuple(link for index, link in enumerate(network.links) if index not in failed)
    router = Router(links)
    flows: list[Flow] = []
    kept = set()
    on_new_trees = _on_new_trees(network, failed, router)
    for flow, route in zip(network.flows, network.routes, strict=True):
        if flow.name in on_new_trees:
            flows += filter(None, [on_new_trees[flow.name]])
            continue
        if flow.transfers and flow.transfers.senders:  # the pairs that still have a path go on
            flows += filter(None, [standing_for(router, flow)])
            continue
        is_routed = flow.is_routed or not router.first_choices(flow.path, is_routed=False)
        if not (choices := router.first_choices(flow.path, is_routed)):
            continue
        own = replace(flow, is_routed=is_routed, has_choice=any(len(each) > 1 for each in choices))
        if failed.isdisjoint(route):
            kept.add(flow.name)
        else:
            own = router.on_route(own, tuple(each[0] for each in choices))
        flows.append(own)
    return replace(network, links=links, flows=spread_out(router, flows, kept))
