"""tsnkit's pair of CSV files: `N_topo.csv` lists the links' directions, and `N_task.csv` the streams.

Times are in ns, rates in bit/ns, and sizes in bytes with no framing beside them.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from hopcast.base import units
from hopcast.base.csv_input import (
    REMARK_COLUMNS,
    DecimalMarks,
    NoHeaderError,
    find_header,
    read_rows,
    read_text,
)
from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.document import Place
from hopcast.formats.network_file.schema import MAX_FLOWS, MAX_LINKS
from hopcast.formats.planner_files.demands import FlowEntries
from hopcast.formats.size_limits import check_matches
from hopcast.formats.tsn_files.converted import (
    ConvertedDocument,
    Ends,
    joined_directions,
    move_to_defaults,
    time_text,
)

_LINK_UNITS = {"link": "", "q_num": "", "rate": "Gbit/s", "t_proc": "ns", "t_prop": "ns"}
_STREAM_UNITS = {"stream": "", "src": "", "dst": "", "size": "B"}
_STREAM_UNITS |= dict.fromkeys(("period", "deadline", "jitter"), "ns")
_NAMES = ("link", "stream", "src", "dst")
_PARTNERS = {"topo": "task", "task": "topo"}


class _Direction(NamedTuple):
    line: int
    keys: dict[str, str]
    """Those of a network file's link that its row gives as they are."""
    processing_s: Decimal
    propagation_s: Decimal


def _has_column(path: Path, column: str) -> bool:
    try:
        find_header(path, [column])
    except NoHeaderError:
        return False
    return True


def _is_topology(path: Path) -> bool:
    return _has_column(path, "link")


def is_streams(path: Path) -> bool:
    return _has_column(path, "stream") and _has_column(path, "size")


def pair_of(path: Path, flows: Path | None) -> tuple[Path, Path]:
    """Return the files of the topology and of the flows, given either of them or both."""
    if _is_topology(path):
        return path, flows or _partner(path, "topo", "a topology, and needs --flows FILE")
    if not is_streams(path):
        raise HopcastError(
            f"{path} is no network: the only CSV file that is one is tsnkit's, with the columns "
            f"{', '.join(_LINK_UNITS)}. Give a file of flows with --flows, beside a network file."
        )
    if flows and not _is_topology(flows):
        raise HopcastError(f"{path} has tsnkit's streams: give their topology, and this file with --flows")
    return flows or _partner(path, "task", "a list of streams: give its topology, and it with --flows"), path


def _partner(path: Path, word: str, complaint: str) -> Path:
    before, found, after = path.name.rpartition(word)
    partner = path.with_name(before + _PARTNERS[word] + after)
    if not (found and partner.is_file()):
        missing = f" (there is no {partner.name} beside it)" if found else ""
        raise HopcastError(f"{path} is {complaint}{missing}")
    return partner


@contextmanager
def _blaming(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise HopcastError(f"{path}, line {line}: {error}") from None


def _rows(
    path: Path, usual_units: Mapping[str, str], needed: tuple[str, ...], most: int
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line and its filled cells, whose numbers have their units."""
    header = find_header(path, needed[:1])
    check_matches(path, read_text(path), r"\w.*", most, "rows")
    rows = read_rows(path, header, {key: key for key in usual_units} | dict.fromkeys(REMARK_COLUMNS))
    column_units = {**usual_units} | {column.key: column.unit for column in header.columns if column.unit}
    numbers = (cell for _, row in rows for key, cell in row.items() if key not in _NAMES)
    marks = DecimalMarks.of(header.delimiter, numbers)
    for line, row in rows:
        with _blaming(path, line):
            if missing := [key for key in needed if key not in row]:
                raise ValueError(f"{missing[0]} is missing")
            cells = {
                key: cell if key in _NAMES else marks.quantity(cell, column_units[key])
                for key, cell in row.items()
            }
        yield line, cells


def _id(text: str) -> str:
    """A program may have written 12 as 12.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", text))


def _ids(cell: str) -> list[str]:
    """Return those of `(0, 1)` or `[12, 15]`."""
    return [_id(word) for word in re.findall(r"[^\s,;()\[\]'\"]+", cell)]


def _time_s(row: Mapping[str, str], key: str) -> Decimal:
    try:
        time_s = units.exact_time_s(row[key])
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
    if time_s < 0:
        raise ValueError(f"{key} is negative")
    return time_s


def _directions(path: Path) -> dict[Ends, _Direction]:
    directions: dict[Ends, _Direction] = {}
    for line, row in _rows(path, _LINK_UNITS, ("link", "rate", "t_proc", "t_prop"), 2 * MAX_LINKS):
        with _blaming(path, line):
            if len(ends := tuple(_ids(row["link"]))) != 2:
                raise ValueError(f"a link is written like (0, 1), and not {row['link']!r:.40}")
            if ends in directions:
                raise ValueError(f"the link {row['link']} is in line {directions[ends].line} already")
            keys = {"rate": row["rate"]} | ({"queues": row["q_num"]} if "q_num" in row else {})
            directions[ends] = _Direction(line, keys, _time_s(row, "t_proc"), _time_s(row, "t_prop"))
    return directions


def _switch_delays_s(directions: Mapping[Ends, _Direction]) -> dict[str, Decimal]:
    """Return for each node with several neighbours the least `t_proc` of the links that lead to it."""
    neighbours: dict[str, set[str]] = {}
    least_s: dict[str, Decimal] = {}
    for (source, target), direction in directions.items():
        neighbours.setdefault(source, set()).add(target)
        neighbours.setdefault(target, set()).add(source)
        least_s[target] = min(direction.processing_s, least_s.get(target, direction.processing_s))
    return {node: delay_s for node, delay_s in least_s.items() if len(neighbours[node]) > 1}


def read_topology(path: Path) -> ConvertedDocument:
    """Return a network file without flows.

    A link's `t_proc` is spent in the switch that it leads to. What exceeds that switch's delay is the link's.
    """
    directions = _directions(path)
    delays_s = _switch_delays_s(directions)
    keys = {}
    for ends, direction in directions.items():
        extra_s = direction.processing_s - delays_s.get(ends[1], direction.processing_s)
        keys[ends] = direction.keys | {
            "delay": time_text(direction.propagation_s + extra_s),
            "framing": "none",
        }
    entries = joined_directions(keys)
    content = {
        "name": re.sub(r"[_-]topo$", "", path.stem) or path.stem,
        "defaults": {"link": move_to_defaults(entries, ("rate", "delay", "framing", "queues"))},
        "nodes": [{"name": node, "delay": time_text(delay_s)} for node, delay_s in delays_s.items()],
        "links": entries,
    }
    places: dict[Place, str] = {
        ("links", index): f", line {directions[tuple(entry['nodes'])].line}"
        for index, entry in enumerate(entries)
    }
    note = (
        f"{path.name} is read as tsnkit's: sizes count all that is sent, t_proc is the switches' delay, "
        "and jitter limits the longest latency less the shortest."
    )
    return ConvertedDocument(path, content, {}, places, (note,))


def read_streams(path: Path) -> FlowEntries:
    entries = []
    lines = []
    for line, row in _rows(path, _STREAM_UNITS, ("stream", "src", "dst", "size", "period"), MAX_FLOWS):
        with _blaming(path, line):
            senders = _ids(row["src"])
            receivers = _ids(row["dst"])
            if len(senders) != 1 or not receivers:
                raise ValueError("a stream has one node in src, and a list such as [12] or [12, 15] in dst")
            entry: dict[str, Any] = {
                "name": _id(row["stream"]),
                "from": senders[0],
                "to": receivers if len(receivers) > 1 else receivers[0],
                "period": time_text(_time_s(row, "period")),
                "packet_size": row["size"],
            }
            limits = {"max": "deadline", "variation": "jitter"}
            slo = {key: time_text(_time_s(row, column)) for key, column in limits.items() if column in row}
        entries.append(entry | ({"slo": slo} if slo else {}))
        lines.append(line)
    return FlowEntries(path, entries, lines)
