"""A hopcast plugin for transfers, which weighs each link by the share of a flow that crosses it."""

import torch
from torch import Tensor, nn

# Columns of edge_attr: the flags of the edges from a path node to its flow and to its link, and its share.
TO_FLOW = 0
TO_LINK = 2
SHARE = 4


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class Model(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, hidden_size: int = 32) -> None:
        super().__init__()
        self.encoder = perceptron(in_channels, hidden_size, hidden_size)
        self.offer = perceptron(hidden_size, hidden_size, hidden_size)
        self.meeting = perceptron(3 * hidden_size, hidden_size, hidden_size)
        self.readout = perceptron(2 * hidden_size, hidden_size, out_channels)
        self.shortcut = nn.Linear(in_channels, out_channels)
        nn.init.zeros_(self.shortcut.weight)

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor, flow_nodes: Tensor) -> Tensor:
        """Return [flows, out_channels]. Both kinds of edge are in the order of their path nodes."""
        flow = edge_index[1, edge_attr[:, TO_FLOW] > 0]
        link = edge_index[1, edge_attr[:, TO_LINK] > 0]
        share = edge_attr[edge_attr[:, TO_FLOW] > 0, SHARE, None]
        state = self.encoder(x)
        zeros = torch.zeros_like(state)
        # A link gets the mean of its flows, and a flow the sum of what it meets on its links.
        total_share = zeros.index_add(0, link, share.expand_as(state[link]))
        traffic = zeros.index_add(0, link, share * self.offer(state[flow])) / total_share.clamp(min=1e-6)
        met = self.meeting(torch.cat([state[flow], state[link], traffic[link]], dim=1))
        along = zeros.index_add(0, flow, share * met)
        return self.shortcut(x[flow_nodes]) + self.readout(torch.cat([state, along], dim=1)[flow_nodes])
