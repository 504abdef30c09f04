"""The measurements by the ports that they cross. Nothing here depends on the case that is asked about."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.calibrate.unexplained import Unexplained
from hopcast.network.link import Link
from hopcast.network.measured_path import Hop
from hopcast.predict.probes.more_load import (
    SAME_LOAD,
    Port,
    PortLoad,
    added_by_load,
    added_by_other_core,
    most_slowness,
)
from hopcast.tables.statistics import LATENCIES, TARGETS

# If the measured floor leaves room for it, all links may take this share more than their sending time.
PATH_SLOWNESS = 1.0
IS_LATENCY = np.isin(TARGETS, LATENCIES)
_COLUMNS = np.arange(len(TARGETS))


class MeasuredPorts:
    def __init__(self, paths: Sequence[Unexplained], is_current: bool) -> None:
        self.paths = paths
        self.is_current = is_current
        """Whether the equipment is still the one that they were compared with. If not, they only widen."""
        self.has_round_trips = any(each.path.back for each in paths)
        self.loads: dict[Hop, dict[int, PortLoad]] = defaultdict(dict)
        """By hop and measurement."""
        for number, each in enumerate(paths):
            for hop, *load in zip(each.path.hops, each.path.loads, each.path.packets_per_s, strict=True):
                self.loads[hop][number] = PortLoad(*load)
        self.totals = np.array([np.add(*each.at_most) for each in paths])
        """[paths, targets], and NaN where a measurement says nothing."""
        is_given = np.array([[name in each.path.measured for name in TARGETS] for each in paths])
        is_counted = np.array([["packets" in each.path.measured] for each in paths])
        self.bounds = is_given & is_counted & np.isfinite(self.totals)
        """[paths, targets]: whether a measurement has that statistic, and counts enough packets for it."""
        self._best = {hop: self.best_of(list(numbers)) for hop, numbers in self.loads.items()}
        self.is_contradicted = np.array([self._is_contradicted(each) for each in paths])
        """[paths, targets]: whether a measurement is worse than the others allow on all of its ports."""
        counts = np.count_nonzero(~np.isnan(self.totals), axis=0)
        medians = np.argsort(self.totals, axis=0)[counts // 2 % len(paths), _COLUMNS]
        self.medians = np.where(counts > 0, medians, -1)
        """By target, the median measurement, or -1 if none says anything."""

    def best_of(self, numbers: list[int]) -> Ints:
        """By target, return the measurement that allows least, or -1 if none says anything."""
        best = np.array(numbers)[np.argsort(self.totals[numbers], axis=0)[0]]
        return np.where(np.isnan(self.totals[best, _COLUMNS]), -1, best)

    def best_at(self, hop: Hop) -> Ints:
        return self._best.get(hop, np.full(len(TARGETS), -1))

    def _is_contradicted(self, each: Unexplained) -> Flags:
        """A worse measurement counts in every statistic, also in those that it has few packets for."""
        best = np.sort([self._best[hop] for hop in each.path.hops], axis=0)
        is_new = np.diff(best, axis=0, prepend=-1) > 0
        allowed = np.where(is_new, self.totals[best, _COLUMNS], 0).sum(axis=0)
        is_worse = (each.seen > allowed * 1.001) & (best[0] >= 0)
        return np.where(np.array(TARGETS) == "loss", is_worse, is_worse.any())

    def added_at(self, path: int, link: Link, port: Port) -> Floats:
        """By target, return what the port's load, or another core of its nodes, adds.

        If the path misses the port, its busiest one stands in.
        """
        each = self.paths[path]
        busiest = PortLoad(max(each.path.loads), max(each.path.packets_per_s))
        measured = self.loads.get((link.source, link.target), {}).get(path, busiest)
        wait_s = each.queue_like_s
        nodes = len(each.path.there) + len(each.path.back)
        at_each_pass_s = wait_s / len(each.path.directions)
        by_core = added_by_other_core(at_each_pass_s, each.spare_floor_s, nodes, measured, port)
        if port.load.is_within(measured, SAME_LOAD):
            return by_core
        size_ratio = port.sending_s * port.rate_bps / link.frame_bits(each.path.bits)
        return np.maximum(by_core, added_by_load(wait_s, each.spare_floor_s, size_ratio, measured, port))

    def slower_s_per_bit(self, path: int, link: Link, port: Port) -> float:
        """A slower link would have made its other traffic queue, so the measured waits limit it."""
        if not (loads := self.loads.get((link.source, link.target))):
            return 0.0
        slowness = most_slowness(self.paths[path].most_wait_s, loads.get(path, PortLoad(0, 0)), port)
        return (slowness - 1) / port.rate_bps

    def most_at(self, link: Link, port: Port, frame_bits: float, hops: int) -> tuple[Floats, bool]:
        """By target, return the most that the port adds to any flow with up to so many hops and bits.

        Return also whether it may be where packets were lost. Summed over a path, it is at least the share
        that `SharedPaths` gives, since that counts each measurement only once.
        """
        hop = link.source, link.target
        best = np.where(self.best_at(hop) >= 0, self.best_at(hop), self.medians)
        counts = {path: best == path for path in best[best >= 0].tolist()}
        for path in self.loads.get(hop, ()):
            if self.is_contradicted[path].any():
                counts[path] = self.is_contradicted[path] | (best == path)
        most = np.zeros(len(TARGETS))
        for path, is_counted in counts.items():
            each = self.paths[path]
            slower_s = max(PATH_SLOWNESS / port.rate_bps, self.slower_s_per_bit(path, link, port))
            size_s = frame_bits * min(slower_s, each.spare_floor_s / link.frame_bits(each.path.bits))
            own = np.maximum(self.totals[path] + self.added_at(path, link, port), each.rare_s(hops))
            own += IS_LATENCY * (size_s + max(-each.fitted_floor_s, 0))
            most = np.fmax(most, np.where(is_counted, own, 0))
        return most, any(self.paths[path].loss > 0 for path in counts)
