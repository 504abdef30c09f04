"""The packets of many independent runs. The runs are dealt into groups, whose spread gives the intervals."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.predict.simulation.run_plan import RunPlan
from hopcast.simulate.engine.run import Outcome
from hopcast.simulate.timescales import idle_hops_s
from hopcast.tables.histogram import BINS_PER_FLOW, LatencyHistograms

GROUPS = 20
# A group's histogram joins this many bins into one, or large networks would not fit into memory.
_COARSE = 8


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
    """Arrays have an entry for each flow, or are [groups, flows].

    Its latencies lack each flow's `fixed_s`. A histogram's bins grow with the latency, so behind a long cable
    one bin would hide all queueing.
    """

    def __init__(self, plan: RunPlan, fixed_s: Floats) -> None:
        flows = len(plan.settled)
        self.plan = plan
        self.fixed_s = fixed_s
        self.histograms = LatencyHistograms(flows)
        self.delivered = np.zeros((GROUPS, flows))
        self.dropped = np.zeros((GROUPS, flows))
        self.sums_s = np.zeros((GROUPS, flows))
        self.squares_s2 = np.zeros((GROUPS, flows))
        """Of the latencies' distances from `least_s`."""
        self.goodput_bits = np.zeros((GROUPS, flows))
        self.shaper_waits_s = np.zeros(flows)
        self.bins = [_Bins(np.empty(0, np.int64), np.empty(0, np.int64), _COARSE)] * GROUPS
        self.runs = 0
        self.duration_s = 0.0
        self.longest_run_s = 0.0
        idle_s = np.array([hops.sum() for hops in idle_hops_s(plan.timescales.fluid.network, smallest=True)])
        self.least_s = idle_s - fixed_s

    def add(self, outcome: Outcome, duration_s: float) -> None:
        group = self.runs % GROUPS
        self.histograms.add(outcome.histograms)
        self.delivered[group] += outcome.histograms.counts
        self.dropped[group] += outcome.dropped
        self.sums_s[group] += outcome.histograms.sums_s
        self.squares_s2[group] += outcome.histograms.squares_s2(self.least_s)
        self.goodput_bits[group] += outcome.goodput_bits
        self.bins[group] = self.bins[group].plus(*outcome.histograms.filled_bins())
        self.shaper_waits_s += outcome.shaper_waits_s
        self.runs += 1
        self.duration_s += duration_s
        self.longest_run_s = max(self.longest_run_s, duration_s)
