"""One of the networks that a `clock_error` allows: each device's clock is late by an amount of its own."""

from collections.abc import Mapping
from dataclasses import replace

from hopcast.base.units import PS_PER_S
from hopcast.network import gates
from hopcast.network.flow import Flow
from hopcast.network.model import Network


def _starting_later(flow: Flow, late_s: float) -> Flow:
    offset_s = flow.transfers.offset_s if flow.transfers else flow.offset_s
    if offset_s is None or flow.clock:
        return flow
    traffic = replace(flow.traffic, offset_s=offset_s + late_s)  # type: ignore[call-arg]
    return replace(flow, traffic=traffic, whole=flow.whole and _starting_later(flow.whole, late_s))


def with_late_clocks(network: Network, late_s: Mapping[str, float]) -> Network:
    """Return the network with no `clock_error`, in which these nodes' clocks are late by so much.

    Each amount is from 0 to the error. It delays the gates of the node's ports, and the offsets of the flows
    that it sends on the shared clock.
    """
    links = tuple(
        replace(link, gates=gates.delayed(link.gates, round(late_s.get(link.source, 0.0) * PS_PER_S)))
        for link in network.links
    )
    flows = tuple(_starting_later(flow, late_s.get(flow.path[0], 0.0)) for flow in network.flows)
    return replace(network, links=links, flows=flows, clock_error_s=0.0)
