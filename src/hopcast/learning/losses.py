"""What training minimises, on the scaled targets."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from hopcast.statistics import QUANTILES

# The network-calculus paper's levels, which it gives for the minimum, mean, median, p90, p99 and maximum.
LOWEST_LEVEL, HIGHEST_LEVEL = 0.01, 0.999


def quantile_level(target: str) -> float:
    return min((QUANTILES | {"min_s": LOWEST_LEVEL, "mean_s": 0.5, "max_s": 1.0})[target], HIGHEST_LEVEL)


class Loss:
    def __init__(self, kind: str, targets: Sequence[str], weights: Mapping[str, float]) -> None:
        self._kind = kind
        self._weights = torch.tensor([weights.get(target, 1.0) for target in targets])
        self._levels = torch.tensor([quantile_level(target) for target in targets])

    def __call__(self, output: Tensor, labels: Tensor) -> Tensor:
        """The weighted mean over [flows, targets], leaving out the labels that are NaN."""
        known, filled = ~labels.isnan(), labels.nan_to_num()
        if self._kind == "huber":
            costs = functional.huber_loss(output, filled, reduction="none")
        elif self._kind == "quantile":
            costs = torch.maximum(self._levels * (filled - output), (1 - self._levels) * (output - filled))
        else:
            costs = (output - filled) ** 2
        return (costs * self._weights * known).sum() / known.sum().clamp(min=1)
