"""Random networks like BNNetSimulator's, with a flow between each pair of nodes, and small ones."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, permutations
from typing import Any

import networkx as nx
import numpy as np

from hopcast.base.seeds import stream
from hopcast.datasets.bnnet_parts import GeneratedPart, TrafficName
from hopcast.formats.bnnet.sample_topology import at_rate
from hopcast.formats.bnnet.sample_traffic import ASSUMED_MODULATED_CORRELATION
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Autocorrelated, Cbr, Modulated, OnOff, Poisson, Traffic

# The cables of gnnet-2020's graphs, by their rate in kbit/s.
TOPOLOGIES = {
    "nsfnet": {
        10: "0-1 0-2 0-3 1-2 1-7 4-6 5-12 5-13 6-7 8-9 8-11 9-10 9-12 10-11 10-13 11-12",
        25: "2-5 3-4 3-8 4-5 7-10",
    },
    "geant2": {
        10: "0-2 1-3 7-11 9-13 10-13 11-20 22-23",
        25: "1-6 2-3 2-4 6-9 8-20 9-10 14-15 15-16 17-18",
        40: "0-1 1-9 3-5 3-6 4-7 5-8 6-8 7-8 8-11 8-17 8-18 9-12 11-14 12-13 12-19 12-21 16-17 18-21 19-23 "
        "21-22",
        100: "8-12",
    },
    "gbn": {
        10: "0-2 1-2 1-3 1-4 3-4 3-9 4-9 5-6 5-8 9-10 13-14 14-15 15-16",
        25: "0-8 2-4 6-7 7-8 9-12 11-13",
        40: "4-8 4-10 7-10 10-11 10-12 12-14 12-16",
    },
}
TWO_SIZES = ((300, 0.5), (1700, 0.5))
_PURE_TRAFFIC = ("poisson", "constant-bitrate", "on-off", "autocorrelated", "modulated")
SMALL_NETWORKS = 12
_FIFO_PORT: dict[str, Any] = {"queues": (Queue(1, 32),)}
Rng = np.random.Generator
Mix = tuple[tuple[int, float], ...]


def generate_network(part: GeneratedPart, name: str, number: int) -> Network:
    """The network `<name>/<number>`, which depends on nothing but that name and `part`."""
    rng = stream(part.seed, "bnnet", name, number)
    topology = part.topologies[number % len(part.topologies)]
    if topology == "small":
        return _small_networks(part, f"{name}/{number}", rng)
    graph = _random_graph(int(rng.integers(6, 17)), rng) if topology == "random" else named_graph(topology)
    speed = float(np.exp(rng.uniform(-0.3, 1.2))) if part.varied else 1.0
    flows = _flows(graph, part, speed, rng)
    ports = _varied_ports(graph, rng) if part.varied else dict.fromkeys(graph, _FIFO_PORT)

    loads_bps: dict[tuple[str, str], float] = defaultdict(float)
    for flow in flows:
        for hop in pairwise(flow.path):
            loads_bps[hop] += flow.rate_bps
    typical_utilisation = rng.uniform(0.25, 0.85)
    links = []
    for a, b, rate_bps in graph.edges(data="rate_bps"):
        busier_bps = max(loads_bps[a, b], loads_bps[b, a])
        if rate_bps:
            rate_bps *= speed
        else:
            rate_bps = max(5e3, busier_bps / typical_utilisation / rng.lognormal(0, 0.4))
        links += [
            at_rate(Link(*ends, 0, framing="none", **ports[ends[0]]), rate_bps) for ends in ((a, b), (b, a))
        ]
    return Network(f"{name}/{number}", tuple(map(Node, graph)), tuple(links), flows)


def _small_networks(part: GeneratedPart, name: str, rng: Rng) -> Network:
    """Unconnected small networks as one, so that a training step sees about as many flows as usual."""
    lines = [_small_network(part, str(number), rng) for number in range(SMALL_NETWORKS)]
    return Network(
        name,
        tuple(node for line in lines for node in line.nodes),
        tuple(link for line in lines for link in line.links),
        tuple(flow for line in lines for flow in line.flows),
    )


def _small_network(part: GeneratedPart, name: str, rng: Rng) -> Network:
    """1 to 4 links in a row, with 1 to 15 flows that load the busiest link to between 10% and 130%."""
    nodes = [f"{name}.{number}" for number in range(rng.integers(2, 6))]
    ports = dict.fromkeys(nodes, _FIFO_PORT)
    if part.varied and rng.random() < 0.5:
        ports = _varied_ports(nx.path_graph(nodes), rng)
    elif part.varied:
        queue = Queue(1, int(2 ** rng.uniform(2, 6.1)))
        ports = {node: {"queues": (queue,)} for node in nodes}
    rates_bps = 5e3 * 12 ** rng.random() * (1 + rng.choice([0, 1]) * rng.random(len(nodes) - 1))
    links = tuple(
        at_rate(Link(a, b, 0, framing="none", **ports[a]), rate_bps)
        for (a, b), rate_bps in zip(pairwise(nodes), rates_bps.tolist(), strict=True)
    )

    kind = part.traffic[rng.integers(len(part.traffic))]
    mixes: list[Mix] = [TWO_SIZES]
    if part.varied and rng.random() < 0.7:
        mixes = [((int(rng.integers(700, 1400)), 1.0),) for _ in range(rng.integers(1, 3))]
    flows = []
    for number in range(int(16 ** rng.random())):
        first, last = sorted(rng.choice(len(nodes), 2, replace=False))
        path = tuple(nodes[first : last + 1])
        mix = mixes[rng.integers(len(mixes))]
        traffic = _traffic(kind, part.varied, rng)
        if isinstance(traffic, OnOff):
            traffic = replace(traffic, opening_packet=False)  # as a network file has it
        size_bits = sum(bits * share for bits, share in mix)
        group = int(rng.integers(3))
        flows.append(Flow(f"{name}.f{number}", path, rng.uniform(0.1, 1), size_bits, traffic, mix, group))
    unscaled = Network(name, tuple(map(Node, nodes)), links, tuple(flows))
    factor = rng.uniform(0.1, 1.3) / max(unscaled.link_utilisations())
    return replace(unscaled, flows=tuple(replace(flow, rate_bps=factor * flow.rate_bps) for flow in flows))


def named_graph(topology: str) -> nx.Graph:
    return nx.Graph(
        (*cable.split("-"), {"rate_bps": 1e3 * rate})
        for rate, cables in TOPOLOGIES[topology].items()
        for cable in cables.split()
    )


def _random_graph(nodes: int, rng: Rng) -> nx.Graph:
    graph = nx.Graph((str(node), str(rng.integers(node))) for node in range(1, nodes))
    for _ in range(rng.integers(nodes)):
        graph.add_edge(*map(str, rng.choice(nodes, 2, replace=False)))
    return graph


def _flows(graph: nx.Graph, part: GeneratedPart, speed: float, rng: Rng) -> tuple[Flow, ...]:
    """Shortest paths under link weights that vary a little, and 10% to 100% of the network's top rate."""
    for _, _, edge in graph.edges(data=True):
        edge["weight"] = rng.uniform(1, 1.6)
    paths = dict(nx.all_pairs_dijkstra_path(graph))
    top_bps = speed * rng.uniform(400, 2000)
    kind = part.traffic[rng.integers(len(part.traffic))]
    mixes: list[Mix] = [TWO_SIZES]
    if part.varied and rng.random() < 0.5:
        sizes = range(500, 1501, 250)
        mixes = [tuple(zip(sizes, rng.dirichlet([2] * 5).tolist(), strict=True)) for _ in range(4)]
    class_shares = rng.dirichlet([3, 6, 10]) if part.varied else [1, 0, 0]
    pairs = list(permutations(sorted(graph, key=int), 2))
    flows = []
    for (source, target), group in zip(
        pairs, rng.choice(3, len(pairs), p=class_shares).tolist(), strict=True
    ):
        mix = mixes[rng.integers(len(mixes))]
        traffic = _traffic(kind, part.varied, rng)
        size_bits = sum(bits * share for bits, share in mix)
        rate_bps = top_bps * rng.uniform(0.1, 1)
        if isinstance(traffic, OnOff):
            rate_bps += size_bits / (traffic.on_s + traffic.off_s)  # the packet that opens each period
        flows.append(
            Flow(f"{source}-{target}", tuple(paths[source][target]), rate_bps, size_bits, traffic, mix, group)
        )
    return tuple(flows)


def _traffic(kind: TrafficName, varied: bool, rng: Rng) -> Traffic:
    match _PURE_TRAFFIC[rng.integers(len(_PURE_TRAFFIC))] if kind == "all-multiplexed" else kind:
        case "constant-bitrate":
            return Cbr(fixed_phase=True)
        case "on-off":
            on_s, off_s = rng.uniform(2 if varied else 5, 15, 2).tolist()
            return OnOff(on_s, off_s, opening_packet=True)
        case "autocorrelated":
            return Autocorrelated(rng.uniform(0.5, 0.9))
        case "modulated":
            return Modulated(ASSUMED_MODULATED_CORRELATION, rng.uniform(1, 2))
    return Poisson()


def _varied_ports(graph: nx.Graph, rng: Rng) -> dict[str, dict[str, Any]]:
    """Each node draws the scheduler, weights and buffers of its ports."""
    in_bits = rng.random() < 0.5
    ports = {}
    for node in graph:
        scheduler = str(rng.choice(["fifo", "sp", "virtual-clock", "drr"], p=[0.15, 0.2, 0.4, 0.25]))
        weights = [1.0] * (1 if scheduler == "fifo" else 3)
        if scheduler in ("virtual-clock", "drr"):
            weights = sorted((0.04 + rng.dirichlet([1.2] * 3)).tolist(), reverse=True)
        packets = int(rng.choice([8, 16, 32, 64])) if in_bits or rng.random() < 0.2 else 32
        buffer = (None, 1e3 * packets) if in_bits else (packets, None)
        ports[node] = {"scheduler": scheduler, "queues": tuple(Queue(weight, *buffer) for weight in weights)}
    return ports
