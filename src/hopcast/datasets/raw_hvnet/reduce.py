"""Reducing a file of packets. The archive sorts its rows by latency, so they are first put in time order."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.base.logs import log
from hopcast.datasets.raw_hvnet.time_order import PACKET, Packets, in_time_order
from hopcast.measure.reduction import Reduction

MAX_FLOWS = 1000
MAX_BAD_SHARE = 0.01
MAX_REPEATED_SHARE = 0.5
GAP_ORDER = "gap_order"  # a key of the reduced table's attrs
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


def _packets(block: pa.Table) -> Packets:
    """The rows that have a flow, a send time and a positive latency."""
    block = block.drop_null()
    ports = block["dstport"].combine_chunks()
    numbers = np.array([_flow_number(port) for port in ports.dictionary.to_pylist()], np.int16)
    packets = np.empty(len(block), PACKET)
    packets["flow"] = numbers[ports.indices.to_numpy()]
    packets["sent_ns"] = block["prets"].to_numpy()
    packets["latency_ns"] = block["latency"].to_numpy()
    return packets[(packets["flow"] >= 0) & (packets["latency_ns"] > 0) & (packets["latency_ns"] < 10**15)]


def reduce_packets(path: StrPath, network: str, scratch_folder: Path | None = None) -> pd.DataFrame:
    """Rows of the histograms table, for the flows that the file has. Its rows may be in any order.

    They are sorted in `scratch_folder`, or else beside the file, since /tmp may be held in memory.
    """
    block_rows = []

    def usable() -> Iterator[Packets]:
        for block in _blocks(path):
            block_rows.append(len(block))
            yield _packets(block)

    reduction = Reduction(network, MAX_FLOWS)
    try:
        for packets in in_time_order(usable(), scratch_folder or Path(path).parent):
            reduction.add(packets["flow"], packets["sent_ns"], packets["latency_ns"])
    except (pa.ArrowInvalid, pa.ArrowKeyError) as error:
        raise HopcastError(f"{path} is not an HVNet packet file: {error}") from None
    flows = reduction.rows()
    rows = sum(block_rows)
    bad = rows - flows["count"].sum()
    log.info("%s: %d rows, of which %d have no flow or no positive latency", network, rows, bad)
    if bad > MAX_BAD_SHARE * rows:
        raise HopcastError(f"{path}: {bad} of {rows} rows have no flow in dstport, or no positive latency")
    repeated = (flows["count"] - 1 - flows["gap_count"]).sum()
    log.info("%s: %d packets have the send time of another in their flow", network, repeated)
    if repeated > MAX_REPEATED_SHARE * rows:
        raise HopcastError(f"{path}: {repeated} of {rows} rows repeat a send time (prets) of their flow")
    flows.attrs[GAP_ORDER] = "time"
    return flows


def has_sound_gaps(flows: pd.DataFrame) -> bool:
    """Whether a stored reduction took its gaps in time order. hopcast 0.2 took them in the file's order."""
    return GAP_ORDER in flows.attrs
