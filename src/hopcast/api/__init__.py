"""What the commands do, and what a study made, for Python.

A command's function returns a table with a row for each flow, in SI units. Its `attrs["notes"]` has the
remarks that the command would print, and `output` writes it as `-o` does. Bad input raises `HopcastError`,
with the command's message. docs/predict.md and docs/own-model.md have examples.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from hopcast.api import commands
from hopcast.api.commands import MEASURED_S, BoundOptions
from hopcast.api.inputs import NetworkSource
from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath, expanded
from hopcast.plan.options import PlanOptions
from hopcast.predict.question import Question
from hopcast.schedule.request import USUAL_TIME_LIMIT_S

# Every command imports this package, so each function loads what only it needs.
if TYPE_CHECKING:
    from hopcast.api.graph_dataset import StudyGraphs

__all__ = [
    "HopcastError",
    "bound",
    "calibrate",
    "dataset",
    "measure",
    "plan",
    "predict",
    "results",
    "schedule",
    "simulate",
]


def _path(given: StrPath | None) -> Path | None:
    return None if given is None else expanded(given)


def _texts(given: StrPath | Sequence[StrPath] | None) -> list[str]:
    if given is None:
        return []
    return [str(given)] if isinstance(given, str | PathLike) else list(map(str, given))


def calibrate(
    network: StrPath,
    *,
    probes: StrPath | Sequence[StrPath] | None = None,
    flows: StrPath | None = None,
    link_rate_bps: float | None = None,
    packet_size_bits: float | None = None,
    rate_unit: str | None = None,
    undirected: bool | None = None,
    gamma: StrPath | None = None,
    seed: int = 0,
    report: StrPath | None = None,
    output: StrPath | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """`hopcast calibrate`, of a network with `probes` or of a folder. `output` is the equipment file.

    The table has a row for each measured statistic, and its `attrs["equipment"]` has that file's text.
    """
    from hopcast.api import calibrate_command
    from hopcast.formats.equipment_file import equipment_text

    source = NetworkSource(
        expanded(network),
        _path(flows),
        _path(gamma),
        link_rate_bps,
        packet_size_bits,
        (),
        rate_unit,
        undirected,
    )
    calibrated = calibrate_command.calibrate(
        source, _texts(probes), seed, _path(output), _path(report), progress
    )
    from hopcast.calibrate.findings import summary_lines  # it loads the engine

    table = calibrated.comparison
    table.attrs.update(equipment=equipment_text(calibrated.calibration), notes=summary_lines(calibrated))
    return table


def predict(
    network: StrPath,
    *,
    model: StrPath | None = None,
    plugin: StrPath | None = None,
    probes: StrPath | Sequence[StrPath] | None = None,
    equipment: StrPath | None = None,
    scale: float | None = None,
    fail: str | Sequence[str] = (),
    flows: StrPath | None = None,
    link_rate_bps: float | None = None,
    packet_size_bits: float | None = None,
    slo: str | Sequence[str] = (),
    rate_unit: str | None = None,
    undirected: bool | None = None,
    gamma: StrPath | None = None,
    duration_s: float | None = None,
    effort: float = 1.0,
    seed: int = 0,
    report: StrPath | None = None,
    by_size: bool = False,
    output: StrPath | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """`hopcast predict`. With `scale` or `fail`, each flow has a second row, under another `case`.

    With `by_size`, a flow of transfers also has a row for each size class, under other `sizes`.
    """
    source = NetworkSource(
        expanded(network),
        _path(flows),
        _path(gamma),
        link_rate_bps,
        packet_size_bits,
        _texts(slo),
        rate_unit,
        undirected,
    )
    question = Question(
        model=None if model is None else str(model),
        plugin=_path(plugin),
        probes=_texts(probes),
        equipment=None if equipment is None else str(equipment),
        scale=scale,
        fail=[fail] if isinstance(fail, str) else fail,
        duration_s=duration_s,
        effort=effort,
        seed=seed,
    )
    table, _ = commands.predict(source, question, by_size, _path(output), _path(report), progress)
    return table


def plan(
    network: StrPath,
    *,
    nodes: bool = False,
    groups: bool = False,
    scale: float = 1.0,
    probes: StrPath | Sequence[StrPath] | None = None,
    equipment: StrPath | None = None,
    flows: StrPath | None = None,
    link_rate_bps: float | None = None,
    packet_size_bits: float | None = None,
    slo: str | Sequence[str] = (),
    rate_unit: str | None = None,
    undirected: bool | None = None,
    effort: float = 1.0,
    seed: int = 0,
    breaks: StrPath | None = None,
    report: StrPath | None = None,
    output: StrPath | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """`hopcast plan`. The table has a row for each direction of each link.

    Its `attrs` have the `headroom`, the `failure_headroom`, the `upgrades`, whether it `meets_all_slos`,
    and whether it `has_overload`.
    """
    from hopcast.api import plan_command

    source = NetworkSource(
        expanded(network),
        _path(flows),
        None,
        link_rate_bps,
        packet_size_bits,
        _texts(slo),
        rate_unit,
        undirected,
    )
    options = PlanOptions(
        nodes, groups, scale, _texts(probes), None if equipment is None else str(equipment), effort, seed
    )
    files = plan_command.PlanFiles(_path(output), _path(breaks), _path(report))
    table, made = plan_command.plan(source, options, files, progress)
    table.attrs.update(
        headroom=made.headroom.confirmed,
        failure_headroom=made.failure_headroom.confirmed,
        upgrades=[asdict(upgrade) for upgrade in made.upgrades],
        meets_all_slos=made.meets_all_slos,
        has_overload=made.has_overload,
    )
    return table


def simulate(
    network: StrPath,
    *,
    engine: Literal["builtin", "omnet"] = "builtin",
    duration_s: float | None = None,
    seed: int = 0,
    link_rate_bps: float | None = None,
    packet_size_bits: float | None = None,
    rate_unit: str | None = None,
    undirected: bool | None = None,
    buffer_packets: int | None = None,
    equipment: StrPath | None = None,
    gamma: StrPath | None = None,
    flows: StrPath | None = None,
    by_size: bool = False,
    transfers: StrPath | None = None,
    output: StrPath | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """`hopcast simulate`. `transfers` names a file, which gets a row for each transfer.

    With `by_size`, a flow of transfers also has a row for each size class, under other `sizes`.
    """
    from hopcast.api import simulate_command

    source = NetworkSource(
        expanded(network),
        _path(flows),
        _path(gamma),
        link_rate_bps,
        packet_size_bits,
        (),
        rate_unit,
        undirected,
    )
    options = simulate_command.SimulateOptions(
        engine, duration_s, seed, buffer_packets, None if equipment is None else str(equipment), by_size
    )
    result = simulate_command.simulate(source, options, _path(output), _path(transfers), progress)
    return result.by_size if by_size and result.by_size is not None else result.table


def bound(
    network: StrPath,
    *,
    engine: Literal["builtin", "dnc"] = "builtin",
    node_latency_s: float = 0.0,
    ulp_s: float | None = None,
    link_rate_bps: float | None = None,
    flows: StrPath | None = None,
    undirected: bool | None = None,
    output: StrPath | None = None,
    queues: StrPath | None = None,
) -> pd.DataFrame:
    """`hopcast bound`. Its `attrs["source"]` says whether the values are guarantees."""
    source = NetworkSource(
        expanded(network), _path(flows), link_rate_bps=link_rate_bps, undirected=undirected
    )
    return commands.bound(
        source, BoundOptions(engine, node_latency_s, ulp_s), _path(output), _path(queues)
    ).table


def schedule(
    network: StrPath,
    *,
    fail: str | Sequence[str] = (),
    gate: str | int | Iterable[int] | None = None,
    shape: str | int | Iterable[int] | None = None,
    time_limit_s: float = USUAL_TIME_LIMIT_S,
    flows: StrPath | None = None,
    link_rate_bps: float | None = None,
    packet_size_bits: float | None = None,
    slo: str | Sequence[str] = (),
    rate_unit: str | None = None,
    undirected: bool | None = None,
    taprio: StrPath | None = None,
    report: StrPath | None = None,
    output: StrPath | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """`hopcast schedule`. `output` is the scheduled network file.

    The table's `attrs` have that file's text as `network_file`, whether it `is_proved`, and the `setbacks`.
    docs/tables.md lists its columns.
    """
    from hopcast.api import schedule_command

    source = NetworkSource(
        expanded(network),
        _path(flows),
        None,
        link_rate_bps,
        packet_size_bits,
        _texts(slo),
        rate_unit,
        undirected,
    )
    options = schedule_command.ScheduleOptions(_texts(fail), gate, shape, time_limit_s)
    files = schedule_command.ScheduleFiles(_path(output), _path(taprio), _path(report))
    outcome, text = schedule_command.schedule(source, options, files, progress)
    outcome.table.attrs.update(
        network_file=text, is_proved=outcome.is_proved, setbacks=list(map(asdict, outcome.setbacks))
    )
    return outcome.table


def measure(
    network: StrPath,
    *,
    duration_s: float = MEASURED_S,
    seed: int = 0,
    link_rate_bps: float | None = None,
    gamma: StrPath | None = None,
    flows: StrPath | None = None,
    undirected: bool | None = None,
    output: StrPath | None = None,
    packets: StrPath | None = None,
) -> pd.DataFrame:
    """`hopcast measure`."""
    source = NetworkSource(
        expanded(network), _path(flows), _path(gamma), link_rate_bps, undirected=undirected
    )
    return commands.measure(source, duration_s, seed, _path(output), _path(packets)).table


def results(study: StrPath) -> Mapping[str, pd.DataFrame]:
    """The tables in a study's folder, such as results/example, by name: `metrics` and so on."""
    from hopcast.api.study_files import Results

    return Results(expanded(study))


def dataset(study: StrPath, experiment: str | None = None, *, fold: int = 0) -> "StudyGraphs":
    """The graphs of one fold of a finished study's experiment, which is the first unless named."""
    from hopcast.api.graph_dataset import StudyGraphs  # it loads torch

    return StudyGraphs(expanded(study), experiment, fold)
