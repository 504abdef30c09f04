"""A trace file as a recording that repeats. Only the time and the size of each packet are kept in memory."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from hopcast.formats.traces.capture_records import is_capture
from hopcast.formats.traces.trace_csv import count_rows, read_trace_csv
from hopcast.network.framing import Framing
from hopcast.network.traffic import Recording

MAX_PACKETS = 2_000_000
MAX_FILE_BYTES = 4 * 10**9
MAX_LENGTH_S = 24 * 3600
_PS_PER_S = 10**12
_GZIP = b"\x1f\x8b"


def read_trace(
    path: Path, capture_filter: str | None, framing: Framing, is_abstract: bool = False
) -> Recording:
    """Raises a ValueError that names the file.

    `framing` says what the sizes of a capture are to count. In a network that `is_abstract`, the packets of a
    CSV file may be larger than any real frame.
    """
    if not path.is_file():
        raise ValueError(f"there is no trace {path}")
    try:
        return _recording(*_packets(path, capture_filter, framing, is_abstract))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _packets(
    path: Path, capture_filter: str | None, framing: Framing, is_abstract: bool
) -> tuple[list[int], Sequence[int]]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_FILE_BYTES // 10**9} GB")
    with path.open("rb") as file:
        first_bytes = file.read(4)
    if is_capture(first_bytes):
        from hopcast.formats.traces.capture import count_captured, read_capture  # dpkt is slow to load

        _check_count(count_captured(path))
        return read_capture(path, capture_filter, framing)
    if first_bytes.startswith(_GZIP):
        raise ValueError("it is compressed: unpack it first")
    if path.suffix.lower() in (".pcap", ".pcapng", ".cap"):
        raise ValueError("it is empty, or is no pcap or pcapng file")
    if capture_filter:
        raise ValueError("a filter needs a capture, and this is read as CSV")
    _check_count(count_rows(path))
    return read_trace_csv(path, is_abstract)


def _check_count(packets: Iterator[object]) -> None:
    if next(islice(packets, MAX_PACKETS, None), None) is not None:
        raise ValueError(f"it has over {MAX_PACKETS:,} packets, which is the limit. Save a part of it.")


def _recording(times_ps: list[int], bits: Sequence[int]) -> Recording:
    """It starts again after a gap as long as the one that a random moment lies in: a camera's frame time."""
    first_ps = min(times_ps, default=0)
    length_ps = max(times_ps, default=0) - first_ps
    if not length_ps:
        raise ValueError("a trace needs packets at two different times or more")
    if length_ps > MAX_LENGTH_S * _PS_PER_S:
        raise ValueError(
            f"it lasts over {MAX_LENGTH_S // 3600} h, which is the limit. Check its unit of time."
        )
    since_ps = np.fromiter((time_ps - first_ps for time_ps in times_ps), np.int64)
    order = np.argsort(since_ps, kind="stable")
    gaps_s = np.diff(since_ps[order]) / _PS_PER_S
    last_gap_s = round(float(gaps_s @ gaps_s / gaps_s.sum()), 12)
    return Recording(np.append(gaps_s, last_gap_s), np.array(bits, np.int64)[order])
