"""A user's network through a simulator or a bounds engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from hopcast.config.bounds import BOUND
from hopcast.config.programs import Dnc, Omnet
from hopcast.config.simulate import BuiltinSimulation, OmnetSimulation
from hopcast.errors import HopcastError
from hopcast.latency_tables import LatencyTables
from hopcast.network.sources import read_cases

DEFAULT_DURATION_S = 60.0


@dataclass(frozen=True)
class Result:
    table: pd.DataFrame
    method: str
    notes: tuple[str, ...]


def simulate_file(
    path: Path,
    options: dict[str, Any],
    duration_s: float | None,
    link_rate_bps: float | None,
    gamma: Path | None,
    flows: Path | None,
) -> Result:
    omnet = options["engine"] == "omnet"
    simulate: Callable[..., LatencyTables] | None = None
    parts, durations_s = [], set()
    cases = read_cases(path, link_rate_bps, gamma, flows)
    for case in tqdm(cases, unit=" networks", disable=None if path.is_dir() else True, leave=False):
        simulate = simulate or _engine(omnet)
        duration = duration_s or case.duration_s or DEFAULT_DURATION_S
        settings = (OmnetSimulation if omnet else BuiltinSimulation)(duration_s=duration, **options)
        parts.append(simulate(case.network, settings))
        durations_s.add(duration)
    if not parts:
        raise HopcastError(f"{path} holds no sample")
    tables = LatencyTables.concat(parts, parts[0].source)
    length = f"{min(durations_s):g} s" if len(durations_s) == 1 else "each sample's own duration"
    return Result(tables.statistics, f"{tables.source}, {length}, seed {options['seed']}", case.notes)


def _engine(omnet: bool) -> Callable[..., LatencyTables]:
    """Loaded after the input has been read, so that a mistake in it is reported at once."""
    if omnet:
        from hopcast.simulate.omnet.networks import check_installation, simulate_with_omnet

        return partial(simulate_with_omnet, installation=check_installation(Omnet()))
    from hopcast.simulate.builtin import simulate_network

    return simulate_network


def bound_file(
    path: Path,
    engine: str,
    node_latency_s: float,
    ulp_s: float | None,
    link_rate_bps: float | None,
    flows: Path | None,
) -> Result:
    from hopcast.bounds.dnc import check_installation
    from hopcast.bounds.networks import bound_networks

    if ulp_s and engine != "dnc":
        raise HopcastError("--ulp needs --engine dnc")
    cases = list(read_cases(path, link_rate_bps, flows=flows))
    options = {"engine": engine, "node_latency_s": node_latency_s}
    if engine == "dnc":
        check_installation(Dnc())
        options["ulp_time_limit_s"] = ulp_s
    guarantee = not any(case.is_hvnet for case in cases)
    table = bound_networks([case.network for case in cases], BOUND.validate_python(options), Dnc(), guarantee)
    return Result(table, table.attrs["source"], tuple(note for case in cases for note in case.notes))


def measure_file(
    path: Path,
    duration_s: float,
    seed: int,
    link_rate_bps: float | None,
    gamma: Path | None,
    flows: Path | None,
) -> tuple[Result, Callable[[], pd.DataFrame]]:
    """The statistics, and what gives a row for each packet."""
    from hopcast.measure.run import measure
    from hopcast.measure.tabulate import measured, packet_rows, reduced

    if path.is_dir():
        raise HopcastError(f"{path}: a measurement takes one network, not a folder of them")
    (case,) = read_cases(path, link_rate_bps, gamma, flows)
    records = measure(case.network, duration_s, seed)
    table, _ = measured(case.network, reduced(case.network, records))
    method = f"{table.attrs['source']}, {duration_s:g} s, seed {seed}"
    return Result(table, method, case.notes), partial(packet_rows, case.network, records)
