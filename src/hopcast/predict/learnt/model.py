"""A learnt model's answer for one network, from the simulation and the bounds that it was trained with."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.answers.forecast_table import lower, upper
from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.config.simulate import BuiltinSimulation
from hopcast.evaluation.evaluate import ALL_TARGETS
from hopcast.features.beyond_features import beyond_features
from hopcast.features.build import build
from hopcast.features.feature_tables import Features
from hopcast.models.queue.queue_limits import LIKE_BNNET, queue_obstacles
from hopcast.network.model import Network
from hopcast.predict.learnt.stated_delays import as_model_sees
from hopcast.predict.probes.corrected import Loss
from hopcast.predict.probes.probing import ModelInput
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.timescales import idle_hops_s
from hopcast.tables.statistics import LATENCIES
from hopcast.trained.card import Card
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.own_simulation import with_equipment
from hopcast.trained.predictor import Predictor

MAX_PACKET_HOPS = 2e9
SUGGESTED_PROBES = 5


@dataclass(frozen=True)
class ModelFeatures(ModelInput):
    features: Features
    mean_floors_s: Floats


class LearntModel:
    def __init__(self, path: Path, plugin: Path | None = None) -> None:
        if not path.is_file():
            raise HopcastError(f"there is no model {path}: give simulation, hvnet, mhnet or a model file")
        trained = TrainedModel.load(path, plugin)
        if trained.header.recipe and trained.header.recipe.has_transfers:
            raise HopcastError(
                f"{path} is a model of transfers, which only a study can score. Use --model simulation."
            )
        if not (trained.header.card and trained.header.recipe):
            raise HopcastError(
                f"{path} has no card. Take a file from the study's models/ folder (its key exports)."
            )
        self.header = trained.header
        self.targets = trained.header.targets
        self.card: Card = trained.header.card
        self._recipe = trained.header.recipe
        self._trained = trained
        self._predictor = Predictor(trained)

    def check(self, network: Network) -> None:
        """Refuse what it cannot represent."""
        obstacle = next(
            chain(beyond_features(network), self._trained.family.obstacles(network, self.card.seen)), None
        )
        others = "simulation"
        if obstacle and not any(chain(beyond_features(network), queue_obstacles(network, LIKE_BNNET))):
            others += " or mhnet"
        simulation = self._recipe.simulation
        work = packet_hops(network, simulation.duration_s) if isinstance(simulation, BuiltinSimulation) else 0
        if not obstacle and work > MAX_PACKET_HOPS:
            obstacle = (
                f"so much traffic: its input would take {work:.1e} packet-hops, over {MAX_PACKET_HOPS:.0e}"
            )
        if obstacle:
            raise HopcastError(
                f"{network.name}: model {self.card.name} cannot represent {obstacle}. Use --model {others}."
            )

    @property
    def sending_share(self) -> float:
        """The share of a path's store-and-forward sending time that its equipment cannot go below."""
        return self._trained.family.sending_share(self._trained.weights)

    def beat_baseline(self, statistic: str) -> bool:
        """Whether it was clearly better than the best baseline, on all its held-out networks."""
        scores = [score for score in self.card.scores if score.target in (statistic, ALL_TARGETS)]
        return bool(scores) and all(score.beats_baseline for score in scores)

    def prepare(self, network: Network, losses: list[Loss]) -> ModelFeatures:
        seen = as_model_sees(network, self.card)
        stated_s = np.array(network.stated_delays_s())
        mean_floors_s, floors_s = (
            stated_s
            + self.sending_share * ([hops.sum() for hops in idle_hops_s(network, smallest)] - stated_s)
            for smallest in (False, True)
        )
        features = with_equipment(build([seen], self._recipe), self.header.equipment)
        return ModelFeatures(
            network, stated_s - seen.stated_delays_s(), floors_s, losses, features, mean_floors_s
        )

    def answer(
        self, prepared: ModelFeatures, probes: tuple[ModelFeatures, Floats] | None = None
    ) -> pd.DataFrame:
        """Its targets with their intervals, and `outside_range`.

        `probes` are a network and what was measured there, [flows, targets] as the model sees it.
        """
        if probes:
            probed, measured_s = probes
            answer = self._predictor.shifted(prepared.features, probed.features, measured_s)
        else:
            answer = self._predictor.answer(prepared.features)
        columns = {}
        for column, name in enumerate(self.header.targets):
            columns[name] = answer.predicted[:, column]
            if name in LATENCIES:
                floors_s = prepared.mean_floors_s if name == "mean_s" else prepared.floors_s
                for key, values in (
                    (name, answer.predicted),
                    (lower(name), answer.lower),
                    (upper(name), answer.upper),
                ):
                    columns[key] = np.maximum(values[:, column] + prepared.beyond_s, floors_s)
        outside = ["; ".join(reasons) or None for reasons in self.card.extent.outside(prepared.features)]
        return pd.DataFrame(columns).assign(outside_range=pd.Series(outside, dtype="str"))

    def added_s(self, prepared: ModelFeatures) -> list[Floats] | None:
        """For each flow, what the equipment adds at each node of its path, if the model says so."""
        if not self.header.settings.is_ensemble:
            return None
        graphs = self._predictor.graph_predictor
        per_visit_s = np.median(graphs.per_visit(graphs.graphs(prepared.features)), axis=1)
        return np.split(per_visit_s, np.cumsum([len(flow.path) for flow in prepared.network.flows])[:-1])

    def next_probes(self, prepared: ModelFeatures, measured_s: Floats | None) -> list[str]:
        """The flows that are best measured next."""
        if not self.header.probes:
            return []
        from hopcast.trained.probes import best_next  # it loads torch, which a refusal should not wait for

        known = (
            np.empty(0, np.int64) if measured_s is None else np.flatnonzero(~np.isnan(measured_s).all(axis=1))
        )
        best = best_next(
            self.header.probes, self._predictor.effects(prepared.features), known, SUGGESTED_PROBES
        )
        return [prepared.network.flows[index].name for index in best]
