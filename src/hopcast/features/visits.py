"""One network's flows, nodes and ports as arrays, joined by each visit of a flow to a node."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.features.feature_tables import Features

# A port is the pair of nodes that it joins. Where traffic enters or leaves the network, one of them is None.
Port = tuple[str | None, str | None]


@dataclass(frozen=True)
class Visits:
    """A flow's visits stand together, in the order of its path. Only what a flow uses is numbered."""

    flow: Ints
    node: Ints
    way_in: Ints
    way_out: Ints
    nodes: list[str]
    ports: list[Port]

    @classmethod
    def of(cls, network: Features) -> "Visits":
        nodes: dict[str, int] = {}
        ports: dict[Port, int] = {}
        rows = []
        for flow, path in enumerate(network.flows["path"].tolist()):
            names = [None, *path, None]
            for before, node, after in zip(names, path, names[2:], strict=False):
                ways = (ports.setdefault(port, len(ports)) for port in ((before, node), (node, after)))
                rows.append((flow, nodes.setdefault(node, len(nodes)), *ways))
        flows, visited, way_in, way_out = np.array(rows).T
        return cls(flows, visited, way_in, way_out, list(nodes), list(ports))

    def per_node(self, of_flows: Floats) -> Floats:
        """The sum over each node's flows."""
        return np.bincount(self.node, of_flows[self.flow]).astype(np.float64)

    def largest_per_node(self, of_visits: Floats) -> Floats:
        largest = np.zeros(len(self.nodes))
        np.maximum.at(largest, self.node, of_visits)
        return largest

    def per_port(self, of_flows: Floats) -> Floats:
        entering, leaving = (
            np.bincount(way, of_flows[self.flow], len(self.ports)) for way in (self.way_in, self.way_out)
        )
        return np.maximum(entering, leaving).astype(np.float64)
