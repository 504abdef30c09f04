"""Fitting any model on a fold's training networks, and asking it about the held-out ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.config.models import Model, NeuralSettings
from hopcast.errors import HopcastError, some
from hopcast.features.tables import Features
from hopcast.learning.model_file import ModelHeader, TrainedModel
from hopcast.learning.splits import networks_in
from hopcast.models.interface import Floats, closed_form_model


def fit(
    features: Features, split: pd.DataFrame, fold: int, settings: Model, targets: Sequence[str], seed: int
) -> TrainedModel:
    training = features.select(networks_in(split, "train", fold))
    if unlabelled := [target for target in targets if training.flows[target].isna().all()]:
        raise HopcastError(f"no training flow has a label for {some(unlabelled)}")
    if isinstance(settings, NeuralSettings):
        from hopcast.learning.trainer import train  # torch takes seconds to load, and baselines need none

        return train(training, settings, targets, seed)
    model = closed_form_model(settings)
    header = ModelHeader(
        settings=settings,
        seed=seed,
        features=model.inputs(targets),
        targets=list(targets),
        sources=features.sources,
        training_networks=training.networks,
    )
    return TrainedModel(header, model.fit(training.flows, targets))


def predict(trained: TrainedModel, features: Features) -> Floats:
    """[flows, targets] in SI units, in the order of `features.flows`. No label is read."""
    settings, unlabelled = trained.header.settings, features.without_labels()
    if isinstance(settings, NeuralSettings):
        from hopcast.learning.graphs import GraphPredictor, build_graphs

        return GraphPredictor(trained).predict(build_graphs(unlabelled, settings))
    return closed_form_model(settings).predict(trained.weights, unlabelled.flows, trained.header.targets)


def held_out(trained: TrainedModel, features: Features, split: pd.DataFrame, fold: int) -> Features:
    header, networks = trained.header, networks_in(split, "test", fold)
    seen = {*header.training_networks, *(header.validation.networks if header.validation else ())}
    if leaked := [name for name in networks if name in seen]:
        raise HopcastError(f"{header.settings.name} learnt from {some(leaked)}, so it cannot be tested there")
    return features.select(networks)


def predict_held_out(
    trained: TrainedModel, features: Features, split: pd.DataFrame, fold: int
) -> pd.DataFrame:
    """Rows of the predictions table, less `experiment`: one for each label of a held-out flow."""
    header, test = trained.header, held_out(trained, features, split, fold)
    rows = pd.DataFrame(
        {
            "model": header.settings.name,
            "seed": header.seed,
            "network": np.repeat(test.flows["network"].to_numpy(), len(header.targets)),
            "flow": np.repeat(test.flows["flow"].to_numpy(), len(header.targets)),
            "target": header.targets * len(test.flows),
            "actual": test.flows[header.targets].to_numpy(np.float64).ravel(),
            "predicted": predict(trained, test).ravel(),
        }
    )
    return rows.dropna(subset="actual")
