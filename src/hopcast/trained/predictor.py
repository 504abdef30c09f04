"""A trained model's whole answer for a network: predictions, intervals, and their correction by probes."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.features.feature_tables import Features
from hopcast.models.family import Formula
from hopcast.trained.intervals import interval_reaches
from hopcast.trained.model_file import TrainedModel

# torch takes seconds to load and baselines need none, so what needs it is imported late.
if TYPE_CHECKING:
    from hopcast.trained.inference import GraphPredictor
    from hopcast.trained.probes import Effects


@dataclass(frozen=True)
class Answer:
    """Arrays of [flows, targets] in SI units. The ends of the 90% interval are NaN if the model has none."""

    predicted: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Predictor:
    """A trained model, ready to answer from features. It never reads their labels."""

    trained: TrainedModel

    @cached_property
    def graph_predictor(self) -> "GraphPredictor":
        from hopcast.trained.inference import GraphPredictor

        return GraphPredictor(self.trained)

    def predict(self, features: Features) -> Floats:
        """[flows, targets] in SI units, in the order of `features.flows`."""
        family = self.trained.family
        if isinstance(family, Formula):
            return family.predict(
                self.trained.weights, features.without_labels(), self.trained.header.targets
            )
        return self.graph_predictor.predict(self.graph_predictor.graphs(features))

    def effects(self, *networks: Features) -> "Effects":
        """The hidden effects on the flows of one network, or of several cases of it in a row."""
        from hopcast.trained.probes import Effects

        graphs = self.graph_predictor
        return Effects.of_cases([(network, graphs.per_visit(graphs.graphs(network))) for network in networks])

    def answer(self, features: Features, measured: Floats | None = None) -> Answer:
        """Predictions with intervals. `measured` [flows, targets], mostly NaN, are probes, and stand."""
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
        header = self.trained.header
        predicted = self.predict(features)
        down = up = unknown = np.full(predicted.shape, np.nan)
        if header.intervals:
            down, up = interval_reaches(header.intervals, features, predicted)
        if measured is None or not len(probes := np.flatnonzero(~np.isnan(measured).all(axis=1))):
            return predicted, down, up
        is_probed_case = features is probed
        errors = np.log(measured / (predicted if is_probed_case else self.predict(probed)))[probes]
        if not header.probes:
            shift = np.ma.median(np.ma.masked_invalid(errors), axis=0).filled(0)
            return predicted * np.exp(shift), unknown, unknown
        from hopcast.trained.probes import correction, narrowing

        cases = [features] if is_probed_case else [probed, features]
        shift, share = correction(header.probes, self.effects(*cases), probes, errors)
        own = slice(-len(predicted), None)
        factors = np.array(narrowing(header.probes, len(probes)))[:, None] * share[own]
        down, up = (factors if is_probed_case else np.maximum(factors, 1)) * [down, up]
        return predicted * np.exp(shift[own]), down, up

    def _answer(self, features: Features, predicted: Floats, down: Floats, up: Floats) -> Answer:
        ends = [predicted, predicted / np.exp(down), predicted * np.exp(up)]
        model = self.trained
        return Answer(
            *(model.family.constrain(each, model.header.targets, features, model.weights) for each in ends)
        )
