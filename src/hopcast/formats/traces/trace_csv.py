"""The times and sizes in a CSV file with a row for each packet."""

import re
from array import array
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

import numpy as np

from hopcast.base import units
from hopcast.base.arrays import Ints
from hopcast.base.csv_input import REMARK_COLUMNS, DecimalMarks, Header, cell_rows, renamed
from hopcast.formats.traces.traced import PS_PER_S, Traced, since_first_ps
from hopcast.network.framing import LARGEST_FRAME_BYTES

TIME_KEYS = ("time", "timestamp", "t")
UNREAD_KEYS = ("seq", "no", "number", "index", *REMARK_COLUMNS)
_KEYS: dict[str, str | None] = {
    **dict.fromkeys(TIME_KEYS, "time"),
    **dict.fromkeys(("size", "packet_size", "length", "len"), "size"),
    **dict.fromkeys(UNREAD_KEYS),
}
_PLAIN_NUMBER = re.compile(r"\d+(\.\d*)?")
_LARGEST_PACKET_BITS = 8 * 10**8


def _marks(path: Path, header: Header) -> DecimalMarks:
    cells = (cell for _, row in cell_rows(path, header) for cell in row)
    return DecimalMarks.of(
        header.delimiter, (cell for cell in cells if header.delimiter != "," or "," in cell)
    )


def read_trace_csv(path: Path, header: Header, is_abstract: bool) -> Traced:
    def check_size(bits: float) -> None:
        if not (1 <= bits <= _LARGEST_PACKET_BITS and bits.is_integer()):
            raise ValueError(f"{bits / 8:,.12g} B is not a whole number of bits, from 1 bit to 100 MB")
        if bits > 8 * LARGEST_FRAME_BYTES and not is_abstract:
            raise ValueError(
                f"a packet of {bits / 8:,.0f} B is larger than any real frame ({LARGEST_FRAME_BYTES:,} B): "
                "give each of its frames a row of its own"
            )

    names = renamed(f"{path}, line {header.line}", header.columns, _KEYS)
    times_ps, bits = times_and_sizes(path, header, names, check_size)
    return Traced(since_first_ps(times_ps), bits)


def times_and_sizes(
    path: Path, header: Header, names: list[str | None], check_size: Callable[[float], None]
) -> tuple[list[int], Ints]:
    """Return the columns that `names` calls time and size, in picoseconds and in bits.

    Times are read exactly, since a float would round a date to a quarter microsecond.
    """
    if "size" not in names:
        raise ValueError("it needs a column size, such as size (B)")
    time_at, size_at = names.index("time"), names.index("size")
    time_unit = header.columns[time_at].unit
    marks = _marks(path, header)
    is_plain_safe = bool(time_unit) and not (marks.has_comma or marks.comma_is_decimal)
    ps_per_unit = units.exact_time_s(f"1 {time_unit or 's'}") * PS_PER_S

    def time_ps(cell: str) -> int:
        if is_plain_safe and _PLAIN_NUMBER.fullmatch(cell):
            return round(Decimal(cell) * ps_per_unit)
        return round(units.exact_time_s(marks.quantity(cell, time_unit)) * PS_PER_S)

    @lru_cache(maxsize=1 << 16)
    def size_bits(cell: str) -> int:
        bits = units.size_bits(marks.quantity(cell, header.columns[size_at].unit))
        check_size(bits)
        return int(bits)

    times_ps = []
    sizes_bits = array("q")
    for line, cells in cell_rows(path, header):
        try:
            if len(cells) <= max(time_at, size_at) or any(cells[len(header.columns) :]):
                raise ValueError("it has other columns than the header")
            times_ps.append(time_ps(cells[time_at]))
            sizes_bits.append(size_bits(cells[size_at]))
        except ValueError as error:
            has_units = time_unit and header.columns[size_at].unit
            hint = "" if has_units else ". A unit may stand in the column's name: time (s), size (B)."
            raise ValueError(f"line {line}: {error}{hint}") from None
    return times_ps, np.array(sizes_bits, np.int64)
