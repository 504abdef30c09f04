"""Random networks whose links all lead to a higher node."""

from itertools import pairwise

import numpy as np

from hopcast.base.seeds import stream
from hopcast.formats.hvnet_json import PACKET_SIZE_BITS, PROPAGATION_S
from hopcast.network.flow import Flow
from hopcast.network.framing import FRAMES
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Gamma

TOTAL_RATE_BPS = 10e9
MIN_FLOW_RATE_BPS = 1e6
_FRAMES = FRAMES["udp-ethernet"]
_PAYLOAD_SHARE = PACKET_SIZE_BITS / (PACKET_SIZE_BITS + _FRAMES.overhead + _FRAMES.gap)


def generate_network(name: str, seed: int) -> Network:
    """Like HVNet's: 8 to 15 nodes, 19 to 59 flows, 10 Gbit/s shared out among links at most 90% busy."""
    rng = stream(seed, "network", name)
    nodes, links = _topology(int(rng.integers(8, 16)), 6, rng)
    rate_bps = TOTAL_RATE_BPS / len(links)
    paths = [_walk(links, rng) for _ in range(rng.integers(19, 60))]

    # Each flow gets the minimum rate, and its random share of what its tightest link has left.
    weights = rng.exponential(size=len(paths)) ** 1.5
    uses = np.array([[link in pairwise(path) for path in paths] for link in links])
    spare_bps = (
        rng.uniform(0.3, 0.9, len(links)) * rate_bps * _PAYLOAD_SHARE - uses.sum(1) * MIN_FLOW_RATE_BPS
    )
    per_weight_bps = spare_bps / np.maximum(uses @ weights, 1.0)
    flows = tuple(
        Flow(
            f"f{index}",
            tuple(map(str, path)),
            float(round(MIN_FLOW_RATE_BPS + weights[index] * per_weight_bps[uses[:, index]].min(), -3)),
            PACKET_SIZE_BITS,
            Gamma(float(rng.uniform(0.9, 1.3))),
        )
        for index, path in enumerate(paths)
    )
    return Network(
        name,
        tuple(Node(str(node)) for node in range(nodes)),
        tuple(
            Link(str(a), str(b), rate_bps, PROPAGATION_S, usable_rate_bps=0.95 * rate_bps) for a, b in links
        ),
        flows,
    )


def generate_testbed_network(name: str, seed: int) -> Network:
    """Small and slow enough for one core to send. Its busiest link is offered 20% to 120% of its rate."""
    rng = stream(seed, "testbed", name)
    nodes, links = _topology(int(rng.integers(4, 8)), 2, rng)
    paths = [_walk(links, rng) for _ in range(rng.integers(6, 13))]
    packets_per_s = rng.uniform(300, 900, len(paths))
    uses = np.array([[link in pairwise(path) for path in paths] for link in links])
    offered_bps = np.maximum(uses @ packets_per_s, 300) * PACKET_SIZE_BITS / _PAYLOAD_SHARE
    shares = rng.uniform(0.4, 1, len(links))
    rates_bps = offered_bps / (rng.uniform(0.2, 1.2) * shares / shares[uses.any(axis=1)].max())
    queues = (Queue(buffer_packets=int(rng.choice([16, 32, 64]))),)
    return Network(
        name,
        tuple(Node(str(node)) for node in range(nodes)),
        tuple(
            Link(str(a), str(b), float(round(rate, -4)), queues=queues)
            for (a, b), rate in zip(links, rates_bps, strict=True)
        ),
        tuple(
            Flow(
                f"f{index}",
                tuple(map(str, path)),
                float(round(rate * PACKET_SIZE_BITS, -3)),
                PACKET_SIZE_BITS,
            )
            for index, (path, rate) in enumerate(zip(paths, packets_per_s, strict=True))
        ),
    )


def _topology(nodes: int, most_shortcuts: int, rng: np.random.Generator) -> tuple[int, list[tuple[int, int]]]:
    edges = {(int(rng.integers(max(0, node - 4), node)), node) for node in range(1, nodes)}
    for _ in range(rng.integers(1, most_shortcuts + 1)):
        low, high = sorted(rng.choice(nodes, 2, replace=False).tolist())
        edges.add((low, high))
    return nodes, sorted(edges)


def _walk(links: list[tuple[int, int]], rng: np.random.Generator) -> list[int]:
    path = list(links[rng.integers(len(links))])
    while (onward := [b for a, b in links if a == path[-1]]) and rng.random() < 0.8:
        path.append(onward[rng.integers(len(onward))])
    return path
