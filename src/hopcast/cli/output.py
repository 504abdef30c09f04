"""A table of flows, printed for people or written to a file."""

import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from rich.cells import cell_len

from hopcast.errors import HopcastError, some
from hopcast.files import atomic
from hopcast.statistics import QUANTILES, short_name
from hopcast.tables import Table

ENDINGS = (".csv", ".json", ".parquet")
PRINTED = ("mean_s", "min_s", "p50_s", "p99_s", "p99_9_s", "max_s")
MAX_PRINTED_FLOWS, MAX_PRINTED_NOTES = 200, 20
# A quantile is printed only if at least this many packets lie beyond it.
MIN_PACKETS_BEYOND = 10
Row = dict[Any, Any]


def check_output(output: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse before the work, not after it."""
    if output is None:
        return
    if output.suffix.lower() not in ENDINGS or output.is_dir():
        raise HopcastError(f"{output}: the output must be a file that ends in {', '.join(ENDINGS)}")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise HopcastError(f"{output} is an input, and would be overwritten")


def write_output(table: Table, frame: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        table.write(frame, path)
        return
    rows = frame.assign(source=frame.attrs["source"])
    with atomic(path) as partial:
        if path.suffix.lower() == ".json":
            finite = rows.notna() & (rows != math.inf)  # JSON has no infinity
            records = rows.astype(object).where(finite, None).to_dict("records")
            partial.write_text(json.dumps(records, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        else:
            # A spreadsheet would run a name that starts like a formula.
            names = {key: rows[key].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for key in table.key}
            rows.assign(**names).to_csv(partial, index=False)


def format_time(seconds: float) -> str:
    if math.isnan(seconds):
        return "-"
    rounded = float(f"{seconds:.4g}")
    unit, factor = next(
        step for step in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if rounded >= step[1]
    )
    return f"{rounded / (factor or 1e-9):.4g} {unit}"


def _withheld(statistic: str, row: Row) -> bool:
    if statistic not in QUANTILES or math.isnan(row[statistic]):
        return False
    return round(row["packets"] * (1 - QUANTILES[statistic]), 6) < MIN_PACKETS_BEYOND


def _keys(frame: pd.DataFrame) -> list[str]:
    return ["flow"] if frame["network"].nunique() == 1 else ["network", "flow"]


def print_flows(
    frame: pd.DataFrame,
    method: str,
    header: list[str],
    cells: Callable[[Row], list[str]],
    output: Path | None,
) -> None:
    """A line for each flow; only the first few if a file has them all."""
    keys, networks = _keys(frame), frame["network"].unique()
    shown = frame.head(MAX_PRINTED_FLOWS) if output else frame
    lines = [keys + header, *([row[key] for key in keys] + cells(row) for row in shown.to_dict("records"))]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    print(f"{networks[0] if len(networks) == 1 else f'{len(networks)} networks'}: {method}\n")
    for line in lines:
        padded = [(cell, " " * (width - cell_len(cell))) for cell, width in zip(line, widths, strict=True)]
        print("  ".join(cell + pad if i < len(keys) else pad + cell for i, (cell, pad) in enumerate(padded)))
    if len(shown) < len(frame):
        print(f"... and {len(frame) - len(shown):,} more flows, in {output}")


def print_notes(frame: pd.DataFrame, lacking: str) -> None:
    notes = list(frame.groupby("note", sort=False))
    for note, flows in notes[:MAX_PRINTED_NOTES]:
        print(f"{lacking} for {some(flows[_keys(frame)].agg('/'.join, axis=1))}: {note}.")
    if len(notes) > MAX_PRINTED_NOTES:
        print(f"... and {len(notes) - MAX_PRINTED_NOTES:,} more reasons, which -o writes as the column note.")


def _statistics_cells(row: Row) -> list[str]:
    times = ["few" if _withheld(name, row) else format_time(row[name]) for name in PRINTED]
    loss = "-" if math.isnan(row["loss"]) else f"{100 * row['loss']:.3g}%"
    return [f"{row['packets']:,}", *times, format_time(row["variance_s2"] ** 0.5), loss]


def print_statistics(frame: pd.DataFrame, method: str, output: Path | None) -> None:
    print_flows(
        frame, method, ["packets", *map(short_name, PRINTED), "jitter", "loss"], _statistics_cells, output
    )
    print("\njitter: the standard deviation of the latency.")
    if any(
        _withheld(name, row) for row in frame[["packets", *PRINTED]].to_dict("records") for name in PRINTED
    ):
        print(f"few: under {MIN_PACKETS_BEYOND} packets lie beyond this quantile. Simulate for longer.")
    print_notes(frame, "no latency")
