"""A table of flows, printed for people or written to a file."""

import json
import math
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from rich.cells import cell_len

from hopcast.errors import HopcastError, some
from hopcast.files import atomic
from hopcast.statistics import MIN_PACKETS_BEYOND, is_supported, short_name
from hopcast.tables import TEXT, Table
from hopcast.units import format_time

ENDINGS = (".csv", ".json", ".parquet")
PRINTED = ("mean_s", "min_s", "p50_s", "p99_s", "p99_9_s", "max_s")
MAX_PRINTED_FLOWS, MAX_PRINTED_NOTES = 200, 20
Row = dict[Any, Any]


def check_output(
    output: Path | None, inputs: Iterable[Path | None], endings: tuple[str, ...] = ENDINGS
) -> None:
    """Refuse before the work, not after it."""
    if output is None:
        return
    if output.suffix.lower() not in endings or output.is_dir():
        raise HopcastError(f"{output}: the output must be a file that ends in {', '.join(endings)}")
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
            texts = ["source", *(field.name for field in table.fields if field.type == TEXT)]
            names = {key: rows[key].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for key in texts}
            rows.assign(**names).to_csv(partial, index=False)


def _withheld(statistic: str, row: Row) -> bool:
    return not math.isnan(row[statistic]) and not is_supported(statistic, row["packets"])


def _keys(frame: pd.DataFrame) -> list[str]:
    return ["flow"] if frame["network"].nunique() == 1 else ["network", "flow"]


def print_columns(lines: list[list[str]], left: Container[int]) -> None:
    """The columns that are not among `left` are aligned to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = [(cell, " " * (width - cell_len(cell))) for cell, width in zip(line, widths, strict=True)]
        print(
            "  ".join(
                cell + pad if i in left else pad + cell for i, (cell, pad) in enumerate(padded)
            ).rstrip()
        )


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
    print(f"{networks[0] if len(networks) == 1 else f'{len(networks)} networks'}: {method}\n")
    print_columns(lines, range(len(keys)))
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
    sent = [f"{row['sent_bps'] / 1e6:.4g} Mbit/s"] if "sent_bps" in row else []
    return [f"{row['packets']:,}", *times, format_time(row["variance_s2"] ** 0.5), loss, *sent]


def print_statistics(frame: pd.DataFrame, method: str, output: Path | None) -> None:
    header = ["packets", *map(short_name, PRINTED), "jitter", "loss", *["sent"] * ("sent_bps" in frame)]
    print_flows(frame, method, header, _statistics_cells, output)
    print("\njitter: the standard deviation of the latency.")
    if any(
        _withheld(name, row) for row in frame[["packets", *PRINTED]].to_dict("records") for name in PRINTED
    ):
        print(f"few: under {MIN_PACKETS_BEYOND} packets lie beyond this quantile. Raise --duration.")
    print_notes(frame, "no latency")
