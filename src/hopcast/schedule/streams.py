"""Flows as the search sees them. The receivers of a multicast stream share its class and its offset."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from hopcast.answers.slos import NEEDS_PROOF
from hopcast.network.equal_paths import in_parts
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.network.traffic import Cbr


def stream_of(flow: Flow) -> str:
    return flow.multicast or flow.name


def receivers_by_stream(network: Network) -> dict[str, list[int]]:
    """Return the indices of each stream's flows."""
    receivers = defaultdict(list)
    for index, flow in enumerate(network.flows):
        receivers[stream_of(flow)].append(index)
    return dict(receivers)


def flow_names(network: Network, streams: Collection[str]) -> frozenset[str]:
    return frozenset(flow.name for flow in network.flows if stream_of(flow) in streams)


def end_stations(network: Network) -> set[str]:
    """Return the nodes at which flows start or end, and none pass."""
    ends = {node for flow in network.flows for node in (flow.path[0], flow.path[-1])}
    return ends - {node for flow in network.flows for node in flow.path[1:-1]}


def streams_named(network: Network, names: Collection[str]) -> set[str]:
    """Return the streams of the flows with these names."""
    return {stream_of(flow) for flow in network.flows if flow.name in names}


def has_deadline(flow: Flow) -> bool:
    return any(statistic in NEEDS_PROOF for statistic, _ in flow.slo)


def place_of(network: Network, link: int, flow: Flow) -> Place:
    return link, network.links[link].queue_of(flow.traffic_class) or 0


def places_of(network: Network, index: int) -> list[Place]:
    """Return the queues on a flow's path."""
    return [place_of(network, link, network.flows[index]) for link in network.routes[index]]


def links_of(network: Network, receivers: Sequence[int]) -> set[int]:
    """Return the links that a stream crosses, with those of TCP's acknowledgements."""
    routes = (*(network.routes[index] for index in receivers), network.return_routes.get(receivers[0], ()))
    return {link for route in routes for link in route}


def flows_by_place(network: Network) -> dict[Place, list[Flow]]:
    """Return the flows that load each queue, with one for each multicast stream, and a split flow's part."""
    network = in_parts(network)
    found = defaultdict(list)
    for flow, route in zip(network.flows, network.own_routes, strict=True):
        for link in route:
            found[place_of(network, link, flow)].append(flow)
    return dict(found)


def frame_s(link: Link, flow: Flow) -> float:
    """Return how long the flow's largest frame keeps the link busy."""
    return (link.largest_frame_bits(flow) + link.gap_bits) / link.rate_bps


def burst_s(link: Link, flow: Flow) -> float:
    """Return how long the link takes for what the flow's source may send at once."""
    return frame_s(link, flow) * flow.assumed_burst_bits / flow.largest_bits


def slope_bps(link: Link, queue: int) -> float:
    return link.idle_slopes_bps[queue] if link.idle_slopes_bps else 0.0


def with_offset(flow: Flow, offset_s: float | None) -> Flow:
    assert isinstance(flow.traffic, Cbr)
    return replace(flow, traffic=replace(flow.traffic, offset_s=offset_s))


def with_flows(network: Network, changed: Mapping[int, Flow]) -> Network:
    if not changed:
        return network
    return replace(network, flows=tuple(changed.get(index, flow) for index, flow in enumerate(network.flows)))
