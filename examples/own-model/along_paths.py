"""A hopcast plugin that corrects the simulation from the links along each flow's path."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import GINEConv


class Model(nn.Module):
    def __init__(
        self, in_channels: int, out_channels: int, edge_channels: int, hidden_size: int = 32
    ) -> None:
        super().__init__()
        self.encoder = nn.Linear(in_channels, hidden_size)
        self.layers = nn.ModuleList(
            GINEConv(nn.Linear(hidden_size, hidden_size), edge_dim=edge_channels) for _ in range(2)
        )
        self.norm = nn.LayerNorm(hidden_size)
        self.step = nn.GRUCell(hidden_size, hidden_size)
        self.readout = nn.Linear(hidden_size, out_channels)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor,
        paths: Tensor,
        flow_nodes: Tensor,
        simulated: Tensor,
    ) -> Tensor:
        """Return [flows, out_channels]. hopcast passes each argument that is named here."""
        state = self.encoder(x)
        for layer in self.layers:  # two steps take a flow's state to its links
            state = self.norm(state + layer(state, edge_index, edge_attr).relu())
        flows = state[flow_nodes]
        for links in paths.T:  # -1 where a path has ended
            flows = torch.where(links[:, None] >= 0, self.step(state[links], flows), flows)
        return simulated + self.readout(flows)
