"""Asking NNI's TPE tuner for trials, in this process. NNI's server, which anyone could use, never starts.

The tuner is not stored. Each round seeds a new one and replays the earlier rounds, which is exact.
"""

import ast
import platform
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

from hopcast.training.search.trials import Trial


def import_nni() -> ModuleType:
    """The `nni` package, on any supported Python.

    NNI pins a typeguard that imports `ast.Str`, though it uses that name only before Python 3.8.
    Python 3.14 has removed the name, so it exists for the time of the import.
    """
    if sys.version_info >= (3, 14):
        with patch.object(ast, "Str", ast.Constant, create=True):
            import_module("typeguard")
    return import_module("nni")


def propose(
    space: Mapping[str, Any],
    seed: int,
    startup_trials: int,
    rounds: Sequence[Sequence[int]],
    done: list[Trial],
) -> list[Trial]:
    """The trials of the last of `rounds`. `done` are those of the others, and `space` is in NNI's form."""
    if find_spec("nni") is None:
        note = f"NNI is not installed; it has wheels for x86-64 only, and this is {platform.machine()}"
        return [Trial(number=number, settings=None, note=note) for number in rounds[-1]]
    nni = import_nni()
    from nni.algorithms.hpo.tpe_tuner import TpeTuner

    nni.silence_stdout()
    tuner = TpeTuner("minimize", seed, {"n_startup_jobs": startup_trials})
    tuner.update_search_space(dict(space))

    def ask(number: int) -> Trial:
        try:
            values = tuner.generate_parameters(number)
        except nni.NoMoreTrialError:
            return Trial(number=number, settings=None, note="every point of the space has been tried")
        return Trial(number=number, settings={key: np.asarray(value).item() for key, value in values.items()})

    errors = {trial.number: trial.error for trial in done}
    for numbers in rounds[:-1]:
        for trial in [ask(number) for number in numbers]:
            if errors[trial.number] is None:
                tuner.trial_end(trial.number, False)
            else:
                tuner.receive_trial_result(trial.number, trial.settings, errors[trial.number])
    return [ask(number) for number in rounds[-1]]
