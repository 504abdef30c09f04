"""Baseline `simulation`: the simulation's own statistics, and the queueing model's where it has none."""

from collections.abc import Sequence

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.features.feature_tables import Features, simulated
from hopcast.models.baselines.queueing import QueueingModel
from hopcast.models.family import Formula, Weights


class SimulationModel(Formula):
    def columns(self, targets: Sequence[str]) -> list[str]:
        return [simulated(target) for target in targets]

    def predict(self, weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
        own = features.flows[self.columns(targets)].to_numpy(np.float64, copy=True)
        if not np.isnan(own).any():
            return own
        return np.where(np.isnan(own), QueueingModel(self.settings).predict(weights, features, targets), own)
