"""The packets of many independent runs. The runs are dealt into groups, whose spread gives the intervals."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.simulate.engine.run import Outcome
from hopcast.tables.histogram import BINS_PER_FLOW, LatencyHistograms, bin_of

GROUPS = 20
# A group's histogram joins this many bins into one, or large networks would not fit into memory.
_COARSE = 8


@dataclass(frozen=True)
class _Bins:
    """The filled bins of all flows' histograms, with `_COARSE` bins joined into one."""

    keys: Ints
    packets_before: Ints
    """The packets in all bins before each key, and last those in all bins."""

    def plus(self, keys: Ints, counts: Ints) -> "_Bins":
        joined, position = np.unique(np.concatenate([self.keys, keys // _COARSE]), return_inverse=True)
        totals = np.bincount(position, np.concatenate([np.diff(self.packets_before), counts]), len(joined))
        return _Bins(joined, np.concatenate([[0], totals.astype(np.int64).cumsum()]))


class Sample:
    """Arrays have an entry for each flow, or are [groups, flows].

    Its latencies lack each flow's `fixed_s`. A histogram's bins grow with the latency, so behind a long cable
    one bin would hide all queueing.
    """

    def __init__(self, fixed_s: Floats, idle_s: Floats) -> None:
        """No latency is less than `idle_s`."""
        flows = len(fixed_s)
        self.fixed_s = fixed_s
        self.histograms = LatencyHistograms(flows)
        self.delivered = np.zeros((GROUPS, flows))
        self.dropped = np.zeros((GROUPS, flows))
        self.sums_s = np.zeros((GROUPS, flows))
        self.squares_s2 = np.zeros((GROUPS, flows))
        """Of the latencies' distances from `least_s`."""
        self.goodput_bits = np.zeros((GROUPS, flows))
        self.shaper_waits_s = np.zeros(flows)
        self._bins = [_Bins(np.empty(0, np.int64), np.zeros(1, np.int64))] * GROUPS
        self.runs = 0
        self.duration_s = 0.0
        self.longest_run_s = 0.0
        self.least_s = idle_s - fixed_s

    def add(self, outcome: Outcome, duration_s: float) -> None:
        self.goodput_bits[self.runs % GROUPS] += outcome.goodput_bits
        self.shaper_waits_s += outcome.shaper_waits_s
        self.add_latencies(outcome.histograms, outcome.dropped, duration_s)

    def add_latencies(self, histograms: LatencyHistograms, dropped: Ints, duration_s: float) -> None:
        """Count one more run."""
        group = self.runs % GROUPS
        self.histograms.add(histograms)
        self.delivered[group] += histograms.counts
        self.dropped[group] += dropped
        self.sums_s[group] += histograms.sums_s
        self.squares_s2[group] += histograms.squares_s2(self.least_s)
        self._bins[group] = self._bins[group].plus(*histograms.filled_bins())
        self.runs += 1
        self.duration_s += duration_s
        self.longest_run_s = max(self.longest_run_s, duration_s)

    def packets_from(self, latencies_s: Floats) -> Floats:
        """Return [groups, flows]: the packets in the coarse bin of each flow's latency, and above it."""
        firsts = np.arange(len(latencies_s)) * BINS_PER_FLOW
        edges = np.array([firsts + bin_of(latencies_s), firsts + BINS_PER_FLOW]) // _COARSE
        before = np.array([bins.packets_before[bins.keys.searchsorted(edges)] for bins in self._bins])
        return (before[:, 1] - before[:, 0]).astype(np.float64)
