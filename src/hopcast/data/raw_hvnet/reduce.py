"""One streaming pass over a file of packets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from hopcast.errors import HopcastError
from hopcast.files import StrPath
from hopcast.histogram import Floats, Ints, LatencyHistograms
from hopcast.logs import log
from hopcast.seeds import stream

SAMPLED_GAPS = 10_000
MAX_FLOWS = 1000
MAX_BAD_SHARE = 0.01
BLOCK_BYTES = 8 << 20
_COLUMNS = {"latency": pa.int64(), "prets": pa.int64(), "dstport": pa.dictionary(pa.int32(), pa.string())}


class GapSample:
    """A uniform sample of one flow's inter-send times: those that drew the lowest random keys."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.count = 0
        self.gaps_s: Floats = np.empty(0)
        self._keys: Floats = np.empty(0)
        self._last_ns: Ints = np.empty(0, np.int64)
        self._rng = rng

    def add(self, sent_ns: Ints) -> None:
        gaps_ns = np.diff(sent_ns, prepend=self._last_ns)
        gaps_ns, self._last_ns = gaps_ns[gaps_ns > 0], sent_ns[-1:].copy()
        self.count += len(gaps_ns)
        keys = self._rng.random(len(gaps_ns))
        lucky = keys < (self._keys[-1] if len(self._keys) == SAMPLED_GAPS else 1)
        if lucky.any():
            keys, gaps_s = np.append(self._keys, keys[lucky]), np.append(self.gaps_s, gaps_ns[lucky] / 1e9)
            kept = np.argsort(keys, kind="stable")[:SAMPLED_GAPS]
            self._keys, self.gaps_s = keys[kept], gaps_s[kept]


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
    histograms = LatencyHistograms(MAX_FLOWS)
    samples: dict[int, GapSample] = {}
    rows = 0
    try:
        for block in _blocks(path):
            rows += len(block)
            block = block.drop_null()
            ports = block["dstport"].combine_chunks()
            numbers = np.array([_flow_number(port) for port in ports.dictionary.to_pylist()], np.int16)
            flows, latency_ns = numbers[ports.indices.to_numpy()], block["latency"].to_numpy()
            good = (flows >= 0) & (latency_ns > 0) & (latency_ns < 10**15)
            flows, sent_ns = flows[good], block["prets"].to_numpy()[good]
            histograms.record(flows.astype(np.int32), latency_ns[good] * 1000)
            by_flow = np.split(sent_ns[np.argsort(flows, kind="stable")], np.cumsum(np.bincount(flows))[:-1])
            for flow, times_ns in enumerate(by_flow):
                if len(times_ns):
                    if flow not in samples:
                        samples[flow] = GapSample(stream(0, "gaps", network, flow))
                    samples[flow].add(times_ns)
    except (pa.ArrowInvalid, pa.ArrowKeyError) as error:
        raise HopcastError(f"{path} is not an HVNet packet file: {error}") from None
    bad = rows - histograms.counts.sum()
    log.info("%s: %d rows, of which %d have no flow or no positive latency", network, rows, bad)
    if bad > MAX_BAD_SHARE * rows:
        raise HopcastError(f"{path}: {bad} of {rows} rows have no flow in dstport, or no positive latency")
    seen = sorted(samples)
    frame = histograms.to_frame().iloc[seen].reset_index(drop=True)
    gaps = pd.Series([samples[flow].gaps_s for flow in seen], dtype=object)
    return frame.assign(gap_count=[samples[flow].count for flow in seen], sampled_gaps_s=gaps)
