"""The validation networks of a training, which stay in memory."""

import numpy as np
import torch
from torch import Tensor, nn

from hopcast.base.error_measures import mae_points, mape_percent
from hopcast.base.errors import HopcastError, some
from hopcast.features.shards import Shards
from hopcast.models.batch import Batch, infer
from hopcast.trained.model_file import Validation
from hopcast.training.examples import GraphReader, Scalings


class ValidationSet:
    def __init__(self, shards: Shards, reader: GraphReader, scalings: Scalings, device: str = "cpu") -> None:
        graphs, self._actual = reader.read_all(shards.shards)
        if np.isnan(self._actual).all():
            raise HopcastError(f"no flow of {some(shards.networks)} has a label for {some(reader.taught)}")
        self.scaled_labels = torch.tensor(scalings.targets.apply(self._actual), dtype=torch.float32)
        self._graphs = [Batch.of(graph, scalings.inputs) for graph in graphs]
        self._networks = shards.networks
        self._reader = reader
        self._scaling = scalings.targets
        self._device = device

    def outputs(self, module: nn.Module) -> Tensor:
        return infer(module, self._graphs, self._device)

    def score(self, outputs: Tensor, epoch: int) -> Validation:
        actual = self._actual
        predicted = self._reader.family.possible(self._scaling.invert(outputs.numpy()), self._reader.targets)
        is_loss = np.array(self._reader.targets) == "loss"
        times = ~np.isnan(actual) & ~is_loss
        losses = ~np.isnan(actual) & is_loss
        return Validation(
            networks=self._networks,
            epoch=epoch,
            mape_percent=mape_percent(actual[times], predicted[times]) if times.any() else None,
            loss_mae_points=mae_points(actual[losses], predicted[losses]) if losses.any() else None,
        )
