"""Another tool's file as a network file. Its entries are easy to read, since `schedule` writes them out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from hopcast.base.errors import some
from hopcast.formats.network_file.document import Document, Place

Ends = tuple[str, ...]


@dataclass(frozen=True)
class ConvertedDocument(Document):
    origins: Mapping[Place, str]
    """For each entry, what follows the file's name in a message: ', line 7' or ': flow f0'."""
    notes: tuple[str, ...]
    unmodelled: str | None = None
    """An attribute that is not used, although it bears on latency or loss."""

    def at(self, place: Iterable[str | int]) -> str:
        steps = tuple(place)
        if steps[:2] == ("defaults", "link"):  # all links have the same value
            steps = ("links", 0, *steps[2:])
        keys = [f": {key}" for key in steps[2:3]]
        return "".join((str(self.path), self.origins.get(steps[:2], ""), *keys))


class Remarks:
    """Notes on how a file was read, each with the things that it is about."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, remark: str, *subjects: str) -> None:
        self._subjects.setdefault(remark, {}).update(dict.fromkeys(subjects))

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{remark}: {some(subjects)}." if subjects else f"{remark}."
            for remark, subjects in self._subjects.items()
        )


def _exact_text(value: Decimal, exponents: Mapping[str, int]) -> str:
    """Return it with all of its digits, in the first unit of which it has at least one, or else the last."""
    unit = next(
        (unit for unit, exponent in exponents.items() if value.scaleb(-exponent) >= 1), [*exponents][-1]
    )
    return f"{value.scaleb(-exponents[unit]).normalize():f} {unit}"


def time_text(time_s: Decimal) -> str:
    return _exact_text(time_s, {"s": 0, "ms": -3, "us": -6, "ns": -9})


def rate_text(rate_bps: float) -> str:
    return _exact_text(Decimal(repr(rate_bps)), {"Gbit/s": 9, "Mbit/s": 6, "kbit/s": 3, "bit/s": 0})


def size_text(bits: float) -> str:
    return _exact_text(Decimal(repr(bits / 8)), {"B": 0})


def joined_directions(directions: Mapping[Ends, dict[str, str]]) -> list[dict[str, Any]]:
    """Return the entries for these directions' keys. Two directions that agree become one link."""
    entries: dict[Ends, dict[str, Any]] = {}
    for ends, keys in directions.items():
        if ends[::-1] in entries and directions[ends[::-1]] == keys:
            del entries[ends[::-1]]["one_way"]
        else:
            entries[ends] = {"nodes": list(ends), "one_way": "true"} | keys
    return list(entries.values())


def move_to_defaults(entries: Sequence[dict[str, Any]], keys: Iterable[str]) -> dict[str, Any]:
    """Take those of the keys out of the entries in which all agree, and return them."""
    defaults = {}
    for key in keys:
        if entries and all(key in entry and entry[key] == entries[0][key] for entry in entries):
            defaults[key] = entries[0][key]
            for entry in entries:
                del entry[key]
    return defaults
