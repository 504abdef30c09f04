"""One streaming pass over a file of packets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from hopcast.data.reduction import Reduction
from hopcast.errors import HopcastError
from hopcast.files import StrPath
from hopcast.logs import log

MAX_FLOWS = 1000
MAX_BAD_SHARE = 0.01
BLOCK_BYTES = 8 << 20
_COLUMNS = {"latency": pa.int64(), "prets": pa.int64(), "dstport": pa.dictionary(pa.int32(), pa.string())}


def _flow_number(port: str) -> int:
    """The text of a port, such as \\1007, ends in the flow's number plus one. -1 for any other."""
    digits = port[3:]
    return int(digits) - 1 if digits.isdecimal() and int(digits) <= MAX_FLOWS else -1


def _blocks(path: StrPath) -> Iterator[pa.Table]:
    """Whole lines, a block at a time."""
    with Path(path).open("rb") as file:
        header = file.readline(BLOCK_BYTES)
        while lines := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
            yield csv.read_csv(
                pa.BufferReader(header + lines),
                csv.ReadOptions(use_threads=False, block_size=4 * BLOCK_BYTES),
                convert_options=csv.ConvertOptions(column_types=_COLUMNS, include_columns=list(_COLUMNS)),
            )


def reduce_packets(path: StrPath, network: str) -> pd.DataFrame:
    """Rows of the histograms table, for the flows that the file has."""
    reduction, rows = Reduction(network, MAX_FLOWS), 0
    try:
        for block in _blocks(path):
            rows += len(block)
            block = block.drop_null()
            ports = block["dstport"].combine_chunks()
            numbers = np.array([_flow_number(port) for port in ports.dictionary.to_pylist()], np.int16)
            flows, latency_ns = numbers[ports.indices.to_numpy()], block["latency"].to_numpy()
            good = (flows >= 0) & (latency_ns > 0) & (latency_ns < 10**15)
            reduction.add(flows[good], block["prets"].to_numpy()[good], latency_ns[good])
    except (pa.ArrowInvalid, pa.ArrowKeyError) as error:
        raise HopcastError(f"{path} is not an HVNet packet file: {error}") from None
    bad = rows - reduction.histograms.counts.sum()
    log.info("%s: %d rows, of which %d have no flow or no positive latency", network, rows, bad)
    if bad > MAX_BAD_SHARE * rows:
        raise HopcastError(f"{path}: {bad} of {rows} rows have no flow in dstport, or no positive latency")
    return reduction.rows()
