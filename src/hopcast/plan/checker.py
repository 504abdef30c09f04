"""One case of a plan: the formulas for all flows, and the slower sources for those that they leave open."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hopcast.answers.answer import Cause, texts
from hopcast.answers.judge import Verdicts, judge
from hopcast.base.arrays import Flags, Floats, Ints, Texts
from hopcast.base.errors import HopcastError
from hopcast.network.cones import carried, reached
from hopcast.network.periods import transfer_schedule
from hopcast.network.what_if import Failure
from hopcast.predict.assessment import assess
from hopcast.predict.models import Model
from hopcast.predict.simulation.simulator import NO_BUDGET, WORK_PER_FLOW
from hopcast.queueing.cases import CaseAnswers, CaseLoad

INTACT = Failure("", frozenset())
# In packet-hops: the most that one simulation takes, and what a step of the plan has, and gets for each case.
SIMULATION_WORK = 1e8
STEP_WORK = 2e8
WORK_PER_CASE = 5e6
WORK_PER_VERDICT_CASE = 2e7  # in the step that gives the verdicts
# Transfers tie a fabric into one cone, so each case is a large simulation. It gets more for its verdicts,
# but only so many cases add to the budget.
WORK_PER_TRANSFER_CASE = 5e7
MOST_CASES_WITH_TRANSFERS = 10
# What it costs for each flow to build a case's network, and to bound it by network calculus.
BUILDING_WORK = 5e3
BOUNDING_WORK = 2e4
# What building costs on top of that for each pair of ends that transfers join.
PAIR_WORK = 20
# A case is still built after the budget is spent, if that costs no more.
LOOKING_BACK_WORK = 5e5
# The routes of all failures are kept if they have no more steps together.
MOST_KEPT_STEPS = 2e6
BY_TRAFFIC = (Cause.NOT_CONFIRMED, Cause.POSSIBLE_OVERLOAD, Cause.QUEUEING, Cause.MEASURED, Cause.OVERLOAD)
TOO_LARGE = "no bound confirms it, and too many flows can delay it for a simulation at this --effort"


@dataclass(frozen=True)
class Breaks:
    """The flows that the judge does not confirm, each with its `Cause` and its `Basis`."""

    flows: Ints
    causes: Ints
    misses: Flags
    bases: Ints
    reasons: Texts
    links: Ints
    """The one to blame for each, or -1."""
    needs_proof: Flags
    """Whether a limit on its maximum or its variation is open, which no simulation can confirm."""
    is_overloaded: Flags
    """Whether an overload breaks it, even if a higher cause is named."""
    has_overload: bool
    """Whether a port or a TCP flow is surely overloaded, even if every SLO can bear that."""
    simulated: frozenset[int] = frozenset()
    """All flows that were simulated, the confirmed ones too."""

    def only(self, is_kept: Flags) -> "Breaks":
        arrays: dict[str, Any] = {name: own[is_kept] for name, own in vars(self).items() if np.ndim(own)}
        return replace(self, **arrays)

    def on_links(self, links: Ints) -> "Breaks":
        """Return them for a case in which these links take the places of the present ones."""
        return replace(self, links=np.where(self.links >= 0, links[self.links], -1))

    def due_to_traffic(self) -> "Breaks":
        """Return those that less traffic, or a faster link, could mend."""
        return self.only(np.isin(self.causes, BY_TRAFFIC))

    def left_open(self, is_meant: Flags, reason: str) -> "Breaks":
        return replace(self, reasons=np.where(is_meant, texts(len(is_meant), reason), self.reasons))

    def judged_anew(self, is_meant: Flags, verdicts: Verdicts, rows: Ints) -> "Breaks":
        """Return them with the verdicts that the judge gave some of them on more answers."""
        arrays = {}
        for name in ("causes", "misses", "bases", "reasons"):
            arrays[name] = getattr(self, name).copy()
            arrays[name][is_meant] = getattr(verdicts, name)[rows]
        return replace(self, **arrays).only(arrays["causes"] != Cause.NONE)


class Budget:
    def __init__(self) -> None:
        self.left = 0.0
        self.was_spent = False
        """When the present case began. A case that has begun is simulated to its end."""

    def spend(self, packet_hops: float) -> None:
        self.left -= packet_hops


class Checker:
    def __init__(self, model: Model, budget: Budget, effort: float, cases: int) -> None:
        """The model's simulations spend the budget."""
        self.network = model.case.network
        self.formulas = model.formulas(self.network)
        self.is_large = cases * len(self.formulas.routes.intact.steps) > MOST_KEPT_STEPS
        flows = self.network.flows
        schedules = set(filter(None, map(transfer_schedule, flows)))
        senders = {flow.multicast or flow.name for flow in flows if flow.is_scheduled}
        self.has_schedule = len(senders) + len(schedules) + self.network.has_gates > 1
        self._model = model
        self._budget = budget
        self._effort = effort
        pairs = sum(flow.transfers.pairs for flow in flows if flow.transfers)
        self._cases = min(cases, MOST_CASES_WITH_TRANSFERS) if pairs else cases
        self._building_work = BUILDING_WORK * len(flows) + PAIR_WORK * pairs
        self._loads: dict[Failure, CaseLoad] = {}
        self._nodes = {node.name: number for number, node in enumerate(self.network.nodes)}
        self._has_bucket = np.array([bool(flow.bucket) and model.is_plain for flow in self.network.flows])

    def start_step(self, work_per_case: float = WORK_PER_CASE) -> None:
        self._budget.left = self._effort * (STEP_WORK + work_per_case * self._cases)
        self._budget.was_spent = False

    def load(self, failure: Failure) -> CaseLoad:
        node = failure.name if failure.kind == "node" else None
        load = self._loads.get(failure) or self.formulas.without(failure.links, node)
        if not self.is_large:
            self._loads[failure] = load
        return load

    def by_formula(
        self, failure: Failure, load: CaseLoad, scale: float, rates_bps: Floats | None = None
    ) -> Breaks:
        variant = load.variant(scale, rates_bps)
        return self._breaks(failure, self.formulas.answers(load, variant, finds_overloads=True))

    def by_overload(self, failure: Failure, load: CaseLoad, scale: float) -> Breaks:
        """Return the flows that an overload breaks. That needs no bounds."""
        breaks = self._breaks(failure, self.formulas.faults(load, load.variant(scale)))
        return breaks.only(breaks.is_overloaded)

    def _breaks(self, failure: Failure, quick: CaseAnswers) -> Breaks:
        """A flow that starts or ends at a failed node does not count. Of transfers, only its own do not."""
        verdicts = judge(quick.slos, quick.answers)
        flows = quick.visits.table.flows
        counts = ~verdicts.meets
        if failure.kind == "node":
            sources, targets = (ends[flows] for ends in self.formulas.routes.ends)
            is_gone = (sources == self._nodes[failure.name]) | (targets == self._nodes[failure.name])
            if quick.transfers:
                has_transfers = self.formulas.flows.has_transfers[flows]
                is_gone[has_transfers] = quick.transfers.is_gone[flows[has_transfers]]
            counts &= ~is_gone
        is_overloaded = np.zeros(len(flows), bool)
        if quick.overloads is not None:
            is_overloaded = judge(quick.slos, [quick.overloads]).causes == Cause.OVERLOAD
        has_link = is_overloaded | np.isin(verdicts.causes, (*BY_TRAFFIC, Cause.LINK_LOSS))
        links = (
            np.where(has_link, quick.blamed_links(verdicts.causes), -1)
            if has_link.any()
            else -np.ones_like(flows)
        )
        found = Breaks(
            flows,
            verdicts.causes,
            verdicts.misses,
            verdicts.bases,
            verdicts.reasons,
            links,
            verdicts.needs_proof,
            is_overloaded,
            has_overload=quick.overloads is not None,
        )
        return found.only(counts)

    def by_all_sources(
        self, load: CaseLoad, breaks: Breaks, scale: float, rates_bps: Floats | None = None
    ) -> Breaks:
        """Return what is left of the `breaks` by formula after network calculus and simulations."""
        is_open = breaks.causes == Cause.NOT_CONFIRMED
        if not is_open.any():
            return breaks
        flow_count = len(self.network.flows)
        self._budget.was_spent = self._budget.left < self._building_work
        # In a small network it costs little to see whether earlier cases had the same cones.
        looks_back = self._model.is_plain and self._effort > 0 and self._building_work <= LOOKING_BACK_WORK
        if self._budget.was_spent and not looks_back:
            return breaks.left_open(is_open & ~breaks.needs_proof, NO_BUDGET)
        is_simulated = is_open & self._fit_one_simulation(load, breaks.flows[is_open], breaks.flows)
        is_bounded = is_open & self._has_bucket[breaks.flows]
        breaks = breaks.left_open(is_open & ~is_simulated & ~breaks.needs_proof, TOO_LARGE)
        if BOUNDING_WORK * flow_count > self._budget.left:
            is_bounded[:] = False
        is_asked = is_simulated | is_bounded
        if not is_asked.any():
            return breaks

        self._budget.spend(self._building_work + BOUNDING_WORK * self._has_bucket.any() * flow_count)
        try:
            network = load.variant(scale, rates_bps).of(self.network)
            numbers = {flow.name: number for number, flow in enumerate(network.flows)}
            rows = np.array([numbers.get(self.network.flows[flow].name, -1) for flow in breaks.flows])
            assessment = assess(self._model, network, np.isin(np.arange(len(numbers)), rows[is_simulated]))
        except HopcastError as error:  # such as TCP into an unlimited buffer of a detour
            return breaks.left_open(is_asked, str(error).removeprefix(f"{self.network.name}: ").rstrip("."))
        has_run = assessment.prediction.details.reindex(columns=["method"])["method"].notna().to_numpy()
        simulated = frozenset(breaks.flows[is_simulated & has_run[rows]].tolist())
        is_judged = is_simulated | (is_asked & (assessment.verdicts.meets[rows] | breaks.needs_proof))
        return replace(breaks, simulated=simulated).judged_anew(
            is_judged, assessment.verdicts, rows[is_judged]
        )

    def _fit_one_simulation(self, load: CaseLoad, open_flows: Ints, flows: Ints) -> Flags:
        """Return which of `flows` are open, and have a cone with few enough flows for the budget."""
        most_flows = self._effort * SIMULATION_WORK / WORK_PER_FLOW
        is_open = np.isin(np.arange(len(self.network.flows)), open_flows)
        if len(is_open) <= most_flows:
            return is_open[flows]
        flows_of_links = load.flow_counts.astype(np.float64)
        if load.crossing(load.table_of(is_open), flows_of_links > most_flows).all():
            return np.zeros(len(flows), bool)
        table = load.visits.table
        feeders, fed = load.turns()
        busiest = carried(flows_of_links, feeders, fed)
        is_small = is_open[table.flows] & ~load.crossing(table, busiest > most_flows)
        own_links = load.links_of(np.isin(np.arange(len(is_open)), table.flows[is_small]))
        if load.crossing(table, reached(own_links, len(busiest), fed, feeders)).sum() > most_flows:
            return np.zeros(len(flows), bool)
        return np.isin(flows, table.flows[is_small])
