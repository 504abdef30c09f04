"""A command's table as a CSV, JSON or Parquet file."""

import json
import math
from pathlib import Path

import pandas as pd

from hopcast.answers.forecast_table import TRANSFER_FORECAST_FIELDS
from hopcast.base.forked_work import in_forks
from hopcast.base.parallel import Report, usable_cores
from hopcast.tables.latency_tables import TRANSFER_FIELDS
from hopcast.tables.spreadsheet import without_formulas
from hopcast.tables.table import Table

_TRANSFER_COLUMNS = [field.name for field in (*TRANSFER_FIELDS, *TRANSFER_FORECAST_FIELDS)]
ROWS_AT_ONCE = 5000


def _write_csv(rows: pd.DataFrame, path: Path) -> None:
    """Numbers take long to become text, so the parts of a long table go to all cores."""

    def text(start: int, _: Report) -> str:
        return without_formulas(rows.iloc[start : start + ROWS_AT_ONCE]).to_csv(
            index=False, header=start == 0
        )

    starts = range(0, max(len(rows), 1), ROWS_AT_ONCE)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(in_forks(text, starts, min(usable_cores(), len(starts))))


def write_output(table: Table, frame: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        table.write(frame, path)
        return
    if "transfers" in frame and frame["transfers"].isna().all():  # dozens of columns would be empty
        frame = frame.drop(columns=_TRANSFER_COLUMNS, errors="ignore")
    origin = "origin" if "source" in table.columns else "source"  # a link has a source of its own
    rows = frame.assign(**{origin: frame.attrs["source"]})
    if path.suffix.lower() == ".json":
        finite = rows.notna() & (rows != math.inf)  # JSON has no infinity
        records = rows.astype(object).where(finite, None).to_dict("records")
        path.write_text(json.dumps(records, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    else:
        _write_csv(rows, path)
