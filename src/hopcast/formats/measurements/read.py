"""Any of the forms, as the statistics table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hopcast.base.csv_input import (
    UNIT_PATTERN,
    Column,
    cell_rows,
    find_header,
    name_in,
    read_rows,
    renamed,
    seconds_per,
)
from hopcast.base.errors import HopcastError, some
from hopcast.formats.hgrm import hgrm_statistics
from hopcast.formats.measurements.columns import FLOW_COLUMNS, LATENCY_STATISTICS, canonical, check_one_way
from hopcast.formats.measurements.floor import check_floors
from hopcast.formats.measurements.packet_files import read_packets
from hopcast.formats.measurements.summary import summary_keys, summary_table
from hopcast.formats.network_file.schema import MAX_FLOWS
from hopcast.network.model import Network
from hopcast.tables.latency_tables import FLOW_STATISTICS
from hopcast.tables.statistics import LATENCIES

_HDR_ENDINGS = (".hgrm", ".hlog")


def read_measurements(path: Path, network: Network, sending_share: float | None = None) -> pd.DataFrame:
    """A row for each flow of the network, null where it was not measured.

    `attrs["notes"]` has sentences for the user, such as the columns that were not used.
    A latency that its path rules out is refused, so `network` should hold no estimated delay
    (`Case.stated_network`). `sending_share` is the share of a path's store-and-forward sending time
    that the equipment cannot go below, if that is known.
    """
    if not path.exists():
        raise HopcastError(f"{path} does not exist")
    flows = [flow.name for flow in network.flows]
    if path.is_dir() or path.suffix.lower() in _HDR_ENDINGS:
        measured, notes = _from_hgrm(path)
    elif path.suffix.lower() == ".parquet":
        measured, notes = _from_parquet(path, flows)
    else:
        measured, notes = _from_csv(path, flows)
    if measured.reindex(columns=[*LATENCIES, "loss"]).isna().to_numpy().all():
        raise HopcastError(f"{path} holds no latency and no loss")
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


def _from_csv(path: Path, flows: list[str]) -> tuple[pd.DataFrame, list[str]]:
    header = find_header(path, FLOW_COLUMNS)
    columns = [canonical(column) for column in header.columns]
    header = replace(header, columns=columns)
    check_one_way(path, columns)
    position = _flow_position(path, columns)
    first_rows = islice(cell_rows(path, header), len(flows) + 1)
    if _lists_packets(columns, [cells[position] for _, cells in first_rows if position < len(cells)]):
        return read_packets(path, columns, header, flows)
    rows = [(f"{path}, line {line}", row) for line, row in read_rows(path, header, summary_keys(columns))]
    return summary_table(path, columns, rows, header.delimiter)


def _from_parquet(path: Path, flows: list[str]) -> tuple[pd.DataFrame, list[str]]:
    try:
        with pq.ParquetFile(path) as file:
            typed = file.schema_arrow.names
            # pandas stores its index as __index_level_0__.
            columns = [canonical(Column.named("" if name.startswith("__") else name)) for name in typed]
            check_one_way(path, columns)
            flow_column = typed[_flow_position(path, columns)]
            first = next(file.iter_batches(len(flows) + 1, columns=[flow_column]), None)
            if _lists_packets(columns, [] if first is None else list(map(str, first.column(0)))):
                return read_packets(path, columns, None, flows)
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
    return summary_table(path, columns, rows, ",")


def _from_hgrm(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The format has no unit, so each file is named `<flow>.<unit>.hgrm`."""
    files = sorted(each for each in path.iterdir() if each.name[0] != ".") if path.is_dir() else [path]
    listings = [file for file in files if file.suffix.lower() in _HDR_ENDINGS and file.is_file()]
    if not listings:
        raise HopcastError(f"{path} holds no file <flow>.<unit>.hgrm")
    rows = []
    notes = []
    for file in listings:
        match = re.fullmatch(rf"(.+)[._-]({UNIT_PATTERN})", file.stem, re.IGNORECASE)
        # The file is read first, since a better name would not mend a fault inside it.
        statistics, file_notes = hgrm_statistics(file, seconds_per(match[2], str(file)) if match else 1)
        if not match:
            raise HopcastError(
                f"{file}: the format has no unit, so name it <flow>.<unit>.hgrm, as in video.us.hgrm"
            )
        rows.append({"flow": name_in(match[1]), "place": str(file)} | statistics)
        notes += file_notes
    if others := [file.name for file in files if file not in listings]:
        notes.append(f"{path}: only .hgrm files are read, so these are not used: {some(others)}.")
    return pd.DataFrame(rows), notes
