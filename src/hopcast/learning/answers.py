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
    """A trained model, ready to answer. It reads no label."""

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

    def effects(self, *networks: Features) -> "Effects":
        """Of the flows of one network, or of several cases of it in a row."""
        from hopcast.learning.probes import Effects

        graphs = self.graph_predictor
        return Effects.of_cases([(network, graphs.per_visit(graphs.graphs(network))) for network in networks])

    @property
    def floor_share(self) -> float:
        """The share of the simulated minimum that model `hopcast` never goes below."""
        return min(
            array.item() for name, array in self.trained.weights.items() if name.endswith("floor_share")
        )

    def answer(self, features: Features, measured: Floats | None = None) -> Answer:
        """`measured` [flows, targets], mostly NaN, are probes. They replace their own predictions."""
        predicted, down, up = self._shifted(features, features, measured)
        if measured is not None:
            predicted = np.where(np.isnan(measured), predicted, measured)
        return self._answer(features, predicted, down, up)

    def shifted(self, features: Features, probed: Features, measured: Floats) -> Answer:
        """What probes in the case `probed` teach of all flows in the same or another case of the network."""
        return self._answer(features, *self._shifted(features, probed, measured))

    def _shifted(
        self, features: Features, probed: Features, measured: Floats | None
    ) -> tuple[Floats, Floats, Floats]:
        """The predictions, and how far their logarithms' intervals reach down and up.

        Intervals narrow only in the probed case, since that is all that their calibration saw. A model
        without a use of its own for probes is scaled by their median error, and then has no interval.
        """
        header, predicted = self.trained.header, self.predict(features)
        down = up = unknown = np.full(predicted.shape, np.nan)
        if header.intervals:
            down, up = reaches(header.intervals, features, predicted)
        if measured is None or not len(probes := np.flatnonzero(~np.isnan(measured).all(axis=1))):
            return predicted, down, up
        is_probed_case = features is probed
        errors = np.log(measured / (predicted if is_probed_case else self.predict(probed)))[probes]
        if not header.probes:
            shift = np.ma.median(np.ma.masked_invalid(errors), axis=0).filled(0)
            return predicted * np.exp(shift), unknown, unknown
        from hopcast.learning.probes import correction, narrowing

        cases = [features] if is_probed_case else [probed, features]
        shift, share = correction(header.probes, self.effects(*cases), probes, errors)
        own = slice(-len(predicted), None)
        factors = np.array(narrowing(header.probes, len(probes)))[:, None] * share[own]
        down, up = (factors if is_probed_case else np.maximum(factors, 1)) * [down, up]
        return predicted * np.exp(shift[own]), down, up

    def _answer(self, features: Features, predicted: Floats, down: Floats, up: Floats) -> Answer:
        ends = [predicted, predicted / np.exp(down), predicted * np.exp(up)]
        if self.trained.header.members:
            ends = [self._possible(values, features) for values in ends]
        return Answer(*ends)

    def _possible(self, values: Floats, features: Features) -> Floats:
        """No latency below the model's floor, and no quantile below a lower one."""
        targets = self.trained.header.targets
        values = np.maximum(values, self.floor_share * features.flows[["sim_min_s"]].to_numpy())
        for chain in (LATENCIES[1:], ("min_s", "mean_s", "max_s")):
            columns = [targets.index(name) for name in chain if name in targets]
            values[:, columns] = np.maximum.accumulate(values[:, columns], axis=1)
        return values
