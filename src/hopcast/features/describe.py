"""What can be known of networks beforehand, as feature tables."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from hopcast.features.tables import (
    FLOW_FEATURES,
    LINK_FEATURES,
    NODE_FEATURES,
    QUEUE_FEATURES,
    TRAFFIC_COLUMNS,
    Features,
)
from hopcast.network.model import Flow, Link, Network
from hopcast.network.traffic import Gamma, OnOff, Poisson

NO_SOURCE = "none"
# BNNetSimulator's on-off traffic is steadier than a network file's, so a model's range tells them apart.
CONSTANT_GAP_ON_OFF = "constant-gap on-off"


def queue_routes(network: Network) -> list[list[tuple[int, int]]]:
    """For each flow, the (link, queue) of each hop."""
    return [
        [(link, network.links[link].queue_of(flow.traffic_class) or 0) for link in route]
        for flow, route in zip(network.flows, network.routes, strict=True)
    ]


def describe(networks: Sequence[Network], sim_rate_bps: float | None = None) -> Features:
    """`sim_rate_bps` is the rate at which a simulation ran every link, if it did not use their own.

    A network's queues stand in the order of (link, queue).
    """
    flows: list[dict[str, Any]] = []
    links: list[dict[str, Any]] = []
    queues: list[dict[str, Any]] = []
    for network in networks:
        key, routes = {"network": network.name}, queue_routes(network)
        loads = network.link_loads_bps()
        utilisation = [load / link.rate_bps for link, load in zip(network.links, loads, strict=True)]
        for link, share in zip(network.links, utilisation, strict=True):
            rates = {
                "usable_rate_bps": link.usable_rate_bps or link.rate_bps,
                "sim_rate_bps": sim_rate_bps or link.rate_bps,
            }
            links.append(key | _link_row(link) | rates | {"utilisation": share, "delay_s": link.delay_s})
        for index, number in sorted({hop for route in routes for hop in route}):
            queues.append(key | _queue_row(network.links[index], number))
        for flow, route in zip(network.flows, routes, strict=True):
            way = {
                "max_link_utilisation": max(utilisation[link] for link, _ in route),
                "queues": [queue for _, queue in route],
            }
            flows.append(key | way | _flow_row(flow))
    nodes = [(network.name, node.name, node.delay_s) for network in networks for node in network.nodes]
    return Features(
        FLOW_FEATURES.conform(pd.DataFrame(flows)),
        LINK_FEATURES.conform(pd.DataFrame(links)),
        NODE_FEATURES.conform(pd.DataFrame(nodes, columns=NODE_FEATURES.columns)),
        {"labels": NO_SOURCE, "simulation": NO_SOURCE},
        QUEUE_FEATURES.conform(pd.DataFrame(queues)),
    )


def _link_row(link: Link) -> dict[str, Any]:
    return {
        "source": link.source,
        "target": link.target,
        "rate_bps": link.rate_bps,
        "scheduler": link.scheduler,
    }


def _queue_row(link: Link, number: int) -> dict[str, Any]:
    queue, weighted = link.queues[number], link.scheduler not in ("fifo", "sp")
    return _link_row(link) | {
        "queue": number,
        "share": weighted * queue.weight / sum(each.weight for each in link.queues),
        "buffer_packets": queue.buffer_packets,
        "buffer_bits": queue.buffer_bits,
    }


def _flow_row(flow: Flow) -> dict[str, Any]:
    traffic, packets_per_s = flow.traffic, flow.packets_per_s
    row: dict[str, Any] = {
        "flow": flow.name,
        "path": list(flow.path),
        "hops": flow.hops,
        "rate_bps": flow.rate_bps,
        "burst_bits": flow.assumed_burst_bits,
        "traffic": traffic.kind,
        "packets_per_s": packets_per_s,
        "packet_size_bits": flow.packet_size_bits,
        "packet_size_sd_bits": math.sqrt(
            sum(share * (bits - flow.packet_size_bits) ** 2 for bits, share in flow.size_mix)
        ),
    }
    if isinstance(traffic, Gamma | Poisson):
        shape = traffic.shape if isinstance(traffic, Gamma) else 1.0
        return row | {"gamma_shape": shape, "gamma_scale_s": 1 / (shape * packets_per_s)}
    if isinstance(traffic, OnOff):
        if traffic.opening_packet:
            row["traffic"] = CONSTANT_GAP_ON_OFF
        on_rate = traffic.on_packets_per_s(packets_per_s)
        return row | {"on_packets_per_s": on_rate, "on_s": traffic.on_s, "off_s": traffic.off_s}
    return row | {name: value for name, value in vars(traffic).items() if name in TRAFFIC_COLUMNS}
