"""Which flows surely meet or miss their SLOs, in a network that is intact or has failed links."""

from collections.abc import Set
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.model import Network
from hopcast.predict.short_cut.network_arrays import FlowArrays, LinkArrays
from hopcast.predict.short_cut.offered import Offered, Visits
from hopcast.predict.short_cut.path_ends import PathEnds
from hopcast.predict.short_cut.port_waits import PortWaits, port_waits
from hopcast.predict.short_cut.route_table import Routes, RouteTable
from hopcast.predict.verdict import counts_loss
from hopcast.tables.statistics import QUANTILES

# An SLO that cannot count lost packets is met only if fewer are lost.
NEGLIGIBLE_LOSS = 1e-9
# A quiet port has a scale of at most so many packets, as up to a load of 0.94, and loses no more than this.
QUIET_PACKETS = 10
QUIET_LOSS = 1e-12


class Status(IntEnum):
    FINE = 0
    """It meets its SLO. Without one, it has a path and crosses no overloaded link."""
    OPEN = 1
    """Only a simulation could tell."""
    UNKNOWN = 2
    """Its input leaves something open that bears on its latency."""
    HASH = 3
    """It misses on some of its equal paths."""
    QUEUEING = 4
    OVERLOAD = 5
    DISTANCE = 6
    CUT_OFF = 7


@dataclass(frozen=True)
class Traffic:
    """Of one case."""

    offered: Offered
    rerouted: RouteTable | None = None


@dataclass(frozen=True)
class Judged:
    """The flows that are not fine."""

    flows: Ints
    statuses: NDArray[np.int8]
    links: Ints
    """The one to blame for each, or -1."""

    def only(self, is_kept: Flags) -> "Judged":
        return Judged(self.flows[is_kept], self.statuses[is_kept], self.links[is_kept])


class ShortCut:
    def __init__(self, network: Network, is_placed: bool = False, is_doubtful: Flags | None = None) -> None:
        """With `is_placed`, each flow keeps to its present path, and nothing can fail.

        No SLO is confirmed over a link that `is_doubtful`.
        """
        self._is_doubtful = is_doubtful if is_doubtful is not None and is_doubtful.any() else None
        self.network = network
        self.flows = FlowArrays(network)
        self.links = LinkArrays(network)
        self.table = RouteTable.as_placed(network) if is_placed else self.routes.intact
        self.intact = Traffic(self._offered(self.table))
        slos = [dict(flow.slo) for flow in network.flows]
        self.has_slo = np.array([bool(slo) for slo in slos])
        self.limits = {
            name: np.array([slo.get(name, np.inf) for slo in slos])
            for name in dict.fromkeys(name for slo in slos for name in slo)
        }
        self._counts_loss = np.array([counts_loss(slo) for slo in slos])
        self._tolerated_loss = np.array([_tolerated_loss(slo) for slo in slos])

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.network)

    def _visits(self, table: RouteTable) -> Visits:
        return Visits(table, self.flows, self.links)

    def _offered(self, table: RouteTable) -> Offered:
        visits = self._visits(table)
        visits.check_queues(self.network)
        return Offered.of(visits, self.flows, self.links)

    def without(self, failed: Set[int]) -> Traffic:
        if not failed:
            return self.intact
        rerouted = self.routes.rerouted(failed)
        before = self._offered(self.table.only(rerouted.flows))
        return Traffic(self.intact.offered.with_moved(before, self._offered(rerouted)), rerouted)

    def table_of(self, traffic: Traffic, is_wanted: Flags) -> RouteTable:
        """Of some flows. Those that were rerouted come last."""
        if traffic.rerouted is None:
            return self.table.only(np.flatnonzero(is_wanted))
        stays = is_wanted.copy()
        stays[traffic.rerouted.flows] = False
        moved = traffic.rerouted.only(np.flatnonzero(is_wanted[traffic.rerouted.flows]))
        return self.table.only(np.flatnonzero(stays)).joined(moved)

    def waits(self, traffic: Traffic, rates_bps: Floats, scale: float) -> PortWaits:
        """A port that holds only some flows back lets them go in bunches, which later ports feel."""
        waits = port_waits(traffic.offered, self.links, rates_bps, scale)
        holds_back = (
            ~self.links.is_fifo | ~self.links.is_covered | traffic.offered.uncovered_flows.any(axis=1)
        )
        if not holds_back.any():
            return waits
        visits = self._visits(self.table_of(traffic, np.ones(len(self.has_slo), bool)))
        table = visits.table
        held_s = table.largest_before(np.where(holds_back[:, None], waits.scale_s, 0).ravel()[visits.places])
        peak_per_s = scale * (self.flows.packets_per_s * self.flows.peak_factors)[visits.flows]
        loads = peak_per_s * visits.wire_bits(self.flows.mean_bits) / rates_bps[table.links]
        loads *= np.where(visits.is_left_to_hash, 1, table.shares)
        bunched_s = np.bincount(table.links, held_s * loads.clip(min=1e-12), len(rates_bps))
        return port_waits(traffic.offered, self.links, rates_bps, scale, bunched_s.astype(np.float64))

    def ends(self, table: RouteTable, rates_bps: Floats, waits: PortWaits) -> PathEnds:
        return PathEnds(self._visits(table), self.flows, self.links, rates_bps, waits)

    def intact_ends(self) -> PathEnds:
        return self.ends(self.table, self.links.rates_bps, self.waits(self.intact, self.links.rates_bps, 1))

    @cached_property
    def _quiet(self) -> tuple[PortWaits, Flags]:
        """Waits that most ports keep to in most cases, and the flows that even those do not leave fine.

        Any other flow needs no second look while it keeps its paths and its ports are quiet.
        """
        links = self.links
        everywhere = np.ones(links.shares.shape)
        packet_s = everywhere * self.flows.largest_bits.max() / links.rates_bps[:, None]
        waits = PortWaits(
            fixed_s=QUIET_PACKETS * packet_s,
            scale_s=QUIET_PACKETS * packet_s,
            most_loss=everywhere * (links.losses[:, None] + QUIET_LOSS),
            least_loss=0 * everywhere,
            is_unlimited=everywhere < 0,
            loads=0 * everywhere,
        )
        return waits, self.statuses(self.table, self.ends(self.table, links.rates_bps, waits)) != Status.FINE

    def judge(self, traffic: Traffic, scale: float = 1.0, rates_bps: Floats | None = None) -> Judged:
        """With `scale` times the traffic, and perhaps with higher rates of the links."""
        rates_bps = self.links.rates_bps if rates_bps is None else rates_bps
        waits = self.waits(traffic, rates_bps, scale)
        quiet, is_near_limit = self._quiet
        is_loud = (waits.scale_s > quiet.scale_s) | (waits.fixed_s > quiet.fixed_s)
        is_loud |= waits.most_loss > quiet.most_loss
        is_wanted = is_near_limit.copy()
        is_wanted[self.routes.flows_over(np.flatnonzero(is_loud.any(axis=1)))] = True
        is_wanted &= self.has_slo
        is_wanted[self.routes.flows_over(np.flatnonzero(waits.least_loss.any(axis=1)))] = True
        if traffic.rerouted:
            is_wanted[traffic.rerouted.flows] = True
        table = self.table_of(traffic, is_wanted)
        ends = self.ends(table, rates_bps, waits)
        statuses = self.statuses(table, ends)
        rows = np.flatnonzero(statuses)
        blamed = self.ends(table.only(rows), rates_bps, waits).busiest_links
        is_link_to_blame = np.isin(statuses[rows], (Status.OPEN, Status.OVERLOAD))
        return Judged(table.flows[rows], statuses[rows], np.where(is_link_to_blame, blamed, -1))

    def statuses(self, table: RouteTable, ends: PathEnds) -> NDArray[np.int8]:
        flows = table.flows
        statuses = np.zeros(len(flows), np.int8)

        def mark(is_so: Flags, status: Status) -> None:
            statuses[is_so] = np.maximum(statuses[is_so], status)

        if self.limits:
            lost = self.most_loss(ends)
            mark(self.has_slo[flows] & ~self._counts_loss[flows] & (lost > NEGLIGIBLE_LOSS), Status.OPEN)
        for name, all_limits in self.limits.items():
            limits = all_limits[flows]
            mark(self.upper(name, table, ends, lost) > limits, Status.OPEN)
            if name in ("loss", "variance_s2"):
                continue
            mark(
                self.least_s(table, ends.least_mean_s if name == "mean_s" else ends.nearest_s) > limits,
                Status.DISTANCE,
            )
            farthest_s, share = ends.farthest
            is_too_far = self.least_s(table, farthest_s) > limits
            mark(is_too_far & ~ends.is_split, Status.HASH)
            if name not in ("mean_s", "min_s"):
                mark(is_too_far & ends.is_split & (share > 1 - QUANTILES.get(name, 1)), Status.DISTANCE)
        if self._is_doubtful is not None:
            mark(self.has_slo[flows] & table.crossing(self._is_doubtful), Status.UNKNOWN)
        mark(ends.least_loss > self._tolerated_loss[flows], Status.OVERLOAD)
        mark(table.counts == 0, Status.CUT_OFF)
        return statuses

    # Calibrated equipment widens these three.

    def most_loss(self, ends: PathEnds) -> Floats:
        return ends.most_loss

    def upper(self, name: str, table: RouteTable, ends: PathEnds, lost: Floats) -> Floats:
        return lost if name == "loss" else ends.upper(name, lost)

    def least_s(self, table: RouteTable, idle_s: Floats) -> Floats:
        return idle_s


def _tolerated_loss(slo: dict[str, float]) -> float:
    shares = [1 - level for name, level in QUANTILES.items() if name in slo]
    shares += [slo["loss"]] if "loss" in slo else []
    return 0.0 if "max_s" in slo else min(shares, default=0.0)
