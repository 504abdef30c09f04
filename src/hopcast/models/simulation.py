"""Baseline `simulation`: the simulation's own statistics, and the queueing model's where it has none."""

from collections.abc import Sequence

import numpy as np

from hopcast.features.shards import Shards
from hopcast.features.tables import Features, simulated
from hopcast.models import queueing
from hopcast.models.interface import Floats, Weights


def inputs(targets: Sequence[str]) -> list[str]:
    return [simulated(target) for target in targets]


def fit(training: Shards, targets: Sequence[str]) -> Weights:
    return {}


def predict(weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
    own = features.flows[inputs(targets)].to_numpy(np.float64, copy=True)
    if not np.isnan(own).any():
        return own
    return np.where(np.isnan(own), queueing.predict(weights, features, targets), own)
