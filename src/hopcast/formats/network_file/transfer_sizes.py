"""The `sizes` of transfers: one size, a list with shares, or a CDF file."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, PlainValidator, Tag

from hopcast.formats.network_file.entry import Entry
from hopcast.formats.network_file.values import WITH_UNIT, Share, Text, as_list, as_mapping, transfer_bits
from hopcast.formats.transfers.cdf_file import unit_bits

_SIZE = re.compile(r"\s*[-+]?[\d.,_' ]*\d(e[-+]?\d+)?\s*[a-z]*\s*", re.IGNORECASE)
TransferSize = Annotated[float, PlainValidator(transfer_bits), WITH_UNIT]


def _checked_unit(unit: str) -> str:
    try:
        if unit_bits(unit, segment_bits=8) > 0:
            return unit
    except ValueError as error:
        if "bits or bytes" in str(error):
            raise
    raise ValueError(f"{unit!r} is not a unit like B, kB, packets or 1460 B")


class TransferShare(Entry):
    size: TransferSize
    share: Share = 1.0
    """Of the transfers, in proportion to the other shares."""


class CdfEntry(Entry):
    file: Text
    unit: Annotated[Text, AfterValidator(_checked_unit)] | None = None
    """What its sizes count: B, kB, packets (of this flow), or a size such as 1460 B."""


def cdf_name(sizes: object) -> object:
    """Return the file that `sizes` names as it is typed, or None."""
    if isinstance(sizes, dict):
        return sizes.get("file")
    return sizes if isinstance(sizes, str) and not _SIZE.fullmatch(sizes) else None


def _in_full(given: object) -> object:
    if cdf_name(given) is None:
        return list(map(as_mapping("size"), as_list(given)))
    return as_mapping("file")(given)


TransferSizes = Annotated[
    Annotated[list[TransferShare], Field(min_length=1, max_length=10_000), Tag("list")]
    | Annotated[CdfEntry, Tag("cdf")],
    Discriminator(lambda given: "list" if isinstance(given, list) else "cdf"),
    BeforeValidator(_in_full, json_schema_input_type=str | list[TransferSize | TransferShare] | CdfEntry),
]
