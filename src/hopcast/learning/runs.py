"""Fitting any model on a fold's training networks, and asking it about the held-out ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hopcast.config.models import Model, NeuralSettings
from hopcast.errors import HopcastError, some
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.features.tables import Features
from hopcast.learning.model_file import ModelHeader, TrainedModel
from hopcast.learning.splits import networks_in
from hopcast.models.interface import Floats, closed_form_model
from hopcast.statistics import LATENCIES


def fit(
    shards: Shards,
    split: pd.DataFrame,
    fold: int,
    settings: Model,
    targets: Sequence[str],
    seed: int,
    **options: Any,
) -> TrainedModel:
    """`options` are the trainer's."""
    training, targets = shards.select(networks_in(split, "train", fold)), settings.targets_among(targets)
    if isinstance(settings, NeuralSettings):
        from hopcast.learning.trainer import train  # torch takes seconds to load, and baselines need none

        return train(training, settings, targets, seed, **options)
    model = closed_form_model(settings)
    header = ModelHeader(
        settings=settings,
        seed=seed,
        features=model.inputs(targets),
        targets=targets,
        sources=training.sources,
        training_networks=training.networks,
    )
    return TrainedModel(header, model.fit(training, targets))


def predict(trained: TrainedModel, features: Features) -> Floats:
    """[flows, targets] in SI units, in the order of `features.flows`. No label is read."""
    settings, unlabelled = trained.header.settings, features.without_labels()
    if isinstance(settings, NeuralSettings):
        from hopcast.learning.graphs import GraphPredictor, build_graphs

        return GraphPredictor(trained).predict(build_graphs(unlabelled, settings))
    return closed_form_model(settings).predict(trained.weights, unlabelled, trained.header.targets)


def held_out(trained: TrainedModel, shards: Shards, split: pd.DataFrame, fold: int) -> Shards:
    networks, seen = networks_in(split, "test", fold), set(trained.header.seen_networks)
    if leaked := [name for name in networks if name in seen]:
        name = trained.header.settings.name
        raise HopcastError(f"{name} learnt from {some(leaked)}, so it cannot be tested there")
    return shards.select(networks)


def predict_held_out(trained: TrainedModel, shards: Shards, split: pd.DataFrame, fold: int) -> pd.DataFrame:
    """Rows of the predictions table, less `experiment`."""
    test = held_out(trained, shards, split, fold)
    return pd.concat([_rows(trained, features) for features in test], ignore_index=True)


def _rows(trained: TrainedModel, test: Features) -> pd.DataFrame:
    """One for each usable label, and one for each target of a network that has no label at all.

    Where the labels' source capped the latency, so is the prediction: it says what that source would report.
    """
    header, flows = trained.header, test.flows
    actual, predicted = usable_labels(flows, header.targets, with_clipped_means=True), predict(trained, test)
    latencies = [target in LATENCIES for target in header.targets]
    predicted[:, latencies] = np.fmin(predicted[:, latencies], flows[["clip_s"]].to_numpy(np.float64))
    unlabelled = ~flows["network"].isin(flows["network"].to_numpy()[~np.isnan(actual).all(axis=1)]).to_numpy()
    rows = pd.DataFrame(
        {
            "model": header.settings.name,
            "seed": header.seed,
            "network": np.repeat(flows["network"].to_numpy(), len(header.targets)),
            "flow": np.repeat(flows["flow"].to_numpy(), len(header.targets)),
            "target": header.targets * len(flows),
            "actual": actual.ravel(),
            "predicted": predicted.ravel(),
        }
    )
    return rows[(~np.isnan(actual) | unlabelled[:, None]).ravel()]
