"""The truth about finite transfers, from the record that the engine gives of each one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import networkx as nx
import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.simulate.engine.layout import Records
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.engine.tcp.connection import ENDED
from hopcast.simulate.engine.work import packet_hops
from hopcast.tables.histogram import PS_PER_S
from hopcast.tables.transfer_statistics import ALL_SIZES, COMPLETION, SLOWDOWN, SizeRange, TransferStatistic
from verdict_search.true_values import LEAST_COUNT, RUNS, FlowTruth, TrueValue, quantile_ends, ratio_ends

LEVELS = {"p50": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99, "p99_9": 0.999}
BINS_PER_OCTAVE = 1024
# Transfers pile up if those of the runs' second halves surely take this many times as long as the others.
MOST_GROWTH = 1.05
# In packet-hops, before each playing of a list.
LIST_WARM_UP_WORK = 3e4


class RunOfTransfers:
    """A sink that keeps all the transfers of one run. One that is unfinished has its time so far."""

    def __init__(self) -> None:
        self._batches = [np.zeros(0, ENDED)]
        self.are_all_finished = True

    def __call__(self, ended: Records, is_finished: bool) -> None:
        self._batches.append(ended.copy())
        self.are_all_finished &= is_finished

    def of_flow(self, index: int) -> Records:
        self._batches = [np.concatenate(self._batches)]
        return self._batches[0][self._batches[0]["flow"] == index]


def _is_growing(runs: list[Records]) -> bool:
    """Logarithms keep a few large transfers from hiding it."""
    if min(map(len, runs)) < 2:
        return False
    growths = []
    for own in runs:
        in_order = np.sort(own, order="start_ps")
        early, late = np.array_split(np.log(in_order["completion_ps"].clip(1) / in_order["idle_ps"]), 2)
        growths.append(late.mean() - early.mean())
    least, _, _ = ratio_ends(np.array(growths), np.ones(RUNS))
    return bool(least > math.log(MOST_GROWTH))


def are_settled(runs: Sequence[RunOfTransfers], flows: list[int]) -> bool:
    """Return whether all transfers have finished, and those of no flow take ever longer."""
    is_growing = any(_is_growing([own.of_flow(index) for own in runs]) for index in flows)
    return all(own.are_all_finished for own in runs) and not is_growing


def _summaries(runs: list[Floats]) -> dict[str, tuple[float, float, float]]:
    """Return the lower end, the value and the upper end of each summary that has enough transfers."""
    means = ratio_ends(np.array([own.sum() for own in runs]), np.array([len(own) for own in runs]))
    summaries = {"mean": tuple(map(float, means))}
    bins_of_runs = [np.floor(BINS_PER_OCTAVE * np.log2(own)) for own in runs]
    bins = np.unique(np.concatenate(bins_of_runs))
    counts = np.array([np.bincount(bins.searchsorted(own), minlength=len(bins)) for own in bins_of_runs])
    starts = 2 ** (bins / BINS_PER_OCTAVE)
    for summary, level in LEVELS.items():
        if ends := quantile_ends(counts, starts, starts * 2 ** (1 / BINS_PER_OCTAVE), level):
            summaries[summary] = ends
    return summaries


def _statistics(all_runs: list[Records], sizes: SizeRange) -> dict[str, TrueValue]:
    """Where the draw of the sizes blurs a completion time's queueing, it counts from the fastest transfer."""
    runs = [
        own[(8 * sizes.over_bytes < own["size_bits"]) & (own["size_bits"] <= 8 * sizes.up_to_bytes)]
        for own in all_runs
    ]
    if sum(map(len, runs)) < LEAST_COUNT:
        return {}
    times_s = [own["completion_ps"].clip(1) / PS_PER_S for own in runs]
    idles_s = [own["idle_ps"] / PS_PER_S for own in runs]
    slowdowns = [time_s / idle_s for time_s, idle_s in zip(times_s, idles_s, strict=True)]
    values = {
        TransferStatistic(SLOWDOWN, summary, sizes).name: TrueValue(*ends, idle=1.0)
        for summary, ends in _summaries(slowdowns).items()
    }
    of_idle_s = _summaries(idles_s)
    for summary, ends in _summaries(times_s).items():
        value = TrueValue(*ends, idle=of_idle_s[summary][1])
        if not value.is_sharp:
            value = replace(value, idle=float(np.concatenate(idles_s).min()))
        values[TransferStatistic(COMPLETION, summary, sizes).name] = value
    return values


def _size_ranges(flow: Flow) -> list[SizeRange]:
    """All sizes, the small, the middling and the largest. A size of a mix lies exactly on a range's end."""
    points = sorted({math.ceil(bits / 8) for bits in flow.transfers.distribution.bits} - {0})
    ranges = [ALL_SIZES]
    if len(points) > 1:
        ranges += [SizeRange(up_to_bytes=points[0]), SizeRange(over_bytes=points[-2])]
    if len(points) > 2:
        ranges.append(SizeRange(points[0], points[-2]))
    return ranges


def _is_partly_cut_off(network: Network, flow: Flow) -> bool:
    graph = nx.DiGraph((link.source, link.target) for link in network.links)
    graph.add_nodes_from(flow.senders)
    return any(not {sender, *nx.descendants(graph, sender)} >= {*flow.receivers} for sender in flow.senders)


def transfer_truth(
    network: Network, index: int, runs: Sequence[RunOfTransfers], is_settled: bool
) -> FlowTruth:
    """Of the flow with this index."""
    flow = network.flows[index]
    records = [own.of_flow(index) for own in runs]
    return FlowTruth(
        {name: value for sizes in _size_ranges(flow) for name, value in _statistics(records, sizes).items()},
        longest_s=float(np.concatenate(records)["completion_ps"].max(initial=PS_PER_S / 1e3) / PS_PER_S),
        is_overloaded=_is_partly_cut_off(network, flow),
        can_lose=False,
        has_transfers=True,
        is_settled=is_settled,
    )


def play_lists(network: Network, work: float, seed: int, are_others_settled: bool) -> dict[str, FlowTruth]:
    """By flow that has a list. The lists are played many times, each after a warm-up of the other flows."""
    lists = {index: flow for index, flow in network.transfer_flows.items() if flow.transfers.listed}
    duration_s = 1e-6 + max(flow.transfers.listed.times_s[-1] for flow in lists.values())
    warm_up = WarmUp(LIST_WARM_UP_WORK / packet_hops(network, 1))
    playings = math.ceil(work / RUNS / packet_hops(network, warm_up.duration_s + duration_s))
    prepared = Prepared.of(network)
    rng = Random(f"lists {seed}")
    runs = [RunOfTransfers() for _ in range(RUNS)]
    for sink in playings * runs:
        run(network, duration_s, rng.randrange(2**32), warm_up=warm_up, prepared=prepared, sink=sink)
    is_settled = are_others_settled and all(own.are_all_finished for own in runs)
    return {flow.name: transfer_truth(network, index, runs, is_settled) for index, flow in lists.items()}
