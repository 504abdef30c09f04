"""What the models on the path graph share: they answer with scaled targets, and their loss is on those."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hopcast.base.arrays import Floats
from hopcast.config.kinds.shared import ScaledTargets
from hopcast.features.feature_tables import Features
from hopcast.models.family import GraphFamily, Loss, Neural
from hopcast.models.graph import Graph, Input
from hopcast.models.path.path_graph import US, path_graph
from hopcast.models.scaling import Scaling
from hopcast.tables.statistics import is_slowdown, level_of
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS

# The network-calculus paper's levels, which it gives for the minimum, mean, median, p90, p99 and maximum.
LOWEST_LEVEL = 0.01
HIGHEST_LEVEL = 0.999
# A scaled output can stand for a latency below zero.
MIN_LATENCY_S = 1e-9
_SLOWDOWNS = list(filter(is_slowdown, TRANSFER_STATISTICS))
# Of the targets that are no time. A loss is not scaled. A slowdown is in percent, to dwarf the 1 of log1p.
_UNITS = {"variance_s2": US**2, "loss": None} | dict.fromkeys(_SLOWDOWNS, 0.01)
_LEAST = {"variance_s2": MIN_LATENCY_S**2, "loss": 0.0} | dict.fromkeys(_SLOWDOWNS, 1.0)


def unit_of(target: str) -> float | None:
    """Return the unit in which a model sees a target, and its simulated value."""
    return _UNITS.get(target, US)


def quantile_level(target: str) -> float:
    ends = {"min_s": LOWEST_LEVEL, "max_s": 1.0}
    return min(level_of(target) or ends.get(target, 0.5), HIGHEST_LEVEL)


class ScaledLoss:
    """The squared error, Huber's or the quantile loss, on scaled targets."""

    def __init__(self, kind: str, targets: Sequence[str], weights: Mapping[str, float]) -> None:
        self._kind = kind
        self._weights = torch.tensor([weights.get(target, 1.0) for target in targets])
        self._levels = torch.tensor([quantile_level(target) for target in targets])

    def __call__(self, output: Tensor, labels: Tensor) -> Tensor:
        """The weighted mean over [flows, targets], leaving out the labels that are NaN."""
        known = ~labels.isnan()
        filled = labels.nan_to_num()
        levels = self._levels.to(output.device)
        weights = self._weights.to(output.device)
        if self._kind == "huber":
            costs = functional.huber_loss(output, filled, reduction="none")
        elif self._kind == "quantile":
            costs = torch.maximum(levels * (filled - output), (1 - levels) * (output - filled))
        else:
            costs = (output - filled) ** 2
        return (costs * weights * known).sum() / known.sum().clamp(min=1)


class ScaledFamily(GraphFamily):
    """Inputs and targets are scaled as the settings say."""

    settings: ScaledTargets

    def input_scaling(self, x: Floats, inputs: Sequence[Input]) -> Scaling:
        return Scaling.fit(x, [each.unit for each in inputs], self.settings.scaling)

    def target_scaling(self, labels: Floats, targets: Sequence[str]) -> Scaling:
        return Scaling.fit(labels, list(map(unit_of, targets)), self.settings.scaling)

    def possible(self, values: Floats, targets: Sequence[str]) -> Floats:
        least = [_LEAST.get(target, MIN_LATENCY_S) for target in targets]
        most = [1.0 if target == "loss" else np.inf for target in targets]
        return np.clip(values, least, most)


class PathFamily(ScaledFamily, Neural):
    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph:
        return path_graph(network, inputs)

    def loss(self, targets: Sequence[str]) -> Loss:
        weights = {str(name): weight for name, weight in self.settings.loss_weights.items()}
        return ScaledLoss(self.settings.loss, targets, weights)
