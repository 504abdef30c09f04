"""MHNet (Ranaweera, Liu, He and Jayawickrama, 2025), equations 5 to 9: one backbone, three readouts.

With y the state of a flow after a hop, h its last state, S its packet size and k the hop's link rate:

    delay = sum of (S + R_D(y)) / k      jitter = sum of R_J(y) / k      loss = sigmoid(R_L(h))

That is `readout: relu`, where R_D must learn to answer in thousands of bits. With `exp` a hop waits for
exp(R_D(y)) S / k, and adds a variance of exp(R_J(y)) (S / k)^2.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.kinds.queue_settings import QueueModel
from hopcast.models.graph import Input
from hopcast.models.queue.message_passing import Backbone, Structure, perceptron
from hopcast.models.queue.queue_family import BalancedFamily
from hopcast.models.queue.queue_graph import LINK_RATE, PACKET_SIZE

MAX_EXPONENT = 20.0
# Most flows lose next to nothing, so the loss starts at sigmoid(-4), or 2%.
LOSS_BIAS = -4.0


def readout_layers(settings: QueueModel, bias: float) -> nn.Sequential:
    layers = perceptron(settings.hidden_size, settings.readout_size, settings.readout_size, 1)
    nn.init.constant_(layers[-1].get_parameter("bias"), bias)
    return layers


class Readouts(nn.Module):
    def __init__(
        self, settings: QueueModel, inputs: Sequence[Input], targets: Sequence[str], activation: str = "exp"
    ) -> None:
        super().__init__()
        self.activation = activation
        self.rate_column = inputs.index(LINK_RATE)
        self.size_column = inputs.index(PACKET_SIZE)
        start = 0.0 if activation == "exp" else 1.0  # a ReLU that starts below zero never learns
        self.heads = nn.ModuleDict(
            {target: readout_layers(settings, LOSS_BIAS if target == "loss" else start) for target in targets}
        )

    def forward(self, x: Tensor, graph: Structure, hops: Tensor, flows: Tensor) -> Tensor:
        rate_bps = x[graph.queue_nodes, self.rate_column][graph.paths.queue]
        sending_s = x[graph.flow_nodes, self.size_column][graph.paths.owner] / rate_bps
        columns = []
        for target, head in self.heads.items():
            if target == "loss":
                columns.append(head(flows)[:, 0].sigmoid())
                continue
            output = head(hops)[:, 0]
            is_delay = target == "mean_s"
            if self.activation == "relu":
                terms = output.relu() / rate_bps
            else:
                terms = output.clamp(max=MAX_EXPONENT).exp() * (sending_s if is_delay else sending_s**2)
            columns.append(graph.paths.sum(terms + sending_s if is_delay else terms))
        return torch.stack(columns, dim=1)


class MultiHead(nn.Module):
    def __init__(self, backbone: Backbone, readouts: Readouts) -> None:
        super().__init__()
        self.backbone = backbone
        self.readouts = readouts

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        graph = Structure.of(x, edges, flow_nodes)
        return self.readouts(x, graph, *self.backbone(x, graph))


class MhNetModel(BalancedFamily):
    settings: MhNet

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> MultiHead:
        backbone = Backbone(inputs, self.settings.hidden_size, self.settings.iterations)
        return MultiHead(backbone, Readouts(self.settings, inputs, targets, self.settings.readout))
