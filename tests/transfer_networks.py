"""Small networks with transfers."""

from dataclasses import replace

import numpy as np

from hopcast.network.flow import Flow
from hopcast.network.link import Link, Marking, Queue
from hopcast.network.model import Network, Node
from hopcast.network.routing import Router
from hopcast.network.traffic import SizeDistribution, TransferList, Transfers
from hopcast.network.transfer_routes import standing_for

SEGMENT_BITS = 8 * 1448


def cable(a, b, rate_bps=1e10, delay_s=1e-6, packets=None, ecn_packets=None, **settings):
    ecn = Marking(ecn_packets, ecn_packets, counts_packets=True) if ecn_packets else None
    link = Link(
        a, b, rate_bps, delay_s, **{"queues": (Queue(buffer_packets=packets),), "ecn": ecn, **settings}
    )
    return [link, replace(link, source=b, target=a)]


def star(hosts, **settings):
    """The hosts h0, h1 and so on, around the switch s."""
    return [link for host in range(hosts) for link in cable(f"h{host}", "s", **settings)]


def leaf_spine(leaves, spines, hosts_per_leaf, **settings):
    ends = [(f"h{host}", f"l{host // hosts_per_leaf}") for host in range(leaves * hosts_per_leaf)]
    ends += [(f"l{leaf}", f"s{spine}") for leaf in range(leaves) for spine in range(spines)]
    return [link for pair in ends for link in cable(*pair, **settings)]


def hosts(*numbers):
    return tuple(f"h{number}" for number in numbers)


def sizes(*mix):
    """Each is a size in bytes, or that with its share."""
    pairs = [each if isinstance(each, tuple) else (each, 1) for each in mix]
    return SizeDistribution.of_shares((8 * size, share) for size, share in pairs)


def listed(times_s, sizes_bytes):
    return TransferList(np.array(times_s, float), 8 * np.array(sizes_bytes))


def transfers(name, path, slo=(), **settings):
    return Flow(name, tuple(path), 0, SEGMENT_BITS, Transfers(**settings), slo=tuple(slo))


def between(links, name, senders, receivers, slo=(), **settings):
    flow = replace(transfers(name, (), slo, senders=senders, receivers=receivers, **settings), is_routed=True)
    return standing_for(Router(links), flow)


def network_of(links, *flows, nodes=()):
    given = {node.name: node for node in nodes}
    return Network(
        "net", tuple(given.get(name, Node(name)) for name in Router(links).nodes), tuple(links), flows
    )
