"""A trained model's whole answer for a network: predictions, intervals, and their correction by probes."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hopcast.config.models import NeuralSettings
from hopcast.features.tables import Features
from hopcast.learning.intervals import reaches
from hopcast.learning.model_file import TrainedModel
from hopcast.models.interface import Floats, closed_form_model
from hopcast.statistics import LATENCIES

# torch takes seconds to load and baselines need none, so what needs it is imported late.
if TYPE_CHECKING:
    from hopcast.learning.graphs import GraphPredictor
    from hopcast.learning.probes import Effects


@dataclass(frozen=True)
class Answer:
    """[flows, targets] in SI units. The ends of the 90% interval are NaN if the model has none."""

    predicted: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Predictor:
    """It reads no label."""

    trained: TrainedModel

    @cached_property
    def graph_predictor(self) -> "GraphPredictor":
        from hopcast.learning.graphs import GraphPredictor

        return GraphPredictor(self.trained)

    def predict(self, features: Features) -> Floats:
        """[flows, targets] in SI units, in the order of `features.flows`."""
        header = self.trained.header
        if isinstance(header.settings, NeuralSettings):
            return self.graph_predictor.predict(self.graph_predictor.graphs(features))
        model = closed_form_model(header.settings)
        return model.predict(self.trained.weights, features.without_labels(), header.targets)

    def effects(self, network: Features) -> "Effects":
        from hopcast.learning.probes import Effects

        return Effects.of(network, self.graph_predictor.per_visit(self.graph_predictor.graphs(network)))

    def answer(self, features: Features, measured: Floats | None = None) -> Answer:
        """`measured` [flows, targets], mostly NaN, are probes of one network.

        A model without a use of its own for them is scaled by their median error, and then has no interval.
        """
        header, predicted = self.trained.header, self.predict(features)
        down = up = unknown = np.full(predicted.shape, np.nan)
        if header.intervals:
            down, up = reaches(header.intervals, features, predicted)
        if measured is not None and len(probes := np.flatnonzero(~np.isnan(measured).all(axis=1))):
            errors = np.log(measured / predicted)[probes]
            if header.probes:
                from hopcast.learning.probes import correction, narrowing

                shift, share = correction(header.probes, self.effects(features), probes, errors)
                down, up = np.array(narrowing(header.probes, len(probes)))[:, None] * share * [down, up]
            else:
                shift, down, up = (
                    np.ma.median(np.ma.masked_invalid(errors), axis=0).filled(0),
                    unknown,
                    unknown,
                )
            predicted = np.where(np.isnan(measured), predicted * np.exp(shift), measured)
        ends = [predicted, predicted / np.exp(down), predicted * np.exp(up)]
        return Answer(*(self._possible(values, features) if header.members else values for values in ends))

    def _possible(self, values: Floats, features: Features) -> Floats:
        """No latency below the model's floor, and no quantile below a lower one."""
        targets = self.trained.header.targets
        share = min(
            array.item() for name, array in self.trained.weights.items() if name.endswith("floor_share")
        )
        values = np.maximum(values, share * features.flows[["sim_min_s"]].to_numpy())
        for chain in (LATENCIES[1:], ("min_s", "mean_s", "max_s")):
            columns = [targets.index(name) for name in chain if name in targets]
            values[:, columns] = np.maximum.accumulate(values[:, columns], axis=1)
        return values
