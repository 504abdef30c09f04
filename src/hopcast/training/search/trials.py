"""The trials of a search, each a small JSON file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, TypeAdapter

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath, atomic
from hopcast.config.kinds.shared import ModelSettings


class Trial(BaseModel):
    number: int
    settings: dict[str, Any] | None
    """None if the tuner proposed nothing."""
    error: float | None = None
    """On the validation networks."""
    note: str = ""
    """Why there are no settings, or no error."""


_TRIALS = TypeAdapter(list[Trial])


def write_trials(trials: list[Trial], path: StrPath) -> None:
    with atomic(path) as partial:
        partial.write_bytes(_TRIALS.dump_json(trials, indent=1))


def read_trials(paths: Iterable[StrPath]) -> list[Trial]:
    return [trial for path in paths for trial in _TRIALS.validate_json(Path(path).read_bytes())]


def with_settings(base: ModelSettings, trials: Iterable[Trial]) -> ModelSettings:
    return base.with_values({key: value for trial in trials for key, value in (trial.settings or {}).items()})


def best_trial(trials: list[Trial]) -> Trial:
    """The earliest of the best. If the search was skipped, one without settings."""
    if scored := [trial for trial in trials if trial.error is not None]:
        return min(scored, key=lambda trial: trial.error or 0)
    if trials[0].settings is not None:
        raise HopcastError(f"every trial of the search failed. The first: {trials[0].note}")
    return trials[0]


def trials_table(trials: list[Trial], startup_trials: int) -> pd.DataFrame:
    return pd.DataFrame(
        {"trial": trial.number, "random": trial.number < startup_trials, "validation_error": trial.error}
        | {"note": trial.note}
        | (trial.settings or {})
        for trial in trials
    )
