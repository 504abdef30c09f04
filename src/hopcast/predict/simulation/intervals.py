"""The intervals that a sample supports.

A statistic comes from all packets together, and the spread between the groups of runs shows how they come in
episodes. An episode is taken to be as large as that spread or queueing theory says.
"""

from copy import copy
from typing import Protocol

import numpy as np

from hopcast.answers.answer import Interval
from hopcast.base.arrays import Flags, Floats
from hopcast.predict.simulation.episodes import Episodes
from hopcast.predict.simulation.sample import GROUPS, Sample
from hopcast.simulate.elephants import Unmet
from hopcast.simulate.timescales import Timescales
from hopcast.tables.statistics import MIN_PACKETS_BEYOND, QUANTILES

# Student's quantiles at 97.5% and 99.5%, for GROUPS - 1 degrees of freedom. The first gives the 90%
# intervals. It leaves room for skew, and for runs that stop sooner when their spread happens to be small.
LIKELY = 2.093
SURE = 2.861
HISTOGRAM_ERROR = 0.002


def _variance(counts: Floats, totals: Floats) -> Floats:
    """Return the variance of the summed counts, given the summed totals. Both are [groups, flows]."""
    share = counts.sum(axis=0) / np.maximum(totals.sum(axis=0), 1)
    return ((counts - share * totals) ** 2).sum(axis=0) * GROUPS / (GROUPS - 1)


class EpisodeSizes(Protocol):
    """How many packets of each flow one episode makes late, and how many it drops."""

    @property
    def late_packets(self) -> Floats: ...
    @property
    def lost_packets(self) -> Floats: ...


class SampleIntervals:
    """What a sample shows at one moment. It is void once the sample grows. Latencies lack `fixed_s`."""

    def __init__(
        self, sample: Sample, episodes: EpisodeSizes, settled: Flags, unmet: Unmet | None = None
    ) -> None:
        """`unmet` is what rare, large transfers can add. Such an episode may outlast a run."""
        self._sample = sample
        self.settled = settled
        self._statistics = {
            name: np.where(np.isnan(values), 0.0, values)
            for name, values in sample.histograms.statistics_by_name().items()
        }
        self._delivered = sample.delivered.sum(axis=0)
        self._statistics["packets"] = self._delivered
        self._dropped = sample.dropped.sum(axis=0)
        self.sent = np.maximum(self._delivered + self._dropped, 1)
        # Runs are independent, so no episode outlasts one.
        self._most_packets = np.maximum(self.sent * sample.longest_run_s / sample.duration_s, 1)
        self.late_packets = np.minimum(episodes.late_packets, self._most_packets)
        self.lost_packets = np.minimum(episodes.lost_packets, self._most_packets)
        self._unmet_s: Floats | float = 0.0
        self._unmet_s2: Floats | float = 0.0
        if unmet:
            per_s = self.sent / sample.duration_s
            self.late_packets = np.maximum(self.late_packets, per_s * unmet.late_s)
            self.lost_packets = np.where(
                self.lost_packets > 0, np.maximum(self.lost_packets, per_s * unmet.late_s), 0
            )
            self._unmet_s = per_s * unmet.delays_s2
            self._unmet_s2 = per_s * unmet.squares_s3

    def with_episodes(self, late_packets: Floats, settled: Flags) -> "SampleIntervals":
        """Return the same sample's intervals if episodes can also be this large."""
        other = copy(self)
        other.late_packets = np.maximum(np.minimum(late_packets, self._most_packets), self.late_packets)
        can_lose = self.lost_packets > 0
        other.lost_packets = np.where(can_lose, np.maximum(other.late_packets, self.lost_packets), 0)
        other.settled = self.settled & settled
        return other

    def statistic(self, name: str) -> Floats:
        """Return it for each flow, or 0 if no packet arrived."""
        return self._statistics[name]

    def _episodes(self, counts: Floats, totals: Floats, wanted: Floats, episode: Floats) -> Episodes:
        """Return the episodes of a count of about `wanted`, from the groups' nearest coarse `counts`."""
        count = counts.sum(axis=0)
        total = np.maximum(totals.sum(axis=0), 1)
        dispersion = _variance(counts, totals) / np.maximum(count, 1)
        # A count varies less as it nears the total.
        dispersion *= np.clip((total - wanted) / np.maximum(total - count, 1), 0, 20)
        # That bin may hold nearly all packets, and then says nothing about the tail.
        is_too_coarse = (count > 10 * wanted) | ((count > 0.95 * total) & (wanted < 0.95 * total))
        dispersion = np.where(is_too_coarse, np.maximum(dispersion, episode), dispersion)
        return Episodes(dispersion, np.maximum(dispersion, episode))

    def _quantile_episodes(self, name: str) -> tuple[Floats, Episodes]:
        beyond = (1 - QUANTILES[name]) * self._delivered
        counts = self._sample.packets_from(self.statistic(name))
        return beyond, self._episodes(counts, self._sample.delivered, beyond, self.late_packets)

    @property
    def _loss_episodes(self) -> Episodes:
        sample = self._sample
        return self._episodes(
            sample.dropped, sample.delivered + sample.dropped, self._dropped, self.lost_packets
        )

    def episodes(self, name: str) -> Floats:
        """Return on how many independent episodes a quantile or the loss rests."""
        count, episodes = (
            (self._dropped, self._loss_episodes) if name == "loss" else self._quantile_episodes(name)
        )
        return count / np.maximum(episodes.episode, 1)

    def _latencies_s(self, most_beyond: Floats, least_beyond: Floats) -> Interval:
        """Return the latencies beyond which so many of the delivered packets lie. NaN gives no upper end."""
        counts = np.column_stack([most_beyond, least_beyond])
        levels = 1 - np.nan_to_num(counts) / np.maximum(self._delivered, 1)[:, None]
        low_s, high_s = self._sample.histograms.quantiles_s(levels.clip(0, 1)).T
        least_s = self.statistic("min_s")
        low_s = np.where(
            levels[:, 0] > 0, np.maximum(low_s * (1 - HISTOGRAM_ERROR), least_s), self._sample.least_s
        )
        high_s = np.where(
            high_s > least_s, np.minimum(high_s * (1 + HISTOGRAM_ERROR), self.statistic("max_s")), high_s
        )
        return Interval(low_s, np.where(self.settled & (least_beyond >= 0), high_s, np.inf))

    def quantile(self, name: str, student: float) -> Interval:
        """Return the latencies beyond which surely too many, and surely few enough, delivered packets lie."""
        beyond, episodes = self._quantile_episodes(name)
        return self._latencies_s(
            episodes.surely_above(beyond, student), episodes.surely_below(beyond, student)
        )

    def quantile_of_sent(self, name: str, low_student: float, high_student: float) -> Interval:
        """Return the same for the sent packets, of which the lost ones lie beyond any latency."""
        sample = self._sample
        allowed = (1 - QUANTILES[name]) * self.sent
        level = 1 - (allowed - self._dropped) / np.maximum(self._delivered, 1)
        latencies_s = sample.histograms.quantiles_s(level.clip(0, 1)[:, None])[:, 0]
        counts = sample.packets_from(np.nan_to_num(latencies_s)) + sample.dropped
        episodes = self._episodes(counts, sample.delivered + sample.dropped, allowed, self.late_packets)
        too_many = episodes.surely_above(allowed, low_student) - self._dropped
        few_enough = episodes.surely_below(allowed, high_student) - self._dropped
        low_s, high_s = self._latencies_s(
            too_many, np.where(allowed >= MIN_PACKETS_BEYOND, few_enough, np.nan)
        )
        return Interval(np.where(too_many < 0, np.inf, low_s), high_s)

    def mean_episode_s(self, timescales: Timescales) -> Floats:
        """Return what one more episode could add to the sum of a flow's latencies."""
        # Bursts may overload a port so rarely that no run has met it yet.
        overloaded_packets = timescales.overloaded_share * np.maximum(self._delivered, 1)
        unmet_s = np.minimum(self.late_packets, overloaded_packets) * timescales.burst_wait_s
        # Nor need a run have met the largest packet size.
        worst_s = np.maximum(self.statistic("max_s") - self.statistic("min_s"), timescales.surplus_s)
        return np.maximum(self.late_packets * worst_s, unmet_s)

    def mean(self, student: float, episode_s: Floats) -> Interval:
        """Return its interval, from the summed times beyond the fastest as if that were a count."""
        sample = self._sample
        least_s = self.statistic("min_s")
        packets = np.maximum(self._delivered, 1)
        excess_s = np.maximum(self.statistic("mean_s") - least_s, 0) * packets
        variance = np.where(excess_s > 0, _variance(sample.sums_s, sample.delivered), 0)
        episodes = Episodes(variance / np.maximum(excess_s, 1e-30), np.maximum(episode_s, self._unmet_s))
        low_s, high_s = (
            least_s + end(excess_s, student) / packets for end in (episodes.lower, episodes.upper)
        )
        return Interval(low_s, np.where(self._has_mean, high_s, np.inf))

    def variance(self, student: float, timescales: Timescales) -> Interval:
        """Return its interval, from the summed squares about the mean as if that were a count."""
        sample = self._sample
        packets = np.maximum(self._delivered, 1)
        squares_s2 = self.statistic("variance_s2") * packets
        excess_s = self.statistic("mean_s") - sample.least_s
        sums_s = sample.sums_s - sample.delivered * sample.least_s
        of_groups_s2 = sample.squares_s2 - 2 * excess_s * sums_s + sample.delivered * excess_s**2
        spread = np.where(squares_s2 > 0, _variance(of_groups_s2, sample.delivered), 0)
        # A flow that never waited may yet meet a rare packet or burst.
        seen_s = self.statistic("max_s") - self.statistic("min_s")
        worst_s = np.maximum.reduce([seen_s, timescales.surplus_s, timescales.blocking_s])
        unmet_s2 = (
            np.minimum(self.late_packets, timescales.overloaded_share * packets)
            * 2
            * timescales.burst_wait_s**2
        )
        episodes = Episodes(
            spread / np.maximum(squares_s2, 1e-60),
            np.maximum(self.late_packets * worst_s**2, unmet_s2 + self._unmet_s2),
        )
        low_s2, high_s2 = (end(squares_s2, student) / packets for end in (episodes.lower, episodes.upper))
        return Interval(low_s2, np.where(self._has_mean, high_s2, np.inf))

    @property
    def _has_mean(self) -> Flags:
        """Whether the runs hold enough episodes for an upper end on an average."""
        return self.settled & (self._delivered >= GROUPS * self.late_packets / 2)

    def goodput(self, student: float) -> Interval:
        rates_bps = self._sample.goodput_bits * GROUPS / self._sample.duration_s
        mean_bps = np.where(self.settled, rates_bps.mean(axis=0), np.nan)
        error_bps = student * rates_bps.std(axis=0, ddof=1) / GROUPS**0.5
        return Interval(np.maximum(mean_bps - error_bps, 0), mean_bps + error_bps)

    def loss(self, student: float) -> Interval:
        episodes = self._loss_episodes
        can_tell = self.settled | (episodes.episode == 0)
        high = np.where(can_tell, episodes.upper(self._dropped, student) / self.sent, 1)
        return Interval(episodes.lower(self._dropped, student) / self.sent, np.minimum(high, 1))
