"""Any of the forms, as the statistics table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hopcast.base.csv_input import (
    UNIT_PATTERN,
    Column,
    Header,
    NoHeaderError,
    cell_rows,
    check_size,
    find_header,
    name_in,
    read_rows,
    read_text,
    renamed,
    seconds_per,
)
from hopcast.base.errors import HopcastError, some
from hopcast.formats.hgrm import ListingError, hgrm_statistics
from hopcast.formats.measurements.columns import (
    FLOW_COLUMNS,
    LATENCY_STATISTICS,
    as_latency,
    canonical,
    holds_round_trips,
)
from hopcast.formats.measurements.floor import check_floors
from hopcast.formats.measurements.packet_files import read_packets
from hopcast.formats.measurements.summary import summary_keys, summary_table
from hopcast.formats.measurements.tool_outputs import TOOLS, tool_of
from hopcast.formats.measurements.tools.text import head_of, is_packed
from hopcast.formats.network_file.schema import MAX_FLOWS
from hopcast.network.model import Network
from hopcast.tables.latency_tables import FLOW_STATISTICS
from hopcast.tables.statistics import LATENCIES

_HDR_ENDINGS = (".hgrm", ".hlog")
_LISTING_NAME = re.compile(rf"(?P<flow>.+?)(?P<rtt>[._-]rtt)?[._-](?P<unit>{UNIT_PATTERN})", re.IGNORECASE)
_ONLY_FOR_CALIBRATION = (
    "and a learnt model takes one-way latencies. "
    "Round trips calibrate the simulation, in hopcast calibrate or with predict's default model."
)
# A flow that comes twice shows a list of packets. Misspelt names in the first rows must not hide that.
_SPARE_ROWS = 100
_STARTS = ("from", "src")
_ENDS = ("to", "dst", "destination", "target")


def read_measurements(
    paths: Path | Sequence[Path], network: Network, sending_share: float | None = None
) -> pd.DataFrame:
    """A row for each flow of the network, null where it was not measured.

    `attrs["notes"]` has sentences for the user, such as the columns that were not used.
    A latency that its path rules out is refused, so `network` should hold no estimated delay
    (`Case.stated_network`). `sending_share` is the share of a path's store-and-forward sending time
    that the equipment cannot go below, if that is known.
    """
    tables = []
    for path in [paths] if isinstance(paths, Path) else paths:
        tables.append(read_table(path, network))
        if tables[-1].is_round_trips:
            raise HopcastError(f"{path} holds round trips, {_ONLY_FOR_CALIBRATION}")
    return one_way_table(tables, network, sending_share)


@dataclass(frozen=True)
class MeasuredTable:
    rows: pd.DataFrame
    """With `flow`, the `place` for messages, and any statistics."""
    notes: list[str]
    is_round_trips: bool = False
    """If so, `flow` may also name two nodes, and the rows may have a payload."""


def is_listing(path: Path) -> bool:
    return path.suffix.lower() in _HDR_ENDINGS and path.is_file()


def read_table(path: Path, network: Network) -> MeasuredTable:
    if not path.exists():
        raise HopcastError(f"{path} does not exist")
    flows = [flow.name for flow in network.flows]
    if path.is_dir() or is_listing(path):
        table = _from_hgrm(path)
    elif tool := tool_of(path):
        raise _of_tool(path, tool)
    elif is_packed(path):
        raise HopcastError(f"{path} is packed: unpack it first")
    elif path.suffix.lower() == ".parquet":
        table = _from_parquet(path, flows)
    else:
        table = _from_csv(path, flows)
    if table.rows.reindex(columns=[*LATENCIES, "loss"]).isna().to_numpy().all():
        raise HopcastError(f"{path} holds no latency and no loss")
    return table


def _of_tool(path: Path, tool: str) -> HopcastError:
    return HopcastError(f"{path} holds round trips from {tool}, {_ONLY_FOR_CALIBRATION}")


def one_way_table(
    tables: Sequence[MeasuredTable], network: Network, sending_share: float | None
) -> pd.DataFrame:
    flows = [flow.name for flow in network.flows]
    measured = pd.concat([pd.DataFrame(columns=["flow", "place"]), *(table.rows for table in tables)])
    notes = [note for table in tables for note in table.notes]
    if (faulty := ~measured["flow"].isin(flows) | measured["flow"].duplicated()).any():
        place, name = measured.loc[faulty, ["place", "flow"]].iloc[0]
        cause = f"flow {name} is given twice" if name in flows else f"the network has no flow {name!r}"
        raise HopcastError(f"{place}: {cause}")
    check_floors(measured, network, sending_share)
    table = (
        measured.drop(columns="place").set_index("flow").reindex(pd.Index(flows, name="flow")).reset_index()
    )
    table = FLOW_STATISTICS.conform(table.assign(network=network.name))
    table.attrs["notes"] = tuple(notes)
    return table


def _lists_packets(columns: Sequence[Column], first_flows: Sequence[object]) -> bool:
    """Whether a column `latency` holds single packets. In a summary it holds each flow's mean.

    `first_flows` are the flow cells of more rows than a summary could have, or of all.
    """
    keys = {column.key for column in columns if column.key}
    if "latency" not in keys or keys & LATENCY_STATISTICS.keys():
        return False
    if len(set(first_flows)) < len(first_flows):
        return True
    return any(column.key == "seq" or (column.key == "sent" and column.unit) for column in columns)


def _flow_position(path: Path, columns: Sequence[Column]) -> int:
    keys = [column.key for column in columns]
    if "flow" not in keys:
        raise HopcastError(f"{path} needs a column flow")
    return keys.index("flow")


def _header_advice(path: Path) -> str:
    """What a file without a column `flow` may be, by the numbers in its rows."""
    rows = [re.split(r"\s*[;|]\s*|,?\s+", line.strip()) for line in head_of(path).split("\n") if line.strip()]
    if all(len(cells) == 1 for cells in rows):
        rows = [cells[0].split(",") for cells in rows]
    widths = [len(cells) for cells in rows if all(re.fullmatch(r"\d[\d.,e+-]*", cell) for cell in cells)]
    if 2 * len(widths) < len(rows):
        return f"Nor is it the output of a tool that is read: {', '.join(sorted(TOOLS))}."
    if max(widths, default=1) == 1:
        return (
            "If it lists latencies, give it the columns `flow` and `latency (us)`, or `flow` and `rtt (ms)`."
        )
    return (
        "If it is a histogram, give it the columns `flow`, `latency (us)` and `count`, "
        "with `rtt` in place of `latency` for round trips."
    )


def _from_csv(path: Path, flows: list[str]) -> MeasuredTable:
    try:
        header = find_header(path, (*FLOW_COLUMNS, *_STARTS, *_ENDS))
    except NoHeaderError as error:
        raise HopcastError(f"{error}. {_header_advice(path)}") from None
    columns = [canonical(column) for column in header.columns]
    if is_round_trips := holds_round_trips(columns):
        check_size(path)
        columns = [as_latency(column) for column in columns]
    header = replace(header, columns=columns)
    if is_round_trips and not any(column.key == "flow" for column in columns):
        return MeasuredTable(*_between_nodes(path, header), is_round_trips)
    position = _flow_position(path, columns)
    rows = islice(cell_rows(path, header), None if is_round_trips else len(flows) + _SPARE_ROWS)
    names = [name_in(cells[position]) for _, cells in rows if position < len(cells)]
    if _lists_packets(columns, names):
        known = list(dict.fromkeys(filter(None, names))) if is_round_trips else flows
        return MeasuredTable(*read_packets(path, columns, header, known), is_round_trips)
    placed = [(f"{path}, line {line}", row) for line, row in read_rows(path, header, summary_keys(columns))]
    return MeasuredTable(*summary_table(path, columns, placed, header.delimiter), is_round_trips)


def _between_nodes(path: Path, header: Header) -> tuple[pd.DataFrame, list[str]]:
    """A summary of round trips, with the columns `from` and `to`."""
    ends = dict.fromkeys((*_STARTS, "source"), "from") | dict.fromkeys(_ENDS, "to")
    rows: dict[str, tuple[str, dict[str, str]]] = {}
    for line, row in read_rows(path, header, summary_keys(header.columns) | ends):
        if "from" not in row or "to" not in row:
            raise HopcastError(f"{path}, line {line}: a round trip needs a flow, or from and to")
        name = f"{name_in(row.pop('from'))}->{name_in(row.pop('to'))}"
        if name in rows:
            raise HopcastError(
                f"{path}, line {line}: {name} is given twice. If the rows are single packets, "
                f"put {name} into one column flow."
            )
        rows[name] = (f"{path}, line {line}", row | {"flow": name})
    columns = [column for column in header.columns if column.key not in ends]
    return summary_table(path, columns, list(rows.values()), header.delimiter)


def _from_parquet(path: Path, flows: list[str]) -> MeasuredTable:
    try:
        with pq.ParquetFile(path) as file:
            typed = file.schema_arrow.names
            # pandas stores its index as __index_level_0__.
            columns = [canonical(Column.named("" if name.startswith("__") else name)) for name in typed]
            flow_column = typed[_flow_position(path, columns)]
            if is_round_trips := holds_round_trips(columns):
                check_size(path)
                columns = [as_latency(column) for column in columns]
                flows = [
                    name_in(str(name)) for name in file.read([flow_column]).column(0).unique().drop_null()
                ]
            first = next(file.iter_batches(len(flows) + 1, columns=[flow_column]), None)
            if _lists_packets(columns, [] if first is None else list(map(str, first.column(0)))):
                return MeasuredTable(*read_packets(path, columns, None, flows), is_round_trips)
            if file.metadata.num_rows > MAX_FLOWS:
                raise HopcastError(f"{path} is a summary with over {MAX_FLOWS:,} rows, the limit of flows")
            records = file.read().to_pylist()
    except pa.ArrowException:
        raise HopcastError(f"{path} is not a Parquet file, or is damaged") from None
    names = renamed(str(path), columns, summary_keys(columns))
    rows = []
    for number, record in enumerate(records, 1):
        cells = zip(names, record.values(), strict=True)
        row = {name: str(value) for name, value in cells if name and not np.any(pd.isna(value))}
        rows.append((f"{path}, row {number}", row))
    return MeasuredTable(*summary_table(path, columns, rows, ","), is_round_trips)


def _from_hgrm(path: Path) -> MeasuredTable:
    """The format has no unit, so each file is named `<flow>.<unit>.hgrm`, or `<flow>.rtt.<unit>.hgrm`."""
    files = sorted(each for each in path.iterdir() if each.name[0] != ".") if path.is_dir() else [path]
    listings = list(filter(is_listing, files))
    if not listings:
        raise HopcastError(f"{path} holds no file <flow>.<unit>.hgrm")
    rows = []
    notes = []
    is_round_trips = False
    for file in listings:
        if tool := tool_of(file):
            raise _of_tool(file, tool)
        name = _LISTING_NAME.fullmatch(file.stem)
        unit_s = seconds_per(name["unit"], str(file)) if name else 1
        # The file is read first, since a better name would not mend a fault inside it.
        try:
            statistics, file_notes = hgrm_statistics(read_text(file), unit_s)
        except ListingError as error:
            raise HopcastError(f"{file}: {error}") from None
        if not name:
            raise HopcastError(
                f"{file}: the format has no unit, so name it <flow>.<unit>.hgrm, as in video.us.hgrm"
            )
        is_round_trips |= bool(name["rtt"])
        rows.append({"flow": name_in(name["flow"]), "place": str(file)} | statistics)
        notes += [f"{file}: {note}." for note in file_notes]
    if others := [file.name for file in files if file not in listings]:
        notes.append(f"{path}: only .hgrm files are read, so these are not used: {some(others)}.")
    return MeasuredTable(pd.DataFrame(rows), notes, is_round_trips)


def lists_round_trips(path: Path) -> bool:
    """Whether this is a listing whose name says so."""
    name = _LISTING_NAME.fullmatch(path.stem)
    return is_listing(path) and bool(name and name["rtt"])
