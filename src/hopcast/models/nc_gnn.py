"""The network-calculus GNN (Helm and Carle, GNNet 2023), with its Table 3.

The paper names the operator, the inputs and the hyperparameters. Its graph and its outer layers are not
described, so they are those of Sim2HW, which comes from the same group.

    x [nodes, inputs] -> linear, LeakyReLU, dropout
                      -> `steps` GraphSAGE layers, whose states are concatenated (jumping knowledge)
                      -> linear, LeakyReLU, dropout, linear -> [nodes, targets]
"""

from torch import Tensor, nn
from torch_geometric.nn import GAT, GraphSAGE

from hopcast.config.models import NcGnn
from hopcast.models import path_graph
from hopcast.models.interface import Input
from hopcast.models.path_graph import FLOW_RATE, LINK_RATE, NODE_TYPE, POSITION, SIMULATED_LATENCY, US

BOUNDS = [
    Input("flow.tfa_s", "TFA bound", US),
    Input("flow.sfa_s", "SFA bound", US),
    Input("flow.overloaded", "infinite bound", None),
]
build_graph = path_graph.build_graph


def inputs(settings: NcGnn) -> list[Input]:
    described = [*NODE_TYPE, POSITION, LINK_RATE, FLOW_RATE, Input("flow.burst_bits", "flow burst", 1.0)]
    return described + BOUNDS * settings.bounds_input + SIMULATED_LATENCY * settings.simulation_input


class NcGnnModule(nn.Module):
    def __init__(self, settings: NcGnn, inputs: int, targets: int) -> None:
        super().__init__()
        hidden = settings.hidden_size
        self.encoder = nn.Sequential(nn.Linear(inputs, hidden), nn.LeakyReLU(), nn.Dropout(settings.dropout))
        self.graph = {"sage": GraphSAGE, "gat": GAT}[settings.operator](
            hidden,
            hidden,
            settings.steps,
            hidden,
            dropout=settings.cell_dropout,
            act="leaky_relu",
            jk="cat" if settings.jumping_knowledge else None,
        )
        self.readout = nn.Sequential(
            nn.Linear(hidden, hidden),
            nn.LeakyReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(hidden, targets),
        )

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        output: Tensor = self.readout(self.graph(self.encoder(x), edges))
        return output


build_module = NcGnnModule
