"""A table of flows, printed for people or written to a file."""

import json
import math
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from rich.cells import cell_len

from hopcast.errors import HopcastError, some
from hopcast.files import atomic
from hopcast.statistics import QUANTILES, short_name
from hopcast.tables import Table

ENDINGS = (".csv", ".json", ".parquet")
PRINTED = ("mean_s", "min_s", "p50_s", "p99_s", "p99_9_s", "max_s")
MAX_PRINTED_FLOWS = 200
# A quantile is printed only if at least this many packets lie beyond it.
MIN_PACKETS_BEYOND = 10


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
            records = rows.astype(object).where(rows.notna(), None).to_dict("records")
            partial.write_text(json.dumps(records, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        else:
            # A spreadsheet would run a name that starts like a formula.
            names = {key: rows[key].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for key in table.key}
            rows.assign(**names).to_csv(partial, index=False)


def _time(seconds: float) -> str:
    if math.isnan(seconds):
        return "-"
    rounded = float(f"{seconds:.4g}")
    unit, factor = next(
        step for step in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if rounded >= step[1]
    )
    return f"{rounded / (factor or 1e-9):.4g} {unit}"


def _withheld(statistic: str, packets: int) -> bool:
    return statistic in QUANTILES and 0 < round(packets * (1 - QUANTILES[statistic]), 6) < MIN_PACKETS_BEYOND


def print_statistics(frame: pd.DataFrame, method: str, output: Path | None) -> None:
    networks = frame["network"].unique()
    keys = ["flow"] if len(networks) == 1 else ["network", "flow"]
    shown = frame.head(MAX_PRINTED_FLOWS) if output else frame
    lines = [[*keys, "packets", *map(short_name, PRINTED), "jitter", "loss"]]
    for row in shown.to_dict("records"):
        times = [
            "few" if _withheld(name, row["packets"]) and not math.isnan(row[name]) else _time(row[name])
            for name in PRINTED
        ]
        loss = "-" if math.isnan(row["loss"]) else f"{100 * row['loss']:.3g}%"
        lines.append(
            [
                *(row[key] for key in keys),
                f"{row['packets']:,}",
                *times,
                _time(row["variance_s2"] ** 0.5),
                loss,
            ]
        )

    print(f"{networks[0] if len(networks) == 1 else f'{len(networks)} networks'}: {method}\n")
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        print(
            "  ".join(
                c + pad if i < len(keys) else pad + c
                for i, (c, pad) in enumerate(zip(line, pads, strict=True))
            )
        )
    if len(shown) < len(frame):
        print(f"... and {len(frame) - len(shown):,} more flows, in {output}")
    print("\njitter: the standard deviation of the latency.")
    if any("few" in line[len(keys) :] for line in lines):
        print(f"few: under {MIN_PACKETS_BEYOND} packets lie beyond this quantile. Simulate for longer.")
    for note, flows in frame.groupby("note", sort=False):
        print(f"no latency for {some(flows[keys].agg('/'.join, axis=1))}: {note}.")
