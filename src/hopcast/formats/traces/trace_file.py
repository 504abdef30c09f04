"""A trace file as a recording that repeats. Only the time and the size of each packet are kept in memory."""

from itertools import islice
from pathlib import Path

import numpy as np

from hopcast.base.csv_input import NoHeaderError, cell_rows, find_header
from hopcast.base.errors import HopcastError
from hopcast.formats.traces import trace_csv, wireshark_export
from hopcast.formats.traces.capture_records import is_capture
from hopcast.formats.traces.traced import MAX_FILE_BYTES, PS_PER_S, Traced, check_count, check_length
from hopcast.network.framing import Framing
from hopcast.network.model import Network
from hopcast.network.traffic import Recording, Trace

MAX_PACKETS = 2_000_000
# The first bytes of gzip, zstd, lz4, xz, bzip2 and zip.
_PACKED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18", b"\xfd7zX", b"BZh", b"PK\3\4")


def read_trace(
    path: Path, capture_filter: str | None, framing: Framing, vlan_tags: int = 0, is_abstract: bool = False
) -> Recording:
    """Raises a ValueError that names the file.

    `framing` and `vlan_tags` say what the sizes of a capture are to count. In a network that `is_abstract`,
    the packets of a CSV file may be larger than any real frame.
    """
    if not path.is_file():
        raise ValueError(f"there is no trace {path}")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_FILE_BYTES // 10**9} GB")
        if is_capture(path):
            traced = _of_capture(path, capture_filter, framing, vlan_tags)
        else:
            _check_is_csv(path, capture_filter)
            traced = _of_csv(path, framing, vlan_tags, is_abstract)
        return _recording(traced, path.name)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def trace_notes(network: Network) -> tuple[str, ...]:
    """Return what a user should know of how its flows' traces were read."""
    traces = [flow.traffic for flow in network.flows if isinstance(flow.traffic, Trace)]
    return tuple(dict.fromkeys(note for trace in traces for note in trace.recording.notes))


def _of_capture(path: Path, capture_filter: str | None, framing: Framing, vlan_tags: int) -> Traced:
    from hopcast.formats.traces.capture import read_capture  # few networks have one

    return read_capture(path, capture_filter, framing, vlan_tags, MAX_PACKETS)


def _check_is_csv(path: Path, capture_filter: str | None) -> None:
    with path.open("rb") as file:
        if file.read(4).startswith(_PACKED):
            raise ValueError("it is compressed, and is no capture in gzip: unpack it first")
    if path.suffix.lower() in (".pcap", ".pcapng", ".cap", ".dmp", ".erf", ".snoop"):
        raise ValueError(
            "it is empty, or is no pcap or pcapng file. editcap converts other kinds of capture."
        )
    if capture_filter:
        raise ValueError("a filter needs a capture, and this is read as CSV")


def _of_csv(path: Path, framing: Framing, vlan_tags: int, is_abstract: bool) -> Traced:
    try:
        header = find_header(path, (*trace_csv.TIME_KEYS, *wireshark_export.TIME_KEYS))
    except NoHeaderError as error:
        with path.open("rb") as file:
            if not file.read(1).isdigit():
                raise
        raise HopcastError(
            f"{error}. Start it with the line time (s),size (B), or give tshark -E header=y."
        ) from None
    check_count(sum(1 for _ in islice(cell_rows(path, header), MAX_PACKETS + 1)), MAX_PACKETS)
    if wireshark_export.is_export(header):
        return wireshark_export.read_export(path, header, framing, vlan_tags)
    return trace_csv.read_trace_csv(path, header, is_abstract)


def _recording(traced: Traced, name: str) -> Recording:
    """It starts again after a gap as long as the one that a random moment lies in: a camera's frame time."""
    order = np.argsort(traced.times_ps, kind="stable")
    gaps_ps = np.diff(traced.times_ps[order])
    if not gaps_ps.any():
        raise ValueError("a trace needs packets at two different times or more")
    check_length(int(gaps_ps.sum()))
    gaps_s = gaps_ps / PS_PER_S
    last_gap_s = round(float(gaps_s @ gaps_s / gaps_s.sum()), 12)
    notes = tuple(f"In the trace {name}, {note}" for note in traced.notes)
    return Recording(np.append(gaps_s, last_gap_s), traced.bits[order], notes)
