"""The transfers of many independent runs, and the intervals of their completion times and slowdowns.

A transfer that did not finish while the network was loaded is known only by a lower limit. It counts with
that limit in the values and the lower ends, and as infinitely late in the upper ends.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from hopcast.answers.answer import Estimate, Interval, text_where
from hopcast.base.arrays import Flags, Floats
from hopcast.network.cones import Cones
from hopcast.network.model import Network
from hopcast.predict.simulation.intervals import HISTOGRAM_ERROR, LIKELY, SURE, SampleIntervals
from hopcast.predict.simulation.run_plan import RunPlan
from hopcast.predict.simulation.sample import Sample
from hopcast.simulate.completions import NO_BAND, SLOWDOWN_UNIT_S, Bands, Completions, unit_s
from hopcast.simulate.elephants import Unmet
from hopcast.simulate.engine.transfer_run import PreparedTransfers
from hopcast.simulate.timescales import Timescales
from hopcast.tables.histogram import LatencyHistograms
from hopcast.tables.transfer_statistics import (
    ALL_SIZES,
    COMPLETION,
    MEASURES,
    SIZE_CLASSES,
    SUMMARIES,
    TransferStatistic,
    count_over,
)

# The warm-up is too short if more of the load than this has not come in by its end.
MOST_MISSING_LOAD = 0.03
UNSETTLED = "its transfers take longer to reach their long run than the runs could last"
UNFINISHED = "some of its transfers outlast the runs, and those count as late"
UNSEEN = "the runs are too short for any such transfer to start"


@dataclass(frozen=True)
class _Episodes:
    """By row of the histograms. Their unit is a transfer."""

    late_packets: Floats
    lost_packets: Floats


def _late_transfers(timescales: Timescales, bands: Bands) -> Floats:
    """For each band, return how many of its transfers one episode makes late.

    Those are the ones that cross a link during one of its spells, and all that start together.
    """
    network = timescales.fluid.network
    assert timescales.transfers
    of_packets_s = Cones(network).largest_of_queues(
        {place: times.packet_spell_s + times.memory_s for place, times in timescales.queues.items()}
    )
    others = np.zeros(len(network.flows))
    for index, flow in network.transfer_flows.items():
        assert flow.transfers
        spread = network.transfer_routes.spreads[index]
        both_ways = spread.links, network.transfer_routes.reverses[spread.links]
        spells_s = (
            np.maximum(*(timescales.transfers.spells_s[links] for links in both_ways)) + of_packets_s[index]
        )
        shares = 1.0 if flow.transfers.period_s else spread.shares
        others[index] = (
            network.transfers_per_s(index) * (shares * spells_s).max() + flow.transfers.at_once - 1
        )
    return 1 + bands.shares * others[bands.flows]


def _worst_cases_s(network: Network, bands: Bands) -> tuple[Floats, Floats]:
    """For each band, return what its largest transfer takes alone, and what a time-out can add."""
    can_lose = np.array(
        [link.loss > 0 or not all(each.unlimited for each in link.queues) for link in network.links]
    )
    largest_s = np.zeros(len(bands.flows))
    time_outs_s = np.zeros(len(bands.flows))
    for index, flow in network.transfer_flows.items():
        assert flow.transfers
        own = bands.numbers[:, index]
        largest_bits = np.minimum(8 * np.array(bands.ranges)[:, 1], flow.transfers.distribution.largest_bits)
        largest_s[own[own != NO_BAND]] = largest_bits[own != NO_BAND] / network.most_goodput_bps(index)
        if can_lose[network.transfer_routes.links_of(index)].any():
            time_outs_s[own[own != NO_BAND]] = flow.transfers.min_rto_s
    return largest_s, time_outs_s


def leaves_nothing_to_chance(network: Network, prepared: PreparedTransfers | None) -> bool:
    """Return whether all runs are the same, as long as no packet is lost."""
    if not (prepared and prepared.bands.is_listed.all()) or prepared.starts.has_tied_lists:
        return False
    has_one_path = all((spread.shares == 1).all() for spread in network.transfer_routes.spreads.values())
    return has_one_path and not any(
        link.loss or (link.ecn and link.ecn.low < link.ecn.high) for link in network.links
    )


class TransferSample:
    def __init__(self, timescales: Timescales, bands: Bands) -> None:
        self.timescales = timescales
        self.bands = bands
        nothing_s = np.zeros(bands.row_count)
        self.at_least = Sample(nothing_s, nothing_s)
        """All transfers, the unfinished ones with their lower limits."""
        self.finished = Sample(nothing_s, nothing_s)
        """It counts the unfinished ones as dropped."""
        self.late_transfers = _late_transfers(timescales, bands)
        self.largest_s, self.time_outs_s = _worst_cases_s(timescales.fluid.network, bands)
        self.is_certain = False
        """Whether one run shows all that can happen."""
        self.longest_s = 0.0
        self._bits = 0.0
        self._outlasting_bits = 0.0

    def add(self, completions: Completions, duration_s: float) -> None:
        both = LatencyHistograms(self.bands.row_count)
        both.add(completions.finished)
        both.add(completions.unfinished)
        self.at_least.add_latencies(both, np.zeros(self.bands.row_count, np.int64), duration_s)
        self.finished.add_latencies(completions.finished, completions.unfinished.counts, duration_s)
        self.longest_s = max(self.longest_s, completions.longest_s)
        self._bits += completions.bits
        self._outlasting_bits += completions.outlasting_bits

    @property
    def is_warm_up_short(self) -> bool:
        """Time-outs and small windows stretch transfers in ways that no formula foresees."""
        return self._outlasting_bits > MOST_MISSING_LOAD * self._bits


class TransferIntervals:
    """What a sample shows at one moment. It is void once the sample grows. Its answers are by flow."""

    def __init__(self, sample: TransferSample, plan: RunPlan) -> None:
        settled = plan.settled
        self._warm_up_s = plan.warm_up_s
        self._sample = sample
        self._bands = sample.bands
        self._settled = settled
        late = np.tile(sample.late_transfers, len(MEASURES))
        settled_rows = np.tile(settled[self._bands.flows], len(MEASURES))
        fastest_s = sample.at_least.histograms.statistics_by_name()["min_s"][: len(self._bands.flows)]
        self._slowdown_per_s = SLOWDOWN_UNIT_S / np.nan_to_num(fastest_s, nan=1.0)
        unmet = self._unmet()
        self._at_least = SampleIntervals(sample.at_least, _Episodes(late, late), settled_rows, unmet)
        self._finished = SampleIntervals(sample.finished, _Episodes(late, late), settled_rows, unmet)
        self._counts = sample.at_least.delivered.sum(axis=0)
        self._unfinished = sample.finished.dropped.sum(axis=0)
        self._ends: dict[tuple[str, float], tuple[Floats, Interval, Interval]] = {}

    def _by_flow(self, of_rows: Floats, statistic: TransferStatistic, missing: float = np.nan) -> Floats:
        return self._bands.by_flow(of_rows, statistic.measure, statistic.sizes, missing)

    def _for_both_measures(self, delays_s: Floats) -> Floats:
        """Return by row what these delays of each band add. They slow its fastest transfer down the most."""
        return np.concatenate([delays_s, delays_s * self._slowdown_per_s])

    def _unmet(self) -> Unmet:
        """Return by row what rare, large transfers can add, on the link where they add the most."""
        timescales = self._sample.timescales
        assert timescales.transfers
        routes = timescales.fluid.network.transfer_routes
        of_links = np.array(timescales.transfers.elephants.unmet(self._sample.at_least.duration_s))
        of_flows = np.zeros((len(of_links), len(self._settled)))
        for index, spread in routes.spreads.items():
            both_ways = np.maximum(of_links[:, spread.links], of_links[:, routes.reverses[spread.links]])
            of_flows[:, index] = (both_ways * spread.shares).max(axis=1)
        own = Unmet(*of_flows[:, self._bands.flows])
        late_s = np.tile(own.late_s, len(MEASURES))
        delays_s2 = self._for_both_measures(own.delays_s2 + own.dropping_s * self._sample.time_outs_s)
        return Unmet(late_s, delays_s2, squares_s3=np.zeros_like(late_s), dropping_s=np.zeros_like(late_s))

    def _time_outs_and_bursts_s(self) -> Floats:
        """Return by band what one start's time-outs add, with a burst of packets that no run may have met."""
        sample = self._sample
        timescales = sample.timescales
        flows = self._bands.flows
        at_once = np.array(
            [flow.transfers.at_once if flow.transfers else 0 for flow in timescales.fluid.network.flows]
        )
        in_burst = np.minimum(
            sample.late_transfers, timescales.overloaded_share[flows] * self._counts[: len(flows)]
        )
        time_outs_s: Floats = (at_once[flows] + in_burst) * sample.time_outs_s
        return time_outs_s + in_burst * timescales.burst_wait_s[flows]

    def _mean_episode_s(self) -> Floats:
        """Return what one more episode could add to each row's sum.

        It makes each size class's late transfers as slow as the slowest of that class.
        """
        sample = self._sample
        bands = self._bands
        seen_s = self._at_least.statistic("max_s") - self._at_least.statistic("min_s")
        worst_s = np.maximum(
            seen_s, np.concatenate([sample.largest_s, np.full(len(bands.flows), SLOWDOWN_UNIT_S)])
        )
        of_rows_s = self._at_least.late_packets * worst_s
        in_classes_s = np.zeros((len(MEASURES), len(bands.flows)))
        for sizes, numbers in zip(bands.ranges, bands.numbers, strict=True):
            is_there = numbers != NO_BAND
            for part in SIZE_CLASSES:
                if part.over_bytes < sizes.up_to_bytes and sizes.over_bytes < part.up_to_bytes:
                    for row, measure in enumerate(MEASURES):
                        of_flows_s = bands.by_flow(of_rows_s, measure, part, 0)
                        in_classes_s[row, numbers[is_there]] += of_flows_s[is_there]
        episode_s: Floats = np.minimum(of_rows_s, in_classes_s.ravel())
        episode_s += self._for_both_measures(self._time_outs_and_bursts_s())
        return episode_s

    def _of_rows(self, summary: str, low_student: float) -> tuple[Floats, Interval, Interval]:
        """Return the value, the likely interval and the sure one."""
        name = f"{summary}_s"
        values = self._at_least.statistic(name)
        if self._sample.is_certain:
            is_known = self._at_least.settled & (self._unfinished == 0)
            exact = Interval(
                values * (1 - HISTOGRAM_ERROR), np.where(is_known, values * (1 + HISTOGRAM_ERROR), np.inf)
            )
            return values, exact, exact

        def ends(low_student: float, high_student: float) -> Interval:
            if summary == "mean":
                episode_s = self._mean_episode_s()
                high = self._at_least.mean(high_student, episode_s).high
                return Interval(
                    self._at_least.mean(low_student, episode_s).low, np.where(self._unfinished, np.inf, high)
                )
            high = self._finished.quantile_of_sent(name, low_student, high_student).high
            return Interval(self._at_least.quantile(name, low_student).low, np.maximum(high, values))

        return values, ends(LIKELY, LIKELY), ends(low_student, SURE)

    def estimate(self, statistic: TransferStatistic, low_student: float, is_stuck: Flags) -> Estimate:
        counts = self._by_flow(self._counts, statistic)
        unfinished = self._by_flow(self._unfinished, statistic)
        if statistic.summary not in SUMMARIES:
            value = counts if statistic.name == count_over(statistic.sizes) else unfinished
            return replace(Estimate.unknown(len(counts)), value=value)
        key = statistic.summary, low_student
        if key not in self._ends:
            self._ends[key] = self._of_rows(*key)
        values, likely, sure = self._ends[key]

        def by_flow(of_rows: Floats) -> Floats:
            own = self._by_flow(of_rows, statistic) / unit_s(statistic.measure)
            return np.where((counts > 0) & ~is_stuck, own, np.nan)

        estimate = Estimate.of(
            by_flow(values), Interval(*map(by_flow, likely)), Interval(*map(by_flow, sure))
        )
        is_unbounded = np.isinf(estimate.sure.high)
        reasons = text_where(is_unbounded, f"the runs are too short to confirm its limit on {statistic.text}")
        reasons[is_unbounded & (unfinished > self.allowed_late(statistic) / 4)] = UNFINISHED
        reasons[~self._settled] = self._why_unsettled()
        reasons[~(counts > 0)] = UNSEEN
        return replace(estimate, why_high=reasons)

    def _why_unsettled(self) -> str:
        """The warm-up grows with the budget, so the one that theory asks for says how much is lacking."""
        assert self._sample.timescales.transfers
        factor = self._sample.timescales.transfers.leads_s.max() / self._warm_up_s
        return f"{UNSETTLED}: raise --effort" + (f" at least {math.ceil(factor)}-fold" if factor > 1 else "")

    def allowed_late(self, statistic: TransferStatistic) -> Floats:
        """Return how many of the sample's transfers may lie beyond a quantile. For a mean that is none."""
        return (1 - statistic.level) * self._by_flow(self._counts, statistic, 0)

    def late_transfers(self, statistic: TransferStatistic) -> Floats:
        return self._by_flow(self._at_least.late_packets, statistic, 1.0)

    def tail_episodes(self) -> Floats:
        """Return on how many episodes each flow's p99 completion time rests: infinite without transfers."""
        return self._bands.by_flow(self._at_least.episodes("p99_s"), COMPLETION, ALL_SIZES, np.inf)
