"""What is left of a schedule when links fail, and what a repair may change of it."""

from dataclasses import replace

from hopcast.network.model import Network
from hopcast.network.what_if import without_links
from hopcast.schedule.freedom import Freedom
from hopcast.schedule.placement.place import can_be_placed
from hopcast.schedule.request import Request, Setback
from hopcast.schedule.streams import has_deadline, places_of, slope_bps, stream_of


def surviving(request: Request) -> Network:
    """Return the network without the failed links. Only the flows that crossed one have another path."""
    before = {
        flow.name: (flow, route)
        for flow, route in zip(request.network.flows, request.network.routes, strict=True)
    }
    network = without_links(request.network, request.failed_links)
    broken = {
        stream_of(flow) for flow, route in before.values() if not request.failed_links.isdisjoint(route)
    }
    lost = {
        stream_of(flow) for flow in network.flows if not request.failed_links.isdisjoint(before[flow.name][1])
    }
    # A tree that has only lost receivers stays as it is.
    flows = (before[flow.name][0] if stream_of(flow) in broken - lost else flow for flow in network.flows)
    return replace(network, flows=tuple(flows))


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


def shaped_classes(network: Network) -> frozenset[int]:
    """Return the classes that have an idle slope at each `sp` port that they cross."""
    slopes: dict[int, list[float]] = {}
    for index, flow in enumerate(network.flows):
        for link, queue in places_of(network, index):
            if network.links[link].scheduler == "sp":
                slopes.setdefault(flow.traffic_class, []).append(slope_bps(network.links[link], queue))
    return frozenset(number for number, own in slopes.items() if all(own))


def gated_classes(network: Network) -> frozenset[int]:
    """Return the classes whose flows all have offsets, and that never share a window with any other class."""
    timed = {flow.traffic_class for flow in network.flows} - {
        flow.traffic_class
        for index, flow in enumerate(network.flows)
        if not can_be_placed(flow)
        or flow.offset_s is None
        or any(slope_bps(network.links[link], queue) for link, queue in places_of(network, index))
    }
    for flow, route in zip(network.flows, network.routes, strict=True):
        number = flow.traffic_class
        for link in (network.links[index] for index in route):
            if any(
                number in entry.open_queues and not timed.issuperset(entry.open_queues)
                for entry in link.gates
            ):
                timed.discard(number)
    if any(link.gates for link in network.links) or timed == {flow.traffic_class for flow in network.flows}:
        return frozenset(timed)
    return frozenset()


def freedom_of(request: Request, network: Network) -> Freedom:
    """Return the freedom to move the streams whose path has failed, and to change any idle slope."""
    displaced = {
        stream_of(flow) for flow in network.flows if flow.name in set(moved(request.network, network))
    }
    flows = [flow for flow in network.flows if stream_of(flow) in displaced]
    return Freedom(
        classes=frozenset(stream_of(flow) for flow in flows if has_deadline(flow) and flow.bucket),
        paths=frozenset(stream_of(flow) for flow in flows if not flow.is_split),
        offsets=frozenset(stream_of(flow) for flow in flows if can_be_placed(flow)),
        kept_slopes=frozenset(),
        gated_classes=request.gated_classes,
        shaped_classes=request.shaped_classes or shaped_classes(request.network) or None,
        displaced=frozenset(displaced),
    )
