"""Baseline `hop-count`: the training median of the flows with the same number of hops.

A hop count that training did not see is interpolated between its neighbours, and beyond them takes
the nearest one's value.
"""

from collections.abc import Sequence

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.features.feature_tables import Features
from hopcast.features.labels import require_labels, usable_labels
from hopcast.features.shards import Shards
from hopcast.models.family import Formula, Weights


class HopCountModel(Formula):
    def columns(self, targets: Sequence[str]) -> list[str]:
        return ["hops"]

    def fit(self, training: Shards, targets: Sequence[str]) -> Weights:
        flows = training.flows()
        require_labels(usable_labels(flows, targets), targets)
        medians = flows.groupby("hops")[list(targets)].median()
        return {"hops": medians.index.to_numpy(np.float64), "medians": medians.to_numpy(np.float64)}

    def predict(self, weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
        columns = []
        for medians in weights["medians"].T:
            seen = ~np.isnan(medians)
            columns.append(np.interp(features.flows["hops"], weights["hops"][seen], medians[seen]))
        return np.column_stack(columns)
