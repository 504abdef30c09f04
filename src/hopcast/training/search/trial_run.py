"""Running one trial of a search."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from pydantic import ValidationError

from hopcast.base.errors import HopcastError
from hopcast.base.logs import log
from hopcast.config.faults import explain
from hopcast.training.fit import fit
from hopcast.training.fold import Fold
from hopcast.training.job import TrainingJob
from hopcast.training.search.trials import Trial, with_settings


def _validation_error(fold: Fold, job: TrainingJob) -> float:
    validation = fit(fold, job).header.validation
    assert validation
    return validation.error


def run_trial(trial: Trial, fold: Fold, job: TrainingJob) -> Trial:
    """The trial with its error, or with why it has none. It has a process of its own, which may crash."""
    if trial.settings is None:
        return trial
    try:
        job = replace(job, settings=with_settings(job.settings, [trial]), is_trial=True)
    except ValidationError as error:
        fault = error.errors()[0]
        return trial.model_copy(update={"note": f"{'.'.join(map(str, fault['loc']))}: {explain(fault)}"})
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return trial.model_copy(update={"error": pool.submit(_validation_error, fold, job).result()})
    except (HopcastError, ValueError, RuntimeError, MemoryError) as error:
        log.exception("trial %d failed", trial.number)
        return trial.model_copy(update={"note": " ".join(str(error).split())[:200] or type(error).__name__})
