"""What is wrong with a value of the config, in the words of its user."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import ErrorDetails

from hopcast.base.errors import did_you_mean
from hopcast.config.section import NAME_PATTERN, Settings

_LIMITS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
# By the first word of pydantic's type of error.
_FORMS = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "list": "a list, like [a, b]",
    "dict": "keys with values, like {key: value}",
    "model": "keys with values, like {key: value}",
}


def _keys(section: type[Settings]) -> Iterator[str]:
    yield from section.model_fields
    for subclass in section.__subclasses__():
        yield from _keys(subclass)


def _unknown_key(key: str) -> str:
    close = difflib.get_close_matches(key.lower(), sorted(set(_keys(Settings)) - {key}), n=1, cutoff=0.75)
    return f"unknown key (did you mean {close[0]}?)" if close else "unknown key"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "keys with values"
    if isinstance(value, list):
        return "a list"
    return "nothing" if value is None else repr(value)


def _entries(count: int) -> str:
    return "1 entry" if count == 1 else f"{count} entries"


def explain(fault: ErrorDetails) -> str:
    value = fault["input"]
    context = fault.get("ctx", {})
    match fault["type"]:
        case "value_error":
            return str(context["error"])
        case "extra_forbidden" | "invalid_key":
            return _unknown_key(str(fault["loc"][-1]))
        case "missing":
            return "this key is required"
        case "union_tag_not_found" if isinstance(value, dict):
            return f"the key {context['discriminator']} is required"
        case "union_tag_invalid" | "literal_error":
            typed = context.get("tag", value)
            choices = re.findall(r"'([^']*)'|(\d+)", context.get("expected_tags") or context["expected"])
            return f"{_shown(typed)} is none of its choices ({did_you_mean(typed, map(''.join, choices))})"
        case "greater_than" | "greater_than_equal" | "less_than" | "less_than_equal":
            ((key, limit),) = context.items()
            return f"it must be {_LIMITS[key]} {limit:g}, not {value}"
        case "too_short":
            return f"it needs at least {_entries(context['min_length'])}"
        case "too_long":
            return f"it takes at most {_entries(context['max_length'])}"
        case "string_too_short":
            return "it cannot be empty"
        case "string_too_long":
            return f"it takes at most {context['max_length']} characters"
        case "string_pattern_mismatch" if context["pattern"].startswith(f"^{NAME_PATTERN}"):
            return f"{value!r} is no valid name: use up to 64 letters, digits, - and _"
        case "string_type" if isinstance(value, int | float):
            return f"YAML reads this as {value!r}: put it in quotes"
    form = _FORMS.get(fault["type"].partition("_")[0])
    if form and fault["type"] != "string_pattern_mismatch":
        return f"it must be {form}, not {_shown(value)}"
    return f"it cannot be {_shown(value)}"
