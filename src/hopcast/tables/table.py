"""Parquet tables with a declared schema, a unique key, a format version and a note of their source."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hopcast.base.errors import HopcastError, some
from hopcast.base.files import StrPath, atomic

FORMAT_VERSION = 1
# pandas.read_parquet turns this entry of a file's metadata into DataFrame.attrs.
_ATTRS = b"PANDAS_ATTRS"

TEXT = pa.string()
NUMBER = pa.float64()
COUNT = pa.int64()


def required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


def optional(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind)


@dataclass(frozen=True)
class Table:
    """A kind of table. Optional columns that a frame or a file lacks are null."""

    name: str
    key: tuple[str, ...]
    fields: tuple[pa.Field, ...]
    also_reads: str = ""
    """Another kind of table, whose files can stand for this one."""

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self.fields]

    @cached_property
    def _schema(self) -> pa.Schema:
        return pa.schema(self.fields)

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Check a frame, and return it with the schema's columns, order and types."""
        conformed: pd.DataFrame = self._to_arrow(frame).to_pandas(use_threads=False)
        conformed.attrs = dict(frame.attrs)
        return conformed

    def metadata(self, attrs: Mapping[Any, Any]) -> dict[bytes, str]:
        """Return what a Parquet file of this kind says about itself."""
        stamped = {**attrs, "table": self.name, "format_version": FORMAT_VERSION}
        return {_ATTRS: json.dumps(stamped, sort_keys=True)}

    def write(self, frame: pd.DataFrame, path: StrPath, **sources: str) -> None:
        """Write a frame. `sources` say where its numbers came from, and come back as `attrs`."""
        import pyarrow.parquet as pq  # most commands read and write no Parquet

        table = self._to_arrow(frame).replace_schema_metadata(self.metadata({**frame.attrs, **sources}))
        with atomic(path) as partial:
            pq.write_table(table, partial, compression="zstd")

    def read(self, path: StrPath) -> pd.DataFrame:
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(Path(path), pre_buffer=False) as file:
                table = file.read(use_threads=False)
        except pa.ArrowInvalid:
            raise HopcastError(f"{path} is not a Parquet file, or is damaged") from None
        attrs = json.loads((table.schema.metadata or {}).get(_ATTRS, b"{}"))
        if attrs.get("table") not in (self.name, self.also_reads or self.name):
            raise HopcastError(f"{path} is not a {self.name} table")
        if attrs["format_version"] > FORMAT_VERSION:
            raise HopcastError(f"{path} has table format {attrs['format_version']}: it needs a newer hopcast")
        frame = table.to_pandas(use_threads=False)
        frame.attrs = {key: value for key, value in attrs.items() if key not in ("table", "format_version")}
        if not table.schema.equals(self._schema):  # such as a file of an earlier release
            return self.conform(frame)
        self._refuse_repeated_keys(table, frame)
        return frame

    def _to_arrow(self, frame: pd.DataFrame) -> pa.Table:
        # The bare arrays: each call on a Series takes longer than converting a small table's column.
        arrays = {name: series.values for name, series in frame.items()}
        known = set(self._schema.names)
        if unknown := [str(name) for name in arrays if name not in known]:
            raise HopcastError(f"the {self.name} table has no column {some(unknown)}")
        columns = []
        for field in self.fields:
            if field.name in arrays and not pd.isna(arrays[field.name]).all():
                column = pa.array(arrays[field.name], type=field.type, from_pandas=True)
            else:
                column = pa.nulls(len(frame), field.type)
            if column.null_count and not field.nullable:
                raise HopcastError(f"the {self.name} table lacks {field.name} in {column.null_count} rows")
            columns.append(column)
        table = pa.table(columns, schema=self._schema)
        self._refuse_repeated_keys(table, frame)
        return table

    def _refuse_repeated_keys(self, table: pa.Table, frame: pd.DataFrame) -> None:
        """Both hold the same rows. The table is quicker to search, and the frame gives the message."""
        key_numbers = np.zeros(len(table), np.int64)
        for name in self.key:
            encoded = table[name].combine_chunks().dictionary_encode(null_encoding="encode")
            key_numbers, _ = pd.factorize(key_numbers * len(encoded.dictionary) + encoded.indices.to_numpy())
        if (doubled := pd.Index(key_numbers).duplicated()).any():
            key = tuple(name for name in self.key if name in frame)
            raise HopcastError(f"the {self.name} table has {key_names(frame[doubled], key)} twice")


def key_names(frame: pd.DataFrame, key: tuple[str, ...]) -> str:
    """The first few rows of a frame by their key, for a message: 'nw-0/f1, nw-0/f2'."""
    return some("/".join(map(str, row)) for row in frame[list(key)].itertuples(index=False))


def all_sources(sources: Iterable[str]) -> str:
    """Several notes of a source as one, in which none stands twice."""
    return " and ".join(dict.fromkeys(part for source in sources for part in source.split(" and ")))


def write_csv(frame: pd.DataFrame, path: StrPath) -> None:
    with atomic(path) as partial:
        frame.to_csv(partial, index=False)


def read_one_csv(paths: Sequence[StrPath]) -> pd.DataFrame:
    (path,) = paths
    return read_csv(path)


def read_csv(path: StrPath) -> pd.DataFrame:
    """A table that `write_csv` wrote. An experiment or a model may be named 007, or NA."""
    return pd.read_csv(Path(path), converters={"experiment": str, "model": str})
