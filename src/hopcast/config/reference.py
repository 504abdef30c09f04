"""Writes the key tables of config/README.md from the models: `make reference`."""

import inspect
import json
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import JsonValue
from pydantic.fields import FieldInfo

from hopcast.base.field_docstrings import field_docstring
from hopcast.config.root import Config
from hopcast.config.section import Settings
from hopcast.tables.statistics import ANY_TARGETS, DURATIONS, LATENCIES, SIM2HW_LATENCIES

MARKER = "<!-- `make reference` writes the rest from src/hopcast/config/. -->"
_WORDS = {str: "text", int: "integer", float: "number", bool: "true or false"}
_LIMITS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def _sections(annotation: Any) -> Iterator[type[Settings]]:
    if inspect.isclass(annotation) and issubclass(annotation, Settings):
        yield annotation
        for field in annotation.model_fields.values():
            yield from _sections(field.annotation)
    for argument in get_args(annotation):
        yield from _sections(argument)


def _type(annotation: Any) -> str:
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return _type(arguments[0])
    if origin is Literal:
        return (
            "statistic"
            if arguments in (LATENCIES, DURATIONS, ANY_TARGETS)
            else ", ".join(f"`{value}`" for value in arguments)
        )
    if origin in (Union, types.UnionType):
        return " or ".join(_type(argument) for argument in arguments if argument is not type(None))
    if origin is list:
        return f"list of {_type(arguments[0])}"
    if origin is dict:
        return f"{_type(arguments[0])} → {_type(arguments[1])}"
    if annotation is JsonValue:
        return "any value"
    return _WORDS.get(annotation) or f"[{annotation.__name__}](#{annotation.__name__.lower()})"


def _default(name: str, field: FieldInfo, meaning: str) -> str:
    if field.is_required():
        return "" if name == "name" and "kind" in meaning else "required"
    if field.default in (None, [], {}) or isinstance(field.default, Settings):
        return ""
    if field.default == list(SIM2HW_LATENCIES):
        return "all but `p90_s` and `max_s`"
    return "`" + json.dumps(field.default).replace('"', "") + "`"


def _meaning(section: type[Settings], name: str) -> str:
    text = section.model_fields[name].description or field_docstring(section, name)
    return " ".join(text.split()).replace("|", "\\|")


def render() -> str:
    lines = []
    for section in dict.fromkeys(_sections(Config)):
        lines += ["", f"### {section.__name__}", "", inspect.cleandoc(section.__doc__ or ""), ""]
        lines += ["| key | value | default | meaning |", "|---|---|---|---|"]
        for name, field in section.model_fields.items():
            limits = [
                f", {sign} {getattr(limit, key):.12g}"
                for limit in field.metadata
                for key, sign in _LIMITS.items()
                if hasattr(limit, key)
            ]
            value = _type(field.annotation) + "".join(limits)
            meaning = _meaning(section, name)
            lines.append(f"| `{name}` | {value} | {_default(name, field, meaning)} | {meaning} |")
    return "\n".join(lines) + "\n"


def updated(readme: str) -> str:
    return f"{readme.partition(MARKER)[0]}{MARKER}\n{render()}"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
