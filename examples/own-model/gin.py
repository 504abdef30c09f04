"""A graph isomorphism network, as a hopcast plugin. docs/own-model.md explains what it is given."""

from torch import Tensor, nn
from torch_geometric.nn import GINConv


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class Model(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, hidden_size: int = 32, layers: int = 3) -> None:
        super().__init__()
        self.encoder = nn.Linear(in_channels, hidden_size)
        self.layers = nn.ModuleList(
            GINConv(perceptron(hidden_size, hidden_size, hidden_size)) for _ in range(layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(hidden_size) for _ in range(layers))
        self.readout = perceptron(hidden_size, hidden_size, out_channels)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """From [nodes, in_channels] to [nodes, out_channels]. hopcast reads the rows of the flows."""
        state = self.encoder(x)
        for layer, norm in zip(self.layers, self.norms, strict=True):
            state = state + norm(layer(state, edge_index))
        return self.readout(state)
