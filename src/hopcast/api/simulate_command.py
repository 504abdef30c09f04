"""`hopcast simulate`, from its options to its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from hopcast.api.checks import MAX_BUFFER_PACKETS, check_count, check_engine, check_run, file_errors
from hopcast.api.commands import Result, annotated, with_transfers
from hopcast.api.inputs import NetworkSource
from hopcast.api.outputs import LONG_TABLE_ENDINGS, TABLE_ENDINGS, Outputs
from hopcast.api.table_files import write_output
from hopcast.base.errors import HopcastError, some
from hopcast.base.forked_work import in_forks
from hopcast.base.parallel import Report, in_parallel, usable_cores
from hopcast.base.progress import progress_bar
from hopcast.base.units import format_time
from hopcast.config.installations import Omnet
from hopcast.config.simulate import BuiltinSimulation, OmnetSimulation
from hopcast.formats.equipment_file import equipment_path, read_equipment
from hopcast.formats.readers import Case
from hopcast.network.clock_error import clocks_matter
from hopcast.network.equal_paths import in_parts, wholes
from hopcast.network.equipment import equipped
from hopcast.network.evidence import Calibration
from hopcast.network.model import Network
from hopcast.predict.assumptions import unused_kinds
from hopcast.simulate.overload import Overload
from hopcast.tables.by_size import by_size, with_size_rows
from hopcast.tables.latency_tables import FLOW_STATISTICS, LatencyTables
from hopcast.tables.statistics import VARIATION

# The engines are loaded after the input has been read, so that a mistake in it is reported at once.
if TYPE_CHECKING:
    from hopcast.simulate.completions import Completions

SIMULATED_S = 60.0
# A run shows the long run if it lasts this many times as long as its queues take to settle.
SETTLINGS = 10


@dataclass(frozen=True)
class SimulateOptions:
    engine: str
    duration_s: float | None
    seed: int
    buffer_packets: int | None
    equipment: str | None = None
    with_sizes: bool = False
    """Whether the table that is written has rows by size."""


class _Simulator:
    def __init__(self, options: SimulateOptions, calibration: Calibration | None) -> None:
        self._options = options
        self._calibration = calibration
        self._omnet = None
        if options.engine == "omnet":
            from hopcast.simulate.omnet.omnet_runs import check_installation, simulate_with_omnet

            self._omnet = partial(simulate_with_omnet, installation=check_installation(Omnet()))

    def _network(self, case: Case) -> Network:
        network = in_parts(case.network.overridden(buffer_packets=self._options.buffer_packets))
        return equipped(network, self._calibration.equipment) if self._calibration else network

    def _duration_s(self, case: Case, network: Network) -> float:
        duration_s = self._options.duration_s or case.duration_s
        if not duration_s and network.transfer_flows:
            from hopcast.simulate.builtin import usual_duration_s

            duration_s = usual_duration_s(network)
        return duration_s or SIMULATED_S

    def _run(
        self, network: Network, duration_s: float, progress: Report, transfers: Path | None = None
    ) -> tuple[LatencyTables, "Completions | None"]:
        """Only the built-in engine reports its progress, and writes the file of `transfers`."""
        settings = {"engine": self._options.engine, "seed": self._options.seed, "duration_s": duration_s}
        if self._omnet:
            return self._omnet(network, OmnetSimulation.model_validate(settings)), None
        from hopcast.simulate.builtin import simulate_transfers

        simulated = partial(simulate_transfers, network, BuiltinSimulation.model_validate(settings), progress)
        if not transfers:
            return simulated(None)
        from hopcast.api.transfers_file import transfers_file

        with transfers_file(network, transfers) as sink:
            return simulated(sink)

    def _source(self, engine: str) -> str:
        return f"{engine}, on the equipment of {self._calibration.source}" if self._calibration else engine

    def _method(self, table: pd.DataFrame, durations_s: set[float]) -> str:
        length = f"{min(durations_s):g} s" if len(durations_s) == 1 else "each sample's own duration"
        return f"{table.attrs['source']}, {length}, seed {self._options.seed}"

    def of_folder(self, cases: Iterable[Case]) -> Result:
        def simulated(case: Case, progress: Report) -> tuple[LatencyTables, float]:
            network = self._network(case)
            duration_s = self._duration_s(case, network)
            return self._run(network, duration_s, progress)[0], duration_s

        # OMNeT++ has processes of its own, which need to get Ctrl-C.
        each = (in_parallel if self._omnet else in_forks)(simulated, cases, usable_cores())
        parts, durations_s = zip(*tqdm(each, unit=" networks", disable=None, leave=False), strict=True)
        table = LatencyTables.concat(parts, self._source(parts[0].source)).statistics
        table.attrs["notes"] = []
        return Result(table, self._method(table, set(durations_s)))

    def of_network(self, case: Case, transfers: Path | None, shows_progress: bool) -> Result:
        from hopcast.simulate.engine.work import packet_hops

        network = self._network(case)
        duration_s = self._duration_s(case, network)
        with progress_bar(network.name, packet_hops(network, duration_s), shows_progress) as progress:
            tables, completions = self._run(network, duration_s, progress, transfers)
        notes = [*_unsettled(network, duration_s), *_unplayed(network, duration_s)]
        if clocks_matter(network) and not self._omnet:
            notes.append(
                f"Each node's clock is late by up to {format_time(network.clock_error_s)}, as the seed drew "
                "it. Another --seed shows other clocks, and hopcast bound covers them all."
            )
        if not self._calibration:
            notes += unused_kinds(network)
        table = annotated(tables.statistics, [case], notes)
        table.attrs["source"] = self._source(tables.source)
        has_limit = any(statistic == VARIATION for flow in network.flows for statistic, _ in flow.slo)
        table.attrs["shows_variation"] = has_limit or network.has_gates
        if not completions:
            return Result(table, self._method(table, {duration_s}))
        _, places = wholes(network)
        by_range = {
            sizes: completions.statistics(sizes).groupby(np.array(places)).first()
            for sizes in completions.bands.ranges
        }
        return Result(
            table,
            self._method(table, {duration_s}),
            by_size=with_size_rows(FLOW_STATISTICS, table, by_range),
            transfer_flows=list(case.network.transfer_flows.values()),
        )


def _unsettled(network: Network, duration_s: float) -> list[str]:
    from hopcast.simulate.timescales import Timescales

    if all(flow.transfers and flow.transfers.listed for flow in network.flows):  # they have no long run
        return []
    overload = Overload.of(network)
    # These have no long run.
    piling = overload.flows.keys() & network.transfer_flows.keys()
    endless = {
        *overload.queues,
        *(place for flow in piling for place in network.transfer_routes.places_of(flow)),
    }
    slow = [
        network.links[link].name
        for (link, queue), times in Timescales.of(overload.contained(network)).queues.items()
        if max(SETTLINGS * times.settling_s, times.lead_s, times.cycle_s) > duration_s
        and (link, queue) not in endless
    ]
    if not slow:
        return []
    return [
        f"The run is short for the queue at {some(dict.fromkeys(slow))}. hopcast predict gives its long run."
    ]


def _unplayed(network: Network, duration_s: float) -> list[str]:
    """Return a note if the run ends before a list of transfers does."""
    starts_s = {
        flow.name: flow.transfers.listed.times_s
        for flow in network.flows
        if flow.transfers and flow.transfers.listed and flow.transfers.listed.times_s[-1] >= duration_s
    }
    if not starts_s:
        return []
    times_s = np.concatenate(list(starts_s.values()))
    return [
        f"The run ends before the list of {some(starts_s)} does, at {format_time(times_s.max())}. "
        f"It leaves out {(times_s >= duration_s).sum():,} of the {len(times_s):,} transfers. "
        "Without --duration, all are played."
    ]


def _check(options: SimulateOptions, transfers: Path | None) -> None:
    check_engine(options.engine, ("builtin", "omnet"))
    check_run(options.duration_s, options.seed, "1ns", "1e6s")
    if options.buffer_packets is not None:
        check_count("buffer_packets", options.buffer_packets, 1, MAX_BUFFER_PACKETS)
    if options.engine == "omnet":
        if options.equipment:
            raise HopcastError("only the built-in engine simulates --equipment")
        if transfers:
            raise HopcastError("only the built-in engine simulates transfers, and writes --transfers")


@file_errors()
def simulate(
    source: NetworkSource,
    options: SimulateOptions,
    output: Path | None,
    transfers: Path | None,
    shows_progress: bool,
) -> Result:
    _check(options, transfers)
    equipment_file = equipment_path(options.equipment) if options.equipment else None
    calibration = read_equipment(equipment_file) if equipment_file else None
    outputs = Outputs(
        [*source.files, equipment_file],
        output=(output, TABLE_ENDINGS),
        transfers=(transfers, LONG_TABLE_ENDINGS),
    )
    cases = source.read(outputs)
    if transfers or options.with_sizes:
        cases = with_transfers(source, cases, "--transfers" if transfers else "--by-size")
    if not (first := next(cases, None)):
        raise HopcastError(f"{source.path} holds no sample")
    simulator = _Simulator(options, calibration)
    with outputs.early_draft("transfers") as draft:
        if source.path.is_dir():
            result = simulator.of_folder(chain([first], cases))
        else:
            result = simulator.of_network(first, draft, shows_progress)
        if options.with_sizes and result.by_size is not None:
            outputs.write(output=partial(write_output, by_size(FLOW_STATISTICS), result.by_size))
        else:
            outputs.write(output=partial(write_output, FLOW_STATISTICS, result.table))
    return result
