"""`hopcast bound`."""

import math
from pathlib import Path

from hopcast.bounds.dnc import check_installation
from hopcast.bounds.networks import bound_networks
from hopcast.bounds.table import BOUND_COLUMNS, BOUNDS
from hopcast.cli.output import check_output, format_time, print_flows, print_notes, write_output
from hopcast.config.bounds import BuiltinBound, DncBound
from hopcast.config.programs import Dnc
from hopcast.errors import HopcastError
from hopcast.network.sources import read_cases


def bound_command(
    path: Path, engine: str, node_latency_s: float, ulp_s: float | None, output: Path | None
) -> None:
    check_output(output, [path])
    if ulp_s and engine != "dnc":
        raise HopcastError("--ulp needs --engine dnc")
    cases = list(read_cases(path))
    settings: BuiltinBound | DncBound = BuiltinBound(node_latency_s=node_latency_s)
    if engine == "dnc":
        check_installation(Dnc())
        settings = DncBound(engine="dnc", node_latency_s=node_latency_s, ulp_time_limit_s=ulp_s)
    guarantee = not any(case.is_hvnet for case in cases)
    table = bound_networks([case.network for case in cases], settings, Dnc(), guarantee)
    if output:
        write_output(BOUNDS, table, output)

    shown = [name for name in BOUND_COLUMNS if name in ("tfa_s", "sfa_s") or table[name].notna().any()]
    print_flows(
        table,
        table.attrs["source"],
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
