"""Lists, mappings and text as YAML in the style of the manual: a line for each link, flow and gate entry."""

import re
from typing import Any

import yaml

_PLAIN = re.compile(r"[\w./+][\w./+%>()-]*( [\w./+%>()-]+)*")
_NO_LINE_BREAK = 10**9
# A list of more mappings than this gets a line for each.
_MOST_IN_A_LINE = 1


def scalar(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    if _PLAIN.fullmatch(text):
        return text
    return yaml.dump(text, default_style='"', allow_unicode=True, width=_NO_LINE_BREAK).strip()


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and len(value) > _MOST_IN_A_LINE and isinstance(value[0], dict)


def inline(value: Any, indent: int) -> str:
    """Return it in brackets. Any further lines are indented by more than `indent`."""
    if isinstance(value, dict):
        return "{" + ", ".join(inline_pair(key, each, indent) for key, each in value.items()) + "}"
    if _is_table(value):
        return "[" + ",".join(f"\n{' ' * (indent + 4)}{inline(each, indent + 4)}" for each in value) + "]"
    if isinstance(value, list):
        return "[" + ", ".join(inline(each, indent) for each in value) + "]"
    return scalar(value)


def inline_pair(key: str, value: Any, indent: int) -> str:
    return f"{scalar(key)}: {inline(value, indent)}"


def block_pair(key: str, value: Any, indent: int) -> str:
    """Return a key that stands in the column `indent`, with its value."""
    inner = " " * (indent + 2)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return f"{scalar(key)}:" + "".join(f"\n{inner}- {inline(each, indent + 2)}" for each in value)
    if isinstance(value, dict) and value and indent == 0:
        return f"{scalar(key)}:\n{inner}{block(value, indent + 2)}"
    return inline_pair(key, value, indent)


def block(mapping: dict[str, Any], indent: int = 0) -> str:
    """Return a line for each key. The first is not indented."""
    return f"\n{' ' * indent}".join(block_pair(key, value, indent) for key, value in mapping.items())


def comment(text: str) -> str:
    """Return one line, whatever the text holds. It is a comment in YAML and in the shell."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
