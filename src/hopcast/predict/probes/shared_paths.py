"""Which measurements speak for a flow, and how much of what they leave unexplained may be the flow's.

1. What a path shows may lie at any of its ports, in either direction. So a port gets the least that any
   measurement through it allows, and a flow gets that of each measurement once.
2. A measurement that is worse than the others allow on all of its ports counts for every flow that it meets.
3. A port that nobody measured is taken to be like the median measured one.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.calibrate.unexplained import Unexplained
from hopcast.network.equal_paths import is_hashed
from hopcast.network.flow import Flow
from hopcast.network.measured_path import Hop
from hopcast.network.model import Network
from hopcast.predict.probes.measured_ports import IS_LATENCY, PATH_SLOWNESS, MeasuredPorts
from hopcast.predict.probes.more_load import SAME_LOAD, PortLoad, ports_of
from hopcast.tables.statistics import TARGETS


@dataclass(frozen=True)
class Share:
    """What may be a flow's, by target. `Unexplained.at_most` says how a shift and a spread add up."""

    shifts: Floats
    spreads_s: Floats
    paths: Ints
    """The measurement that gives most of it, or -1 if none says anything of the statistic."""
    is_grown: Flags
    """Whether more load than was measured, or another core, gives a notable part."""

    @property
    def totals(self) -> Floats:
        return self.shifts + self.spreads_s

    def where(self, is_other: Flags, other: "Share") -> "Share":
        pairs = zip(vars(other).values(), vars(self).values(), strict=True)
        return Share(*(np.where(is_other, theirs, own) for theirs, own in pairs))

    def plus(self, other: "Share") -> "Share":
        larger = self.where((other.totals > self.totals) | (self.paths < 0), other)
        return Share(
            self.shifts + other.shifts, self.spreads_s + other.spreads_s, larger.paths, larger.is_grown
        )


NOTHING = Share(
    np.zeros(len(TARGETS)), np.zeros(len(TARGETS)), np.full(len(TARGETS), -1), np.zeros(len(TARGETS), bool)
)


@dataclass(frozen=True)
class Followed:
    """A measurement of which a flow takes one whole direction, in its class and under no less load."""

    number: int
    measured: Unexplained
    is_own: bool
    """Whether it is the flow's own probe."""
    is_same_load: bool
    fitted_floor_s: float
    """The flow's part of `Unexplained.fitted_floor_s`."""


class SharedPaths:
    """The measurements in one case of a network."""

    def __init__(self, measured: MeasuredPorts, network: Network) -> None:
        self._measured = measured
        self.paths = measured.paths
        self.network = network
        # A hash may move any flow onto these ports, so the measurements then confirm nothing alone.
        self._may_confirm = measured.is_current and not any(map(is_hashed, network.flows))
        self._ports = ports_of(network)
        self._added = cache(self._added_at)
        self.share = cache(self._share)

    def _steps(self, flow: int) -> list[tuple[Hop, int]]:
        return list(zip(pairwise(self.network.flows[flow].path), self.network.routes[flow], strict=True))

    def _loads_at(self, hop: Hop) -> dict[int, PortLoad]:
        return self._measured.loads.get(hop, {})

    def _added_at(self, path: int, link: int) -> Floats:
        return self._measured.added_at(path, self.network.links[link], self._ports[link])

    def size_room_s(self, flow: int, path: int) -> float:
        """Return what the flow's other packet size may add, or save if negative, on links that are slower."""
        each = self.paths[path]
        own = self.network.flows[flow]
        links = [self.network.links[link] for link in self.network.routes[flow]]
        measured_bits = links[0].frame_bits(each.path.bits)
        more_bits = links[0].frame_bits(own.packet_size_bits) - measured_bits
        by_floor_s = each.spare_floor_s / measured_bits
        by_path_s = PATH_SLOWNESS * sum(1 / link.rate_bps for link in links)
        by_link_s = max(
            self._measured.slower_s_per_bit(path, self.network.links[link], self._ports[link])
            for link in self.network.routes[flow]
        )
        return more_bits * min(by_floor_s, max(by_path_s, by_link_s))

    def _follows(self, flow: Flow, path: int) -> bool:
        hops = set(pairwise(flow.path))
        return any(hops.issuperset(direction) for direction in self.paths[path].path.directions)

    def _floor_shift_s(self, flow: int, path: int) -> float:
        """The flow's simulation has its part of the fitted floor, which the measurement replaces."""
        each = self.paths[path]
        if self._follows(self.network.flows[flow], path):
            return -each.fitted_floor_s / len(each.path.directions)
        return max(-each.fitted_floor_s, 0)

    def _share_of(
        self, flow: int, path: int, steps: list[tuple[Hop, int]], weight: float | None = None
    ) -> Share:
        """With a `weight`, the path stands in for ports that it does not cross."""
        shifts, spreads_s = self.paths[path].at_most
        is_said = ~np.isnan(shifts)
        added = np.max([self._added(path, link) for _, link in steps], axis=0)
        is_grown = added > 0.1 * (shifts + spreads_s)
        if weight is None:
            shifts = shifts + IS_LATENCY * self._floor_shift_s(flow, path)
        else:
            shifts = shifts * weight
            spreads_s = spreads_s * max(weight, 1) ** 0.5
        shifts = shifts + added + IS_LATENCY * max(self.size_room_s(flow, path), 0)
        return NOTHING.where(is_said, Share(shifts, spreads_s, np.full(len(TARGETS), path), is_grown))

    def _port_by_port(self, flow: int) -> Share:
        steps = self._steps(flow)
        best = np.array([self._measured.best_at(hop) for hop, _ in steps])
        share = NOTHING
        weights: dict[int, float] = {}
        for path in np.unique(best[best >= 0]).tolist():
            crossed = [step for step in steps if path in self._loads_at(step[0])]
            own = self._share_of(flow, path, crossed)
            share = share.plus(NOTHING.where((best == path).any(axis=0), own))
            weights[path] = 1
        medians = self._measured.medians
        for path in np.unique(medians[(medians >= 0) & (best < 0).any(axis=0)]).tolist():
            is_meant = (medians == path) & (best < 0)
            unmeasured = [step for step, own in zip(steps, is_meant, strict=True) if own.any()]
            weight = len(unmeasured) / (len(self.paths[path].path.there) - 1)
            if len(unmeasured) == len(steps):
                weight = max(weight, 1)
            own = self._share_of(flow, path, unmeasured, weight)
            share = share.plus(NOTHING.where(is_meant.any(axis=0), own))
            weights[path] = weights.get(path, 0) + weight
        parts = min(math.ceil(sum(weights.values())), len(steps))
        for path in weights if parts > 1 else ():
            rare_s = self.paths[path].rare_s(parts)
            rare = Share(rare_s, np.zeros(len(TARGETS)), np.full(len(TARGETS), path), NOTHING.is_grown)
            share = share.where(rare_s > np.maximum(share.totals, 0), rare)
        return share

    def _met(self, flow: int) -> list[set[int]]:
        """For each of the flow's ports, return the measurements that cross it."""
        return [set(self._loads_at(hop)) for hop, _ in self._steps(flow)]

    def _share(self, flow: int) -> Share:
        steps = self._steps(flow)
        met = self._met(flow)
        share = self._port_by_port(flow)
        if on_all := sorted(set.intersection(*met)):
            best = self._measured.best_of(on_all)
            for path in np.unique(best[best >= 0]).tolist():
                own = self._share_of(flow, path, steps)
                share = share.where((best == path) & (own.totals < share.totals), own)
        for path in sorted(set.union(*met)):
            if (is_contradicted := self._measured.is_contradicted[path]).any():
                own = self._share_of(flow, path, [step for step in steps if path in self._loads_at(step[0])])
                share = share.where(is_contradicted & (own.paths >= 0) & (own.totals > share.totals), own)
        return share

    def leaves_open(self, flow: int) -> bool:
        """Return whether a hidden queue could overflow, so that no simulation can confirm the flow."""
        limits = dict(self.network.flows[flow].slo)
        is_limited = [name in limits and name != "max_s" for name in TARGETS]
        share = self.share(flow)
        return bool((np.isinf(share.totals) & share.is_grown)[is_limited].any())

    def _is_like(self, flow: int, path: int, link: int) -> bool:
        """Return whether the measured packets took the flow's queue at this port."""
        each = self.paths[path]
        port = self.network.links[link]
        return port.queue_of(each.path.traffic_class) == port.queue_of(self.network.flows[flow].traffic_class)

    def _loads_of(self, flow: int, hop: Hop, link: int) -> dict[int, PortLoad]:
        return {
            path: load
            for path, load in self._loads_at(hop).items()
            if self._is_like(flow, path, link) and not self.paths[path].lacks_traffic
        }

    def is_measured(self, flow: int) -> Flags:
        """By target, return whether it was measured at each of the flow's ports, under this load."""
        is_measured = np.full(len(TARGETS), self._may_confirm and not self.network.flows[flow].whole)
        for hop, link in self._steps(flow):
            paths = [
                path
                for path, load in self._loads_of(flow, hop, link).items()
                if self._ports[link].load.is_within(load, SAME_LOAD)
            ]
            is_measured &= self._measured.bounds[paths].any(axis=0)
        return is_measured

    def loads_seen(self, flow: int, link: int) -> list[PortLoad]:
        """Return the loads under which latencies were measured in the flow's queue of this port."""
        port = self.network.links[link]
        loads = self._loads_of(flow, (port.source, port.target), link)
        return [load for path, load in loads.items() if self.paths[path].sample.has_latencies]

    def followed(self, flow: int) -> list[Followed]:
        own = self.network.flows[flow]
        links = dict(self._steps(flow))
        found = []
        for path in sorted(set.union(*self._met(flow))) if self._measured.is_current else ():
            each = self.paths[path]
            if not self._follows(own, path):
                continue
            pairs = [
                (self._loads_at(hop)[path], self._ports[links[hop]].load)
                for hop in each.path.hops
                if hop in links and self._is_like(flow, path, links[hop])
            ]
            is_whole = len(pairs) >= min(map(len, each.path.directions))
            if is_whole and all(then.share <= SAME_LOAD * now.share for then, now in pairs):
                is_own = (each.path.name, each.path.there, each.path.back) == (own.name, own.path, ())
                is_same_load = all(now.is_within(then, SAME_LOAD) for then, now in pairs)
                found.append(Followed(path, each, is_own, is_same_load, -self._floor_shift_s(flow, path)))
        return found

    def meets_round_trips(self, flow: int) -> bool:
        """Return whether round trips speak for the flow, which cannot say on which way a wait arises."""
        paths = set.union(*self._met(flow)) or range(len(self.paths))
        return any(self.paths[path].path.back for path in paths)

    def meets_worse_round_trips(self, flow: int) -> bool:
        """Return whether round trips over one of its ports were worse than the other measurements allow."""
        measured = self._measured
        paths = set.union(*self._met(flow))
        return any(measured.paths[path].path.back and measured.is_contradicted[path].any() for path in paths)
