"""The keys and kinds of the network file: those that its schema has, and those that one file uses.

Both are named like `flows.shaper.burst` and `links.scheduler=drr`. A default counts as the key that it sets,
and so does what a fabric says of its links and nodes.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from hopcast.formats.network_file.schema import json_schema

_PLAIN_NAMES = {
    r"^defaults\.(\w+)\.": r"\1s.",
    r"^fabric\.\w+_links\.": "links.",
    r"^fabric\.(?:switches|hosts)\.(?!(?:delay|equipment|shared_buffer|buffer_alpha)\b)": "links.",
    r"^fabric\.(?:switches|hosts)\.": "nodes.",
    r"\.traffic=": ".traffic.model=",
}


def _plain(name: str) -> str:
    """`defaults.link.rate` is `links.rate`, and `traffic: cbr` is short for `traffic: {model: cbr}`."""
    for pattern, plain in _PLAIN_NAMES.items():
        name = re.sub(pattern, plain, name)
    return name


def keys_of_schema(schema: dict[str, Any]) -> set[str]:
    def walk(part: dict[str, Any], place: str) -> Iterator[str]:
        if "$ref" in part:
            yield from walk(schema["$defs"][part["$ref"].rpartition("/")[2]], place)
        for choice in (*part.get("anyOf", ()), *part.get("oneOf", ()), *part.get("allOf", ())):
            yield from walk(choice, place)
        if "items" in part:
            yield from walk(part["items"], place)
        for kind in part.get("enum", [part["const"]] if "const" in part else []):
            yield f"{place}={kind}"
        for key in part.get("propertyNames", {}).get("enum", ()):
            yield f"{place}.{key}"
        for key, inner in part.get("properties", {}).items():
            name = f"{place}.{key}" if place else key
            yield name
            yield from walk(inner, name)

    return {_plain(name) for name in walk(schema, "")}


@cache
def known_keys() -> frozenset[str]:
    """Those of the hopcast that runs."""
    return frozenset(keys_of_schema(json.loads(json_schema())))


def keys_of_file(content: dict[str, Any]) -> set[str]:
    def walk(part: object, place: str) -> Iterator[str]:
        if isinstance(part, dict):
            for key, inner in part.items():
                name = f"{place}.{key}" if place else key
                yield name
                yield from walk(inner, name)
        elif isinstance(part, list):
            for inner in part:
                yield from walk(inner, place)
        else:
            yield f"{place}={part}"

    return {_plain(name) for name in walk(content, "")}
