"""Baseline `scaled-simulation`: each simulated statistic times one factor.

The factor is the training median of label over simulation, which minimises the absolute log error.
"""

from collections.abc import Sequence

import numpy as np

from hopcast.errors import HopcastError
from hopcast.features.labels import require_labels, usable_labels
from hopcast.features.shards import Shards
from hopcast.features.tables import Features, simulated
from hopcast.models.interface import Floats, Weights


def inputs(targets: Sequence[str]) -> list[str]:
    return [simulated(target) for target in targets]


def fit(training: Shards, targets: Sequence[str]) -> Weights:
    flows = training.flows()
    require_labels(usable_labels(flows, targets), targets)
    ratios = flows[list(targets)].to_numpy(np.float64) / flows[inputs(targets)].to_numpy(np.float64)
    if np.isnan(ratios).all(axis=0).any():
        raise HopcastError(
            "scaled-simulation needs every target in the simulation too, and this one lacks some"
        )
    return {"factors": np.nanmedian(ratios, axis=0)}


def predict(weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
    return features.flows[inputs(targets)].to_numpy(np.float64) * weights["factors"].astype(np.float64)
