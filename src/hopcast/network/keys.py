"""The keys that a scheduler or a traffic model adds to the network file.

The file's schema, the columns of a flows file, a graph's attributes and the tables all follow from these.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hopcast.base import units


@dataclass(frozen=True)
class Number:
    """A number or a quantity, which `parse` turns into SI units. Its limits are written as in a file."""

    parse: Callable[[object], float]
    least: str
    most: str


@dataclass(frozen=True)
class Word:
    choices: tuple[str, ...]


@dataclass(frozen=True)
class Text:
    """Taken as it is typed."""


@dataclass(frozen=True)
class Sizes:
    """One size, a list of sizes with their shares, or the path of a CDF file."""


PERIOD = Number(units.time_s, "1 ns", "24 h")
REQUIRED = object()


@dataclass(frozen=True)
class Key:
    name: str
    field: str | None
    """The name under which its kind gets the value. None if the reader of the file uses it up."""
    value: Number | Word | Text | Sizes
    meaning: str
    default: object = REQUIRED


def by_name(keys: Iterable[Key]) -> dict[str, Key]:
    """Return the first key of each name. Kinds may share a name if they take the same values."""
    found: dict[str, Key] = {}
    for key in keys:
        if found.setdefault(key.name, key).value != key.value:
            raise TypeError(f"two kinds take different values for the key {key.name}: rename one of the keys")
    return found
