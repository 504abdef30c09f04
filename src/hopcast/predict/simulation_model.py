"""Model `simulation`: rounds of independent runs of the built-in engine, until they answer the question.

Each round doubles the simulated time. The intervals cover the randomness of the traffic, and nothing that the
network file leaves out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats, Ints
from hopcast.base.parallel import in_parallel, usable_cores
from hopcast.base.seeds import stream
from hopcast.network.model import Network
from hopcast.predict.forecast_table import SHORT_CUT, SIMULATED
from hopcast.predict.run_plan import RunPlan
from hopcast.predict.sample import GROUPS, Estimates, Sample
from hopcast.predict.simulated_verdict import SimulatedVerdicts, judge_simulation
from hopcast.predict.verdict import Verdict
from hopcast.simulate.builtin import SOURCE, hop_counts
from hopcast.simulate.engine.run import (
    MAX_DURATION_S,
    Outcome,
    Prepared,
    Progress,
    WarmUp,
    check_limits,
    packet_hops,
    run,
)
from hopcast.simulate.flow_statistics import answer
from hopcast.simulate.overload import Overload, overloaded_shapers
from hopcast.simulate.timescales import Timescales, idle_hops_s

# Budgets, in packet-hops of all runs together.
FIRST_WORK = 1e7  # of the first round, unless its warm-up needs more
SETTING_UP_WORK = 1e4  # for each flow, if that is more: a shorter round would mostly set its runs up
USUAL_WORK = 3e7  # to give the tails and losses enough episodes
TAIL_WORK = 1.5e8  # to give them at least a few, in a network without SLOs
MOST_WORK = 5e8  # to make a verdict clear
FIRST_DURATION_S = 60.0
FIRST_PACKETS = 50_000
# A run counts at least this many times as long as its warm-up.
RUN_PER_WARM_UP = 4
# With TCP, as long. Its warm-up is several whole cycles already.
TCP_RUN_PER_WARM_UP = 1
# The runs that go on at once have no more flows together, for the sake of the memory.
FLOWS_AT_ONCE = 100_000
FEW_EPISODES = 10
ENOUGH_EPISODES = 50
# The larger budget for tails is spent only if this share of the flows would gain from it.
SHARE_TO_GAIN = 0.2
TAIL = "p99_9_s"


@dataclass(frozen=True)
class Simulated:
    flows: pd.DataFrame
    """Statistics with their intervals, and a `note` where there are none."""
    verdicts: dict[int, Verdict]
    """Of the flows that have an SLO."""
    loss_verdicts: dict[int, Verdict]
    """On the limits on their loss alone."""
    overloaded: set[int]
    unsettled: set[int]
    """Flows whose queues had not reached their long run."""
    hops_s: list[Floats]
    """For each flow, the mean time from reaching each node of its path to reaching the next."""
    runs: int
    duration_s: float
    """Of all runs together, without their warm-ups."""
    short_cut: frozenset[int] = frozenset()
    """The flows whose rows come from the short cut."""

    def how(self, flow: int) -> dict[str, Any]:
        """For a flow's row of the forecast table."""
        return {
            "method": SHORT_CUT if flow in self.short_cut else SIMULATED,
            "is_unsettled": flow in self.unsettled,
        }


@dataclass(frozen=True)
class Round:
    """All that the runs so far have shown."""

    estimates: Estimates
    flows: pd.DataFrame
    work: float
    """In packet-hops."""


class Runs:
    def __init__(
        self,
        network: Network,
        duration_s: float | None,
        seed: int,
        progress: Progress | None,
        most_work: float = MOST_WORK,
    ) -> None:
        """`duration_s` asks for one round of this length."""
        ports = Overload.of(network)
        self.network = network
        self.overload = Overload(ports.queues, ports.flows | overloaded_shapers(network))
        self._contained = self.overload.contained(network)
        self._prepared = Prepared.of(self._contained)
        self._seed = seed
        self._most_work = most_work
        self._progress = progress
        self._work_per_s = packet_hops(network, 1)
        self._is_fixed = duration_s is not None
        longest_s = min(most_work / self._work_per_s / GROUPS, MAX_DURATION_S)
        timescales = Timescales.of(self._contained)
        if duration_s:
            check_limits(network, duration_s)
            self.plan = RunPlan.of(timescales, duration_s / GROUPS, duration_s / GROUPS)
            self._first_run_s = duration_s / GROUPS
        else:
            ratio = TCP_RUN_PER_WARM_UP if network.return_routes else RUN_PER_WARM_UP
            longest_warm_up_s = longest_s / (1 + ratio)
            self.plan = RunPlan.of(timescales, longest_warm_up_s, 0.999 * longest_s - longest_warm_up_s)
            slowest = min(flow.shaped_packets_per_s for flow in network.flows)
            first_work = max(FIRST_WORK, SETTING_UP_WORK * len(network.flows))
            usual_s = min(max(FIRST_DURATION_S, FIRST_PACKETS / slowest), first_work / self._work_per_s)
            run_s = float(f"{max(usual_s / GROUPS, ratio * self.plan.warm_up_s):.2g}")
            if self.plan.cycle_s:
                run_s = math.ceil(run_s / self.plan.cycle_s) * self.plan.cycle_s
            self._first_run_s = min(run_s, 0.999 * longest_s - self.plan.warm_up_s)
        self.sample = Sample(self.plan)
        self._waits_s = np.empty(0)

    def rounds(self) -> Iterator[Round]:
        """Up to the largest budget. Each is void once the next is asked for."""
        run_s = self._first_run_s
        work = 0.0
        while True:
            self._run_round(run_s)
            work += GROUPS * (self.plan.warm_up_s + run_s) * self._work_per_s
            estimates = Estimates(self.sample)
            yield Round(estimates, self._table(estimates), work)
            so_far_s = self.sample.duration_s / GROUPS
            left_s = min(
                (self._most_work - work) / self._work_per_s / GROUPS, 0.999 * MAX_DURATION_S - so_far_s
            )
            run_s = min(so_far_s, left_s - self.plan.warm_up_s)
            if self._is_fixed or run_s < so_far_s / 10:
                return

    def _run_round(self, run_s: float) -> None:
        def one_run(task: tuple[int, WarmUp], progress: Progress) -> Outcome:
            number, warm_up = task
            return run(
                self._contained,
                run_s,
                seed=int(stream(self._seed, "run", number).integers(2**32)),
                event_loop=number == 0,  # only the event loop times each hop
                warm_up=warm_up,
                progress=progress,
                prepared=self._prepared,
            )

        done = self.sample.runs
        warm_ups = self.plan.warm_ups(GROUPS, int(stream(self._seed, "round", done).integers(2**32)))
        threads = min(usable_cores(), max(FLOWS_AT_ONCE // len(self.network.flows), 1))
        for outcome in in_parallel(one_run, enumerate(warm_ups, done), threads, self._progress):
            if not self.sample.runs:
                hops = hop_counts(self.network, outcome)
                self._waits_s = (hops["waits_s"] / hops["packets"].clip(lower=1)).to_numpy()
            self.sample.add(outcome, run_s)

    def _table(self, estimates: Estimates) -> pd.DataFrame:
        histograms = self.sample.histograms
        dropped: Ints = self.sample.dropped.sum(axis=0).astype(np.int64)
        counts = histograms.counts + dropped, dropped, np.zeros_like(dropped)
        flows = answer(self.network, histograms, *counts, self.overload, SOURCE).statistics
        flows["goodput_bps"] = self.sample.goodput_bits.sum(axis=0) / self.sample.duration_s
        is_unseen = (flows["packets_sent"] == 0) & ~flows.index.isin(self.overload.flows)
        flows.loc[is_unseen, "note"] = "the runs are too short for any of its packets to arrive"
        intervals = estimates.intervals()
        intervals.loc[list(self.overload.flows)] = np.nan
        return pd.concat([flows, intervals], axis=1)

    def hops_s(self) -> list[Floats]:
        by_flow = np.split(self._waits_s, np.cumsum([flow.hops for flow in self.network.flows])[:-1])
        return [
            idle + np.append(waits, 0) for idle, waits in zip(idle_hops_s(self.network), by_flow, strict=True)
        ]


def is_enough(latest: Round, verdicts: SimulatedVerdicts, most_work: float) -> bool:
    """Whether another round would be of no use, or cost more than it is worth."""
    if verdicts.open_work <= most_work:
        return False
    flows = latest.flows
    estimates = latest.estimates
    tails = np.where(flows["mean_s"].notna(), estimates.episodes(TAIL), np.inf)
    losses = np.where(flows["loss"] > 0, estimates.episodes("loss"), np.inf)
    if min(tails.min(), losses.min()) >= (FEW_EPISODES if verdicts.of_flows else ENOUGH_EPISODES):
        return True
    if 2 * latest.work <= USUAL_WORK:
        return False
    if verdicts.of_flows or latest.work >= TAIL_WORK:
        return True
    least_of_use = FEW_EPISODES * latest.work / TAIL_WORK
    would_gain = [(least_of_use <= episodes) & (episodes < FEW_EPISODES) for episodes in (tails, losses)]
    return bool(np.any(would_gain, axis=0).mean() < SHARE_TO_GAIN)


def simulate_repeatedly(
    network: Network,
    duration_s: float | None,
    seed: int,
    progress: Progress | None = None,
    most_work: float | None = None,
) -> Simulated:
    most_work = most_work or MOST_WORK
    runs = Runs(network, duration_s, seed, progress, most_work)
    for latest in runs.rounds():
        verdicts = judge_simulation(network, runs.overload, latest.estimates, latest.flows, latest.work)
        if is_enough(latest, verdicts, most_work):
            break
    return Simulated(
        latest.flows,
        verdicts.of_flows,
        verdicts.of_losses,
        set(runs.overload.flows),
        set(np.flatnonzero(~runs.plan.settled).tolist()) - set(runs.overload.flows),
        runs.hops_s(),
        runs.sample.runs,
        runs.sample.duration_s,
    )
