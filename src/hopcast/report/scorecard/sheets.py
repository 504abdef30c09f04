"""The judged claims of each paper, and the file that holds them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter

from hopcast.base.files import StrPath, atomic
from hopcast.report.scorecard.claim import Row, Status


@dataclass(frozen=True)
class Sheet:
    """One paper's part of the scorecard."""

    key: str
    title: str
    citation: str
    rows: list[Row]

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows of each status."""
        counts = Counter(row.status for row in self.rows)
        return {status: counts[status] for status in get_args(Status)}


_SHEETS = TypeAdapter(list[Sheet])


def write_sheets(sheets: Sequence[Sheet], path: StrPath) -> None:
    with atomic(path) as partial:
        partial.write_bytes(_SHEETS.dump_json(list(sheets), indent=1))


def read_sheets(path: StrPath) -> list[Sheet]:
    return _SHEETS.validate_json(Path(path).read_bytes())
