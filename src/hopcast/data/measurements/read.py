"""Any of the forms, as the statistics table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hopcast.data.hgrm import hgrm_statistics
from hopcast.data.measurements.floor import check_floors
from hopcast.data.measurements.packets import LATENCY_COLUMNS, read_packets
from hopcast.data.measurements.summary import FLOW_COLUMNS, KEYS, summary_table
from hopcast.errors import HopcastError
from hopcast.latency_tables import FLOW_STATISTICS
from hopcast.network.file.schema import MAX_FLOWS
from hopcast.network.model import Network
from hopcast.sheets import Column, find_header, name_in, quantity_reader, read_rows, renamed, seconds_per
from hopcast.statistics import LATENCIES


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
    if path.is_dir() or path.suffix.lower() == ".hgrm":
        measured = _from_hgrm(path)
    elif path.suffix.lower() == ".parquet":
        measured = _from_parquet(path, flows)
    else:
        measured = _from_csv(path, flows)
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
    table.attrs["notes"] = ()
    return table


def _lists_packets(columns: list[Column]) -> bool:
    return any(column.key in LATENCY_COLUMNS for column in columns)


def _column_units(path: Path, columns: list[Column]) -> dict[str | None, str]:
    return dict(zip(renamed(str(path), columns, KEYS), (column.unit for column in columns), strict=True))


def _from_csv(path: Path, flows: list[str]) -> pd.DataFrame:
    header = find_header(path, FLOW_COLUMNS)
    if _lists_packets(header.columns):
        return read_packets(path, header.columns, header, flows)
    rows = read_rows(path, header, KEYS)
    placed = [(f"{path}, line {line}", row) for line, row in rows]
    return summary_table(placed, _column_units(path, header.columns), quantity_reader(header, rows))


def _from_parquet(path: Path, flows: list[str]) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            columns = [Column.named(name) for name in file.schema_arrow.names]
            if _lists_packets(columns):
                return read_packets(path, columns, None, flows)
            if file.metadata.num_rows > MAX_FLOWS:
                raise HopcastError(
                    f"{path} has no column latency, and over {MAX_FLOWS:,} rows, the limit of flows"
                )
            records = file.read().to_pylist()
    except pa.ArrowException:
        raise HopcastError(f"{path} is not a Parquet file, or is damaged") from None
    columns = [Column("", "", "") if column.typed.startswith("__") else column for column in columns]
    names = renamed(str(path), columns, KEYS)
    rows = [
        (
            f"{path}, row {number}",
            {n: str(v) for n, v in zip(names, row.values(), strict=True) if n and not np.any(pd.isna(v))},
        )
        for number, row in enumerate(records, 1)
    ]
    return summary_table(rows, _column_units(path, columns), lambda cell, unit: f"{cell} {unit}".strip())


def _from_hgrm(path: Path) -> pd.DataFrame:
    """The format has no unit, so each file is named `<flow>.<unit>.hgrm`."""
    files = sorted(each for each in path.iterdir() if each.name[0] != ".") if path.is_dir() else [path]
    rows = []
    for file in (file for file in files if file.suffix.lower() == ".hgrm"):
        if not (match := re.fullmatch(r"(.+)[._-]([pnuµμm]?s)", file.stem)):
            raise HopcastError(
                f"{file}: the format has no unit, so name it <flow>.<unit>.hgrm, as in video.us.hgrm"
            )
        rows.append(
            {"flow": name_in(match[1]), "place": str(file)} | hgrm_statistics(file, seconds_per(match[2], ""))
        )
    return pd.DataFrame(rows)
