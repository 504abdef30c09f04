"""CSV files as spreadsheets save them: any delimiter, a title above the header, units in a column's name."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from hopcast.base import units
from hopcast.base.errors import HopcastError

MAX_FILE_BYTES = 20_000_000
MAX_TITLE_LINES = 50
REMARK_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
# The units that may end a name without brackets. Prefixes and case are left to `hopcast.base.units`.
UNIT_PATTERN = (
    r"(?:[pnuμm]?s(?:ecs?)?|(?:nano|micro|milli)?seconds?)(?:\^?2)?|%|percent|pct"
    r"|[kmgt]?(?:bps|bit/?s|b/s)|[kmgt]?bytes|[kmg]i?b|b|bits?|packets|pkts"
)
# Where points mark thousands, 1.200 is 1,200. A number such as 0.5 or 12.25 shows that they do not.
POINT_OR_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}(?:[^\d.,eE]|$)"
COMMA_OR_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}(?:[^\d.,eE]|$)"
WITH_POINT = r"^[-+]?\d*\.\d+(?:[^\d.,]|$)"
WITH_COMMA = r"^[-+]?[\d.]*,\d+(?:[^\d.,]|$)"
GROUPED_COUNT = r"^[1-9]\d{0,2}[.,]\d{3}$"
_UNIT_IN_BRACKETS = re.compile(r"(.+?)\s*[(\[](?:in )?(.+)[)\]]")
_UNIT_AT_END = re.compile(rf"(.+?)(?: ?/ ?|,? |[_-])(?:in[ _])?({UNIT_PATTERN})", re.I)
_NUMBER = re.compile(r"[-+]?[\d.,][\d.,'\u2019_\s]*(e[-+]?\d+)?", re.I)
_CAMEL_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class Column:
    typed: str
    key: str
    """In lower case, with _ between the words, and without the unit."""
    unit: str

    @classmethod
    @lru_cache(maxsize=1024)
    def named(cls, typed: str) -> "Column":
        text = " ".join(unicodedata.normalize("NFKC", typed).split())
        name = text
        unit = ""
        for spelling in (text, _CAMEL_HUMP.sub(" ", text)):
            match = _UNIT_IN_BRACKETS.fullmatch(spelling) or _UNIT_AT_END.fullmatch(spelling)
            if match:
                name, unit = match.groups()
                break
        key = re.sub(r"[\s._:-]+", "_", _CAMEL_HUMP.sub(" ", name).lower()).strip("_")
        return cls(text, key, "%" if unit.lower() in ("percent", "pct") else unit)


@dataclass(frozen=True)
class Header:
    columns: list[Column]
    delimiter: str
    line: int


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HopcastError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")


def read_text(path: Path) -> str:
    """A whole file that is not CSV."""
    check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise HopcastError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def not_csv(path: Path) -> HopcastError:
    return HopcastError(
        f"{path} is not a CSV file: a quotation mark stands inside a cell or is never closed, "
        f"or a cell has over {csv.field_size_limit():,} characters"
    )


@contextmanager
def _text(path: Path) -> Iterator[io.TextIOBase]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise HopcastError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except csv.Error:
        raise not_csv(path) from None


class NoHeaderError(HopcastError):
    """A text file has no line that names the columns that were looked for."""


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
    raise NoHeaderError(f"{path} has no header line with a column {next(iter(names))} and at least one other")


def cell_rows(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row below the header that is not blank."""
    with _text(path) as file:
        lines = islice(file, header.line, None)
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield header.line + reader.line_num, stripped


def read_rows(path: Path, header: Header, keys: dict[str, str | None]) -> list[tuple[int, dict[str, str]]]:
    """Each row's line, and its filled cells. `keys` renames each known column; None drops it."""
    check_size(path)
    names = renamed(f"{path}, line {header.line}", header.columns, keys)
    rows = []
    for line, cells in cell_rows(path, header):
        unnamed = (
            cell for index, cell in enumerate(cells) if index >= len(names) or not header.columns[index].key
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


@dataclass
class DecimalMarks:
    """What a file's delimiter and its unambiguous numbers say about its decimal mark."""

    delimiter: str
    has_point: bool = False
    has_comma: bool = False

    @classmethod
    def of(cls, delimiter: str, quantities: Iterable[str]) -> "DecimalMarks":
        marks = cls(delimiter)
        for cell in quantities:
            if re.match(WITH_POINT, cell) and not re.match(POINT_OR_THOUSANDS, cell):
                marks.has_point = True
            if re.match(WITH_COMMA, cell) and not re.match(COMMA_OR_THOUSANDS, cell):
                marks.has_comma = True
        return marks

    @property
    def comma_is_decimal(self) -> bool:
        """Spreadsheets part the columns with semicolons where the decimal mark is a comma."""
        return not self.has_point and (self.has_comma or self.delimiter == ";")

    def check(self, cell: str) -> None:
        """Refuse 1.200 or 1,200 where the file leaves open what it means."""
        if re.match(POINT_OR_THOUSANDS, cell) and (self.has_comma or self.comma_is_decimal):
            mark = "point"
        elif re.match(COMMA_OR_THOUSANDS, cell) and not self.comma_is_decimal:
            mark = "comma"
        else:
            return
        whole, fraction = re.findall(r"\d+", cell)[:2]
        decimal = f"{whole}{',' if self.comma_is_decimal else '.'}{fraction}0"
        raise ValueError(
            f"the {mark} in {cell!r} could mark thousands or decimals: write {whole}{fraction} or {decimal}"
        )

    def count(self, cell: str) -> str:
        """A count has no decimals, so 15,574 and 15.574 lose their mark, unless it is the decimal one."""
        if not re.match(GROUPED_COUNT, cell):
            return cell
        is_point = cell[-4] == "."
        if self.has_point if is_point else self.has_comma:
            return cell
        if cell.endswith("000") and is_point != self.comma_is_decimal:
            return cell  # 120.000 is how some programs write 120
        return cell[:-4] + cell[-3:]

    def quantity(self, cell: str, unit: str) -> str:
        """A cell and its column's unit, as what `hopcast.base.units` reads."""
        cell = unicodedata.normalize("NFKC", cell)
        self.check(cell)
        if re.match(COMMA_OR_THOUSANDS, cell):
            cell = cell.replace(",", ".", 1)
        return with_unit(cell, unit)


def with_unit(text: str, unit: str) -> str:
    """A bare number gets the unit of its column or attribute."""
    return f"{text} {unit}" if unit and _NUMBER.fullmatch(text) else text


def name_in(cell: str) -> str:
    """A cell's name, without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return unicodedata.normalize("NFC", re.sub(r"^'(?=[=+\-@])", "", cell.strip()))


def seconds_per(unit: str, place: str) -> float:
    try:
        return units.time_s(f"1 {unit}")
    except ValueError:
        raise HopcastError(f"{place} needs a unit of time in its name, as in latency_us") from None
