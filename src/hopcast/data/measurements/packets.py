"""A file with a row for each packet, of any size: the columns `flow` and `latency_<unit>`.

A packet without a latency was lost. Other columns are ignored.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from hopcast.data.measurements.summary import FLOW_COLUMNS, MAX_LATENCY_S
from hopcast.errors import HopcastError
from hopcast.histogram import PS_PER_S, Floats, LatencyHistograms
from hopcast.sheets import Column, Header, name_in, seconds_per

LATENCY_COLUMNS = ("latency", "delay")
BLOCK_BYTES = 4 << 20
_NUMBER = r"^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
Block = tuple[pa.Array, pa.Array]


def _positions(path: Path, columns: Sequence[Column]) -> list[int]:
    found = [
        [i for i, column in enumerate(columns) if column.key in names]
        for names in (FLOW_COLUMNS, LATENCY_COLUMNS)
    ]
    if any(len(positions) != 1 for positions in found):
        raise HopcastError(f"{path} needs one column flow, and one column latency")
    return [positions[0] for positions in found]


def _csv_blocks(path: Path, header: Header, positions: list[int]) -> Iterator[Block]:
    names = [str(index) for index in range(len(header.columns))]
    wanted = [names[index] for index in positions]
    with csv.open_csv(
        path,
        csv.ReadOptions(column_names=names, skip_rows=header.line, block_size=BLOCK_BYTES, use_threads=False),
        csv.ParseOptions(
            delimiter=header.delimiter,
            invalid_row_handler=lambda row: "error" if row.text.strip(" \t,;") else "skip",
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted),
    ) as reader:
        for batch in reader:
            cells = pc.utf8_trim_whitespace(batch[1])
            yield batch[0], pc.replace_substring(cells, ",", ".") if header.delimiter == ";" else cells


def _numbers(cells: pa.Array) -> Floats:
    """NaN for a lost packet, and -1 for what is no latency."""
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        other = pc.if_else(pc.equal(cells, ""), "nan", "-1").cast(cells.type)
        cells = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, other)
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def read_packets(
    path: Path, columns: Sequence[Column], header: Header | None, flows: Sequence[str]
) -> pd.DataFrame:
    """The statistics of those of `flows` that the file has. `header` is a CSV file's."""
    positions, numbers = _positions(path, columns), {name: number for number, name in enumerate(flows)}
    unit_s = seconds_per(columns[positions[1]].unit, f"{path}: the column {columns[positions[1]].typed!r}")
    histograms, lost, seen = LatencyHistograms(len(flows)), np.zeros(len(flows), np.int64), 0
    try:
        for names, cells in (
            _csv_blocks(path, header, positions) if header else _parquet_blocks(path, positions)
        ):
            coded, latency_s = (
                pc.fill_null(names.cast(pa.string()), "").dictionary_encode(),
                _numbers(cells) * unit_s,
            )
            listed = [name_in(name) for name in coded.dictionary.to_pylist()]
            flow = np.array([numbers.get(name, -1 if name else -2) for name in listed], np.int32)[
                coded.indices.to_numpy()
            ]
            is_lost, is_blank = np.isnan(latency_s), (flow == -2) & np.isnan(latency_s)
            if (bad := ~is_blank & ((flow < 0) | (latency_s <= 0) | (latency_s > MAX_LATENCY_S))).any():
                row = int(bad.argmax())
                cause = f"the network has no flow {names[row].as_py()!r}"
                cause = cause if flow[row] < 0 else f"{cells[row].as_py()!r} is not a latency above 0"
                raise HopcastError(f"{path}, packet {seen + row + 1}: {cause}")
            histograms.record(flow[~is_lost], np.round(latency_s[~is_lost] * PS_PER_S).astype(np.int64))
            lost += np.bincount(flow[is_lost & ~is_blank], minlength=len(flows))
            seen += len(flow)
    except pa.ArrowException as error:
        raise HopcastError(f"{path} cannot be read as packets: {error!s:.200}") from None
    sent = histograms.counts + lost
    # A file that lists no lost packet may only have left them out.
    loss = lost / np.maximum(sent, 1) if lost.any() else np.nan
    return histograms.statistics().assign(flow=list(flows), loss=loss, place=str(path))[sent > 0]


def _parquet_blocks(path: Path, positions: list[int]) -> Iterator[Block]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        names = [file.schema_arrow.names[position] for position in positions]
        for batch in file.iter_batches(1 << 18, columns=names, use_threads=False):
            yield batch[names[0]], batch[names[1]]
