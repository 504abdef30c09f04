"""A flow's `matrix`: by sender and receiver, each a node or a group, a rate or a share."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

from hopcast.base import units
from hopcast.formats.network_file.values import checked_name, rate_bps


@dataclass(frozen=True)
class Cells:
    amounts: dict[tuple[str, str], float]
    """Those above 0."""
    has_rates: bool
    """If not, they are shares of the flow's rate or load."""

    @property
    def total(self) -> float:
        return sum(self.amounts.values())


def _has_unit(text: object) -> bool:
    return str(text).strip()[-1:].isalpha()


def _amount(text: object) -> float:
    if not _has_unit(text):
        return units.between(units.number, "0", "1e15")(text)
    return units.rate_bps(text) and rate_bps(text)


def _cells(given: object) -> Cells:
    if not isinstance(given, dict) or not all(isinstance(row, dict) for row in given.values()):
        raise ValueError(
            "a matrix is written like {rack0: {rack1: 2 Gbit/s, rack2: 1 Gbit/s}}. "
            "Give one in a CSV file with --flows."
        )
    amounts = {}
    with_unit = set()
    for sender, row in given.items():
        for receiver, text in row.items():
            try:
                if amount := _amount(text):
                    amounts[checked_name(sender), checked_name(receiver)] = amount
                    with_unit.add(_has_unit(text))
            except ValueError as error:
                raise ValueError(f"{sender} to {receiver}: {error}") from None
    if not amounts:
        raise ValueError("the matrix has no cell above 0")
    if len(with_unit) > 1:
        raise ValueError("a matrix has either rates, each with its unit, or plain shares, but not both")
    return Cells(amounts, has_rates=with_unit.pop())


_ROW_SCHEMA = {"type": "object", "additionalProperties": {"type": ["string", "number"]}}
Matrix = Annotated[
    Cells, PlainValidator(_cells), WithJsonSchema({"type": "object", "additionalProperties": _ROW_SCHEMA})
]
