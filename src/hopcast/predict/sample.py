"""The packets of many independent runs, and the intervals that they support.

A statistic comes from all packets together. The runs are dealt into groups, and the spread between the groups
shows how the packets clump. An episode is taken to be as large as that spread or queueing theory says.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.predict.episodes import Clumps
from hopcast.predict.forecast_table import lower, upper
from hopcast.predict.proofs import Proofs
from hopcast.predict.run_plan import RunPlan, longest_latencies_s
from hopcast.simulate.engine.run import Outcome
from hopcast.simulate.timescales import idle_hops_s
from hopcast.tables.histogram import BINS_PER_FLOW, PS_PER_S, LatencyHistograms, bin_of
from hopcast.tables.statistics import QUANTILES

GROUPS = 20
# Student's quantiles at 97.5% and 99.5%, for GROUPS - 1 degrees of freedom. The first gives the 90%
# intervals. It leaves room for skew, and for runs that stop sooner when their spread happens to be small.
LIKELY = 2.093
SURE = 2.861
HISTOGRAM_ERROR = 0.002
# A group's histogram joins this many bins into one, or large networks would not fit into memory.
_COARSE = 8
Ends = tuple[Floats, Floats]


@dataclass(frozen=True)
class _Bins:
    """The filled bins of all flows' histograms, with `width` bins joined into one."""

    keys: Ints
    counts: Ints
    width: int

    def plus(self, keys: Ints, counts: Ints) -> "_Bins":
        joined, position = np.unique(np.concatenate([self.keys, keys // self.width]), return_inverse=True)
        totals = np.bincount(position, np.concatenate([self.counts, counts]), len(joined))
        return _Bins(joined, totals.astype(np.int64), self.width)

    def from_bin(self, bins: Ints) -> Floats:
        """For each flow, the packets in its bin of this number and above."""
        firsts = np.arange(len(bins)) * BINS_PER_FLOW
        start, end = (np.searchsorted(self.keys, (firsts + at) // self.width) for at in (bins, BINS_PER_FLOW))
        running = np.concatenate([[0], np.cumsum(self.counts)])
        return (running[end] - running[start]).astype(np.float64)


class Sample:
    """Arrays have an entry for each flow, or are [groups, flows]."""

    def __init__(self, plan: RunPlan) -> None:
        flows = len(plan.settled)
        self.plan = plan
        self.histograms = LatencyHistograms(flows)
        self.delivered = np.zeros((GROUPS, flows))
        self.dropped = np.zeros((GROUPS, flows))
        self.sums_s = np.zeros((GROUPS, flows))
        self.squares_s2 = np.zeros((GROUPS, flows))
        """Of the latencies' distances from `least_s`."""
        self.goodput_bits = np.zeros((GROUPS, flows))
        self.bins = [_Bins(np.empty(0, np.int64), np.empty(0, np.int64), _COARSE)] * GROUPS
        self.runs = 0
        self.duration_s = 0.0
        self.longest_run_s = 0.0
        self.least_s = np.array([hops.sum() for hops in idle_hops_s(plan.timescales.fluid.network, True)])
        self.proofs = Proofs.of(plan.timescales.fluid.network)
        self.most_s = np.minimum(longest_latencies_s(plan.timescales), self.proofs.bounds_s)

    def add(self, outcome: Outcome, duration_s: float) -> None:
        group = self.runs % GROUPS
        self.histograms.add(outcome.histograms)
        self.delivered[group] += outcome.histograms.counts
        self.dropped[group] += outcome.dropped
        self.sums_s[group] += outcome.histograms.sums_s
        self.squares_s2[group] += outcome.histograms.squares_s2(self.least_s)
        self.goodput_bits[group] += outcome.goodput_bits
        self.bins[group] = self.bins[group].plus(*outcome.histograms.filled_bins())
        self.runs += 1
        self.duration_s += duration_s
        self.longest_run_s = max(self.longest_run_s, duration_s)


def _variance(counts: Floats, totals: Floats) -> Floats:
    """Of the summed counts, given the summed totals. Both are [groups, flows]."""
    share = counts.sum(axis=0) / np.maximum(totals.sum(axis=0), 1)
    return ((counts - share * totals) ** 2).sum(axis=0) * GROUPS / (GROUPS - 1)


class Estimates:
    """What a sample shows at one moment. It is void once the sample grows."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self.settled = sample.plan.settled
        self.proofs = sample.proofs
        self._statistics = sample.histograms.statistics().fillna(0)
        self._delivered = sample.delivered.sum(axis=0)
        self._dropped = sample.dropped.sum(axis=0)
        self._sent = np.maximum(self._delivered + self._dropped, 1)
        # Runs are independent, so no episode outlasts one.
        longest = np.maximum(self._sent * sample.longest_run_s / sample.duration_s, 1)
        self.late_packets = np.minimum(sample.plan.timescales.late_packets, longest)
        self.lost_packets = np.minimum(sample.plan.timescales.lost_packets, longest)

    def _column(self, name: str) -> Floats:
        return self._statistics[name].to_numpy(np.float64)

    def _clumps(self, counts: Floats, totals: Floats, wanted: Floats, episode: Floats) -> Clumps:
        """Of a count of about `wanted`, judged by the groups' counts from the nearest coarse bin below."""
        count = counts.sum(axis=0)
        total = np.maximum(totals.sum(axis=0), 1)
        dispersion = _variance(counts, totals) / np.maximum(count, 1)
        # A count varies less as it nears the total.
        dispersion *= np.clip((total - wanted) / np.maximum(total - count, 1), 0, 20)
        # That bin may hold nearly all packets, as after a long cable, and then says nothing about the tail.
        is_too_coarse = (count > 10 * wanted) | ((count > 0.95 * total) & (wanted < 0.95 * total))
        dispersion = np.where(is_too_coarse, np.maximum(dispersion, episode), dispersion)
        return Clumps(dispersion, np.maximum(dispersion, episode))

    def _grouped_from(self, latencies_s: Floats) -> Floats:
        bins = bin_of(latencies_s)
        return np.array([group.from_bin(bins) for group in self._sample.bins])

    def _quantile_clumps(self, name: str) -> tuple[Floats, Clumps]:
        beyond = (1 - QUANTILES[name]) * self._delivered
        counts = self._grouped_from(self._column(name))
        return beyond, self._clumps(counts, self._sample.delivered, beyond, self.late_packets)

    @cached_property
    def _loss_clumps(self) -> Clumps:
        sample = self._sample
        return self._clumps(
            sample.dropped, sample.delivered + sample.dropped, self._dropped, self.lost_packets
        )

    def episodes(self, name: str) -> Floats:
        """On how many independent episodes a quantile or the loss rests."""
        count, clumps = (self._dropped, self._loss_clumps) if name == "loss" else self._quantile_clumps(name)
        return count / np.maximum(clumps.episode, 1)

    def quantile(self, name: str, student: float) -> Ends:
        """The latencies beyond which surely too many, and surely few enough, packets lie."""
        beyond, clumps = self._quantile_clumps(name)
        counts = np.column_stack([clumps.surely_above(beyond, student), clumps.surely_below(beyond, student)])
        levels = 1 - np.nan_to_num(counts) / np.maximum(self._delivered, 1)[:, None]
        low_s, high_s = self._sample.histograms.quantiles_s(levels.clip(0, 1)).T
        least_s = self._column("min_s")
        low_s = np.where(
            levels[:, 0] > 0, np.maximum(low_s * (1 - HISTOGRAM_ERROR), least_s), self._sample.least_s
        )
        high_s = np.where(
            high_s > least_s, np.minimum(high_s * (1 + HISTOGRAM_ERROR), self._column("max_s")), high_s
        )
        return low_s, np.where(self.settled & ~np.isnan(counts[:, 1]), high_s, self._sample.most_s)

    def mean(self, student: float) -> Ends:
        """From the sum of what the packets take beyond the fastest, as if that were a count."""
        sample = self._sample
        timescales = self._sample.plan.timescales
        least_s = self._column("min_s")
        packets = np.maximum(self._delivered, 1)
        excess_s = np.maximum(self._column("mean_s") - least_s, 0) * packets
        # Bursts may overload a port so rarely that no run has met it yet.
        unmet_s = (
            np.minimum(self.late_packets, timescales.overloaded_share * packets) * timescales.burst_wait_s
        )
        # Nor need a run have met the largest packet size.
        worst_s = np.maximum(self._column("max_s") - least_s, timescales.surplus_s)
        episode_s = np.maximum(self.late_packets * worst_s, unmet_s)
        variance = np.where(excess_s > 0, _variance(sample.sums_s, sample.delivered), 0)
        clumps = Clumps(variance / np.maximum(excess_s, 1e-30), episode_s)
        low_s, high_s = (least_s + end(excess_s, student) / packets for end in (clumps.lower, clumps.upper))
        return low_s, np.minimum(np.where(self._has_mean, high_s, np.inf), sample.most_s)

    def variance(self, student: float) -> Ends:
        """From the summed squares about the mean, as if that were a count."""
        sample = self._sample
        timescales = sample.plan.timescales
        packets = np.maximum(self._delivered, 1)
        squares_s2 = self._column("variance_s2") * packets
        excess_s = self._column("mean_s") - sample.least_s
        sums_s = sample.sums_s - sample.delivered * sample.least_s
        of_groups_s2 = sample.squares_s2 - 2 * excess_s * sums_s + sample.delivered * excess_s**2
        spread = np.where(squares_s2 > 0, _variance(of_groups_s2, sample.delivered), 0)
        # A flow that never waited may yet meet a rare packet or burst.
        seen_s = self._column("max_s") - self._column("min_s")
        worst_s = np.maximum.reduce([seen_s, timescales.surplus_s, timescales.blocking_s])
        unmet_s2 = (
            np.minimum(self.late_packets, timescales.overloaded_share * packets)
            * 2
            * timescales.burst_wait_s**2
        )
        clumps = Clumps(
            spread / np.maximum(squares_s2, 1e-60), np.maximum(self.late_packets * worst_s**2, unmet_s2)
        )
        low_s2, high_s2 = (end(squares_s2, student) / packets for end in (clumps.lower, clumps.upper))
        widest_s2 = ((sample.most_s - sample.least_s) / 2) ** 2
        return low_s2, np.minimum(np.where(self._has_mean, high_s2, np.inf), widest_s2)

    @property
    def _has_mean(self) -> Flags:
        """Whether the runs hold enough episodes for an upper end on an average."""
        return self.settled & (self._delivered >= GROUPS * self.late_packets / 2)

    def goodput(self, student: float) -> Ends:
        rates_bps = self._sample.goodput_bits * GROUPS / self._sample.duration_s
        mean_bps = np.where(self.settled, rates_bps.mean(axis=0), np.nan)
        error_bps = student * rates_bps.std(axis=0, ddof=1) / GROUPS**0.5
        return np.maximum(mean_bps - error_bps, 0), mean_bps + error_bps

    def _share(self, least: Floats, most: Floats, clumps: Clumps, student: float) -> Ends:
        high = np.where(self.settled | (clumps.episode == 0), clumps.upper(most, student) / self._sent, 1)
        return clumps.lower(least, student) / self._sent, np.minimum(high, 1)

    def loss(self, student: float) -> Ends:
        low, high = self._share(self._dropped, self._dropped, self._loss_clumps, student)
        return low, np.where(self.proofs.is_lossless, 0, high)

    def late_share(self, limits_s: Floats, allowed: float, student: float) -> Ends:
        """The share of the sent packets that is lost, or arrives after the limit. `allowed` is the SLO's."""
        sample = self._sample
        histograms = self._sample.histograms
        fine = _Bins(*histograms.filled_bins(), 1)
        bins = bin_of(limits_s)
        # The limit's own bin may hold late packets and timely ones.
        least = fine.from_bin(bins + 1)
        most = fine.from_bin(bins)
        limits_s = limits_s + 0.5 / PS_PER_S
        least = np.where(self._column("min_s") > limits_s, self._delivered, least)
        most = np.where(self._column("max_s") <= limits_s, 0, most)
        most = np.maximum(least, np.minimum(most, self._delivered - histograms.counts_at_min))

        counts = np.where(most > 0, self._grouped_from(limits_s), 0) + sample.dropped
        wanted = np.maximum(most + self._dropped, allowed * self._sent)
        clumps = self._clumps(counts, sample.delivered + sample.dropped, wanted, self.late_packets)
        low, high = self._share(least + self._dropped, most + self._dropped, clumps, student)
        return low, np.where(sample.most_s <= limits_s, self.loss(student)[1], high)

    def intervals(self) -> pd.DataFrame:
        """The 90% intervals. An upper end that the sample cannot give is infinite."""
        ends = {name: self.quantile(name, LIKELY) for name in QUANTILES}
        ends["mean_s"] = self.mean(LIKELY)
        ends["variance_s2"] = self.variance(LIKELY)
        ends["goodput_bps"] = self.goodput(LIKELY)
        ends["min_s"] = np.minimum(self._sample.least_s, self._column("min_s")), self._column("min_s")
        ends["max_s"] = self._column("max_s"), np.full(len(self._sent), np.nan)  # a longer run finds a larger
        columns = {}
        for name, (low, high) in ends.items():
            columns[lower(name)] = np.where(self._delivered > 0, low, np.nan)
            columns[upper(name)] = np.where(self._delivered > 0, high, np.nan)
        columns[lower("loss")], columns[upper("loss")] = self.loss(LIKELY)
        columns["bound_s"] = np.where(np.isfinite(self.proofs.bounds_s), self.proofs.bounds_s, np.nan)
        return pd.DataFrame(columns)
