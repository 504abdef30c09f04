"""Running one trial of a search."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from pydantic import ValidationError

from hopcast.config.models import Model
from hopcast.errors import HopcastError
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.trials import Trial, with_settings
from hopcast.logs import log


def run_trial(trial: Trial, base: dict[str, Any], fit: Callable[..., TrainedModel]) -> Trial:
    """`fit` takes the settings. It runs in a process of its own, so that a crash is only a failed trial."""
    if trial.settings is None:
        return trial
    try:
        settings: Model = with_settings(base, [trial])
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            validation = pool.submit(fit, settings=settings).result().header.validation
    except ValidationError as error:
        fault = error.errors()[0]
        return trial.model_copy(update={"note": f"{fault['loc'][-1]}: {fault['msg']}"})
    except (HopcastError, ValueError, RuntimeError, MemoryError) as error:
        log.exception("trial %d failed", trial.number)
        return trial.model_copy(update={"note": " ".join(str(error).split())[:200] or type(error).__name__})
    assert validation
    return trial.model_copy(update={"error": validation.error})
