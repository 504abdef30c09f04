"""CSV files that people open in a spreadsheet."""

import pandas as pd

from hopcast.base.files import StrPath
from hopcast.tables.table import write_csv

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each text that a spreadsheet would run as a formula."""
    guarded = frame.copy()
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        guarded[name] = pd.Series(map(_as_text, column), column.index, object)
    return guarded.rename(columns=_as_text)


def write_spreadsheet(frame: pd.DataFrame, path: StrPath) -> None:
    write_csv(without_formulas(frame), path)
