"""Training model `hopcast`: members that each leave out a fold, whose errors then calibrate the whole."""

from collections.abc import Sequence

import numpy as np

from hopcast.config.models import EnsembleModel, Model
from hopcast.errors import HopcastError
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.learning.checkpoint import Checkpoint
from hopcast.learning.examples import Reader
from hopcast.learning.graphs import GraphPredictor, build_graphs
from hopcast.learning.intervals import calibrate, reaches, risks
from hopcast.learning.metrics import mape_percent
from hopcast.learning.model_file import ModelHeader, TrainedModel, Validation
from hopcast.learning.probe_fitting import HeldOut, fit_probes
from hopcast.learning.probes import Effects
from hopcast.learning.splits import inner_folds
from hopcast.learning.trainer import fit_scalings, train
from hopcast.seeds import stream


def member(ensemble: TrainedModel, number: int) -> TrainedModel:
    prefix = f"members.{number % (ensemble.header.members or 1)}."
    weights = {
        name.removeprefix(prefix): array
        for name, array in ensemble.weights.items()
        if name.startswith(prefix)
    }
    return TrainedModel(ensemble.header.model_copy(update={"members": None, "folds": None}), weights)


def _unseen_by(start: ModelHeader, number: int) -> list[str]:
    """Those of an ensemble's training networks that this member did not learn from."""
    members = start.members or 1
    folds = start.folds
    if folds is None and "pretraining" not in start.sources:  # a file that does not list them
        folds = inner_folds(start.training_networks, members, start.seed)
    return folds[number % members] if folds else []


def member_folds(
    networks: Sequence[str], count: int, seed: int, start: ModelHeader | None = None
) -> dict[int, list[str]]:
    """By member, the networks that it leaves out. A member that could leave out none is not trained.

    A network that `start` was trained on goes to a member that has never learnt from it, if there is one.
    """
    seen = set(start.seen_networks) if start else set()
    folds = dict(enumerate(inner_folds([name for name in networks if name not in seen], count, seed)))
    if start:
        unseen = [set(_unseen_by(start, number)) for number in range(count)]
        for name in sorted(seen.intersection(networks)):
            if able := [number for number in range(count) if name in unseen[number]]:
                smallest = min(able, key=lambda number: len(folds.get(number, [])))
                folds.setdefault(smallest, []).append(name)
    return {number: fold for number, fold in sorted(folds.items()) if len(fold) < len(networks)}


def train_ensemble(
    shards: Shards,
    settings: Model,
    targets: Sequence[str],
    seed: int,
    start: TrainedModel | None = None,
    device: str = "cpu",
    checkpoint: Checkpoint | None = None,
) -> TrainedModel:
    """A member is a little worse than the mean of all, so the intervals are a little wide."""
    assert isinstance(settings, EnsembleModel)
    folds = member_folds(shards.networks, settings.members, seed, start.header if start else None)
    if not folds:
        raise HopcastError(
            f"{settings.name} has no network to calibrate its intervals on: "
            "add some that the model it starts from did not learn from"
        )
    scalings = None if start else fit_scalings(shards, Reader(settings, targets, targets), seed)
    members = [
        train(
            shards,
            settings,
            targets,
            int(stream(seed, "member", number).integers(2**32)),
            start and member(start, number),
            device,
            checkpoint and checkpoint.of_member(number),
            left_out=fold,
            scalings=scalings,
        )
        for number, fold in folds.items()
    ]
    answered = members[0].header.targets
    networks, predicted, effects = [], [], []
    for trained, fold in zip(members, folds.values(), strict=True):
        predictor = GraphPredictor(trained)
        for network in (network for shard in shards.select(fold) for network in shard.each_network()):
            graphs = build_graphs(network, settings)
            networks.append(network)
            predicted.append(predictor.predict(graphs))
            effects.append(Effects.of(network, predictor.per_visit(graphs)))
    errors = [np.log(usable_labels(n.flows, answered) / p) for n, p in zip(networks, predicted, strict=True)]
    pooled = np.vstack(errors)
    intervals = calibrate(
        pooled,
        np.concatenate([network.flows["network"].to_numpy(str) for network in networks]),
        np.vstack([risks(*pair) for pair in zip(networks, predicted, strict=True)]),
    )
    held_out = [
        HeldOut(n.networks[0], each, e, *reaches(intervals, n, p))
        for each, e, n, p in zip(effects, errors, networks, predicted, strict=True)
    ]
    if start:
        for number, fold in folds.items():
            fold += sorted(set(_unseen_by(start.header, number)) - set(shards.networks))
    ratios = np.exp(pooled[~np.isnan(pooled)])
    header = members[0].header.model_copy(
        update={
            "seed": seed,
            "members": len(members),
            "folds": list(folds.values()),
            "training_networks": shards.networks + (start.header.seen_networks if start else []),
            "validation": Validation(
                networks=[], epoch=settings.epochs, mape_percent=mape_percent(ratios, 1)
            ),
            "intervals": intervals,
            "probes": fit_probes(held_out, stream(seed, "probes")),
        }
    )
    weights = {
        f"members.{i}.{name}": array for i, each in enumerate(members) for name, array in each.weights.items()
    }
    return TrainedModel(header, weights)
