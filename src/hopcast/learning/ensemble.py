"""Training model `hopcast`: members that each leave out a fold, whose errors then calibrate the whole."""

from collections.abc import Sequence

import numpy as np

from hopcast.config.models import Hopcast
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.learning.checkpoint import Checkpoint
from hopcast.learning.examples import Reader
from hopcast.learning.graphs import GraphPredictor, build_graphs
from hopcast.learning.intervals import calibrate, reaches, risks
from hopcast.learning.metrics import mape_percent
from hopcast.learning.model_file import TrainedModel, Validation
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
    return TrainedModel(ensemble.header.model_copy(update={"members": None}), weights)


def train_ensemble(
    shards: Shards,
    settings: Hopcast,
    targets: Sequence[str],
    seed: int,
    start: TrainedModel | None = None,
    device: str = "cpu",
    checkpoint: Checkpoint | None = None,
) -> TrainedModel:
    """A member is a little worse than the mean of all, so the intervals are a little wide."""
    folds = inner_folds(shards.networks, settings.members, seed)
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
        for number, fold in enumerate(folds)
    ]
    answered = members[0].header.targets
    networks, predicted, effects = [], [], []
    for trained, fold in zip(members, folds, strict=True):
        predictor = GraphPredictor(trained)
        for network in (network for shard in shards.select(fold) for network in shard.each_network()):
            graphs = build_graphs(network, settings)
            networks.append(network)
            predicted.append(predictor.predict(graphs))
            effects.append(Effects.of(network, predictor.per_visit(graphs)))
    errors = [np.log(usable_labels(n.flows, answered) / p) for n, p in zip(networks, predicted, strict=True)]
    pooled = np.vstack(errors)
    intervals = calibrate(pooled, np.vstack([risks(*pair) for pair in zip(networks, predicted, strict=True)]))
    held_out = [
        HeldOut(each, e, *reaches(intervals, n, p))
        for each, e, n, p in zip(effects, errors, networks, predicted, strict=True)
    ]
    ratios = np.exp(pooled[~np.isnan(pooled)])
    header = members[0].header.model_copy(
        update={
            "seed": seed,
            "members": len(members),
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
