"""The MHNet paper's GAT baseline: attention over flows, queues and links, and readouts on the flows' states.

The paper gives no more than that. Here: MHNet's encoders, then `iterations` residual GAT layers over edges
in both directions. Delay and jitter are the exponential of their readout, in s and s^2.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv

from hopcast.config.kinds.gat import Gat
from hopcast.models.graph import Input
from hopcast.models.queue import mhnet
from hopcast.models.queue.message_passing import Encoders, Structure
from hopcast.models.queue.queue_family import BalancedFamily


class GatModule(nn.Module):
    def __init__(self, settings: Gat, inputs: Sequence[Input], targets: Sequence[str]) -> None:
        super().__init__()
        width = settings.hidden_size
        self.encoders = Encoders(inputs, width)
        self.layers = nn.ModuleList(GATConv(width, width) for _ in range(settings.iterations))
        self.heads = nn.ModuleDict(
            {target: mhnet.readout_layers(settings, mhnet.LOSS_BIAS) for target in targets}
        )

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        graph = Structure.of(x, edges, flow_nodes)
        nodes = torch.cat([graph.flow_nodes, graph.queue_nodes, graph.link_nodes])
        state = torch.cat(self.encoders(x, graph)).index_select(0, nodes.argsort())
        both_ways = torch.cat([edges, edges.flip(0)], dim=1)
        for layer in self.layers:
            state = state + layer(state, both_ways).relu()
        outputs = {target: head(state[flow_nodes]) for target, head in self.heads.items()}
        return torch.cat(
            [
                y.sigmoid() if name == "loss" else y.clamp(max=mhnet.MAX_EXPONENT).exp()
                for name, y in outputs.items()
            ],
            dim=1,
        )


class GatModel(BalancedFamily):
    settings: Gat

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> GatModule:
        return GatModule(self.settings, inputs, targets)
