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
from hopcast.predict.simulation.allowance import Allowance
from hopcast.predict.simulation.clock_draws import clock_allowance, feels_clock_error
from hopcast.predict.simulation.gated_queues import TIGHT, GatedQueues
from hopcast.predict.simulation.intervals import SampleIntervals
from hopcast.predict.simulation.light_flows import test_packet_rates
from hopcast.predict.simulation.run_plan import RunPlan
from hopcast.predict.simulation.sample import GROUPS, Sample
from hopcast.predict.simulation.tcp_start import TcpStart
from hopcast.predict.simulation.transfer_sample import (
    TransferIntervals,
    TransferSample,
    leaves_nothing_to_chance,
)
from hopcast.predict.simulation.upstream import Blockers, unmet_in_cones, with_upstream
from hopcast.simulate.builtin import hop_counts
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.run import Outcome, Progress, WarmUp, run
from hopcast.simulate.engine.work import MAX_DURATION_S, check_limits, packet_hops
from hopcast.simulate.full_windows import FullWindows
from hopcast.simulate.overload import Overload, overloaded_shapers
from hopcast.simulate.timescales import Timescales, idle_hops_s
from hopcast.simulate.transfer_times import list_span_s, longest_piling_s, piling_up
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
# With transfers, a warm-up is at least this share of the first round's runs. If it proves too short, the runs
# start anew with one that is longer by at least the first factor, and at most the second.
LEAST_WARM_UP_SHARE = 0.2
WARM_UP_GROWTH = (2, 16)
# What a run of a list of transfers costs besides its packets, for the run and for each flow.
WORK_PER_REPLAY = (3e4, 2e3)
# The runs that go on at once have no more flows together, for the sake of the memory.
FLOWS_AT_ONCE = 100_000


def light_flows(network: Network, work: float = USUAL_WORK) -> Flags:
    """Return which flows a simulation with this budget would leave short of packets."""
    packets_per_s = np.array([flow.shaped_packets_per_s for flow in network.flows])
    return packets_per_s * work / packet_hops(network, 1) < FIRST_PACKETS


def _run_per_warm_up(timescales: Timescales) -> float:
    """Where TCP's cycles are costly, a run counts just one. It starts at a random point of that."""
    sawteeth = timescales.sawteeth.values()
    if timescales.transfers:
        return TCP_RUN_PER_WARM_UP
    if any(own.is_costly for own in sawteeth):
        return max(own.cycle_s for own in sawteeth) / max(own.lead_s for own in sawteeth)
    return TCP_RUN_PER_WARM_UP if sawteeth else RUN_PER_WARM_UP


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
        error_s = network.clock_error_s
        self.feels_clock_error = feels_clock_error(network)
        if error_s:
            network = replace(network, clock_error_s=0.0)
        ports = Overload.of(network)
        self.network = network
        self.is_wanted = is_wanted
        self.overload = replace(ports, flows=ports.flows | overloaded_shapers(network))
        self.most_work = most_work
        self.work = 0.0
        """The packet-hops so far."""
        self._contained = self.overload.contained(network)
        self._seed = seed
        self._first_work = first_work
        self._is_fixed = duration_s is not None
        timescales = Timescales.of(self._contained)
        self._gated = GatedQueues(timescales, self.feels_clock_error)
        timescales = self._gated.added_to(timescales)
        self._for_clocks = clock_allowance(timescales, self._gated, self.feels_clock_error, error_s)
        self.test_packets_per_s: dict[int, float] = {}
        if not duration_s:
            is_light = is_wanted & light_flows(network, min(USUAL_WORK, most_work))
            is_light[list(self.overload.flows)] = False
            self.test_packets_per_s = test_packet_rates(timescales, is_light)
        timescales = with_upstream(timescales, self.test_packets_per_s)

        self._contained = FullWindows.of(network, ports).contained(self._contained)
        prepared = Prepared.of(self._contained, self.test_packets_per_s)
        has_one_path = np.array([not flow.transfers for flow in network.flows])
        fixed_ps = np.rint(np.array(network.stated_delays_s()) * has_one_path * PS_PER_S).astype(np.int64)
        self._fixed_s = fixed_ps / PS_PER_S
        self._idle_s = has_one_path * [hops.sum() for hops in idle_hops_s(self._contained, smallest=True)]
        added_ps = -fixed_ps if prepared.left_out_ps is None else prepared.left_out_ps - fixed_ps
        self._prepared = replace(prepared, left_out_ps=added_ps)
        self._work_per_s = prepared.packet_hops_per_s
        self._list_s = list_span_s(network)
        self._may_be_certain = leaves_nothing_to_chance(network, prepared.transfers)
        self._work_per_run = (
            WORK_PER_REPLAY[0] + WORK_PER_REPLAY[1] * len(network.flows) if self._list_s else 0
        )
        if duration_s:
            check_limits(network, duration_s)
            self._first_run_s = max(duration_s / GROUPS, self._list_s)
            self.plan = RunPlan.of(timescales, duration_s / GROUPS, self._first_run_s)
        else:
            self.plan, self._first_run_s = self._planned(timescales, first_work)
        self._piling = list(piling_up(network))
        self._unsettle(ports.idling_links + [network.routes[flow][0] for flow in self._piling])
        self.blockers = Blockers.of(self.plan, self.test_packets_per_s)
        self.tcp_start = TcpStart.of(timescales)
        self._start_samples()
        self.transfer_intervals: TransferIntervals | None = None
        """They belong to the intervals that `rounds` has yielded last."""
        self._waits_s = np.empty(0)

    @property
    def cuts_list_short(self) -> bool:
        """Whether a run plays only the start of a list of transfers."""
        return self._first_run_s < self._list_s

    def may_fall_behind(self, intervals: SampleIntervals) -> Flags:
        """Return the flows for which a tight queue may be worse in the long run than in the runs so far."""
        return self._gated.may_fall_behind(intervals.statistic("max_s"), self.sample.longest_run_s)

    def allowances(self, intervals: SampleIntervals) -> list[Allowance]:
        """Return those that any flow needs. Where several leave a limit open, the last is named."""
        for_windows_s = np.where(self.may_fall_behind(intervals), np.inf, 0)
        allowances = self._for_clocks, Allowance(for_windows_s, TIGHT)
        return [allowance for allowance in allowances if allowance.delays_s.any()]

    def _start_samples(self) -> None:
        self.sample = Sample(self._fixed_s, self._idle_s)
        prepared = self._prepared.transfers
        self.transfers = TransferSample(self.plan.timescales, prepared.bands) if prepared else None

    def _unsettle(self, links: list[int]) -> None:
        """No flow reaches its long run if its cone holds one of these links."""
        if links:
            self.plan = replace(self.plan, settled=self.plan.settled & ~Cones(self.network).hold_any(links))

    def _planned(self, timescales: Timescales, first_work: float) -> tuple[RunPlan, float]:
        """Return the plan of the runs, and how long each lasts in the first round."""
        flows = self.network.flows
        runs = 1 if self._may_be_certain else GROUPS
        longest_s = min(
            self.most_work / self._work_per_s / runs, MAX_DURATION_S, longest_piling_s(self.network)
        )
        ratio = _run_per_warm_up(timescales)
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
        if timescales.transfers and not self._list_s:
            free_s = min(LEAST_WARM_UP_SHARE * run_s, longest_warm_up_s)
            plan = replace(plan, warm_up_s=max(plan.warm_up_s, free_s))
        return plan, min(run_s, 0.999 * longest_s - plan.warm_up_s)

    def _warms_up_longer(self, transfers: TransferSample) -> bool:
        """Start anew with a longer warm-up, if the budget allows. If not, the transfers stay unsettled."""
        least_s, most_s = (factor * self.plan.warm_up_s for factor in WARM_UP_GROWTH)
        left_s = min((self.most_work - self.work) / self._work_per_s / GROUPS, 0.999 * MAX_DURATION_S)
        longest_s = left_s - max(left_s / 2, self._first_run_s)
        warm_up_s = min(max(transfers.longest_s, least_s), most_s, longest_s)
        if self._is_fixed or self._piling or warm_up_s <= least_s * 0.999:
            self._unsettle([self.network.routes[flow][0] for flow in self.network.transfer_flows])
            return False
        self.plan = replace(self.plan, warm_up_s=warm_up_s)
        if not self._list_s:
            self._first_run_s = max(self._first_run_s, TCP_RUN_PER_WARM_UP * warm_up_s)
        self._start_samples()
        return True

    def rounds(self, progress: Progress | None = None) -> Iterator[SampleIntervals]:
        """Yield what all runs so far show, up to the budget. Each is void once the next is asked for."""
        run_s = self._first_run_s
        while True:
            work_before = self.work
            duration_before_s = self.sample.duration_s
            self._run_round(run_s, progress)
            transfers = self.transfers
            if transfers and transfers.is_warm_up_short and self._warms_up_longer(transfers):
                run_s = self._first_run_s
                continue
            self.transfer_intervals = TransferIntervals(transfers, self.plan) if transfers else None
            unmet = unmet_in_cones(self.plan.timescales, self.sample.duration_s)
            yield SampleIntervals(self.sample, self.plan.timescales, self.plan.settled, unmet)
            so_far_s = self.sample.duration_s / GROUPS
            if transfers:  # waiting for the last of them, and playing a list again and again, cost too
                added_s = (self.sample.duration_s - duration_before_s) / GROUPS
                left_s = added_s * (self.most_work - self.work) / (self.work - work_before)
            else:
                left_s = (self.most_work - self.work) / self._work_per_s / GROUPS - self.plan.warm_up_s
            run_s = min(so_far_s, left_s, 0.999 * MAX_DURATION_S - so_far_s - self.plan.warm_up_s)
            is_final = self._is_fixed or self._piling or (transfers and transfers.is_certain)
            if is_final or run_s < max(so_far_s / 10, self._list_s / 2):
                return

    def _run_round(self, run_s: float, progress: Progress | None) -> None:
        """A list of transfers is played once in each run, so it gets more runs and not longer ones."""
        count = GROUPS
        if self._list_s:
            whole_s = min(max(self._list_s, self.plan.cycle_s), self._first_run_s)
            work = (self.plan.warm_up_s + whole_s) * self._work_per_s + self._work_per_run
            affordable = max(self._first_work, self.work) / GROUPS / work  # so each round doubles it, at most
            count *= max(round(min(run_s / whole_s, affordable)), 1)
            run_s = whole_s

        def one_run(task: tuple[int, WarmUp], report: Progress) -> Outcome:
            number, warm_up = task
            return run(
                self._contained,
                run_s,
                seed=int(stream(self._seed, "run", number).integers(2**32)),
                times_hops=number == 0,
                warm_up=warm_up,
                progress=report,
                prepared=self._prepared,
            )

        done = self.sample.runs
        warm_ups = self.plan.warm_ups(count, int(stream(self._seed, "round", done).integers(2**32)))
        tasks = enumerate(warm_ups, done)
        if self._may_be_certain and self.transfers and not done:
            first = one_run(next(tasks), progress or (lambda _: None))
            self._add(first, run_s)
            self.transfers.is_certain = not first.hop_drops.any()
            if self.transfers.is_certain:
                return
        threads = min(usable_cores(), max(FLOWS_AT_ONCE // len(self.network.flows), 1))
        for outcome in in_parallel(one_run, tasks, threads, progress):
            self._add(outcome, run_s)

    def _add(self, outcome: Outcome, run_s: float) -> None:
        if not self.sample.runs:
            hops = hop_counts(self.network, outcome)
            self._waits_s = (hops["waits_s"] / hops["packets"].clip(lower=1)).to_numpy()
        self.sample.add(outcome, run_s)
        if self.transfers and outcome.completions:
            self.transfers.add(outcome.completions, run_s)
        self.work += outcome.simulated_s * self._work_per_s + self._work_per_run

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
