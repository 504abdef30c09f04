"""A table of a report. One description makes its HTML, its LaTeX and its CSV file."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from string import Formatter
from typing import Any

import pandas as pd

from hopcast.base.files import StrPath, atomic
from hopcast.report.latex import escaped
from hopcast.report.page import render
from hopcast.tables.spreadsheet import write_spreadsheet

Row = Mapping[Any, Any]
# In LaTeX, the columns of prose share what the others leave of the line. This is a guess at each of those.
_SHARE_OF_A_NARROW_COLUMN = 0.11
_LEAST_SHARE_OF_PROSE = 0.25


def _fields(pattern: str) -> list[str]:
    return [field for _, field, _, _ in Formatter().parse(pattern) if field]


def _filled(pattern: str, row: Row) -> str:
    """Return the pattern with the row's values, or nothing if the row lacks one of them."""
    parts = []
    for literal, field, form, _ in Formatter().parse(pattern):
        parts.append(literal)
        if field:
            value = row.get(field)
            if pd.isna(value):
                return ""
            text = format(value, form or "")
            parts.append(re.sub("^-", "\N{MINUS SIGN}", text) if isinstance(value, Real) else text)
    return "".join(parts)


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str
    is_bold: bool
    column: "Column"

    @property
    def latex(self) -> str:
        text = rf"\textbf{{{escaped(self.text)}}}" if self.is_bold else escaped(self.text)
        if not self.aside:
            return text
        aside = rf"{{\scriptsize {escaped(self.aside)}}}"
        if self.column.is_stacked:
            return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-3pt]{aside}\end{{tabular}}"
        return f"{text} {aside}"


@dataclass(frozen=True)
class Column:
    heading: str
    pattern: str
    """Like '{mape_percent:.1f}', of a row's fields. A field's name may hold dots and hyphens."""
    aside: str = ""
    """A pattern for small type after it, such as an interval."""
    is_stacked: bool = False
    """Whether the aside stands below, which keeps a table of many columns narrow."""
    is_prose: bool = False
    """Whether it is left-aligned, and wraps."""
    is_name: bool = False
    """Whether it is left-aligned on one line, as the first column is anyway."""
    bold_if: str = ""
    """The field that is true in the rows where it is bold."""

    def cell(self, row: Row) -> Cell:
        flag = row.get(self.bold_if)
        is_bold = bool(pd.notna(flag) and flag)
        return Cell(_filled(self.pattern, row), _filled(self.aside, row), is_bold, self)


@dataclass(frozen=True)
class ReportTable:
    key: str
    """The name of its files."""
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    labels: str = ""
    """Where the true values came from. The files say so, as the page does at its top."""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[column.cell(row) for column in self.columns] for row in self.rows]

    def __html__(self) -> str:
        """What a template shows for `{{ table }}`."""
        return render("report_table.html.j2", table=self)

    @property
    def values(self) -> pd.DataFrame:
        """The fields that it shows, unrounded."""
        patterns = [pattern for column in self.columns for pattern in (column.pattern, column.aside)]
        fields = dict.fromkeys(field for pattern in patterns for field in _fields(pattern))
        values = pd.DataFrame(
            {field: [row.get(field) for row in self.rows] for field in fields}, dtype=object
        )
        return values.assign(labels=self.labels) if self.labels else values

    @property
    def latex(self) -> str:
        """A `tabular` for the package booktabs. The caption is a comment above it."""
        heading = " & ".join(escaped(column.heading) for column in self.columns)
        caption = f"{self.caption} Labels: {self.labels}." if self.labels else self.caption
        comment = textwrap.wrap(escaped(caption), 100, break_long_words=False, break_on_hyphens=False)
        lines = [
            *(f"% {line}" for line in comment),
            rf"\begin{{tabular}}{{{self._alignments()}}}",
            r"\toprule",
            rf"{heading} \\",
            r"\midrule",
            *(" & ".join(cell.latex for cell in row) + r" \\" for row in self.cells),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def _alignments(self) -> str:
        prose_count = sum(column.is_prose for column in self.columns)
        left_over = 0.9 - _SHARE_OF_A_NARROW_COLUMN * (len(self.columns) - prose_count)
        share = max(left_over / max(prose_count, 1), _LEAST_SHARE_OF_PROSE)
        return "".join(
            rf"p{{{share:.2f}\linewidth}}"
            if column.is_prose
            else "l"
            if column.is_name or number == 0
            else "r"
            for number, column in enumerate(self.columns)
        )

    def write(self, folder: StrPath) -> None:
        """Write `<key>.tex` and `<key>.csv`."""
        with atomic(Path(folder, f"{self.key}.tex")) as partial:
            partial.write_text(self.latex, encoding="ascii")
        write_spreadsheet(self.values, Path(folder, f"{self.key}.csv"))
