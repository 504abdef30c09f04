"""The network-calculus GNN (Helm and Carle, GNNet 2023), with its Table 3.

The paper names the operator, the inputs and the hyperparameters, but not its graph or how the layers are
wired. The graph is that of Sim2HW, which comes from the same group. Of four wirings, this one had the best
validation error on generated networks:

    x [nodes, inputs] -> `steps` times: GraphSAGE layer (sum of the neighbours), LeakyReLU, cell dropout
                      -> the states after all steps, side by side (jumping knowledge)
                      -> dropout, linear -> [flows, targets]
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv, SAGEConv

from hopcast.config.kinds.nc_gnn import NcGnn
from hopcast.features.feature_tables import Features
from hopcast.features.shards import Shards
from hopcast.models.graph import Graph, Input
from hopcast.models.path.fitted_bounds import with_fitted_bounds
from hopcast.models.path.path_family import PathFamily
from hopcast.models.path.path_graph import (
    BOUNDS,
    FLOW_RATE,
    LINK_RATE,
    NODE_TYPE,
    POSITION,
    SIMULATED_LATENCY,
)
from hopcast.models.path.service_curve_fit import fit_service_curves


class NcGnnModule(nn.Module):
    def __init__(self, settings: NcGnn, inputs: int, targets: Sequence[str]) -> None:
        super().__init__()
        hidden = settings.hidden_size
        operator = partial(SAGEConv, aggr="sum") if settings.operator == "sage" else GATConv
        self.layers = nn.ModuleList(
            operator(width, hidden) for width in [inputs] + [hidden] * (settings.steps - 1)
        )
        self.after = nn.Sequential(nn.LeakyReLU(), nn.Dropout(settings.cell_dropout))
        self.kept = settings.steps if settings.jumping_knowledge else 1
        self.readout = nn.Sequential(
            nn.Dropout(settings.dropout), nn.Linear(self.kept * hidden, len(targets))
        )

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        states = [x]
        for layer in self.layers:
            states.append(self.after(layer(states[-1], edges)))
        output: Tensor = self.readout(torch.cat(states[-self.kept :], dim=1))
        return output[flow_nodes]


class NcGnnModel(PathFamily):
    settings: NcGnn

    def fitted_settings(self, training: Shards) -> NcGnn:
        bounds = self.settings.fitted_bounds
        if not bounds or bounds.curves:
            return self.settings
        fitted = bounds.model_copy(update={"curves": fit_service_curves(training, bounds)})
        return self.settings.model_copy(update={"fitted_bounds": fitted})

    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph:
        if bounds := self.settings.fitted_bounds:
            assert bounds.curves, "a training begins with fitted_settings"
            network = with_fitted_bounds(network, bounds.curves)
        return super().build_graph(network, inputs)

    def inputs(self) -> list[Input]:
        inputs = [*NODE_TYPE, POSITION, LINK_RATE, FLOW_RATE, Input("flow.burst_bits", "flow burst", 1.0)]
        if self.settings.bounds_input:
            inputs += BOUNDS
        if self.settings.simulation_input:
            inputs += SIMULATED_LATENCY
        return inputs

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> NcGnnModule:
        return NcGnnModule(self.settings, len(inputs), targets)
