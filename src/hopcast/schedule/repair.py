"""What is left of a schedule when links fail, and what a repair has changed of it."""

from dataclasses import replace

from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.what_if import link_failures, without_links
from hopcast.schedule.classes import usable_classes
from hopcast.schedule.request import Request, Setback
from hopcast.schedule.streams import links_of, receivers_by_stream, stream_of, streams_named, with_flows


def _in_own_class(network: Network, receivers: list[int], traffic_class: int) -> list[Flow]:
    """Return a stream's flows on a tree that has queues for this class, or else in the nearest class."""
    flows = tuple(replace(network.flows[index], has_choice=False) for index in receivers)
    lacking = {index for index, link in enumerate(network.links) if link.queue_of(traffic_class) is None}
    if flows[0].is_tcp:  # its acknowledgements come back
        lacking |= {link for each in link_failures(network) if each.links & lacking for link in each.links}
    detours = without_links(replace(network, flows=flows), lacking).flows
    if len(detours) == len(flows):
        return [replace(flow, traffic_class=traffic_class, has_choice=False) for flow in detours]
    lowest = usable_classes(network, receivers, keeps_gates=False)[-1]
    return [replace(flow, traffic_class=lowest) for flow in flows]


def surviving(given: Network, failed_links: frozenset[int]) -> tuple[Network, frozenset[str]]:
    """Return the network without the failed links, and the streams that need another path in it.

    All other flows are as they were. So is a tree that has only lost receivers.
    """
    before = {flow.name: flow for flow in given.flows}
    broken = {
        name for name, route in zip(before, given.routes, strict=True) if failed_links.intersection(route)
    }
    hit = streams_named(given, broken)
    # Any port on a new path has a queue for class 0.
    movable = {
        index: replace(flow, traffic_class=0)
        for index, flow in enumerate(given.flows)
        if stream_of(flow) in hit
    }
    network = without_links(with_flows(given, movable), failed_links)
    displaced = frozenset(streams_named(network, broken))
    flows = list(network.flows)
    for stream, own in receivers_by_stream(network).items():
        traffic_class = before[flows[own[0]].name].traffic_class
        crossed = (network.links[link] for link in links_of(network, own))
        if any(link.queue_of(traffic_class) is None for link in crossed):
            restored = _in_own_class(network, own, traffic_class)
        elif stream in displaced or before[flows[own[0]].name].has_choice:
            restored = [replace(flows[index], traffic_class=traffic_class) for index in own]
        else:
            restored = [before[flows[index].name] for index in own]
        for index, flow in zip(own, restored, strict=True):
            flows[index] = flow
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
