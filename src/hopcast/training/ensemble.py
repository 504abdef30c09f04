"""Training an ensemble: members that each leave out a fold, whose errors then calibrate the whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.error_measures import mape_percent
from hopcast.base.errors import HopcastError
from hopcast.base.seeds import stream
from hopcast.features.feature_tables import Features
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.models.family import Ensemble
from hopcast.trained.calibration import Intervals, ProbeModel
from hopcast.trained.inference import GraphPredictor
from hopcast.trained.intervals import calibrate, interval_reaches, risks
from hopcast.trained.model_file import ModelHeader, TrainedModel, Validation
from hopcast.trained.probes import Effects
from hopcast.training.examples import GraphReader
from hopcast.training.job import TrainingJob
from hopcast.training.probe_fitting import HeldOut, fit_probes
from hopcast.training.splits import inner_folds
from hopcast.training.trainer import train


def member(ensemble: TrainedModel, number: int) -> TrainedModel:
    """Return one of its members. A pretrained model is a single module, which stands for each."""
    if not ensemble.header.members:
        return ensemble
    prefix = f"members.{number % ensemble.header.members}."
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


def train_ensemble(family: Ensemble, shards: Shards, job: TrainingJob) -> TrainedModel:
    """The mean of the members, with intervals and a use of probes from their errors.

    A member is a little worse than the mean of all, so the intervals are a little wide.
    """
    start = job.start.header if job.start else None
    folds = member_folds(shards.networks, family.members, job.seed, start)
    if not folds:
        raise HopcastError(
            f"{job.settings.name} has no network to calibrate its intervals on: "
            "add some that the model it starts from did not learn from"
        )
    scalings = None
    if not start:
        scalings = GraphReader(family, family.inputs(), job.targets, job.targets).fit_scalings(
            shards, job.seed
        )
    members = [
        train(family, shards, _member_job(job, number), fold, scalings) for number, fold in folds.items()
    ]
    answers = [
        answer
        for trained, fold in zip(members, folds.values(), strict=True)
        for answer in _tried_on(trained, shards.select(fold))
    ]
    errors = np.vstack([answer.errors for answer in answers])
    intervals, probes = (None, None) if job.is_trial else _calibrated(answers, job.seed)
    if start:
        for number, fold in folds.items():
            fold += sorted(set(_unseen_by(start, number)) - set(shards.networks))
    ratios = np.exp(errors[~np.isnan(errors)])
    header = members[0].header.model_copy(
        update={
            "seed": job.seed,
            "members": len(members),
            "folds": list(folds.values()),
            "training_networks": shards.networks + (start.seen_networks if start else []),
            "validation": Validation(
                networks=[], epoch=family.settings.epochs, mape_percent=mape_percent(ratios, 1)
            ),
            "intervals": intervals,
            "probes": probes,
        }
    )
    weights = {
        f"members.{number}.{name}": array
        for number, each in enumerate(members)
        for name, array in each.weights.items()
    }
    return TrainedModel(header, weights)


def _member_job(job: TrainingJob, number: int) -> TrainingJob:
    return replace(
        job,
        seed=int(stream(job.seed, "member", number).integers(2**32)),
        start=member(job.start, number) if job.start else None,
        checkpoint=job.checkpoint.of_member(number) if job.checkpoint else None,
    )


@dataclass(frozen=True)
class _LeftOut:
    """A member's answer for a network that it left out."""

    network: Features
    predicted: Floats
    errors: Floats
    """log(actual / predicted), or NaN."""
    effects: Effects

    def held_out(self, intervals: Intervals) -> HeldOut:
        down, up = interval_reaches(intervals, self.network, self.predicted)
        return HeldOut(self.network.networks[0], self.effects, self.errors, down, up)


def _calibrated(answers: Sequence[_LeftOut], seed: int) -> tuple[Intervals, ProbeModel | None]:
    intervals = calibrate(
        np.vstack([answer.errors for answer in answers]),
        np.concatenate([answer.network.flows["network"].to_numpy(str) for answer in answers]),
        np.vstack([risks(answer.network, answer.predicted) for answer in answers]),
    )
    return intervals, fit_probes([answer.held_out(intervals) for answer in answers], stream(seed, "probes"))


def _tried_on(trained: TrainedModel, left_out: Shards) -> Iterator[_LeftOut]:
    predictor = GraphPredictor(trained)
    for network in left_out.each_network():
        graphs = predictor.graphs(network)
        predicted = predictor.predict(graphs)
        errors = np.log(usable_labels(network.flows, trained.header.targets) / predicted)
        yield _LeftOut(network, predicted, errors, Effects.of(network, predictor.per_visit(graphs)))
