"""Baseline `scaled-simulation`: each simulated statistic times one factor.

The factor is the training median of label over simulation, which minimises the absolute log error.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.features.feature_tables import Features, simulated
from hopcast.features.labels import require_labels, usable_labels
from hopcast.features.shards import Shards
from hopcast.models.family import Formula, Weights


class ScaledModel(Formula):
    def columns(self, targets: Sequence[str]) -> list[str]:
        return [simulated(target) for target in targets]

    def unscaled(self, flows: pd.DataFrame, targets: Sequence[str]) -> Floats:
        """Return [flows, targets]: what the factors multiply."""
        return flows[self.columns(targets)].to_numpy(np.float64)

    def fit(self, training: Shards, targets: Sequence[str]) -> Weights:
        flows = training.flows()
        require_labels(usable_labels(flows, targets), targets)
        ratios = flows[list(targets)].to_numpy(np.float64) / self.unscaled(flows, targets)
        if np.isnan(ratios).all(axis=0).any():
            raise HopcastError(
                "scaled-simulation needs every target in the simulation too, and this one lacks some"
            )
        return {"factors": np.nanmedian(ratios, axis=0)}

    def predict(self, weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
        return self.unscaled(features.flows, targets) * weights["factors"].astype(np.float64)
