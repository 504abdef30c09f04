"""The cumulative distribution of transfers' sizes, as the traffic generators of papers keep it.

A line has a size and the share of the transfers up to that size. ns-2 has a third column between the two,
which it does not read. Homa's files begin with a line that holds the mean.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hopcast.base import units
from hopcast.base.arrays import Floats
from hopcast.base.csv_input import DecimalMarks, read_text
from hopcast.formats.size_limits import check_matches
from hopcast.formats.transfers.limits import LARGEST_BITS, LARGEST_SIZE
from hopcast.network.traffic import SizeDistribution

MAX_POINTS = 100_000
PACKETS = "packets"
# The usual workloads have a median of up to 50 packets, or of at least some hundred bytes.
_LEAST_CLEAR_MEDIAN = 100
# Files are rounded, so they end at 0.9999 or state a mean that is a little off.
_END_TOLERANCE = 1e-3
_MEAN_TOLERANCE = 0.02
_HOW_TO_SAY = (
    "Say what they count: sizes: {file: ..., unit: B}, or unit: packets, or unit: 1460 B. "
    "A first line such as bytes,cdf says it too."
)
_PARTED_BY_SPACE = re.compile(r"[\d.,e+-]*\d\.?( ?[a-z]+)?\s+[\d.]", re.I)
_STARTS_WITH_NUMBER = re.compile(r"[\"']?[-+]?\.?\d")
# A comment may also speak of 10 GB, of MB/s or of gigabit links.
_UNIT_IN_HEADER = re.compile(
    r"(?:(?<=size)|(?<![a-z\d])(?<!\d ))"
    r"([kmg] ?i?b|b|(?:[kmg]|kilo|mega|giga)?(?:byte|bit)(?:s|(?=[)\]]))|packets|pkts|segments)(?![a-z]|/s)",
    re.I,
)
_BRACKETS_AFTER_SIZE = re.compile(r"size[ _]*[(\[](?:in )?(\w+)[)\]]", re.I)
# What a spreadsheet saves of a broken formula is no comment.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")
_ENDS_IN_SHARE = re.compile(r"[,;\t] *\"?\d\d?([.,]\d+)?%?\"?$")
_TIME_FIRST = re.compile(r"[\"']?(flow[,;])?(time|start)", re.I)
_SHARE_FIRST = re.compile(
    r"\W*(cdf|cum|prob|percent|quantile|share|fraction)[^,;\s]*[,;\s]+\W*(flow|size|byte)", re.I
)


@dataclass(frozen=True)
class _Lines:
    header: list[str]
    """The comments and other text above the first number."""
    rows: dict[int, list[str]]
    """By line, the cells."""
    marks: DecimalMarks


def read_cdf(path: Path, unit: str | None = None, segment_bits: float | None = None) -> SizeDistribution:
    """Raises a ValueError that names the file.

    `unit` is what the sizes count: `B`, `kB`, `1460 B`, or `packets`, which each have `segment_bits`.
    """
    if not path.is_file():
        raise ValueError(f"there is no CDF file {path}")
    text = read_text(path)
    check_matches(path, text, r"\d.*", MAX_POINTS, "points")
    try:
        return _distribution(_lines(text), unit, segment_bits)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def unit_bits(unit: str, segment_bits: float | None) -> float:
    if unit.lower() not in (PACKETS, "packet", "pkts", "segments"):
        return units.size_bits(unit if unit[:1].isdigit() else f"1 {unit}")
    if not segment_bits:
        raise ValueError("its sizes count packets: give their payload as the unit, such as 1460 B")
    return segment_bits


def _cells(line: str) -> list[str]:
    """Return them up to the last number. Remarks may follow."""
    if ";" in line:
        parts = line.split(";")
    elif "," not in line or _PARTED_BY_SPACE.match(line):
        parts = re.split(r"\s+(?=[-+\d.])", line)
    else:
        parts = re.findall(r'"[^"]*"|[^,"]+', line)
    cells = [bare for part in parts if (bare := part.strip("\"', \t"))]
    while len(cells) > 2 and not _STARTS_WITH_NUMBER.match(cells[-1]):
        cells.pop()
    return cells


def _lines(text: str) -> _Lines:
    header = []
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        content = _COMMENT.sub("", line).strip()
        if not (rows or _STARTS_WITH_NUMBER.match(content) or _ENDS_IN_SHARE.search(content)):
            header.append(line)
        elif cells := _cells(content):
            rows[number] = cells
    if len(rows) > MAX_POINTS:
        raise ValueError(f"it has over {MAX_POINTS:,} points, which is the limit")
    if any(map(_SHARE_FIRST.match, header[-1:])):
        rows = {number: cells[::-1] for number, cells in rows.items()}
    quantities = (cell for cells in rows.values() for cell in cells)
    return _Lines(header, rows, DecimalMarks.of(";" if ";" in text else ",", quantities))


def _distribution(lines: _Lines, stated_unit: str | None, segment_bits: float | None) -> SizeDistribution:
    rows = dict(lines.rows)
    if not any(len(cells) > 1 for cells in rows.values()):
        raise ValueError("a CDF file has lines of a size and its cumulative share, such as 10000 15")
    if any(map(_TIME_FIRST.match, lines.header[-1:])):
        raise ValueError(
            "it has times, so it is a list of transfers: name it under file, and not under sizes"
        )
    first_line = rows.pop(min(rows)) if len(rows[min(rows)]) == 1 else None
    unit = stated_unit or _unit_in(lines.header)
    bits_per_unit = unit_bits(unit or "B", segment_bits)

    def bits_in(cell: str) -> float:
        lines.marks.check(cell)
        return units.size_bits(cell) if cell[-1].isalpha() else units.number(cell) * bits_per_unit

    columns = len(rows[min(rows)])
    points: list[tuple[float, float]] = []
    for number, cells in rows.items():
        try:
            if len(cells) != columns or columns not in (2, 3):
                raise ValueError(
                    "each line needs a size and its cumulative share, or all need ns-2's three columns"
                )
            point = bits_in(cells[0]), units.number(cells[-1])
            _check_order(points[-1] if points else (0, 0), point)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        points.append(point)
    bits, shares = np.transpose(points)
    shares = _up_to_one(shares)
    if columns == 3 and len(shares) > 1 and shares[0] == 1:
        raise ValueError("of three columns the last must be the cumulative share, but it never rises")
    # The first point's share has that very size.
    sizes = SizeDistribution((points[0][0], *bits.tolist()), (0.0, *shares.tolist()))
    if first_line:
        sizes = _with_mean(sizes, bits_in(first_line[0]))
    if not (unit or cells[0][-1].isalpha()):
        _check_counts_bytes(sizes, columns)
    if sizes.mean_bits < 8 or sizes.largest_bits > LARGEST_BITS:
        raise ValueError(
            f"its sizes reach {sizes.largest_bits / 8:,.12g} B, "
            f"but transfers have from 1 B to {LARGEST_SIZE}. Check their unit."
        )
    return sizes


def _unit_in(header: list[str]) -> str | None:
    named = {word.lower(): word for word in _UNIT_IN_HEADER.findall(" ".join(header))}
    if len(named) > 1:
        raise ValueError(f"its header names both {' and '.join(named.values())}. {_HOW_TO_SAY}")
    if not named and (brackets := _BRACKETS_AFTER_SIZE.search(" ".join(header))):
        raise ValueError(f"its header gives the sizes in {brackets[1]!r}, which is not read. {_HOW_TO_SAY}")
    return next(iter(named.values()), None)


def _check_order(last: tuple[float, float], point: tuple[float, float]) -> None:
    if point[0] < last[0]:
        raise ValueError("the sizes must rise from line to line, from 0 or more")
    if point[1] < last[1]:
        raise ValueError(
            "the share falls, so it is not cumulative. Add the shares up, "
            "or list them as in sizes: [{size: 2 kB, share: 9}, {size: 1 MB, share: 1}]"
        )


def _up_to_one(shares: Floats) -> Floats:
    if not any(abs(shares[-1] / end - 1) <= _END_TOLERANCE for end in (1, 100)):
        raise ValueError(
            f"its last column ends at {shares[-1]:.12g}, but a cumulative share ends at 1 or at 100. "
            "Is the file cut short, or are its columns the other way round?"
        )
    return shares / float(shares[-1])


def _with_mean(linear: SizeDistribution, mean_bits: float) -> SizeDistribution:
    """Homa draws only the listed sizes, and none between them. The stated mean tells which is meant."""
    listed = SizeDistribution.of_shares(zip(linear.bits[1:], np.diff(linear.cumulative), strict=True))
    closest = min(listed, linear, key=lambda each: abs(each.mean_bits - mean_bits))
    if abs(closest.mean_bits - mean_bits) > _MEAN_TOLERANCE * closest.mean_bits:
        raise ValueError(
            "its first line has only one number, which is not the mean of its sizes. "
            "Add what that line lacks, or delete it."
        )
    return closest


def _check_counts_bytes(sizes: SizeDistribution, columns: int) -> None:
    """A file that names no unit counts bytes, unless it looks like those that count packets."""
    if columns == 3:
        raise ValueError(f"it has ns-2's three columns, whose sizes often count packets. {_HOW_TO_SAY}")
    if sizes.share_up_to(8 * _LEAST_CLEAR_MEDIAN) >= 0.5:
        raise ValueError(
            f"half of its sizes are at most {_LEAST_CLEAR_MEDIAN}, so they may count packets. {_HOW_TO_SAY}"
        )
