"""Fitting any model on a fold's training networks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hopcast.base.errors import HopcastError
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.models.family import Ensemble, Estimator, Formula, Neural, family_of
from hopcast.trained.calibration import Intervals
from hopcast.trained.intervals import LEAST_REACH, calibrate
from hopcast.trained.model_file import TrainedModel
from hopcast.training.fold import Fold
from hopcast.training.job import TrainingJob
from hopcast.training.splits import inner_folds

CALIBRATION_FOLDS = 5


def fit(fold: Fold, job: TrainingJob) -> TrainedModel:
    """The model, for those of the job's targets that it can predict."""
    training = fold.training(job.equipment)
    # Each point of a learning curve gets the same targets.
    job = replace(job, targets=_targets(replace(fold, subset_size=None).training(), job))
    job = replace(job, settings=family_of(job.settings).fitted_settings(training))
    # torch takes seconds to load, and baselines need none. So the trainers are imported late.
    match family := family_of(job.settings):
        case Formula():
            return _fit_formula(family, training, job)
        case Ensemble():
            from hopcast.training.ensemble import train_ensemble

            return train_ensemble(family, training, job)
        case Neural():
            from hopcast.training.trainer import train

            return train(family, training, job)
        case Estimator():
            from hopcast.training.estimator import fit_estimator

            return fit_estimator(family, training, job)
    raise TypeError(f"there is no way to fit a {type(family).__name__}")


def _targets(training: Shards, job: TrainingJob) -> list[str]:
    targets = job.settings.targets_among(job.targets)
    if not job.measured_only:
        return targets
    counts = training.flows().groupby("network")[targets].count()
    possible = job.start.header.module_outputs if job.start else targets
    measured = [target for target in possible if target in targets and counts[target].all()]
    if not measured:
        raise HopcastError(f"no statistic that {job.settings.name} predicts was measured in every network")
    return measured


def _fit_formula(model: Formula, training: Shards, job: TrainingJob) -> TrainedModel:
    weights = model.fit(training, job.targets)
    if (factors := model.own_factors(weights, job.targets)) is not None:
        down, up = np.log(np.maximum(np.abs(np.log(factors)), LEAST_REACH))[:, :, None].tolist()
        intervals: Intervals | None = Intervals(down=down, up=up)
    else:
        intervals = _calibrated(model, training, job.targets) if job.settings.has_intervals else None
    return TrainedModel(job.header(training, model.columns(job.targets), intervals=intervals), weights)


def _calibrated(model: Formula, training: Shards, targets: Sequence[str]) -> Intervals | None:
    """Intervals from each fold's errors when fitted on the others. None if one fold has all of a target."""
    errors = []
    networks = []
    for fold in inner_folds(training.networks, CALIBRATION_FOLDS, 0):
        try:
            weights = model.fit(training.select(set(training.networks) - set(fold)), targets)
        except HopcastError:
            return None
        for part in training.select(fold):
            errors.append(np.log(usable_labels(part.flows, targets) / model.predict(weights, part, targets)))
            networks.append(part.flows["network"].to_numpy(str))
    return calibrate(np.vstack(errors), np.concatenate(networks))
