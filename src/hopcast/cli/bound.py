"""What `hopcast bound` prints."""

import math
from pathlib import Path

from hopcast.api.commands import Result
from hopcast.base.units import format_time
from hopcast.bounds.bounds_table import BOUND_COLUMNS
from hopcast.cli.output import print_flows, print_notes, print_remarks


def print_bounds(result: Result, output: Path | None) -> None:
    table = result.table
    guarantee = result.is_guarantee
    shown = [name for name in BOUND_COLUMNS if name in ("tfa_s", "sfa_s") or table[name].notna().any()]
    print_flows(
        table,
        result.method,
        [name.removesuffix("_s") for name in shown],
        lambda row: ["infinite" if math.isinf(row[name]) else format_time(row[name]) for name in shown],
        output,
    )
    print()
    if not guarantee:
        print("These values are inputs for a model. They are no bound on the hardware, which is slower.")
    elif table["note"].isna().any():
        print("Each value is a bound, so the least one counts. A full buffer can still drop packets.")
    print_notes(table, "no guarantee" if guarantee else "no finite value")
    print_remarks(table)
