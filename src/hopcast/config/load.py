"""Checking a config, with messages that name the key."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hopcast.config.base import NAME_PATTERN, Settings
from hopcast.config.root import Config
from hopcast.errors import HopcastError
from hopcast.files import StrPath


def load_config(merged: Mapping[str, Any], files: Iterable[StrPath] = ()) -> Config:
    """Validate the merged config. `files` are its sources, checked for keys that a parser would drop."""
    for path in files:
        if root := yaml.compose(Path(path).read_bytes().replace(b"\t", b" "), yaml.SafeLoader):
            _refuse_repeated_keys(root, path, set())
    try:
        return Config.model_validate(merged)
    except ValidationError as error:
        faults = [f"  {_place(fault, merged)}{_explain(fault)}" for fault in error.errors()]
        raise HopcastError("\n".join(["the config is not valid (see config/README.md):", *faults])) from None


def _refuse_repeated_keys(node: yaml.Node, path: StrPath, visited: set[int]) -> None:
    if isinstance(node, yaml.ScalarNode) or id(node) in visited:
        return
    visited.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise HopcastError(f"{path}, line {key.start_mark.line + 1}: {key.value} is given twice")
            seen.add(str(key.value))
        children = [value for _, value in node.value]
    for child in children:
        _refuse_repeated_keys(child, path, visited)


def _place(fault: ErrorDetails, given: Any) -> str:
    """'studies[0].simulate.seed: ', without the steps that pydantic adds for the members of a union."""
    place = ""
    for index, step in enumerate(fault["loc"]):
        if isinstance(given, list) and isinstance(step, int):
            place, given = f"{place}[{step}]", given[step]
        elif isinstance(given, Mapping) and step in given:
            place, given = f"{place}.{step}", given[step]
        elif fault["type"] == "missing" and index == len(fault["loc"]) - 1:
            place = f"{place}.{step}"
    return f"{place.lstrip('.')}: " if place else ""


def _keys(section: type[Settings]) -> Iterator[str]:
    yield from section.model_fields
    for subclass in section.__subclasses__():
        yield from _keys(subclass)


def _explain(fault: ErrorDetails) -> str:
    key, value = str(fault["loc"][-1]) if fault["loc"] else "", fault["input"]
    match fault["type"]:
        case "extra_forbidden":
            close = difflib.get_close_matches(
                key.lower(), sorted(set(_keys(Settings)) - {key}), n=1, cutoff=0.75
            )
            return "unknown key" + "".join(f" (did you mean {name}?)" for name in close)
        case "missing":
            return "this key is required"
        case "union_tag_not_found":
            return f"the key {fault['ctx']['discriminator']} is required"
        case "value_error":
            return str(fault["ctx"]["error"])
        case "string_pattern_mismatch" if NAME_PATTERN in fault["ctx"]["pattern"]:
            return f"{value!r} is no valid name: use up to 64 letters, digits, - and _"
        case "string_type" if isinstance(value, int | float):
            return f"YAML reads this as {value!r}: put it in quotes"
    return fault["msg"] if isinstance(value, dict | list) else f"{fault['msg']}, not {value!r}"
