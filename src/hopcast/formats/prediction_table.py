"""A table of predictions that outside code made, as Parquet or CSV."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hopcast.base import units
from hopcast.base.csv_input import (
    REMARK_COLUMNS,
    Column,
    DecimalMarks,
    find_header,
    name_in,
    read_rows,
    renamed,
)
from hopcast.base.errors import HopcastError, did_you_mean, some
from hopcast.tables.statistics import ANY_TARGETS, short_name
from hopcast.tables.table import key_names

_NAMES = ("network", "flow", "target")
KEY = ("seed", *_NAMES)
_NUMBERS = ("seed", "predicted", "lower", "upper")
_COLUMNS: dict[str, str | None] = {name: name for name in (*_NAMES, *_NUMBERS)}
# A study's own table of predictions has these too. They are not read.
_COLUMNS |= dict.fromkeys(("experiment", "model", "actual", *REMARK_COLUMNS))
_TARGETS = {spelling: name for name in ANY_TARGETS for spelling in (name, short_name(name))}


def read_prediction_table(path: Path) -> pd.DataFrame:
    """Its rows in SI units, with `seed` 0 and no interval unless it has those columns."""
    rows = _from_parquet(path) if path.suffix.lower() == ".parquet" else _from_csv(path)
    if "seed" not in rows:
        rows["seed"] = 0
    rows = rows.reindex(columns=[*KEY, "predicted", "lower", "upper"])
    if lacking := [name for name in (*KEY, "predicted") if rows[name].isna().any()]:
        raise HopcastError(f"{path} lacks {some(lacking)}, in all its rows or in some")
    try:
        rows = rows.astype(dict.fromkeys(_NUMBERS, np.float64) | dict.fromkeys(_NAMES, str))
    except (TypeError, ValueError):
        raise HopcastError(f"{path}: {some(_NUMBERS)} must be numbers") from None
    if unknown := [name for name in rows["target"].unique() if name.lower() not in _TARGETS]:
        raise HopcastError(
            f"{path}: there is no target {unknown[0]!r} ({did_you_mean(unknown[0], ANY_TARGETS)})"
        )
    if not (rows["seed"].between(0, 2**32) & (rows["seed"] % 1 == 0)).all():
        raise HopcastError(f"{path}: a seed must be a whole number of 0 or more")
    rows = rows.assign(target=rows["target"].str.lower().map(_TARGETS), seed=rows["seed"].astype(np.int64))
    _check_values(path, rows)
    return rows


def _check_values(path: Path, rows: pd.DataFrame) -> None:
    faults = {
        "twice": rows.duplicated(list(KEY)),
        "with a prediction that is not a finite number": ~np.isfinite(rows["predicted"]),
        "with only one end of an interval": rows["lower"].isna() != rows["upper"].isna(),
        "with lower above upper": rows["lower"] > rows["upper"],
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise HopcastError(f"{path} has {key_names(rows[is_faulty], _NAMES)} {fault}")


def _refuse_units(path: Path, columns: list[Column]) -> None:
    if with_units := [column.typed for column in columns if column.unit]:
        raise HopcastError(f"{path}: give {some(with_units)} in SI units, and no unit in a column's name")


def _from_parquet(path: Path) -> pd.DataFrame:
    try:
        rows = pd.read_parquet(path)
    except pa.ArrowException:
        raise HopcastError(f"{path} is not a Parquet file, or is damaged") from None
    rows = rows.reset_index(drop=not any(rows.index.names))
    columns = [Column.named(str(name)) for name in rows.columns]
    _refuse_units(path, columns)
    names = renamed(str(path), columns, _COLUMNS)
    return pd.DataFrame({name: rows[typed] for name, typed in zip(names, rows.columns, strict=True) if name})


def _from_csv(path: Path) -> pd.DataFrame:
    header = find_header(path, ["predicted"])
    _refuse_units(path, header.columns)
    lines = read_rows(path, header, _COLUMNS)
    marks = DecimalMarks.of(
        header.delimiter, (row[key] for _, row in lines for key in _NUMBERS if key in row)
    )
    rows = []
    for line, row in lines:
        try:
            numbers = {key: units.number(marks.quantity(row[key], "")) for key in _NUMBERS if key in row}
        except ValueError as error:
            raise HopcastError(f"{path}, line {line}: {error}") from None
        rows.append({key: name_in(cell) for key, cell in row.items()} | numbers)
    return pd.DataFrame(rows)
