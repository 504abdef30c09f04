"""CSV files as spreadsheets save them: any delimiter, a title above the header, units in a column's name."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hopcast import units
from hopcast.errors import HopcastError

MAX_FILE_BYTES = 20_000_000
MAX_TITLE_LINES = 50
_UNIT_IN_BRACKETS = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")
_UNIT_AT_END = re.compile(
    r"(.+?)[ _](?:in )?([pnuμm]?s|s2|%|percent|[kmgt]?bps|[kmgt]?bit/s|[km]?bytes|bits)", re.I
)
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.I)


@dataclass(frozen=True)
class Column:
    typed: str
    key: str
    """In lower case, with _ between the words, and without the unit."""
    unit: str

    @classmethod
    def named(cls, typed: str) -> "Column":
        text = " ".join(unicodedata.normalize("NFKC", typed).split())
        match = _UNIT_IN_BRACKETS.fullmatch(text) or _UNIT_AT_END.fullmatch(text)
        name, unit = match.groups() if match else (text, "")
        return cls(text, re.sub(r"[\s._:-]+", "_", name.lower()).strip("_"), unit.replace("percent", "%"))


@dataclass(frozen=True)
class Header:
    columns: list[Column]
    delimiter: str
    line: int


@contextmanager
def _text(path: Path) -> Iterator[io.TextIOBase]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise HopcastError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except csv.Error as error:
        raise HopcastError(f"{path} is not a CSV file: {error}") from None


def find_header(path: Path, names: Collection[str]) -> Header:
    """The first line with several columns, one of which has one of these names."""
    with _text(path) as file:
        lines = list(islice(iter(lambda: file.readline(1 << 16), ""), MAX_TITLE_LINES))
        for number, line in enumerate(lines, 1):
            splits = {
                delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                for delimiter in ",;\t|"
            }
            delimiter = max(splits, key=lambda each: len(splits[each]))
            columns = [Column.named(cell) for cell in splits[delimiter]]
            if sum(bool(column.key) for column in columns) > 1 and any(
                column.key in names for column in columns
            ):
                return Header(columns, delimiter, number)
    if not "".join(lines).strip():
        raise HopcastError(f"{path} is empty")
    raise HopcastError(f"{path} has no header line with a column {next(iter(names))} and at least one other")


def read_rows(path: Path, header: Header, keys: dict[str, str | None]) -> list[tuple[int, dict[str, str]]]:
    """Each row's line, and its filled cells. `keys` renames each known column; None drops it."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HopcastError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    names = renamed(f"{path}, line {header.line}", header.columns, keys)
    rows = []
    with _text(path) as file:
        lines = islice(file, header.line, None)
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            line, cells = header.line + reader.line_num, [cell.strip() for cell in cells]
            unnamed = (
                cell
                for index, cell in enumerate(cells)
                if index >= len(names) or not header.columns[index].key
            )
            if any(unnamed):
                raise HopcastError(
                    f"{path}, line {line}: a value stands outside the header's columns. "
                    f"Put a value that holds a {header.delimiter!r} in quotes."
                )
            if row := {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}:
                rows.append((line, row))
    if not rows:
        raise HopcastError(f"{path} has no row below its header")
    return rows


def renamed(place: str, columns: list[Column], keys: dict[str, str | None]) -> list[str | None]:
    for column in columns:
        if column.key and column.key not in keys:
            close = difflib.get_close_matches(column.key, keys, n=1)
            known = ", ".join(dict.fromkeys(key for key, name in keys.items() if name))
            hint = f"did you mean {close[0]}?" if close else f"known here: {known}"
            raise HopcastError(f"{place}: unknown column {column.typed!r} ({hint})")
    names = [keys.get(column.key) for column in columns]
    if doubled := [
        column.typed for column, name in zip(columns, names, strict=True) if name and names.count(name) > 1
    ]:
        raise HopcastError(f"{place}: the columns {doubled[0]!r} and {doubled[1]!r} mean the same")
    return names


def quantity_reader(header: Header, rows: list[tuple[int, dict[str, str]]]) -> Callable[[str, str], str]:
    """A function from a cell and its column's unit to what `hopcast.units` reads.

    Where semicolons part the columns, a comma is a decimal mark. If the file has one, 1.500 is unclear.
    """
    has_commas = header.delimiter == ";" and any(
        re.search(r"\d,\d", cell) for _, row in rows for cell in row.values()
    )

    def quantity(cell: str, unit: str) -> str:
        if has_commas:
            if re.match(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(?!\d)", cell):
                raise ValueError(f"the point in {cell!r} could mark thousands or decimals: write it without")
            cell = cell.replace(",", ".")
        return f"{cell} {unit}" if unit and _NUMBER.fullmatch(cell) else cell

    return quantity


def name_in(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return unicodedata.normalize("NFC", re.sub(r"^'(?=[=+\-@])", "", cell.strip()))


def seconds_per(unit: str, place: str) -> float:
    try:
        return units.time_s(f"1 {unit}")
    except ValueError:
        raise HopcastError(f"{place} needs a unit of time in its name, as in latency_us") from None
