"""What training minimises."""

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
    """On scaled targets."""

    def __init__(self, kind: str, targets: Sequence[str], weights: Mapping[str, float]) -> None:
        self._kind = kind
        self._weights = torch.tensor([weights.get(target, 1.0) for target in targets])
        self._levels = torch.tensor([quantile_level(target) for target in targets])

    def __call__(self, output: Tensor, labels: Tensor) -> Tensor:
        """The weighted mean over [flows, targets], leaving out the labels that are NaN."""
        known, filled = ~labels.isnan(), labels.nan_to_num()
        levels, weights = self._levels.to(output.device), self._weights.to(output.device)
        if self._kind == "huber":
            costs = functional.huber_loss(output, filled, reduction="none")
        elif self._kind == "quantile":
            costs = torch.maximum(levels * (filled - output), (1 - levels) * (output - filled))
        else:
            costs = (output - filled) ** 2
        return (costs * weights * known).sum() / known.sum().clamp(min=1)


class MhNetLoss:
    """The MHNet paper's equations 10 and 11: MAPE in percent for times, and cross-entropy for the loss."""

    def __init__(self, targets: Sequence[str]) -> None:
        self._targets = targets

    def __call__(self, output: Tensor, labels: Tensor) -> Tensor:
        """[targets]: the mean of each over the flows whose label is not NaN, or 0 if there are none."""
        terms = []
        for target, predicted, actual in zip(self._targets, output.T, labels.T, strict=True):
            known, filled = ~actual.isnan(), actual.nan_to_num(1.0)
            if target == "loss":
                share = predicted.clamp(0, 1 - 1e-6) + 1e-9
                costs = -(filled * share.log() + (1 - filled) * (-share).log1p())
            else:
                costs = 100 * (predicted / filled - 1).abs()
            terms.append((costs * known).sum() / known.sum().clamp(min=1))
        return torch.stack(terms)


def softened_error(errors: Tensor) -> Tensor:
    """Of absolute relative errors. Like their mean, but those well over a half count less.

    Some hardware errors cannot be foreseen, and chasing them only raises the median error.
    """
    return (0.5 * (errors / 0.5).log1p()).mean()


def hopcast_loss(output: Tensor, labels: Tensor) -> Tensor:
    known = ~labels.isnan()
    return softened_error((output[known] / labels[known] - 1).abs()) if known.any() else 0 * output.sum()
