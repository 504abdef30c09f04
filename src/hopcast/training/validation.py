"""The validation networks of a training, which stay in memory."""

import numpy as np
import torch
from torch import Tensor, nn

from hopcast.base.arrays import Floats
from hopcast.base.error_measures import mae_points, mape_percent, r_squared
from hopcast.base.errors import HopcastError, some
from hopcast.features.shards import Shards
from hopcast.models.batch import Batch, infer
from hopcast.trained.model_file import Validation
from hopcast.trained.training_curve import CurvePoint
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

    def _predicted(self, outputs: Tensor) -> Floats:
        return self._reader.family.possible(self._scaling.invert(outputs.numpy()), self._reader.targets)

    def curve_points(self, outputs: Tensor, epoch: int, networks_shown: int) -> list[CurvePoint]:
        """Return a point for each target that has labels."""
        points = []
        columns = zip(self._reader.targets, self._actual.T, self._predicted(outputs).T, strict=True)
        for target, actual, predicted in columns:
            known = ~np.isnan(actual)
            if not known.any():
                continue
            error = {"mae_points": mae_points} if target == "loss" else {"mape_percent": mape_percent}
            with np.errstate(over="ignore", invalid="ignore"):  # a model may diverge for a while
                scores = {
                    name: measure(actual[known], predicted[known])
                    for name, measure in (error | {"r2": r_squared}).items()
                }
            finite = {name: score for name, score in scores.items() if np.isfinite(score)}
            points.append(CurvePoint(epoch=epoch, networks_shown=networks_shown, target=target, **finite))
        return points

    def score(self, outputs: Tensor, epoch: int) -> Validation:
        actual = self._actual
        predicted = self._predicted(outputs)
        is_loss = np.array(self._reader.targets) == "loss"
        times = ~np.isnan(actual) & ~is_loss
        losses = ~np.isnan(actual) & is_loss
        return Validation(
            networks=self._networks,
            epoch=epoch,
            mape_percent=mape_percent(actual[times], predicted[times]) if times.any() else None,
            loss_mae_points=mae_points(actual[losses], predicted[losses]) if losses.any() else None,
        )
