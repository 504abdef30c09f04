"""Correcting a network's predictions from a few measured flows, with no retraining.

A flow's log error is taken to be a sum of hidden effects: one for each node, way in and way out on its path,
weighted by the share of the latency that the model puts there; one for its path; one for the network; and its
own. With Gaussian effects that is a Gaussian process. Real equipment has a few very slow nodes, so an effect
that turns out large gets a wider prior, and the posterior is worked out again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from hopcast.base.arrays import Floats, Ints
from hopcast.features.feature_tables import Features
from hopcast.features.visits import Visits
from hopcast.trained.calibration import ProbeModel

KINDS = ("node", "way in", "way out", "path", "network")
REWEIGHTINGS = 2
MAX_CANDIDATES = 500


@dataclass(frozen=True)
class Effects:
    """The hidden effects of one network, and how much each weighs on each flow."""

    weights: sparse.csr_array
    """[flows, effects]"""
    kinds: Ints

    @classmethod
    def of(cls, network: Features, per_visit_s: Floats) -> "Effects":
        """`per_visit_s` [visits, targets] is what the model adds at each."""
        return cls.of_cases([(network, per_visit_s)])

    @classmethod
    def of_cases(cls, cases: Sequence[tuple[Features, Floats]]) -> "Effects":
        """Several cases of a network, whose flows follow each other and share its equipment's effects."""
        paths = pd.concat([network.flows["path"] for network, _ in cases], ignore_index=True)
        first_case, _ = cases[0]
        visits = Visits.of(replace(first_case, flows=paths.to_frame()))
        flows = np.arange(len(paths))
        typical_s = np.median(np.vstack([per_visit_s for _, per_visit_s in cases]), axis=1)
        share = typical_s / np.bincount(visits.flow, typical_s)[visits.flow]
        blocks = [
            sparse.csr_array((share, (visits.flow, at)))
            for at in (visits.node, visits.way_in, visits.way_out)
        ]
        whole = (pd.factorize(paths.map(tuple))[0], 0 * flows)
        blocks += [sparse.csr_array((np.ones(len(flows)), (flows, at))) for at in whole]
        kinds = np.repeat(np.arange(len(KINDS)), [block.shape[1] for block in blocks])
        return cls(sparse.hstack(blocks, format="csr"), kinds)

    def dense(self, flows: Ints, through: Ints) -> tuple[Tensor, Tensor]:
        """The weights of `flows` on the effects that the flows `through` have, and those effects' kinds."""
        columns = np.unique(self.weights[through].indices)
        return torch.from_numpy(self.weights[flows][:, columns].toarray()), torch.from_numpy(
            self.kinds[columns]
        )


def posterior(
    probed: Tensor, errors: Tensor, prior: Tensor, noise: Tensor, soft_limit: Tensor, tail_weights: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The effects' means and their widened prior [..., targets, effects], and the probes' covariance.

    `probed` is [..., 1, probes, effects]; `errors` and `noise` are [..., targets, probes].
    """
    errors = soft_limit * torch.tanh(errors / soft_limit)
    widened = prior
    widened_noise = noise
    for attempt in range(REWEIGHTINGS + 1):
        covariance = (probed * widened[..., None, :]) @ probed.mT + torch.diag_embed(widened_noise)
        pull = torch.linalg.solve(covariance, errors[..., None])[..., 0]
        means = (pull[..., None, :] @ probed)[..., 0, :] * widened
        if attempt < REWEIGHTINGS:
            widened = prior * (1 + tail_weights[0] * (means**2 / prior).mean(-2, keepdim=True))
            own = pull * widened_noise
            widened_noise = noise * (1 + tail_weights[1] * (own**2 / noise).mean(-2, keepdim=True))
    return means, widened, covariance


def _filled(model: ProbeModel, errors: Floats) -> tuple[Floats, Floats]:
    """Each probe's errors, with what it lacks inferred from what it has, and the variance that this adds."""
    covariance = np.array(model.covariance)
    filled = errors.copy()
    doubt = np.zeros(errors.shape)
    for row in np.flatnonzero(np.isnan(errors).any(axis=1)):
        lacks = np.isnan(errors[row])
        gain = np.linalg.solve(covariance[np.ix_(~lacks, ~lacks)], covariance[np.ix_(~lacks, lacks)]).T
        filled[row, lacks] = gain @ errors[row, ~lacks]
        doubt[row, lacks] = np.diag(
            covariance[np.ix_(lacks, lacks)] - gain @ covariance[np.ix_(~lacks, lacks)]
        )
    return filled, doubt


def correction(model: ProbeModel, effects: Effects, probes: Ints, errors: Floats) -> tuple[Floats, Floats]:
    """Each flow's expected log error after the probes', and the share of its deviation that is left."""
    variances = torch.tensor(model.variances, dtype=torch.float64)
    filled, doubt = _filled(model, errors)
    weights, kinds = effects.dense(np.arange(effects.weights.shape[0]), probes)
    probed = weights[probes][None]
    prior = variances[kinds].T
    noise = variances[-1, :, None] + torch.tensor(doubt.T)
    settings = torch.tensor(model.soft_limit), torch.tensor(model.tail_weights)
    means, widened, covariance = posterior(probed, torch.tensor(filled.T), prior, noise, *settings)
    before = effects.weights.power(2) @ variances.numpy()[effects.kinds] + variances[-1].numpy()
    after = before + (weights**2 @ (widened - prior).T).numpy()
    for target, (scales, matrix) in enumerate(zip(widened, covariance, strict=True)):
        shared = (probed[0] * scales) @ weights.T
        after[:, target] -= (shared * torch.linalg.solve(matrix, shared)).sum(0).numpy()
    return (weights @ means.T).numpy(), np.sqrt(np.maximum(after, 1e-12) / before)


def narrowing(model: ProbeModel, probes: int) -> tuple[Floats, Floats]:
    """Per target, the factors on an interval's two sides for this many probes."""
    down, up = (
        np.array([np.interp(probes, model.counts, column) for column in np.transpose(factors)])
        for factors in (model.down_factors, model.up_factors)
    )
    return down, up


def best_next(model: ProbeModel, effects: Effects, probes: Ints, count: int) -> list[int]:
    """One after the other, the flows whose measurement takes most from the summed variance of all flows.

    In a large network the candidates are an even sample.
    """
    variances = np.median(model.variances, axis=1)
    flows = effects.weights.shape[0]
    candidates = np.union1d(
        probes, np.linspace(0, flows - 1, min(flows, MAX_CANDIDATES)).round().astype(np.int64)
    )
    scaled = effects.weights @ sparse.diags_array(variances[effects.kinds])
    covariance = (scaled @ effects.weights[candidates].T).toarray()
    free = np.ones(len(candidates), bool)
    chosen = []
    for step in range(min(len(probes) + count, len(candidates))):
        own = covariance[candidates, np.arange(len(candidates))] + variances[-1]
        gains = np.where(free, (covariance**2).sum(axis=0) / own, -1)
        column = int(np.searchsorted(candidates, probes[step]) if step < len(probes) else gains.argmax())
        covariance -= np.outer(covariance[:, column] / own[column], covariance[candidates[column]])
        free[column] = False
        chosen.append(int(candidates[column]))
    return chosen[len(probes) :]
