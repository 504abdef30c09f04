"""A sweep: one model of the config that stands for a model for each combination of some settings."""

import hashlib
import json
import math
import re
from itertools import product

from pydantic import JsonValue, ValidationError

from hopcast.base.errors import did_you_mean
from hopcast.config.faults import explain
from hopcast.config.kinds.shared import ModelSettings
from hopcast.config.section import check_unique

MOST_COMBINATIONS = 1000
# A model's name is a folder's, and most file systems end at 255 characters.
LONGEST_NAME = 200
_NEVER_SWEPT = ("kind", "name", "targets", "sweep")
# A swept key becomes a column of metrics.csv, which has these already.
_TAKEN_COLUMNS = (
    *("experiment", "training_networks", "model", "target", "targets", "sweep"),
    *("seeds", "networks", "flows", "r2", "labels"),
)
_KEY = re.compile(r"[A-Za-z0-9_.-]+")
_PLAIN_VALUE = re.compile(r"[A-Za-z0-9_.-]{1,32}")


def value_text(value: JsonValue) -> str:
    """A swept value as a table shows it."""
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _value_in_name(value: JsonValue) -> str:
    """The value's text if a path can hold it. Otherwise its words, with a hash that keeps it unique."""
    text = value_text(value)
    if _PLAIN_VALUE.fullmatch(text):
        return text
    words = "-".join(re.findall(r"[A-Za-z0-9_]+", text))[:24]
    return f"{words}-{hashlib.sha256(text.encode()).hexdigest()[:6]}".lstrip("-")


def _name(model: ModelSettings, values: dict[str, JsonValue]) -> str:
    return "+".join([model.base_name, *(f"{key}={_value_in_name(values[key])}" for key in sorted(values))])


def variants(model: ModelSettings) -> list[ModelSettings]:
    """Return a model for each combination of the sweep. Each has a sweep of its own values alone.

    A model without a sweep stands for itself, and so does one that this function made.
    """
    combinations = math.prod(map(len, model.sweep.values()))
    if combinations == 1 and model.name == _name(model, model.swept):
        return [model]
    if model.name != model.base_name:
        raise ValueError(f"{model.name!r} is no valid name: only a sweep adds + to a name")
    try:
        if combinations > MOST_COMBINATIONS:
            raise ValueError(
                f"it has {combinations:,} combinations, and at most {MOST_COMBINATIONS:,} can run"
            )
        for key, values in model.sweep.items():
            _check_key(model, key)
            check_unique(f"value of {key}", map(value_text, values))
        return [
            _variant(model, dict(zip(model.sweep, values, strict=True)))
            for values in product(*model.sweep.values())
        ]
    except ValueError as error:
        raise ValueError(f"the sweep of {model.name}: {error}") from None


def _check_key(model: ModelSettings, key: str) -> None:
    full_key = model.full_key(key)
    setting = full_key.partition(".")[0]
    if setting in _NEVER_SWEPT:
        raise ValueError(f"{key} cannot be swept")
    known = [name for name in type(model).model_fields if name not in _NEVER_SWEPT]
    if setting not in known or not _KEY.fullmatch(key):
        raise ValueError(f"kind {model.kind} has no setting {key} ({did_you_mean(key, known)})")
    if key in _TAKEN_COLUMNS:
        raise ValueError(f"metrics.csv has a column {key} already, so write {full_key}")
    if full_key in model.model_fields_set:
        raise ValueError(f"{key} is also given outside the sweep, where it would have no effect")
    if model.tuning and full_key in map(model.full_key, model.tuning.space):
        raise ValueError(f"the search would replace the values of {key}: take it out of search.space")


def _variant(model: ModelSettings, values: dict[str, JsonValue]) -> ModelSettings:
    try:
        variant = model.with_values(values)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise ValueError(f"{place}: {explain(fault)}" if place else explain(fault)) from None
    # As the model reads them, since YAML takes 1e-3 for text. A section keeps only the keys that were typed.
    values = {
        key: value if isinstance(value, dict) else variant.value_of(key) for key, value in values.items()
    }
    name = _name(model, values)
    if len(name) > LONGEST_NAME:
        raise ValueError(f"the name {name} is too long for a folder: sweep fewer settings at once")
    return variant.model_copy(update={"name": name, "sweep": {key: [values[key]] for key in values}})
