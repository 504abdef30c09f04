"""A command's table as a CSV, JSON or Parquet file."""

import json
import math
from pathlib import Path

import pandas as pd

from hopcast.tables.spreadsheet import without_formulas
from hopcast.tables.table import Table


def write_output(table: Table, frame: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        table.write(frame, path)
        return
    origin = "origin" if "source" in table.columns else "source"  # a link has a source of its own
    rows = frame.assign(**{origin: frame.attrs["source"]})
    if path.suffix.lower() == ".json":
        finite = rows.notna() & (rows != math.inf)  # JSON has no infinity
        records = rows.astype(object).where(finite, None).to_dict("records")
        path.write_text(json.dumps(records, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    else:
        without_formulas(rows).to_csv(path, index=False)
