"""BNNetSimulator's graph and routing files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import networkx as nx

from hopcast.network.link import Link, Queue

# What BNNetSimulator calls WFQ behaves as Virtual Clock, and a round of its DRR is one second of the link.
# Both were found by comparing variants on gnnet-2020's training samples.
_SCHEDULERS = {"FIFO": "fifo", "SP": "sp", "WFQ": "virtual-clock", "DRR": "drr"}
ROUND_S = 1.0
Router = Callable[[int, int], tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Topology:
    nodes: int
    links: tuple[Link, ...]
    neighbour: dict[tuple[int, int], int]
    """The node behind each (node, output port)."""


def _numbers(value: object, separator: str = ",") -> list[float]:
    return [float(part) for part in str(value).split(separator) if part.strip()]


def _port_settings(node: dict[str, Any]) -> dict[str, Any]:
    """A node's attributes hold for all its output ports."""
    policy = str(node.get("schedulingPolicy", "FIFO")).upper()
    if not (scheduler := _SCHEDULERS.get(policy)):
        raise ValueError(f"the scheduling policy {policy} is not supported")
    count = 1 if scheduler == "fifo" else int(node.get("levelsQoS", 1))
    in_bits = "bufferSizes" in node
    sizes = _numbers(node["bufferSizes"] if in_bits else node.get("queueSizes") or node["queueSize"])
    weights = _numbers(node["schedulingWeights"]) if policy in ("WFQ", "DRR") else [1.0] * count
    if len(weights) != count or min(*weights, *sizes) <= 0:
        raise ValueError("each queue needs a weight and a size above zero")
    queues = tuple(
        Queue(weight, None, size) if in_bits else Queue(weight, int(size))
        for weight, size in zip(weights, sizes * count if len(sizes) == 1 else sizes[:count], strict=True)
    )
    groups = str(node.get("tosToQoSqueue", "")).split(";")[:count]
    queue_of = {int(tos): queue for queue, group in enumerate(groups) for tos in _numbers(group)}
    return {
        "scheduler": scheduler,
        "queues": queues,
        "class_queues": tuple(queue_of[tos] for tos in range(len(queue_of))),
    }


def at_rate(link: Link, rate_bps: float) -> Link:
    if not rate_bps > 0:
        raise ValueError(f"link {link.name} has no bandwidth")
    return replace(link, rate_bps=rate_bps, quantum_bits=rate_bps * ROUND_S)


def read_topology(path: Path) -> Topology:
    return _parse_topology(path.read_text(encoding="utf-8-sig"))


@lru_cache(maxsize=64)
def _parse_topology(gml: str) -> Topology:
    """Nodes are numbered by their `label`, as in datanetAPI. Only a node without one goes by its `id`."""
    by_id = nx.parse_gml(gml, label="id")
    labels = {node: str(attributes.get("label", node)) for node, attributes in by_id.nodes(data=True)}
    if set(labels.values()) != {str(number) for number in range(len(by_id))}:
        raise ValueError(f"the labels of the graph's nodes are not the numbers 0 to {len(by_id) - 1}")
    graph = nx.relabel_nodes(by_id, {node: int(label) for node, label in labels.items()})
    settings = {node: _port_settings(attributes) for node, attributes in graph.nodes(data=True)}
    edges = list(graph.edges(data=True))
    links = tuple(
        at_rate(Link(str(a), str(b), 0, framing="none", **settings[a]), float(edge["bandwidth"]))
        for a, b, edge in edges
    )
    return Topology(len(graph), links, {(a, int(edge["port"])): b for a, b, edge in edges})


def read_routing(path: Path, topology: Topology) -> Router:
    """A list of paths, a matrix of output ports, or a folder with such a matrix for each source."""
    if path.is_dir():
        routers = [read_routing(path / f"Routing_src_{node}.txt", topology) for node in range(topology.nodes)]
        return lambda source, target: routers[source](source, target)
    lines = path.read_text(encoding="utf-8-sig").split()
    if ";" in lines[0]:
        listed = [tuple(filter(None, line.split(";"))) for line in lines]
        paths = {(int(nodes[0]), int(nodes[-1])): nodes for nodes in listed}
        return lambda source, target: paths[source, target]
    ports = [[int(port) for port in _numbers(line)] for line in lines]

    def follow(source: int, target: int) -> tuple[str, ...]:
        nodes = [source]
        while nodes[-1] != target:
            if ports[nodes[-1]][target] < 0 or len(nodes) > topology.nodes:
                raise ValueError(f"{path.name} has no route from {source} to {target}")
            nodes.append(topology.neighbour[nodes[-1], ports[nodes[-1]][target]])
        return tuple(map(str, nodes))

    return follow
