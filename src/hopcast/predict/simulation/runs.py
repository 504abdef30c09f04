"""Rounds of independent runs of the built-in engine. Each round doubles the simulated time."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.base.parallel import in_parallel, usable_cores
from hopcast.base.seeds import stream
from hopcast.network.cones import Cones
from hopcast.network.equal_paths import wholes
from hopcast.network.model import Network
from hopcast.predict.simulation.intervals import SampleIntervals
from hopcast.predict.simulation.light_flows import test_packet_rates
from hopcast.predict.simulation.run_plan import RunPlan
from hopcast.predict.simulation.sample import GROUPS, Sample
from hopcast.predict.simulation.upstream import Blockers, with_upstream
from hopcast.simulate.builtin import hop_counts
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
from hopcast.simulate.overload import Overload, overloaded_shapers
from hopcast.simulate.timescales import Timescales, idle_hops_s
from hopcast.tables.histogram import PS_PER_S

# Budgets, in packet-hops of all runs together.
FIRST_WORK = 1e7  # of the first round, unless its warm-up needs more
FIRST_WORK_TO_JUDGE = 2.5e6  # the same if no value is shown
SETTING_UP_WORK = 1e4  # for each flow, if that is more: a shorter round would mostly set its runs up
USUAL_WORK = 3e7  # to give the tails and losses enough episodes
MOST_WORK = 5e8  # to make a verdict clear
FIRST_DURATION_S = 60.0
FIRST_PACKETS = 50_000
# A run counts at least this many times as long as its warm-up.
RUN_PER_WARM_UP = 4
# With TCP, as long. Its warm-up is several whole cycles already.
TCP_RUN_PER_WARM_UP = 1
# The runs that go on at once have no more flows together, for the sake of the memory.
FLOWS_AT_ONCE = 100_000


def light_flows(network: Network, work: float = USUAL_WORK) -> Flags:
    """Return which flows a simulation with this budget would leave short of packets."""
    packets_per_s = np.array([flow.shaped_packets_per_s for flow in network.flows])
    return packets_per_s * work / packet_hops(network, 1) < FIRST_PACKETS


class Runs:
    def __init__(
        self,
        network: Network,
        is_wanted: Flags,
        seed: int,
        duration_s: float | None = None,
        most_work: float = MOST_WORK,
        first_work: float = FIRST_WORK,
    ) -> None:
        """`duration_s` asks for one round of this length, with the flows' own packets alone."""
        ports = Overload.of(network)
        self.network = network
        self.is_wanted = is_wanted
        self.overload = replace(ports, flows=ports.flows | overloaded_shapers(network))
        self.most_work = most_work
        self.work = 0.0
        """The packet-hops so far."""
        self._contained = self.overload.contained(network)
        self._seed = seed
        self._is_fixed = duration_s is not None
        timescales = Timescales.of(self._contained)
        self.test_packets_per_s: dict[int, float] = {}
        if not duration_s:
            is_light = is_wanted & light_flows(network, min(USUAL_WORK, most_work))
            is_light[list(self.overload.flows)] = False
            self.test_packets_per_s = test_packet_rates(timescales, is_light)
        timescales = with_upstream(timescales, self.test_packets_per_s)

        prepared = Prepared.of(self._contained, self.test_packets_per_s)
        fixed_ps = np.rint(np.array(network.stated_delays_s()) * PS_PER_S).astype(np.int64)
        added_ps = -fixed_ps if prepared.left_out_ps is None else prepared.left_out_ps - fixed_ps
        self._prepared = replace(prepared, left_out_ps=added_ps)
        self._work_per_s = prepared.packet_hops_per_s
        if duration_s:
            check_limits(network, duration_s)
            self.plan = RunPlan.of(timescales, duration_s / GROUPS, duration_s / GROUPS)
            self._first_run_s = duration_s / GROUPS
        else:
            self.plan, self._first_run_s = self._planned(timescales, first_work)
        if ports.idling_links:
            is_clear = ~Cones(network).hold_any(ports.idling_links)
            self.plan = replace(self.plan, settled=self.plan.settled & is_clear)
        self.blockers = Blockers.of(self.plan, self.test_packets_per_s)
        self.sample = Sample(self.plan, fixed_ps / PS_PER_S)
        self._waits_s = np.empty(0)

    def _planned(self, timescales: Timescales, first_work: float) -> tuple[RunPlan, float]:
        """Return the plan of the runs, and how long each lasts in the first round."""
        flows = self.network.flows
        longest_s = min(self.most_work / self._work_per_s / GROUPS, MAX_DURATION_S)
        ratio = TCP_RUN_PER_WARM_UP if self.network.return_routes else RUN_PER_WARM_UP
        longest_warm_up_s = longest_s / (1 + ratio)
        plan = RunPlan.of(timescales, longest_warm_up_s, 0.999 * longest_s - longest_warm_up_s)
        slowest_per_s = min(
            self.test_packets_per_s.get(index, flows[index].shaped_packets_per_s)
            for index in np.flatnonzero(self.is_wanted).tolist()
        )
        first_work = max(first_work, SETTING_UP_WORK * len(flows))
        usual_s = min(max(FIRST_DURATION_S, FIRST_PACKETS / slowest_per_s), first_work / self._work_per_s)
        run_s = float(f"{max(usual_s / GROUPS, ratio * plan.warm_up_s):.2g}")
        if plan.cycle_s:
            run_s = math.ceil(run_s / plan.cycle_s) * plan.cycle_s
        return plan, min(run_s, 0.999 * longest_s - plan.warm_up_s)

    def rounds(self, progress: Progress | None = None) -> Iterator[SampleIntervals]:
        """Yield what all runs so far show, up to the budget. Each is void once the next is asked for."""
        run_s = self._first_run_s
        while True:
            self._run_round(run_s, progress)
            self.work += GROUPS * (self.plan.warm_up_s + run_s) * self._work_per_s
            yield SampleIntervals(self.sample)
            so_far_s = self.sample.duration_s / GROUPS
            left_s = min(
                (self.most_work - self.work) / self._work_per_s / GROUPS, 0.999 * MAX_DURATION_S - so_far_s
            )
            run_s = min(so_far_s, left_s - self.plan.warm_up_s)
            if self._is_fixed or run_s < so_far_s / 10:
                return

    def _run_round(self, run_s: float, progress: Progress | None) -> None:
        def one_run(task: tuple[int, WarmUp], report: Progress) -> Outcome:
            number, warm_up = task
            return run(
                self._contained,
                run_s,
                seed=int(stream(self._seed, "run", number).integers(2**32)),
                event_loop=number == 0,  # only the event loop times each hop
                warm_up=warm_up,
                progress=report,
                prepared=self._prepared,
            )

        done = self.sample.runs
        warm_ups = self.plan.warm_ups(GROUPS, int(stream(self._seed, "round", done).integers(2**32)))
        threads = min(usable_cores(), max(FLOWS_AT_ONCE // len(self.network.flows), 1))
        for outcome in in_parallel(one_run, enumerate(warm_ups, done), threads, progress):
            if not self.sample.runs:
                hops = hop_counts(self.network, outcome)
                self._waits_s = (hops["waits_s"] / hops["packets"].clip(lower=1)).to_numpy()
            self.sample.add(outcome, run_s)

    def hops_s(self) -> list[Floats]:
        """For each flow, return the mean time from reaching each node of its path to reaching the next."""
        by_flow = np.split(self._waits_s, np.cumsum([flow.hops for flow in self.network.flows])[:-1])
        return [
            idle + np.append(waits, 0) for idle, waits in zip(idle_hops_s(self.network), by_flow, strict=True)
        ]

    def shaper_waits_s(self) -> Floats:
        """For each flow, return the mean wait in its shaper. The parts of a split flow share theirs."""
        sample = self.sample
        senders = np.array(wholes(self.network)[1])
        sent = np.bincount(senders, (sample.delivered + sample.dropped).sum(axis=0))
        return (np.bincount(senders, sample.shaper_waits_s) / np.maximum(sent, 1))[senders]
