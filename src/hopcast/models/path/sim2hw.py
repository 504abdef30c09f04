"""Sim2HW (Späth, Helm, Jaeger and Carle, GNNet 2024), section 4.1 and Figure 3.

x [nodes, inputs] -> linear, LeakyReLU, dropout
                  -> one graph layer, applied `unrollings` times with nothing between
                  -> linear, LeakyReLU, dropout, linear -> [flows, targets]
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch_geometric.nn import GatedGraphConv, GATv2Conv, SAGEConv

from hopcast.config.kinds.sim2hw import Sim2hw
from hopcast.models.graph import Input
from hopcast.models.path.path_family import PathFamily
from hopcast.models.path.path_graph import FLOW_RATE, LINK_RATE, MBPS, NODE_TYPE, SIMULATED_LATENCY

GAMMA = [Input(f"flow.{name}", "gamma parameters", 1.0) for name in ("gamma_shape", "gamma_scale_s")]


class Unrolled(nn.Module):
    """One graph operator, applied several times."""

    def __init__(self, operator: nn.Module, times: int) -> None:
        super().__init__()
        self.operator = operator
        self.times = times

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
    def __init__(self, settings: Sim2hw, inputs: int, targets: Sequence[str]) -> None:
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
        self.readout = nn.Sequential(*dense(width), nn.Linear(hidden, len(targets)))

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        state = self.encoder(x)
        for layer in self.layers:
            state = layer(state, edges)
        output: Tensor = self.readout(state)
        return output[flow_nodes]


class Sim2hwModel(PathFamily):
    settings: Sim2hw

    def inputs(self) -> list[Input]:
        inputs = [*NODE_TYPE, FLOW_RATE, *GAMMA, LINK_RATE]
        if self.settings.simulation_input:
            inputs += [Input("link.sim_rate_bps", "simulated link rate", MBPS), *SIMULATED_LATENCY]
        return inputs

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> Sim2hwModule:
        return Sim2hwModule(self.settings, len(inputs), targets)
