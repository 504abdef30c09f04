"""The plan of a pretraining: jobs that simulate its networks, and one that learns from them."""

import math
from pathlib import PurePath
from typing import Any

from hopcast.base.errors import HopcastError
from hopcast.config.kinds.hopcast import Hopcast, Pretraining
from hopcast.pipeline import model_plan, paths
from hopcast.pipeline.planned_job import Job, plain

NETWORKS_PER_JOB = 500
_FOLDER = paths.MODEL + "/pretraining/fold-{fold}.seed-{seed}"
SIMULATED_FEATURES = [f"{_FOLDER}/job-{{job}}/{PurePath(table).name}" for table in paths.FEATURES]
PRETRAINED_MODEL = _FOLDER + "/model.safetensors"
# A change to one of these repeats only the training on the measured networks.
_LATER_SETTINGS = {"epochs", "networks_per_epoch", "members", "search"}


def _pretraining(job: Job) -> Pretraining:
    if not (isinstance(job.model, Hopcast) and job.model.pretrain):
        raise HopcastError(f"model {job.model.name} has no pretrain")
    return job.model.pretrain


def calibrated_model(job: Job) -> str:
    """The equipment that was fitted on the networks that the model is trained on, and on no others."""
    fitting = (model for model in job.experiment.models if model.fits_equipment)
    return model_plan.fitted_beside(job, (job.experiment.equipment_of(job.model) or next(fitting)).name)


def draws(job: Job) -> dict[str, Any]:
    settings = _pretraining(job)
    first = int(job.wildcards["job"]) * NETWORKS_PER_JOB
    return {
        "first": first,
        "end": min(first + NETWORKS_PER_JOB, settings.networks),
        "equipment_spread": settings.equipment_spread,
        "has_calibrated_inputs": job.experiment.equipment_of(job.model) is not None,
    }


def simulated_features(job: Job) -> list[str]:
    """Seeds share the simulated networks, unless each of them draws its own training networks."""
    jobs = range(math.ceil(_pretraining(job).networks / NETWORKS_PER_JOB))
    return [path for table in SIMULATED_FEATURES for path in job.paths(table, seed=[job.draw_seed], job=jobs)]


def settings(job: Job) -> dict[str, Any]:
    """The model's settings, with the pretraining's own number of epochs."""
    return plain(job.model, exclude=_LATER_SETTINGS) | {"epochs": _pretraining(job).epochs}


def start_model(job: Job) -> list[str]:
    """The model file that a training or a trial starts from, if any."""
    if job.model.is_pretrained:
        return [job.path(PRETRAINED_MODEL, seed=job.seed)]
    return model_plan.start_model(job)


def simulation_modules(job: Job) -> list[str]:
    """The code that a hash leaves out unless a job names it."""
    return ["hopcast.features.equipped_simulation", "hopcast.features.flow_simulation"]


def minutes(job: Job) -> int:
    """This allows 10 ms for each network that it is shown, which covers reading its shard again."""
    pretraining = _pretraining(job)
    return 30 + pretraining.networks * pretraining.epochs // 6000
