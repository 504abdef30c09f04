"""What can be known of networks beforehand, as feature tables."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.features.beyond_features import beyond_features
from hopcast.features.feature_tables import (
    FLOW_FEATURES,
    LINK_FEATURES,
    NODE_FEATURES,
    QUEUE_FEATURES,
    TRAFFIC_COLUMNS,
    Features,
)
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import SCHEDULERS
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
    """The feature tables without a simulation, bounds or labels. Queues stand in the order of (link, queue).

    `sim_rate_bps` is the rate at which a simulation ran every link, if it did not use their own.
    """
    for network in networks:
        for obstacle in beyond_features(network):
            raise HopcastError(f"{network.name}: no learnt model can represent {obstacle}")
    flows = [row for network in networks for row in _flow_rows(network)]
    links = [row for network in networks for row in _link_rows(network, sim_rate_bps)]
    queues = [row for network in networks for row in _queue_rows(network)]
    return Features(
        FLOW_FEATURES.conform(pd.DataFrame(flows)),
        LINK_FEATURES.conform(pd.DataFrame(links)),
        node_table(networks),
        {"labels": NO_SOURCE, "simulation": NO_SOURCE},
        QUEUE_FEATURES.conform(pd.DataFrame(queues)),
    )


def node_table(networks: Sequence[Network]) -> pd.DataFrame:
    rows = [
        {"network": network.name, "node": node.name, "delay_s": node.delay_s, "equipment": node.equipment}
        for network in networks
        for node in network.nodes
    ]
    return NODE_FEATURES.conform(pd.DataFrame(rows))


def _utilisations(network: Network) -> list[float]:
    """Of each link, without framing."""
    return [load / link.rate_bps for link, load in zip(network.links, network.link_loads_bps(), strict=True)]


def _port(network: Network, link: Link) -> dict[str, Any]:
    return {
        "network": network.name,
        "source": link.source,
        "target": link.target,
        "rate_bps": link.rate_bps,
        "scheduler": link.scheduler,
    }


def _link_rows(network: Network, sim_rate_bps: float | None) -> Iterator[dict[str, Any]]:
    for link, utilisation in zip(network.links, _utilisations(network), strict=True):
        yield _port(network, link) | {
            "usable_rate_bps": link.usable_rate_bps or link.rate_bps,
            "sim_rate_bps": sim_rate_bps or link.rate_bps,
            "utilisation": utilisation,
            "framing": link.framing,
            "delay_s": link.delay_s,
        }


def _payload_share(link: Link, flows: Sequence[Flow]) -> float:
    """The share of the link's busy time that goes to the packets' own bits."""
    own_bps = sum(flow.packets_per_s * flow.packet_size_bits for flow in flows)
    return own_bps / sum(flow.packets_per_s * (link.mean_frame_bits(flow) + link.gap_bits) for flow in flows)


def _queue_rows(network: Network) -> Iterator[dict[str, Any]]:
    users = defaultdict(list)
    for flow, route in zip(network.flows, queue_routes(network), strict=True):
        for hop in route:
            users[hop].append(flow)
    for (index, number), flows in sorted(users.items()):
        link = network.links[index]
        queue = link.queues[number]
        is_weighted = SCHEDULERS[link.scheduler].is_weighted
        yield _port(network, link) | {
            "queue": number,
            "share": queue.weight / sum(each.weight for each in link.queues) if is_weighted else 0.0,
            "payload_rate_bps": link.rate_bps * _payload_share(link, flows),
            "buffer_packets": queue.buffer_packets,
            "buffer_bits": queue.buffer_bits,
        }


def _flow_rows(network: Network) -> Iterator[dict[str, Any]]:
    utilisations = _utilisations(network)
    stated_s = network.stated_delays_s()
    for flow, route, delay_s in zip(network.flows, queue_routes(network), stated_s, strict=True):
        links = [network.links[index] for index, _ in route]
        framing_s = sum(
            (link.mean_frame_bits(flow) - flow.packet_size_bits) / link.rate_bps for link in links
        )
        yield _flow_row(flow) | {
            "network": network.name,
            "max_link_utilisation": max(utilisations[index] for index, _ in route),
            "queues": [queue for _, queue in route],
            "fixed_delay_s": delay_s + framing_s,
        }


def _flow_row(flow: Flow) -> dict[str, Any]:
    traffic = flow.traffic
    packets_per_s = flow.packets_per_s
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
