"""Checking a config, with messages that name the key."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.config.faults import explain
from hopcast.config.files import read_config
from hopcast.config.overrides import overridden
from hopcast.config.references import resolved
from hopcast.config.root import Config
from hopcast.config.scorecard import with_scorecard_studies


def load_config(merged: Mapping[str, Any], files: Iterable[StrPath] = ()) -> Config:
    """Validate the merged config. `files` are its sources, which its references are relative to."""
    merged = resolved(merged, {Path(path): read_config(path) for path in files})
    merged = overridden(with_scorecard_studies(merged))
    try:
        return Config.model_validate(merged)
    except ValidationError as error:
        faults = [f"  {_place(fault, merged)}{explain(fault)}" for fault in error.errors()]
        raise HopcastError("\n".join(["the config is not valid (see config/README.md):", *faults])) from None


def _place(fault: ErrorDetails, given: Any) -> str:
    """'studies[0].simulate.seed: ', without the steps that pydantic adds for the members of a union."""
    place = ""
    for index, step in enumerate(fault["loc"]):
        is_entered = index > 0 and isinstance(fault["loc"][index - 1], int)
        if isinstance(given, list) and isinstance(step, int):
            place += f"[{step}]"
            given = given[step]
        elif isinstance(given, Mapping) and step in given and not (is_entered and step == given.get("kind")):
            place += f".{step}"
            given = given[step]
        elif index == len(fault["loc"]) - 1 and (fault["type"] == "missing" or step == "experiments"):
            place = f"{place}.{step}"
    return f"{place.lstrip('.')}: " if place else ""
