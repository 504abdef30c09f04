"""What `hopcast bound` prints."""

import math
from pathlib import Path

import pandas as pd

from hopcast.api.commands import Result
from hopcast.base.units import format_time
from hopcast.bounds.bounds_table import BOUND_COLUMNS, proof_summary
from hopcast.cli.output import Row, print_columns, print_flows, print_notes, print_remarks

MAX_PRINTED_QUEUES = 20


def print_bounds(result: Result, output: Path | None) -> None:
    if result.queues is None:
        _print_fluid_model(result, output)
    else:
        _print_guarantees(result, result.queues, output)
    print_remarks(result.table)


def _time(value_s: float) -> str:
    return "infinite" if math.isinf(value_s) else format_time(value_s)


def _print_fluid_model(result: Result, output: Path | None) -> None:
    table = result.table
    shown = [name for name in BOUND_COLUMNS if name in ("tfa_s", "sfa_s") or table[name].notna().any()]
    header = [name.removesuffix("_s") for name in shown]
    print_flows(table, result.method, header, lambda row: [_time(row[name]) for name in shown], output)
    print("\nThese values are inputs for a model. They are no bound on the hardware, which is slower.")
    print_notes(table, "no finite value")


def _print_guarantees(result: Result, queues: pd.DataFrame, output: Path | None) -> None:
    table = result.table
    judged = table[table["verdict"].notna()]
    header = ["bound", "slowest hop"]
    if table["deadline_s"].notna().any():
        header.append("deadline")
    if table["max_variation_s"].notna().any():
        header += ["variation", "its limit"]
    if len(judged):
        header.append("verdict")

    def cells(row: Row) -> list[str]:
        texts = {
            "bound": _time(row["bound_s"]),
            "slowest hop": row["slowest_hop"] if math.isfinite(row["bound_s"]) else "",
            "deadline": format_time(row["deadline_s"]),
            "variation": _time(row["bound_s"] - row["least_s"]),
            "its limit": format_time(row["max_variation_s"]),
            "verdict": row["verdict"] if pd.notna(row["verdict"]) else "",
        }
        return [texts[name] for name in header]

    print_flows(table, result.method, header, cells, output)
    print()
    _print_queues(queues[queues["delay_s"] < math.inf])
    if len(judged):
        print(proof_summary(table))
    unjudged = table[table["verdict"].isna()]
    print_notes(judged.assign(note=judged["reason"]), "not proved")
    is_bounded = unjudged["bound_s"] < math.inf
    print_notes(unjudged[~is_bounded], "no guarantee")
    print_notes(unjudged.assign(note=unjudged["may_lose"])[is_bounded], "loss is possible")


def _print_queues(queues: pd.DataFrame) -> None:
    """The fullest of those that have a bound."""
    if queues.empty:
        return
    lines = [["port", "queue", "delay", "backlog", ""]]
    for row in queues.nlargest(MAX_PRINTED_QUEUES, "backlog_bits").sort_index().to_dict("records"):
        port = f"{row['source']}->{row['target']}" + (f"#{row['link']}" if row["link"] > 1 else "")
        if queues["network"].nunique() > 1:
            port = f"{row['network']}: {port}"
        packets = f"{row['backlog_packets']:,.0f} packet{'' if row['backlog_packets'] == 1 else 's'}"
        backlog = f"{packets}, {math.ceil(row['backlog_bits'] / 8):,} B"
        overflow = "may overflow" if row["may_overflow"] else ""
        lines.append([port, str(row["queue"]), format_time(row["delay_s"]), backlog, overflow])
    print_columns(lines, [0])
    if len(queues) > MAX_PRINTED_QUEUES:
        print(f"... and {len(queues) - MAX_PRINTED_QUEUES:,} emptier queues, which --queues writes")
    print()
