"""One case of a plan: the short cut for all flows, and the simulation for those that it leaves open."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.base.errors import HopcastError
from hopcast.bounds.guarantees import guarantees
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.what_if import Failure, scaled, without_links
from hopcast.predict.answerers import Model
from hopcast.predict.forecast_table import CANNOT_TELL, MISSES
from hopcast.predict.short_cut.on_equipment import EquippedShortCut
from hopcast.predict.short_cut.quick_verdicts import Judged, ShortCut, Status, Traffic
from hopcast.predict.short_cut.route_table import RouteTable
from hopcast.predict.verdict import Verdict
from hopcast.predict.with_short_cut import is_fat
from hopcast.tables.statistics import QUANTILES

INTACT = Failure("", frozenset())
# In packet-hops: the most that one simulation takes, and what a step of the plan has, and gets for each case.
SIMULATION_WORK = 1e8
STEP_WORK = 2e8
WORK_PER_CASE = 5e6
# What a flow costs a simulation, however few packets it has.
WORK_PER_FLOW = 1e5
# A flow is simulated only if so many of its packets could lie beyond its limit.
LEAST_LATE_PACKETS = 50
# The routes of all failures are kept if they have no more steps together.
MOST_KEPT_STEPS = 2e7
MOST_BOUNDED_FLOWS = 1000
BY_TRAFFIC = (Status.OPEN, Status.QUEUEING, Status.OVERLOAD)
TOO_FEW_PACKETS = "it is close to its limit, and a simulation would have too few of its packets"
NO_BUDGET = "it is close to its limit, and the budget for simulations is spent"


def due_to_traffic(judged: Judged) -> Judged:
    """The flows that less traffic, or a faster link, could mend."""
    return judged.only(np.isin(judged.statuses, BY_TRAFFIC))


class Budget:
    def __init__(self) -> None:
        self.left = 0.0

    def spend(self, packet_hops: float) -> None:
        self.left -= packet_hops


@dataclass(frozen=True)
class Checked:
    judged: Judged
    """The flows that are not fine."""
    simulated: frozenset[int] = frozenset()
    """All that were simulated, the fine ones too."""
    reasons: dict[int, str] = field(default_factory=dict)
    """Where the status does not say it all."""


def _short_cut(model: Model) -> ShortCut:
    case = model.case
    doubtful = case.unknown_delays | case.unmodelled.keys()
    is_doubtful = np.array([(link.source, link.target) in doubtful for link in case.network.links])
    if model.calibration:
        return EquippedShortCut(case.network, model.calibration, model.probes, is_doubtful)
    return ShortCut(case.network, is_doubtful=is_doubtful)


class Checker:
    def __init__(self, model: Model, budget: Budget, effort: float, cases: int) -> None:
        """The model's simulations spend the budget."""
        self.network = model.case.network
        self.short_cut = _short_cut(model)
        self._model = model
        self._budget = budget
        self._effort = effort
        self._cases = cases
        self.is_large = cases * len(self.short_cut.table.steps) > MOST_KEPT_STEPS
        self._traffic: dict[Failure, Traffic] = {}
        self._verdicts: dict[Hashable, dict[int, Verdict]] = {}
        self._nodes = {node.name: number for number, node in enumerate(self.network.nodes)}
        devices = model.calibration.equipment.devices.values() if model.calibration else ()
        shares_more_than_links = self.network.return_routes or any(
            device.has_processing for device in devices
        )
        self._simulates_all = shares_more_than_links or not is_fat(self.network)
        late_shares = np.full(len(self.network.flows), 0.01)
        for name, limits in self.short_cut.limits.items():
            share = limits if name == "loss" else np.where(limits < np.inf, 1 - QUANTILES.get(name, 0), 1)
            late_shares = np.minimum(late_shares, np.where(share > 0, share, 1))
        packets_per_s = np.array([flow.shaped_packets_per_s for flow in self.network.flows])
        self._needed_s = LEAST_LATE_PACKETS / late_shares / packets_per_s
        self._packets_per_s = packets_per_s

    def start_step(self) -> None:
        self._budget.left = self._effort * (STEP_WORK + WORK_PER_CASE * self._cases)

    def traffic(self, failure: Failure) -> Traffic:
        traffic = self._traffic.get(failure) or self.short_cut.without(failure.links)
        if not self.is_large:
            self._traffic[failure] = traffic
        return traffic

    def quickly(
        self, failure: Failure, traffic: Traffic, scale: float, rates_bps: Floats | None = None
    ) -> Judged:
        """A flow that starts or ends at a failed node does not count."""
        judged = self.short_cut.judge(traffic, scale, rates_bps)
        if failure.kind != "node":
            return judged
        sources, targets = (ends[judged.flows] for ends in self.short_cut.routes.ends)
        return judged.only((sources != self._nodes[failure.name]) & (targets != self._nodes[failure.name]))

    def fully(
        self,
        failure: Failure,
        traffic: Traffic,
        judged: Judged,
        scale: float,
        rates_bps: Floats | None = None,
    ) -> Checked:
        """`judged` is what `quickly` found."""
        judged = self._unproved(failure, judged, scale, rates_bps)
        open_flows = judged.flows[judged.statuses == Status.OPEN]
        if not len(open_flows):
            return Checked(judged)
        reasons = dict.fromkeys(open_flows.tolist(), NO_BUDGET)
        wanted = self._not_too_light(traffic, open_flows)
        verdicts = {}
        if len(wanted) and (self._budget.left > 0 or not self.is_large):
            table = self.short_cut.table_of(traffic, np.ones(len(self._needed_s), bool))
            wanted = self._affordable(table, wanted)
            verdicts = self._simulated(failure, table, wanted, scale, rates_bps) if len(wanted) else {}
        reasons |= dict.fromkeys(np.setdiff1d(open_flows, wanted).tolist(), TOO_FEW_PACKETS)
        statuses = judged.statuses.copy()
        for row in np.flatnonzero(np.isin(judged.flows, list(verdicts))):
            verdict = verdicts[judged.flows[row]]
            statuses[row] = {MISSES: Status.QUEUEING, CANNOT_TELL: Status.OPEN}.get(verdict.word, Status.FINE)
            reasons[int(judged.flows[row])] = verdict.reason or ""
        settled = replace(judged, statuses=statuses).only(statuses != Status.FINE)
        return Checked(settled, frozenset(verdicts), reasons)

    def _unproved(self, failure: Failure, judged: Judged, scale: float, rates_bps: Floats | None) -> Judged:
        """Without the open flows whose worst case is within their limits. No bound covers equipment."""
        flows = self.network.flows
        is_open = judged.statuses == Status.OPEN
        shaped = [index for index in judged.flows[is_open].tolist() if flows[index].bucket]
        if not shaped or self._model.calibration or len(flows) > MOST_BOUNDED_FLOWS:
            return judged
        network = self._case_network(failure, np.arange(len(flows)), np.array(shaped), scale, rates_bps)
        try:
            table = guarantees([network]).flows.set_index("flow")
        except HopcastError:  # it has too many equal paths
            return judged
        bounds_s = table["bound_s"].where(table["may_lose"].isna())

        def is_proved(flow: Flow) -> bool:
            limits_s = [
                2 * limit**0.5 if name == "variance_s2" else limit
                for name, limit in flow.slo
                if name != "loss"
            ]
            return not flow.outruns_shaper and bool(bounds_s[flow.name] <= min(limits_s, default=1e300))

        return judged.only(~np.isin(judged.flows, [index for index in shaped if is_proved(flows[index])]))

    def _not_too_light(self, traffic: Traffic, flows: Ints) -> Ints:
        """Those for which the packets of their own links alone do not exceed what a simulation may take."""
        is_wanted = np.zeros(len(self._needed_s), bool)
        is_wanted[flows] = True
        table = self.short_cut.table_of(traffic, is_wanted)
        packets_per_s = traffic.offered.mean_bps.sum(axis=1) / traffic.offered.largest_bits.max(initial=1)
        work = self._needed_s[table.flows] * np.bincount(
            table.rows, packets_per_s[table.links], len(table.flows)
        )
        return table.flows[work <= self._effort * SIMULATION_WORK]

    def _neighbours(self, table: RouteTable, wanted: Ints) -> Flags:
        """The rows of the flows that share a link with these, or a scheduler with one that does."""
        if self._simulates_all:
            return table.counts > 0
        is_shared = np.zeros(len(self.network.links), bool)
        is_shared[table.links[np.isin(table.flows, wanted)[table.rows]]] = True
        upstream = table.links[table.crossing(is_shared)[table.rows]]
        is_shared[upstream[~self.short_cut.links.is_fifo[upstream]]] = True
        return table.crossing(is_shared)

    def _affordable(self, table: RouteTable, flows: Ints) -> Ints:
        """As many as one simulation has enough packets for, those that need the least time first."""
        hops_per_s = self._packets_per_s[table.flows] * table.mean(np.ones(len(table.links)))
        chosen = flows[np.argsort(self._needed_s[flows], kind="stable")]
        while len(chosen):
            is_near = self._neighbours(table, chosen)
            work = self._needed_s[chosen[-1]] * hops_per_s[is_near].sum() + WORK_PER_FLOW * is_near.sum()
            if work <= self._effort * SIMULATION_WORK:
                break
            chosen = chosen[: min(len(chosen) - 1, 3 * len(chosen) // 4)]
        return np.sort(chosen)

    def _case_network(
        self, failure: Failure, kept: Ints, wanted: Ints, scale: float, rates_bps: Floats | None
    ) -> Network:
        """Only the wanted flows keep their SLOs."""
        network = self.network
        flows = [
            network.flows[index] if index in wanted else replace(network.flows[index], slo=())
            for index in kept
        ]
        links = network.links
        if rates_bps is not None:
            links = tuple(
                replace(link, rate_bps=rate) for link, rate in zip(links, rates_bps.tolist(), strict=True)
            )
        return without_links(scaled(replace(network, links=links, flows=tuple(flows)), scale), failure.links)

    def _simulated(
        self, failure: Failure, table: RouteTable, wanted: Ints, scale: float, rates_bps: Floats | None
    ) -> dict[int, Verdict]:
        """A case that leaves these flows and their neighbours as they were is not run again."""
        rows = np.flatnonzero(self._neighbours(table, wanted))
        near = table.only(rows[np.argsort(table.flows[rows])])
        rates = (self.short_cut.links.rates_bps if rates_bps is None else rates_bps)[near.links]
        key = tuple(each.tobytes() for each in (wanted, near.flows, near.steps, rates)), scale
        if key not in self._verdicts and self._budget.left > 0:
            self._budget.spend(WORK_PER_FLOW * len(near.flows))
            try:
                network = self._case_network(failure, near.flows, wanted, scale, rates_bps)
                by_name = {
                    flow.name: row["judged"]
                    for flow, row in zip(network.flows, self._model.answers(network).rows, strict=True)
                }
                self._verdicts[key] = {
                    index: by_name[self.network.flows[index].name] for index in wanted.tolist()
                }
            except HopcastError as error:  # such as TCP into an unlimited buffer of a detour
                cause = str(error).removeprefix(f"{self.network.name}: ").rstrip(".")
                self._verdicts[key] = dict.fromkeys(wanted.tolist(), Verdict(CANNOT_TELL, cause))
        return self._verdicts.get(key, {})
