"""`predict`, `bound` and `measure`, from options to files. The API and the command line call these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hopcast.answers.forecast_table import FORECAST
from hopcast.api.checks import (
    check_engine,
    check_quantity,
    check_run,
    file_errors,
)
from hopcast.api.inputs import NetworkSource, equipment_files, model_files, probe_files
from hopcast.api.outputs import LONG_TABLE_ENDINGS, REPORT_ENDINGS, TABLE_ENDINGS, Outputs
from hopcast.api.table_files import write_output
from hopcast.base import units
from hopcast.base.errors import HopcastError
from hopcast.config.bounds import BuiltinBound, DncBound
from hopcast.config.installations import Dnc
from hopcast.formats.readers import Case
from hopcast.network.equal_paths import is_hashed
from hopcast.network.flow import Flow
from hopcast.network.routing import Router
from hopcast.predict.assumptions import ONE_HASH, assumptions_of, joined, link_doubts, unused_kinds
from hopcast.predict.question import Question, as_table, forecasts
from hopcast.simulate.overload import overloaded_shapers
from hopcast.tables.by_size import by_size

# The engines are loaded after the input has been read, so that a mistake in it is reported at once.
if TYPE_CHECKING:
    from hopcast.predict.forecast import Forecast

MEASURED_S = 10.0


@dataclass(frozen=True)
class Result:
    table: pd.DataFrame
    """Its `attrs` name its `source`, and hold the `notes` for the user."""
    method: str
    queues: pd.DataFrame | None = None
    """The bounds of the queues, if the table holds bounds that no packet exceeds."""
    by_size: pd.DataFrame | None = None
    """The table with its rows by size, if it is of a simulation with transfers."""
    transfer_flows: Sequence[Flow] = ()


def _each_flow(cases: Sequence[Case]) -> Iterator[tuple[Flow, Case, Router]]:
    for case in cases:
        router = Router(case.network.links)
        yield from ((flow, case, router) for flow in case.network.flows)


def annotated(
    table: pd.DataFrame, cases: Sequence[Case], notes: Sequence[str] = (), if_hashed: str = ONE_HASH
) -> pd.DataFrame:
    rows = [
        joined([*assumptions_of(flow, case, router), *([if_hashed] if is_hashed(flow) else [])])
        for flow, case, router in _each_flow(cases)
    ]
    table = table.assign(assumptions=pd.Series(rows, dtype="str"))
    table.attrs["notes"] = list(dict.fromkeys([*(note for case in cases for note in case.notes), *notes]))
    return table


def with_transfers(source: NetworkSource, cases: Iterator[Case], option: str) -> Iterator[Case]:
    """Yield the cases for an option that needs transfers."""
    if source.path.is_dir():
        raise HopcastError(f"{option} takes one network with transfers, not a folder")
    for case in cases:
        if not case.network.transfer_flows:
            raise HopcastError(
                f"{option} needs a flow whose traffic has the model transfers, and {source.path} has none"
            )
        yield case


@file_errors()
def predict(
    source: NetworkSource,
    question: Question,
    with_sizes: bool,
    output: Path | None,
    report: Path | None,
    shows_progress: bool,
) -> tuple[pd.DataFrame, list["Forecast"]]:
    check_run(question.duration_s, question.seed, "1us", "1e6s")
    check_quantity("scale", question.scale, units.number, "0.001", "1000")
    check_quantity("effort", question.effort, units.number, "0.001", "1000")
    inputs = [
        *source.files,
        *probe_files(question.probes),
        *equipment_files(question.equipment),
        *model_files(question.model, question.plugin),
    ]
    outputs = Outputs(inputs, output=(output, TABLE_ENDINGS), report=(report, REPORT_ENDINGS))
    if source.path.is_dir() and (report or question.probes):
        raise HopcastError(f"{'a report draws' if report else 'probes belong to'} one network, not a folder")
    cases = source.read(outputs)
    if with_sizes:
        cases = with_transfers(source, cases, "--by-size")
    results = list(forecasts(source.path, cases, question, shows_progress))
    table = as_table([replace(each, flows=each.by_size) for each in results] if with_sizes else results)

    def write_report(path: Path) -> None:
        from hopcast.report.forecast_report import write_forecast_report

        write_forecast_report(results, path)

    outputs.write(
        output=partial(write_output, by_size(FORECAST) if with_sizes else FORECAST, table),
        report=write_report,
    )
    return table, results


@dataclass(frozen=True)
class BoundOptions:
    engine: str
    node_latency_s: float
    ulp_s: float | None


def _bound_settings(options: BoundOptions) -> BuiltinBound | DncBound:
    check_engine(options.engine, ("builtin", "dnc"))
    check_quantity("node_latency_s", options.node_latency_s, units.time_s, "0s", "1h")
    check_quantity("ulp_s", options.ulp_s, units.time_s, "1s", "24h")
    if options.engine == "dnc":
        return DncBound(engine="dnc", node_latency_s=options.node_latency_s, ulp_time_limit_s=options.ulp_s)
    if options.ulp_s:
        raise HopcastError("--ulp needs --engine dnc")
    return BuiltinBound(node_latency_s=options.node_latency_s)


@file_errors()
def bound(source: NetworkSource, options: BoundOptions, output: Path | None, queues: Path | None) -> Result:
    from hopcast.bounds.bound_engines import bound_networks
    from hopcast.bounds.bounds_table import BOUNDS, QUEUE_BOUNDS
    from hopcast.bounds.dnc import check_installation
    from hopcast.bounds.guarantees import guarantees

    settings = _bound_settings(options)
    outputs = Outputs(source.files, output=(output, TABLE_ENDINGS), queues=(queues, TABLE_ENDINGS))
    cases = list(source.read(outputs))
    if not cases:
        raise HopcastError(f"{source.path} holds no sample")
    if options.engine == "dnc":
        check_installation(Dnc())
    networks = [case.network for case in cases]
    if any(case.is_hvnet for case in cases):
        if queues:
            raise HopcastError("HVNet's flows have no shapers, so its queues have no bounds for --queues")
        table = annotated(bound_networks(networks, settings, Dnc()), cases)
        outputs.write(output=partial(write_output, BOUNDS, table))
        return Result(table, table.attrs["source"])
    notes = [
        f"{network.flows[index].name}: {reason}. Its bound counts from leaving the shaper."
        for network in networks
        for index, reason in overloaded_shapers(network).items()
        if not network.flows[index].has_endless_wait
    ]
    notes += [note for network in networks for note in unused_kinds(network)]
    found = guarantees(networks, settings, [link_doubts(case, case.network) for case in cases])
    table = annotated(found.flows, cases, notes, "its bound holds on each of its equal paths")
    outputs.write(
        output=partial(write_output, BOUNDS, table), queues=partial(write_output, QUEUE_BOUNDS, found.queues)
    )
    return Result(table, table.attrs["source"], found.queues)


@file_errors()
def measure(
    source: NetworkSource, duration_s: float, seed: int, output: Path | None, packets: Path | None
) -> Result:
    from hopcast.measure.measurement_tables import MEASUREMENT, PACKETS, measured, packet_rows, reduced
    from hopcast.measure.send import measure as send_packets

    check_run(duration_s, seed, "1ms", "1h")
    outputs = Outputs(source.files, output=(output, TABLE_ENDINGS), packets=(packets, LONG_TABLE_ENDINGS))
    if source.path.is_dir():
        raise HopcastError(f"{source.path}: a measurement takes one network, not a folder of them")
    (case,) = source.read(outputs)
    records = send_packets(case.network, duration_s, seed)
    table = annotated(measured(case.network, reduced(case.network, records))[0], [case])
    outputs.write(
        output=partial(write_output, MEASUREMENT, table),
        packets=lambda path: write_output(PACKETS, packet_rows(case.network, records), path),
    )
    return Result(table, f"{table.attrs['source']}, {duration_s:g} s, seed {seed}")
