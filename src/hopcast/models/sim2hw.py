"""Sim2HW (Späth, Helm, Jaeger and Carle, GNNet 2024), section 4.1 and Figure 3.

The graph has a node for each flow, link and server, and a path node for each server on a flow's path.
A path node joins its flow and the link that leaves that server; the last joins the server itself.

    x [nodes, inputs] -> linear, LeakyReLU, dropout
                      -> one graph layer, applied `unrollings` times with nothing between
                      -> linear, LeakyReLU, dropout, linear -> [nodes, targets]
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from torch import Tensor, nn
from torch_geometric.nn import GatedGraphConv, GATv2Conv, SAGEConv

from hopcast.config.models import Sim2hw
from hopcast.features.tables import Features, simulated
from hopcast.models.interface import Graph, Input
from hopcast.statistics import SIM2HW_LATENCIES

NODE_TYPES = ("flow", "link", "server", "path")
MBPS, US = 1e6, 1e-6


def inputs(settings: Sim2hw) -> list[Input]:
    """`flow.` and `link.` name a column of the feature tables."""
    described = [
        *(Input(f"is_{kind}", "node type", None) for kind in NODE_TYPES),
        Input("flow.rate_bps", "flow rate", MBPS),
        Input("flow.gamma_shape", "gamma parameters", 1.0),
        Input("flow.gamma_scale_s", "gamma parameters", 1.0),
        Input("link.usable_rate_bps", "link rate", MBPS),
    ]
    from_simulation = [
        Input("link.sim_rate_bps", "simulated link rate", MBPS),
        *(Input(f"flow.{simulated(name)}", "simulated latency", US) for name in SIM2HW_LATENCIES),
    ]
    return described + from_simulation if settings.simulation_input else described


def build_graph(network: Features, inputs: Sequence[Input]) -> Graph:
    flows, links, servers = network.flows, network.links, network.nodes
    counts = [len(flows), len(links), len(servers), sum(map(len, flows["path"]))]
    node_type = np.repeat(NODE_TYPES, counts)
    _, first_link, first_server, first_path = np.cumsum([0, *counts[:-1]]).tolist()
    link_node = {
        ends: i for i, ends in enumerate(zip(links["source"], links["target"], strict=True), first_link)
    }
    server_node = {name: i for i, name in enumerate(servers["node"], first_server)}

    visits = [
        (flow_node, place)
        for flow_node, path in enumerate(flows["path"])
        for place in (*(link_node[hop] for hop in pairwise(path)), server_node[path[-1]])
    ]
    one_way = np.array([(i, end) for i, ends in enumerate(visits, first_path) for end in ends]).T

    x = np.full((len(node_type), len(inputs)), np.nan)
    for column, feature in enumerate(inputs):
        kind, _, name = feature.name.partition(".")
        if name:
            x[node_type == kind, column] = (flows if kind == "flow" else links)[name]
        else:
            x[:, column] = node_type == kind.removeprefix("is_")
    return Graph(x, np.hstack([one_way, one_way[::-1]]), np.arange(len(flows)))


class Unrolled(nn.Module):
    """One graph operator, applied several times."""

    def __init__(self, operator: nn.Module, times: int) -> None:
        super().__init__()
        self.operator, self.times = operator, times

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        for _ in range(self.times):
            x = self.operator(x, edges)
        return x


class Gated(nn.Module):
    """A GGNN layer, which unrolls by itself, then layer norm, LeakyReLU and dropout."""

    def __init__(self, width: int, times: int, dropout: float) -> None:
        super().__init__()
        self.operator = GatedGraphConv(width, times)
        self.after = nn.Sequential(nn.LayerNorm(width), nn.LeakyReLU(), nn.Dropout(dropout))

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        state: Tensor = self.after(self.operator(x, edges))
        return state


class Sim2hwModule(nn.Module):
    def __init__(self, settings: Sim2hw, inputs: int, targets: int) -> None:
        super().__init__()
        hidden = settings.hidden_size
        width = hidden if settings.input_layer else inputs

        def dense(size: int) -> list[nn.Module]:
            return [nn.Linear(size, hidden), nn.LeakyReLU(), nn.Dropout(settings.dropout)]

        def graph_layer() -> nn.Module:
            if settings.operator == "ggnn":
                return Gated(width, settings.unrollings, settings.cell_dropout)
            operator = {"sage": SAGEConv, "gatv2": GATv2Conv}[settings.operator]
            return Unrolled(operator(width, width), settings.unrollings)

        self.encoder = nn.Sequential(*(dense(inputs) if settings.input_layer else []))
        self.layers = nn.ModuleList(graph_layer() for _ in range(settings.layers))
        self.readout = nn.Sequential(*dense(width), nn.Linear(hidden, targets))

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        state = self.encoder(x)
        for layer in self.layers:
            state = layer(state, edges)
        output: Tensor = self.readout(state)
        return output


build_module = Sim2hwModule
