"""Random leaf-spines and fat trees with flows of transfers. Each depends on its settings and name alone."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from hopcast.base.seeds import stream
from hopcast.datasets.fabric_parts import HEAVIEST_WEIGHT, FabricPart
from hopcast.formats.network_file.fabric import layout_of
from hopcast.formats.network_file.schema import FabricEntry
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Marking, Queue
from hopcast.network.model import Network, Node
from hopcast.network.routing import Router
from hopcast.network.traffic import Transfers
from hopcast.network.traffic.tcp import CongestionControl
from hopcast.network.traffic.transfer_sizes import SizeDistribution
from hopcast.network.transfer_routes import standing_for

SEGMENT_BITS = 8 * 1448
MOST_INCAST_SENDERS = 32
# A distribution of sizes is linear between this many points, which reach this many sigmas from its median.
_SIZE_POINTS = 33
_SIGMAS = 4


def _whole(rng: Generator, ends: Sequence[int]) -> int:
    return int(rng.integers(ends[0], ends[1], endpoint=True))


def _uniform(rng: Generator, ends: Sequence[float]) -> float:
    return rng.uniform(ends[0], ends[1])


def _log_uniform(rng: Generator, ends: Sequence[float]) -> float:
    return ends[0] * (ends[1] / ends[0]) ** rng.random()


def _bits(rng: Generator, ends_bytes: Sequence[float]) -> int:
    return 8 * round(_log_uniform(rng, ends_bytes))


def _sizes(rng: Generator, part: FabricPart) -> SizeDistribution:
    """Draw a log-normal distribution that is cut off at both ends."""
    median_bytes = _log_uniform(rng, part.median_size_bytes)
    sigma = _uniform(rng, part.size_sigma)
    lowest = max(-_SIGMAS, -math.log(median_bytes) / sigma)
    highest = min(_SIGMAS, math.log(part.largest_size_bytes / median_bytes) / sigma)
    sigmas = np.linspace(lowest, highest, _SIZE_POINTS)
    cumulative = ndtr(sigmas) - ndtr(lowest)
    bits = 8 * np.round(median_bytes * np.exp(sigma * sigmas))
    return SizeDistribution(tuple(bits.tolist()), tuple((cumulative / cumulative[-1]).tolist()))


def _topology(rng: Generator, part: FabricPart, topology: str) -> tuple[Network, list[str]]:
    """Return a fabric without flows or limits to its buffers, and its hosts in the order of their leaves."""
    entry: dict[str, object] = {"topology": topology, "hosts_per_leaf": _whole(rng, part.hosts_per_leaf)}
    if topology == "leaf-spine":
        entry |= {"leaves": _whole(rng, part.leaves), "spines": _whole(rng, part.spines)}
    else:
        entry |= {"k": int(rng.choice(part.pods))}
    layout = layout_of(FabricEntry.model_validate(entry))
    host_bps = float(rng.choice(part.host_rates_bps))
    hosts_per_uplink = len(layout.cables["host_links"]) / len(layout.cables["switch_links"])
    switch_bps = host_bps * hosts_per_uplink / _log_uniform(rng, part.oversubscription)
    delay_s = _log_uniform(rng, part.link_delay_s)
    links = tuple(
        Link(source, target, host_bps if tier == "host_links" else switch_bps, delay_s)
        for tier, cables in layout.cables.items()
        for cable in cables
        for source, target in (cable, cable[::-1])
    )
    return Network(topology, tuple(map(Node, layout.roles)), links, ()), layout.groups["hosts"]


def _with_ports(
    rng: Generator, part: FabricPart, fabric: Network, hosts: Sequence[str], control: str
) -> Network:
    """Return the fabric with buffers and ECN. A host's port is like a switch's, but is in no pool."""
    buffer_bits = _bits(rng, part.buffer_bytes)
    threshold_bits = _bits(rng, part.ecn_threshold_bytes)
    alpha = _log_uniform(rng, part.buffer_alpha)
    marks = rng.random() < part.ecn_share or control == "dctcp"
    pools = rng.random() < part.shared_buffer_share
    ports = Counter(link.source for link in fabric.links if pools and link.source not in hosts)
    nodes = tuple(
        replace(node, shared_buffer_bits=ports[node.name] * buffer_bits, buffer_alpha=alpha)
        if node.name in ports
        else node
        for node in fabric.nodes
    )
    links = tuple(
        replace(
            link,
            queues=(Queue(buffer_bits=None if link.source in ports else buffer_bits),),
            ecn=Marking(threshold_bits, threshold_bits) if marks else None,
        )
        for link in fabric.links
    )
    return replace(fabric, nodes=nodes, links=links)


def _group(rng: Generator, hosts: Sequence[str]) -> tuple[str, ...]:
    """Draw a quarter to a half of the hosts, and at least two, that stand next to each other."""
    count = max(2, _whole(rng, [len(hosts) // 4, len(hosts) // 2]))
    first = _whole(rng, [0, len(hosts) - count])
    return tuple(hosts[first : first + count])


def _traffic(
    rng: Generator, part: FabricPart, hosts: Sequence[str], control: CongestionControl
) -> dict[str, Transfers]:
    """Return the flows' transfers by name. Their rates are only in the right proportion."""
    common = Transfers(
        congestion_control=control,
        initial_window_bits=_bits(rng, part.initial_window_bytes),
        max_window_bits=_bits(rng, part.max_window_bytes),
        min_rto_s=_log_uniform(rng, part.min_rto_s),
    )
    has_incast = rng.random() < part.incast_share
    traffic = {}
    for number in range(_whole(rng, part.flows)):
        sizes = _sizes(rng, part)
        own = replace(common, sizes=sizes, offered_bps=1e9 * rng.uniform(1, HEAVIEST_WEIGHT))
        if number == 0:
            traffic["all-to-all"] = replace(own, senders=tuple(hosts), receivers=tuple(hosts))
        elif number == 1 and has_incast:
            senders = _group(rng, hosts)[:MOST_INCAST_SENDERS]
            assert own.offered_bps
            traffic["incast"] = replace(
                own,
                senders=senders,
                receivers=tuple(host for host in hosts if host not in senders),
                offered_bps=None,
                period_s=len(senders) * sizes.mean_bits / own.offered_bps,
            )
        else:
            traffic[f"groups-{number}"] = replace(
                own, senders=_group(rng, hosts), receivers=_group(rng, hosts)
            )
    return traffic


def _with_flows(fabric: Network, traffic: dict[str, Transfers]) -> Network:
    router = Router(fabric.links)
    flows = (Flow(name, (), 0, SEGMENT_BITS, own, is_routed=True) for name, own in traffic.items())
    return replace(fabric, flows=tuple(filter(None, (standing_for(router, flow) for flow in flows))))


def generate_fabric(part: FabricPart, part_name: str, number: int) -> Network:
    name = f"{part_name}/{number}"
    rng = stream(part.seed, "fabric", name)
    control = part.congestion_controls[rng.integers(len(part.congestion_controls))]
    bare, hosts = _topology(rng, part, part.topologies[number % len(part.topologies)])
    traffic = _traffic(rng, part, hosts, control)
    factor = _uniform(rng, part.load) / max(_with_flows(bare, traffic).link_utilisations())
    loaded = _with_flows(bare, {flow: own.scaled(factor) for flow, own in traffic.items()})
    return replace(_with_ports(rng, part, loaded, hosts, control), name=name)
