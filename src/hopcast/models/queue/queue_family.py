"""What MHNet and its relatives share. They answer in SI units, and have a loss for each target."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from hopcast.config.kinds.queue_settings import BalancedModel
from hopcast.features.feature_tables import Features
from hopcast.features.hops import Hops
from hopcast.models.family import Loss, Neural, Seen, Weights
from hopcast.models.graph import Graph, Input
from hopcast.models.queue import queue_graph
from hopcast.models.queue.balance import set_balanced_gradients
from hopcast.models.queue.queue_limits import queue_obstacles
from hopcast.network.model import Network


class MhNetLoss:
    """The MHNet paper's equations 10 and 11: MAPE in percent for times, and cross-entropy for the loss."""

    def __init__(self, targets: Sequence[str]) -> None:
        self._targets = targets

    def __call__(self, output: Tensor, labels: Tensor) -> Tensor:
        """[targets]: the mean of each over the flows whose label is not NaN, or 0 if there are none."""
        terms = []
        for target, predicted, actual in zip(self._targets, output.T, labels.T, strict=True):
            known = ~actual.isnan()
            filled = actual.nan_to_num(1.0)
            if target == "loss":
                share = predicted.clamp(0, 1 - 1e-6) + 1e-9
                costs = -(filled * share.log() + (1 - filled) * (-share).log1p())
            else:
                costs = 100 * (predicted / filled - 1).abs()
            terms.append((costs * known).sum() / known.sum().clamp(min=1))
        return torch.stack(terms)


class QueueFamily(Neural):
    adam_epsilon = 1e-7

    def inputs(self) -> list[Input]:
        return queue_graph.INPUTS

    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph:
        hops = Hops.of(network)
        return queue_graph.assemble(hops, inputs, queue_graph.described(hops, inputs))

    def loss(self, targets: Sequence[str]) -> Loss:
        return MhNetLoss(targets)

    def obstacles(self, network: Network, seen: Seen) -> Iterator[str]:
        return queue_obstacles(network, seen)

    def sending_share(self, weights: Weights) -> float:
        return 1.0


class BalancedFamily(QueueFamily):
    """A model whose losses can be balanced by the MHNet paper's Algorithm 1."""

    settings: BalancedModel

    def set_gradients(self, losses: Tensor, parameters: Sequence[Tensor]) -> None:
        if self.settings.balance_gradients:
            set_balanced_gradients(losses, parameters)
        else:
            super().set_gradients(losses, parameters)
