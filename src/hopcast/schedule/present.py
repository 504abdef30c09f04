"""The design that a network has already: which of its classes are gated, and which are shaped."""

from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.schedule.placement.place import can_be_placed
from hopcast.schedule.streams import places_of


def shaped_places(network: Network) -> frozenset[Place]:
    return frozenset(
        (index, queue)
        for index, link in enumerate(network.links)
        for queue, slope_bps in enumerate(link.idle_slopes_bps)
        if slope_bps
    )


def shaped_classes(network: Network) -> frozenset[int]:
    """Return the classes that have an idle slope at each port that they cross."""
    shaped = shaped_places(network)
    unshaped = {
        flow.traffic_class
        for index, flow in enumerate(network.flows)
        if not shaped.issuperset(places_of(network, index))
    }
    return frozenset(flow.traffic_class for flow in network.flows) - unshaped


def gated_classes(network: Network) -> frozenset[int]:
    """Return the unshaped classes whose flows all have offsets, and whose windows no other class shares.

    A network without gates has such classes only if it has no others, and so needs no gates.
    """
    shaped = shaped_places(network)
    classes = {flow.traffic_class for flow in network.flows}
    timed = classes - {
        flow.traffic_class
        for index, flow in enumerate(network.flows)
        if flow.offset_s is None or not can_be_placed(flow) or shaped.intersection(places_of(network, index))
    }
    if not any(link.gates for link in network.links):
        return frozenset(timed if timed == classes else ())
    shared = {
        flow.traffic_class
        for flow, route in zip(network.flows, network.routes, strict=True)
        if flow.traffic_class in timed
        for link in route
        for entry in network.links[link].gates
        if flow.traffic_class in entry.open_queues and not timed.issuperset(entry.open_queues)
    }
    return frozenset(timed - shared)
