"""Fitting the use of probes, by playing it through on networks whose errors a model did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from hopcast.base.arrays import Floats
from hopcast.models.soft_error import softened_error
from hopcast.trained.calibration import ProbeModel
from hopcast.trained.intervals import conformal_factor, is_for_fitting
from hopcast.trained.probes import KINDS, Effects, correction, posterior

STEPS = 60
PRACTICE_PROBES = 10
# The fit and the factors each take at most this many networks, and the fit this many flows of each.
MAX_NETWORKS = 100
MAX_FLOWS = 64
COUNTS = (1, 3, 10, 20)
DRAWS = 2


@dataclass(frozen=True)
class HeldOut:
    """A network that a model did not see, with its errors and intervals as [flows, targets]."""

    name: str
    effects: Effects
    errors: Floats
    """log(actual / predicted), or NaN."""
    down: Floats
    up: Floats

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.errors).all(axis=1))


def fit_probes(networks: Sequence[HeldOut], rng: np.random.Generator) -> ProbeModel | None:
    """The use of probes, or None if no network has two labelled flows.

    It is fitted on the networks that the intervals' widths were fitted on, and the others set the ends of the
    narrowed intervals. Where there are too few to divide, all serve for both.
    """
    labelled = [each for each in networks if len(each.labelled)]
    names = np.array([each.name for each in labelled])
    fitting_names = set(names[is_for_fitting(names)])
    usable = [labelled[i] for i in rng.permutation(len(labelled)) if len(labelled[i].labelled) > 1]
    if not usable:
        return None
    fitting = ([each for each in usable if each.name in fitting_names] or usable)[:MAX_NETWORKS]
    others = [each for each in usable if each.name not in fitting_names][:MAX_NETWORKS]
    errors = np.nan_to_num(np.vstack([each.errors for each in fitting])).clip(-1, 1)
    covariance = errors.T @ errors / len(errors) + 1e-4 * np.eye(errors.shape[1])
    variances, soft_limit, tail_weights = _best_priors(fitting, float(np.diag(covariance).mean()), rng)
    model = ProbeModel(
        variances=variances.tolist(),
        soft_limit=soft_limit.item(),
        tail_weights=tail_weights.tolist(),
        covariance=covariance.tolist(),
        counts=[],
        down_factors=[],
        up_factors=[],
    )
    for count in COUNTS:
        played = [each for each in others * DRAWS if len(each.labelled) > count]
        scores = [_scores(model, each, count, rng) for each in played]
        if scores and not np.isnan(pooled := np.concatenate(scores, axis=1)).all(axis=1).any():
            owners = np.repeat([each.name for each in played], [part.shape[1] for part in scores])
            model.counts.append(count)
            for factors, side in zip((model.down_factors, model.up_factors), pooled, strict=True):
                factors.append([conformal_factor(column, owners) for column in side.T])
    return model if model.counts else None


def _scores(model: ProbeModel, network: HeldOut, count: int, rng: np.random.Generator) -> Floats:
    """How far down and up the other flows' errors go, over the narrowed reach, as [2, flows, targets]."""
    probes, others = np.split(rng.permutation(network.labelled), [count])
    shift, share = correction(model, network.effects, probes, network.errors[probes])
    left = (network.errors - shift) / share
    return np.array([-left / network.down, left / network.up])[:, others]


def _stacked(parts: Sequence[Tensor], fill: float = 0) -> Tensor:
    shape = np.max([part.shape for part in parts], axis=0)
    gaps = [[end for gap in (shape - part.shape)[::-1] for end in (0, gap)] for part in parts]
    return torch.stack([pad(part, gap, value=fill) for part, gap in zip(parts, gaps, strict=True)])


def _best_priors(
    networks: Sequence[HeldOut], variance: float, rng: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """The variances, the soft limit and the tail weights that give the other flows the least error."""
    chosen = [rng.permutation(each.labelled)[:MAX_FLOWS] for each in networks]
    dense = [each.effects.dense(flows, flows) for each, flows in zip(networks, chosen, strict=True)]
    weights = _stacked([own.float() for own, _ in dense])
    kinds = _stacked([own for _, own in dense])
    errors = _stacked(
        [torch.tensor(n.errors[f]).float() for n, f in zip(networks, chosen, strict=True)], torch.nan
    )
    known = ~errors.isnan()
    errors = errors.nan_to_num()
    sizes = np.array([len(flows) for flows in chosen])
    count = max(1, min(PRACTICE_PROBES, int(np.median(sizes)) // 2))
    rows = torch.arange(len(networks))[:, None]

    # Logarithms: of each kind's variance, of each target's factor on it, and of the limit and tail weights.
    shared = torch.zeros(len(KINDS) + 1, 1, requires_grad=True)
    by_target = torch.zeros(len(KINDS) + 1, errors.shape[2], requires_grad=True)
    others = torch.zeros(3, requires_grad=True)
    optimiser = torch.optim.Adam([shared, by_target, others], 0.1)

    def current() -> tuple[Tensor, Tensor, Tensor]:
        limit_and_weights = 2 * others.exp()
        return variance / 3 * (shared + by_target).exp(), limit_and_weights[0], limit_and_weights[1:]

    for _ in range(STEPS):
        variances, soft_limit, tail_weights = current()
        order = rng.random(errors.shape[:2]) + (np.arange(errors.shape[1]) >= sizes[:, None])
        probes = torch.from_numpy(order.argsort(axis=1)[:, :count])
        # A label that is missing is as good as one with a huge error of its own.
        noise = variances[-1, :, None] + 1e3 * ~known[rows, probes].mT
        prior = variances[kinds].mT
        probed = weights[rows, probes][:, None]
        means, _, _ = posterior(probed, errors[rows, probes].mT, prior, noise, soft_limit, tail_weights)
        scored = known.index_put((rows, probes), torch.tensor(False))
        misses = (weights @ means.mT - errors)[scored].expm1().abs()
        optimiser.zero_grad()
        (softened_error(misses) + 1e-3 * (by_target**2).mean()).backward()
        optimiser.step()
    return current()
