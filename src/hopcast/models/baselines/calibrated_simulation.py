"""Baseline `calibrated-simulation`: the built-in simulator on equipment fitted to the training networks.

Its one weight is the text of the equipment file.
"""

from collections.abc import Sequence

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.calibrate.measured_networks import MeasuredNetwork
from hopcast.calibrate.whole_fit import Options, calibrate
from hopcast.features.equipped_simulation import on_equipment, whole_networks, window_of
from hopcast.features.feature_tables import Features, simulated
from hopcast.features.shards import Shards
from hopcast.formats.equipment_file import equipment_text, parse_equipment
from hopcast.models.family import EQUIPMENT, Formula, Weights, stored_equipment
from hopcast.tables.statistics import STATISTICS


class CalibratedModel(Formula):
    def columns(self, targets: Sequence[str]) -> list[str]:
        return [simulated(target) for target in targets]

    def fit(self, training: Shards, targets: Sequence[str]) -> Weights:
        """It learns from every statistic that was measured, whether or not that is a target."""
        parts = [
            MeasuredNetwork(whole_networks(each)[0], each.flows[list(STATISTICS)])
            for each in training.each_network()
        ]
        options = Options(training.sources["labels"], window_of(training.recipe), fits_cables=False)
        text = equipment_text(calibrate(parts, options).calibration)
        return {EQUIPMENT: np.frombuffer(text.encode(), np.uint8)}

    def predict(self, weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
        return (
            on_equipment(features, stored_equipment(weights))
            .flows[self.columns(targets)]
            .to_numpy(np.float64, copy=True)
        )

    def own_factors(self, weights: Weights, targets: Sequence[str]) -> Floats | None:
        evidence = parse_equipment(stored_equipment(weights)).evidence
        assert evidence
        factors = np.ones((2, len(targets)))
        for column, target in enumerate(targets):
            if target != "loss" and target in evidence.errors:
                errors = evidence.errors[target]
                factors[:, column] = np.power(
                    [errors.lower, errors.upper], 2 if target == "variance_s2" else 1
                )
        return factors
