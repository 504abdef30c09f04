"""Fitting any model on a fold's training networks, and asking it about the held-out ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hopcast.config.models import EnsembleModel, Model, NeuralSettings
from hopcast.errors import HopcastError, some
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.features.tables import Features
from hopcast.learning.answers import Predictor
from hopcast.learning.calibration import Intervals
from hopcast.learning.intervals import calibrate
from hopcast.learning.model_file import ModelHeader, TrainedModel
from hopcast.learning.splits import inner_folds, networks_in
from hopcast.models.interface import ClosedFormModel, Floats, closed_form_model
from hopcast.seeds import stream
from hopcast.statistics import LATENCIES

CALIBRATION_FOLDS = 5


def fit(
    shards: Shards,
    split: pd.DataFrame,
    fold: int | None,
    settings: Model,
    targets: Sequence[str],
    seed: int,
    measured_only: bool = False,
    **options: Any,
) -> TrainedModel:
    """Without a `fold` it learns from all the split's networks. `options` are the trainer's.

    With `measured_only`, it drops the targets that some training network has no label for.
    """
    networks = networks_in(split, "train", fold or 0) + (
        networks_in(split, "test", 0) if fold is None else []
    )
    training, targets = shards.select(networks), settings.targets_among(targets)
    if measured_only:
        counts, start = training.flows().groupby("network")[targets].count(), options.get("start")
        known = start.header.module_outputs if start else targets
        if not (targets := [target for target in known if target in targets and counts[target].all()]):
            raise HopcastError(f"no statistic that {settings.name} predicts was measured in every network")
    # torch takes seconds to load, and baselines need none.
    if isinstance(settings, EnsembleModel):
        from hopcast.learning.ensemble import train_ensemble

        return train_ensemble(training, settings, targets, seed, **options)
    if isinstance(settings, NeuralSettings):
        from hopcast.learning.trainer import train

        return train(training, settings, targets, seed, **options)
    model = closed_form_model(settings)
    weights = model.fit(training, targets)
    header = ModelHeader(
        settings=settings,
        seed=seed,
        features=model.inputs(targets),
        targets=targets,
        sources=training.sources,
        training_networks=training.networks,
        intervals=_calibrated(model, training, targets) if settings.is_calibrated else None,
    )
    return TrainedModel(header, weights)


def _calibrated(model: ClosedFormModel, training: Shards, targets: Sequence[str]) -> Intervals | None:
    """From each fold's errors when fitted on the others. None if a target has labels in one fold only."""
    errors, networks = [], []
    for fold in inner_folds(training.networks, CALIBRATION_FOLDS, 0):
        try:
            weights = model.fit(training.select(set(training.networks) - set(fold)), targets)
        except HopcastError:
            return None
        for part in training.select(fold):
            errors.append(np.log(usable_labels(part.flows, targets) / model.predict(weights, part, targets)))
            networks.append(part.flows["network"].to_numpy(str))
    return calibrate(np.vstack(errors), np.concatenate(networks))


def predict(trained: TrainedModel, features: Features) -> Floats:
    return Predictor(trained).predict(features)


def held_out(trained: TrainedModel, shards: Shards, split: pd.DataFrame, fold: int) -> Shards:
    networks, seen = networks_in(split, "test", fold), set(trained.header.seen_networks)
    if leaked := [name for name in networks if name in seen]:
        name = trained.header.settings.name
        raise HopcastError(f"{name} learnt from {some(leaked)}, so it cannot be tested there")
    return shards.select(networks)


def predict_held_out(
    trained: TrainedModel, shards: Shards, split: pd.DataFrame, fold: int, probes: int = 0
) -> pd.DataFrame:
    """Rows of the predictions table, less `experiment`. The flows that serve as probes have none."""
    predictor, rows = Predictor(trained), []
    for features in held_out(trained, shards, split, fold):
        for part in features.each_network() if probes else [features]:
            rows.append(prediction_rows(predictor, part, random_probes(part, probes)))
    return pd.concat(rows, ignore_index=True)


def random_probes(network: Features, count: int, draw: int = 0) -> list[int]:
    """The same flows for every model, and never all of them."""
    order = stream(draw, "probes", network.networks[0]).permutation(len(network.flows))
    return order[: min(count, len(order) - 1)].tolist()


def prediction_rows(predictor: Predictor, test: Features, probes: Sequence[int] = ()) -> pd.DataFrame:
    """One for each usable label, and one for each target of a network that has no label at all.

    Where the labels' source capped the latency, so is the prediction: it says what that source would report.
    """
    header, flows = predictor.trained.header, test.flows
    actual = usable_labels(flows, header.targets, with_clipped_means=True)
    is_probe = np.isin(np.arange(len(flows)), probes)[:, None]
    answer = predictor.answer(test, np.where(is_probe, actual, np.nan))
    predicted = answer.predicted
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
            "lower": answer.lower.ravel(),
            "upper": answer.upper.ravel(),
        }
    )
    return rows[((~np.isnan(actual) | unlabelled[:, None]) & ~is_probe).ravel()]
