"""A table of flows, printed for people."""

import io
import math
import sys
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from rich.cells import cell_len

from hopcast.base.files import standard_stream
from hopcast.base.units import format_rate, format_time
from hopcast.predict.assumptions import assumption_lines, said_of
from hopcast.tables.statistics import MIN_PACKETS_BEYOND, is_supported, short_name
from hopcast.tables.value_text import loss_text

PRINTED = ("mean_s", "min_s", "p50_s", "p99_s", "p99_9_s", "max_s")
RATES = {"sent_bps": "sent", "goodput_bps": "goodput"}
MAX_PRINTED_FLOWS = 200
MAX_PRINTED_NOTES = 20
Row = dict[Any, Any]


@contextmanager
def printing(*outputs: Path | None) -> Iterator[None]:
    """Print what the terminal can show, for as long as anyone reads. Neither changes the exit status.

    If one of the `outputs` takes standard output, the text goes to standard error.
    """
    is_taken = any(path and standard_stream(path) == 1 for path in outputs)
    stream = sys.stderr if is_taken else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    with suppress(BrokenPipeError), redirect_stdout(stream):
        yield
        print(end="", flush=True)


def _withheld(statistic: str, row: Row) -> bool:
    return not math.isnan(row[statistic]) and not is_supported(statistic, row["packets"])


def _keys(frame: pd.DataFrame) -> list[str]:
    return ["flow"] if frame["network"].nunique() == 1 else ["network", "flow"]


def column_widths(lines: list[list[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*lines, strict=True)]


def print_columns(lines: list[list[str]], left: Container[int]) -> None:
    """The columns that are not among `left` are aligned to the right."""
    widths = column_widths(lines)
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
    keys = _keys(frame)
    networks = frame["network"].unique()
    shown = frame.head(MAX_PRINTED_FLOWS) if output else frame
    lines = [keys + header, *([row[key] for key in keys] + cells(row) for row in shown.to_dict("records"))]
    print(f"{networks[0] if len(networks) == 1 else f'{len(networks)} networks'}: {method}\n")
    print_columns(lines, range(len(keys)))
    if len(shown) < len(frame):
        print(f"... and {len(frame) - len(shown):,} more flows, in {output}")


def print_notes(frame: pd.DataFrame, lacking: str, elsewhere: str = "-o writes as the column note") -> None:
    notes = list(frame.groupby("note", sort=False))
    for note, flows in notes[:MAX_PRINTED_NOTES]:
        print(said_of(flows[_keys(frame)].agg("/".join, axis=1), str(note), f"{lacking} for "))
    if len(notes) > MAX_PRINTED_NOTES:
        print(f"... and {len(notes) - MAX_PRINTED_NOTES:,} more reasons, which {elsewhere}.")


def print_remarks(frame: pd.DataFrame) -> None:
    """What was assumed for each flow, and the notes on the whole table."""
    for line in [*assumption_lines(frame), *frame.attrs["notes"]]:
        print(line)


def _statistics_cells(rates: Mapping[str, str], shows_variation: bool, row: Row) -> list[str]:
    times = ["few" if _withheld(name, row) else format_time(row[name]) for name in PRINTED]
    if shows_variation:
        times.append(format_time(round(row["max_s"] - row["min_s"], 12)))
    loss = loss_text(row["loss"])
    rates_shown = [format_rate(row[column]) for column in rates]
    return [f"{row['packets']:,}", *times, format_time(row["variance_s2"] ** 0.5), loss, *rates_shown]


def print_latencies(frame: pd.DataFrame, method: str, output: Path | None) -> None:
    rates = {
        column: heading
        for column, heading in RATES.items()
        if column in frame and frame[column].notna().any()
    }
    shows_variation = frame.attrs.get("shows_variation", False)
    variation = ["variation"] if shows_variation else []
    header = ["packets", *map(short_name, PRINTED), *variation, "jitter", "loss", *rates.values()]
    print_flows(frame, method, header, partial(_statistics_cells, rates, shows_variation), output)
    print("\njitter: the standard deviation of the latency.")
    if shows_variation:
        print("variation: the longest latency less the shortest.")
    if any(
        _withheld(name, row) for row in frame[["packets", *PRINTED]].to_dict("records") for name in PRINTED
    ):
        print(f"few: under {MIN_PACKETS_BEYOND} packets lie beyond this quantile. Raise --duration.")
    print_notes(frame[frame["mean_s"].isna()], "no latency")
    print_notes(frame[frame["mean_s"].notna()], "only a part of the latency")


def print_statistics(frame: pd.DataFrame, method: str, output: Path | None) -> None:
    print_latencies(frame, method, output)
    print_remarks(frame)
