"""RouteNet-Fermi (Ferriol-Galmés et al., 2023): a single-head model for each target.

The three share no weight, so under Adam one job trains them as three would; they do share the batches, the
gradient's limit and the choice of epoch. They have MHNet's inputs and `exp` readouts, which leaves the
sharing of the backbone as the main difference between the two.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hopcast.config.kinds.routenet_fermi import RouteNetFermi
from hopcast.models.graph import Input
from hopcast.models.queue import mhnet
from hopcast.models.queue.message_passing import Backbone
from hopcast.models.queue.queue_family import QueueFamily


class SingleHeads(nn.Module):
    def __init__(self, settings: RouteNetFermi, inputs: Sequence[Input], targets: Sequence[str]) -> None:
        super().__init__()
        self.models = nn.ModuleList(
            mhnet.MultiHead(
                Backbone(inputs, settings.hidden_size, settings.iterations, before_hop=True),
                mhnet.Readouts(settings, inputs, [target]),
            )
            for target in targets
        )

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        return torch.cat([model(x, edges, flow_nodes) for model in self.models], dim=1)


class RouteNetFermiModel(QueueFamily):
    settings: RouteNetFermi

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> SingleHeads:
        return SingleHeads(self.settings, inputs, targets)
