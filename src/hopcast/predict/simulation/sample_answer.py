"""What the runs so far show, as an answer for the judge.

The runs stop as soon as the verdicts are clear, which gives a lucky sample several chances to pass. So the
upper ends that are judged hold with a confidence of 99.5%, and not only with that of the 90% interval.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from hopcast.answers.answer import Answer, Basis, Cause, Estimate, Interval, text_where, texts, texts_of
from hopcast.answers.forecast_table import WITH_INTERVAL
from hopcast.answers.slos import GOODPUT
from hopcast.base.arrays import Flags, Floats, Texts
from hopcast.predict.simulation.gate_phases import FEW_PHASES
from hopcast.predict.simulation.intervals import LIKELY, SURE, SampleIntervals
from hopcast.predict.simulation.runs import Runs
from hopcast.queueing.floors import partly_cut_off
from hopcast.simulate.engine.test_packets.validity import MOST_TOO_FAST, MOST_TOO_SLOW
from hopcast.tables.statistics import LATENCIES, QUANTILES, VARIATION, slo_name
from hopcast.tables.transfer_statistics import TransferStatistic, count_over, statistics_over, unfinished_over
from hopcast.tables.value_text import loss_text

UNSETTLED = "its queues take longer to reach their long run than the runs could last"
UNSEEN = "the runs are too short for any of its packets to arrive"
LIST_TOO_LONG = "the runs play only the start of a list of transfers: raise --effort"
ALL_LOST = "no packet arrived"
NO_SAMPLE_OF_MAXIMUM = "only a proof can confirm a maximum"


class _Statistics:
    def __init__(self, runs: Runs, intervals: SampleIntervals, low_student: float) -> None:
        sample = runs.sample
        self._runs = runs
        self._intervals = intervals
        self._low_student = low_student
        self._count = len(runs.network.flows)
        self.delivered = sample.delivered.sum(axis=0)
        self.dropped = sample.dropped.sum(axis=0)
        self.is_stuck = np.isin(np.arange(self._count), list(runs.overload.flows))
        self._is_tested = np.isin(np.arange(self._count), list(runs.test_packets_per_s))

    def _ends(self, name: str, intervals: SampleIntervals) -> tuple[Floats, Interval, Interval]:
        """Return the value, the likely interval and the sure one. Latencies still lack their fixed delays."""
        sample = self._runs.sample
        if name in QUANTILES:
            likely = intervals.quantile(name, LIKELY)
            low, high = intervals.quantile_of_sent(name, self._low_student, SURE)
            return intervals.statistic(name), likely, Interval(low, np.maximum(high, likely.high))
        if name == "min_s":
            seen_s = intervals.statistic(name)
            ends = Interval(np.minimum(sample.least_s, seen_s), seen_s)
            return seen_s, ends, ends
        if name == "max_s":  # a longer run finds a larger one
            seen_s = intervals.statistic(name)
            ends = Interval(seen_s, np.full(self._count, np.nan))
            return seen_s, ends, ends
        of: Callable[[float], Interval]
        if name == "loss":
            sent = self.delivered + self.dropped
            value, of = self.dropped / np.where(sent > 0, sent, np.nan), intervals.loss
        elif name == GOODPUT:
            value = sample.goodput_bits.sum(axis=0) / sample.duration_s
            sure = Interval(intervals.goodput(SURE).low, intervals.goodput(self._low_student).high)
            return value, intervals.goodput(LIKELY), sure
        elif name == "mean_s":
            value = intervals.statistic(name)
            of = partial(intervals.mean, episode_s=intervals.mean_episode_s(self._runs.plan.timescales))
        else:
            value = intervals.statistic(name)
            of = partial(intervals.variance, timescales=self._runs.plan.timescales)
        return value, of(LIKELY), Interval(of(self._low_student).low, of(SURE).high)

    def _with_blockers(self, name: str, high: Floats) -> Floats:
        """Either the runs are long enough for the blockers' spells, or their worst effect is added.

        That effect is only a delay if the flow's buffers have room for it.
        """
        blockers = self._runs.blockers
        if blockers is None or name not in (*QUANTILES, "mean_s", "variance_s2", "loss"):
            return high
        intervals = self._intervals
        _, _, over_spells = self._ends(name, intervals.with_episodes(blockers.late_packets, blockers.settled))
        waits_s = intervals.statistic("max_s") - intervals.statistic("min_s")
        has_room = (blockers.buffers_s >= waits_s + blockers.blocking_s) | (blockers.blocking_s == 0)
        if name == "loss":
            blocked = high
        elif name == "variance_s2":
            blocked = (np.sqrt(high) + blockers.blocking_s) ** 2
        else:
            blocked = high + blockers.blocking_s
        return np.maximum(high, np.minimum(over_spells.high, np.where(has_room, blocked, np.inf)))

    def _with_test_packets_bias(self, name: str, ends: Interval) -> Interval:
        if name not in (*QUANTILES, "mean_s") or not self._is_tested.any():
            return ends
        wait_s = (self._intervals.statistic("mean_s") - self._runs.sample.least_s).clip(
            min=0
        ) * self._is_tested
        low_s = np.maximum(ends.low - MOST_TOO_SLOW * wait_s, np.minimum(ends.low, self._runs.sample.least_s))
        return Interval(low_s, ends.high + MOST_TOO_FAST * wait_s)

    def estimate(self, name: str) -> Estimate:
        if of_transfers := TransferStatistic.named(name):
            transfers = self._runs.transfer_intervals
            if transfers is None:
                return Estimate.unknown(self._count)
            return transfers.estimate(of_transfers, self._low_student, self.is_stuck)
        value, likely, sure = self._ends(name, self._intervals)
        sure = Interval(sure.low, self._with_blockers(name, sure.high))
        if tcp_start := self._runs.tcp_start:
            likely, sure = (tcp_start.widened(name, each, self._runs.sample) for each in (likely, sure))
        is_known = ~self.is_stuck & ((self.delivered > 0) | (name in ("loss", GOODPUT)))
        fixed_s = self._runs.sample.fixed_s if name in LATENCIES else 0.0

        def whole(values: Floats) -> Floats:
            return np.where(is_known, values + fixed_s, np.nan)

        likely, sure = (
            Interval(*map(whole, self._with_test_packets_bias(name, each))) for each in (likely, sure)
        )
        if name == "loss":  # one lost packet shows that the loss is not 0
            sure = Interval(
                np.where(value > 0, np.maximum(sure.low, np.finfo(float).tiny), sure.low), sure.high
            )
        estimate = Estimate.of(whole(value), likely, sure)
        return replace(
            estimate, why_low=self._why_low(name, estimate), why_high=self._why_high(name, estimate)
        )

    def _why_low(self, name: str, estimate: Estimate) -> Texts:
        reasons = texts(self._count)
        if name == "loss":
            for flow in np.flatnonzero(estimate.value > 0):
                reasons[flow] = f"it loses {loss_text(estimate.value[flow])} in simulation"
        return reasons

    def _why_high(self, name: str, estimate: Estimate) -> Texts:
        if name == "max_s":
            return texts(self._count, NO_SAMPLE_OF_MAXIMUM)
        is_unbounded = (estimate.value == 0) if name == "loss" else np.isinf(estimate.sure.high)
        reasons = text_where(is_unbounded, f"the runs are too short to confirm its limit on {slo_name(name)}")
        if name in QUANTILES:
            is_near = self.dropped > (1 - QUANTILES[name]) / 2 * self._intervals.sent
            reasons[is_near & is_unbounded] = "it may lose too many packets, and lost packets are late"
        reasons[~self._intervals.settled] = UNSETTLED
        reasons[self._runs.plan.lacks_phases] = FEW_PHASES
        reasons[self.delivered == 0] = UNSEEN
        return reasons


def _unsure(estimate: Estimate, is_meant: Flags) -> Estimate:
    """The start of a list may be worse than the whole, so it shows no miss either."""
    sure = Interval(np.where(is_meant, 0, estimate.sure.low), np.where(is_meant, np.inf, estimate.sure.high))
    return replace(
        estimate, sure=sure, unwidened=sure, why_high=np.where(is_meant, LIST_TOO_LONG, estimate.why_high)
    )


def all_names(runs: Runs) -> list[str]:
    """Return the statistics of packets, and those of the transfers over each range of their sizes."""
    names = list(WITH_INTERVAL)
    for sizes in runs.transfers.bands.ranges if runs.transfers else ():
        names += [*statistics_over(sizes), count_over(sizes), unfinished_over(sizes)]
    return names


def sample_answer(
    runs: Runs, intervals: SampleIntervals, names: Iterable[str], low_student: float = LIKELY
) -> Answer:
    """Return the answer on these statistics. `low_student` sets the ends that show a miss."""
    flows = runs.network.flows
    links = runs.network.links
    statistics = _Statistics(runs, intervals, low_student)
    faults = texts_of(map(runs.overload.flows.get, range(len(flows))))
    # A few packets may all be lost by chance.
    is_lost = (statistics.delivered == 0) & (statistics.dropped >= 10) & ~statistics.is_stuck
    faults[is_lost] = ALL_LOST

    causes = np.where(faults.astype(bool), Cause.OVERLOAD, Cause.QUEUEING)
    causes[is_lost & [any(links[link].loss > 0.5 for link in route) for route in runs.network.routes]] = (
        Cause.LINK_LOSS
    )
    waits_s = intervals.statistic("mean_s") - runs.sample.least_s
    is_shaped = np.array([flow.outruns_shaper or flow.has_endless_wait for flow in flows])
    causes[is_shaped | (runs.shaper_waits_s() > np.maximum(waits_s, 0) / 2)] = Cause.SHAPER
    for index in runs.network.transfer_flows:
        if cut_share := runs.network.transfer_routes.spreads[index].cut_share:
            faults[index] = partly_cut_off(cut_share)
            causes[index] = Cause.CUT_OFF
    allowances = runs.allowances(intervals)
    names = list(names)
    if VARIATION in names or allowances:
        names = ["min_s", "max_s", *(name for name in names if name != VARIATION)]
    estimates = {name: statistics.estimate(name) for name in dict.fromkeys([*names, "loss"])}
    if runs.cuts_list_short:
        estimates = {name: _unsure(own, ~intervals.settled) for name, own in estimates.items()}
    saw_no_loss = intervals.settled & (estimates["loss"].value == 0)
    answer = Answer.of(
        Basis.SIMULATION,
        len(flows),
        causes=causes,
        faults=faults,
        saw_no_loss=saw_no_loss,
        statistics=estimates,
    )
    for allowance in allowances:
        answer = allowance.added_to(answer, runs.plan.timescales)
    return answer
