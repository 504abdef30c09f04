"""What is left of a schedule when links fail, and what a repair has changed of it."""

from dataclasses import replace

from hopcast.network.model import Network
from hopcast.network.what_if import without_links
from hopcast.schedule.request import Request, Setback
from hopcast.schedule.streams import stream_of


def surviving(request: Request) -> tuple[Network, frozenset[str]]:
    """Return the network without the failed links, and the streams that need another path in it.

    All other flows are as they were. So is a tree that has only lost receivers.
    """
    before = {flow.name: flow for flow in request.network.flows}
    broken = {
        name
        for name, route in zip(before, request.network.routes, strict=True)
        if not request.failed_links.isdisjoint(route)
    }
    network = without_links(request.network, request.failed_links)
    displaced = frozenset(stream_of(flow) for flow in network.flows if flow.name in broken)
    flows = (
        flow if stream_of(flow) in displaced or before[flow.name].has_choice else before[flow.name]
        for flow in network.flows
    )
    return replace(network, flows=tuple(flows)), displaced


def cut_off(request: Request, network: Network) -> list[Setback]:
    """Return a setback for each failed link, with the flows that crossed it and have no other path."""
    left = {flow.name for flow in network.flows}
    names: dict[int, list[str]] = {}
    for flow, route in zip(request.network.flows, request.network.routes, strict=True):
        if flow.name not in left:
            names.setdefault(next(link for link in route if link in request.failed_links), []).append(
                flow.name
            )
    return [
        Setback(
            tuple(own),
            request.network.links[link].name,
            "it has failed, and no other path is left",
            is_impossible=True,
        )
        for link, own in names.items()
    ]


def moved(before: Network, after: Network) -> tuple[str, ...]:
    """Return the flows that have another path, class or offset."""
    places = {flow.name: (flow.link_keys, flow.traffic_class, flow.offset_s) for flow in before.flows}
    return tuple(
        flow.name
        for flow in after.flows
        if places[flow.name] != (flow.link_keys, flow.traffic_class, flow.offset_s)
    )
