"""The elements of a WOPANet file, with their attributes as quantities. A mistake raises a ValueError."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree

from hopcast.base import units
from hopcast.base.csv_input import with_unit
from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.values import checked_name, rate_bps

Amount = TypeVar("Amount", float, Decimal)
_CHILDREN = {
    "elements": ("network", "station", "switch", "link", "flow"),
    "flow": ("target",),
    "target": ("path",),
}
# These describe or draw an element, or tell a tool how to work.
_DESCRIPTIVE = re.compile(r"name|[xy]|mode|comment|description|shortest-path-policy|plot-.*")


class Element:
    """It remembers which attributes were asked for, so that the others can be named."""

    def __init__(self, xml: ElementTree.Element) -> None:
        self.tag = xml.tag.rpartition("}")[2]
        self._attributes = {key: text.strip() for key, text in xml.attrib.items() if text.strip()}
        self._asked: set[str] = set()
        self._children = []
        for child in xml:
            if (tag := child.tag.rpartition("}")[2]) not in _CHILDREN.get(self.tag, ()):
                raise ValueError(f"an element <{tag}> inside <{self.tag}> is not modelled")
            self._children.append(Element(child))

    @property
    def title(self) -> str:
        """How a message calls it."""
        ends = [self._attributes[end] for end in ("from", "to") if end in self._attributes]
        return f"{self.tag} {' to '.join(ends) or self._attributes.get('name', '')}".strip()

    def children(self, *tags: str) -> list["Element"]:
        return [child for child in self._children if child.tag in tags]

    def get(self, key: str) -> str | None:
        self._asked.add(key)
        return self._attributes.get(key)

    def name(self, key: str = "name") -> str:
        if not (text := self.get(key)):
            raise ValueError(f"{key} is missing")
        return checked_name(text)

    def unused(self) -> Iterator[str]:
        """Yield the attributes, of it and of all inside it, that nothing has asked for."""
        for key in self._attributes:
            if key not in self._asked and not _DESCRIPTIVE.fullmatch(key) and not key.startswith("{"):
                yield key
        for child in self._children:
            yield from child.unused()

    @contextmanager
    def blamed(self, path: Path) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise HopcastError(f"{path}: {self.title}: {error}") from None


class Attributes:
    """Those of an element, and after them those of the elements that have defaults for it."""

    def __init__(self, *elements: Element) -> None:
        self._elements: Sequence[Element] = elements

    def text(self, key: str) -> str | None:
        return next(filter(None, [element.get(key) for element in self._elements]), None)

    def word(self, key: str) -> str:
        """It is in upper case, and empty if the attribute is missing."""
        return re.sub(r"[\s-]+", "_", self.text(key) or "").upper()

    def rate_bps(self, key: str) -> float | None:
        with _naming(key):
            return rate_bps(with_unit(text, "bit/s")) if (text := self.text(key)) else None

    def size_bits(self, key: str) -> float | None:
        """A bare number counts bytes, and a lone b is for bits."""
        if not (text := self.text(key)):
            return None
        with _naming(key):
            return _not_negative(units.size_bits(with_unit(re.sub(r"b$", "bit", text), "B")))

    def time_s(self, key: str, usual_unit: str = "") -> Decimal | None:
        """Without a `usual_unit`, the tools differ on what a bare number means, so only 0 may be one."""
        if not (text := self.text(key)):
            return None
        with _naming(key):
            unit = "s" if re.fullmatch(r"0+(\.0*)?", text) else usual_unit
            return _not_negative(units.exact_time_s(with_unit(text, unit)))


def _not_negative(value: Amount) -> Amount:
    if value < 0:
        raise ValueError("it is negative")
    return value


@contextmanager
def _naming(key: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
