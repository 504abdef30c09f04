"""Networks through the built-in engine, into tables."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from hopcast.base.logs import log
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.clock_error import clocks_matter, drawn_lateness, with_late_clocks
from hopcast.network.equal_paths import wholes
from hopcast.network.model import Network
from hopcast.simulate.completions import Completions
from hopcast.simulate.engine.run import Outcome, Progress, run
from hopcast.simulate.engine.transfer_run import TransferSink
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.flow_statistics import answer
from hopcast.simulate.full_windows import FullWindows
from hopcast.simulate.late_start import starting_at
from hopcast.simulate.overload import Overload
from hopcast.simulate.transfer_times import list_span_s, longest_piling_s
from hopcast.tables.histogram import PS_PER_S
from hopcast.tables.latency_tables import FLOW_STATISTICS, LatencyTables
from hopcast.tables.transfer_statistics import MEASURES

SOURCE = "built-in simulator"
# Unless a duration is given, a run with transfers has about this many packet-hops, within this time.
USUAL_WORK = 1e8
LONGEST_USUAL_S = 60.0


def usual_duration_s(network: Network) -> float:
    """Return how long to simulate a network with transfers. Its lists are played to their end."""
    longest_s = min(USUAL_WORK / packet_hops(network, 1), LONGEST_USUAL_S, longest_piling_s(network))
    affordable_s = float(f"{longest_s:.2g}")
    periods_s = (flow.transfers.period_s or 0.0 for flow in network.flows if flow.transfers)
    return list_span_s(network) or max(affordable_s, *periods_s)


def _simulate(
    network: Network,
    settings: BuiltinSimulation,
    progress: Progress | None = None,
    sink: TransferSink | None = None,
    times_hops: bool = False,
) -> tuple[LatencyTables, Outcome]:
    network = network.overridden(settings.link_rate_bps, settings.buffer_packets)
    if clocks_matter(network):
        network = with_late_clocks(network, drawn_lateness(network, settings.seed))
    overload = Overload.of(network)
    full_windows = FullWindows.of(network, overload)
    contained = full_windows.contained(overload.contained(network))
    contained, warm_up = starting_at(contained, settings.start_s, settings.duration_s)
    outcome = run(
        contained,
        settings.duration_s,
        settings.seed,
        times_hops=times_hops,
        warm_up=warm_up,
        progress=progress,
        sink=sink,
    )
    overload = full_windows.added_to(overload, network, outcome)
    log.info("%s: %d packets. %s", network.name, outcome.sent.sum(), "; ".join(overload.queues.values()))
    return _tables(network, outcome, overload, settings.duration_s), outcome


def _tables(network: Network, outcome: Outcome, overload: Overload, duration_s: float) -> LatencyTables:
    """The parts of a split flow get one row."""
    flows, places = wholes(network)
    histograms = outcome.histograms
    if len(flows) < len(places):
        histograms = histograms.pooled(np.array(places))
        overload = replace(overload, flows={places[part]: why for part, why in overload.flows.items()})
        network = replace(network, flows=tuple(flows))
    sent, dropped, in_flight = (
        np.bincount(places, counts).astype(np.int64)
        for counts in (outcome.sent, outcome.dropped, outcome.in_flight)
    )
    tables = answer(network, histograms, sent, dropped, in_flight, overload, SOURCE)
    tables.statistics["goodput_bps"] = np.bincount(places, outcome.goodput_bits) / duration_s
    if outcome.completions:
        of_wholes = outcome.completions.statistics().groupby(np.array(places)).first()
        of_wholes.loc[list(overload.flows), of_wholes.columns.str.startswith(MEASURES)] = np.nan
        completed = FLOW_STATISTICS.conform(tables.statistics.drop(columns=of_wholes.columns).join(of_wholes))
        tables = replace(tables, statistics=completed)
    return tables


def simulate_network(
    network: Network,
    settings: BuiltinSimulation,
    progress: Progress | None = None,
    sink: TransferSink | None = None,
) -> LatencyTables:
    return _simulate(network, settings, progress, sink)[0]


def simulate_transfers(
    network: Network, settings: BuiltinSimulation, progress: Progress | None, sink: TransferSink | None
) -> tuple[LatencyTables, Completions | None]:
    """The tables, and the completions if there are transfers. Those have the statistics by size."""
    tables, outcome = _simulate(network, settings, progress, sink)
    return tables, outcome.completions


def simulate_hops(network: Network, settings: BuiltinSimulation) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The flows' statistics, and `hop_counts`."""
    tables, outcome = _simulate(network, settings, times_hops=True)
    return tables.statistics, hop_counts(network, outcome)


def hop_counts(network: Network, outcome: Outcome) -> pd.DataFrame:
    """Return a row for each link of each flow's path, in order.

    It has the `packets` sent on and those `dropped`, and the sum of the packets' waits for the link
    (`waits_s`) and of their squares (`squares_s2`).
    """
    assert outcome.hop_waits is not None
    ends = np.cumsum([flow.hops + 1 for flow in network.flows]) - 1
    on_links = np.delete(np.arange(ends[-1] + 1), ends)
    waits = outcome.hop_waits[on_links]
    hops = {
        "packets": waits["packets"],
        "dropped": outcome.hop_drops[on_links],
        "waits_s": waits["sum_ps"] / PS_PER_S,
        "squares_s2": waits["squares_ps2"] / PS_PER_S**2,
    }
    return pd.DataFrame(hops)


def simulate_networks(networks: Iterable[Network], settings: BuiltinSimulation) -> LatencyTables:
    return LatencyTables.concat([simulate_network(network, settings) for network in networks], SOURCE)
