"""Another tool's file as a network file. Its entries are easy to read, since `schedule` writes them out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from hopcast.formats.network_file.document import Document, Place


@dataclass(frozen=True)
class ConvertedDocument(Document):
    origins: Mapping[Place, str]
    """For each entry, what follows the file's name in a message: ', line 7' or ': flow f0'."""
    notes: tuple[str, ...]

    def at(self, place: Iterable[str | int]) -> str:
        steps = tuple(place)
        keys = [f": {key}" for key in steps[2:3]]
        return "".join((str(self.path), self.origins.get(steps[:2], ""), *keys))


def time_text(time_s: Decimal) -> str:
    """Return a time with all of its digits, in the largest unit of which it has at least one."""
    exponent, unit = next(
        (
            (exponent, unit)
            for exponent, unit in ((0, "s"), (3, "ms"), (6, "us"))
            if time_s.scaleb(exponent) >= 1
        ),
        (9, "ns"),
    )
    return f"{time_s.scaleb(exponent).normalize():f} {unit}"


def move_to_defaults(entries: Sequence[dict[str, Any]], keys: Iterable[str]) -> dict[str, Any]:
    """Take those of the keys out of the entries in which all agree, and return them."""
    defaults = {}
    for key in keys:
        if entries and all(key in entry and entry[key] == entries[0][key] for entry in entries):
            defaults[key] = entries[0][key]
            for entry in entries:
                del entry[key]
    return defaults
