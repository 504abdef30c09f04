"""A network through all its failures, and what follows from that."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.base.errors import some
from hopcast.base.progress import progress_bar
from hopcast.formats.readers import Case
from hopcast.network.evidence import Calibration
from hopcast.network.periods import free_period_s
from hopcast.network.what_if import Failure, group_failures, link_failures, node_failures
from hopcast.plan.checker import (
    INTACT,
    SIMULATION_WORK,
    WORK_PER_TRANSFER_CASE,
    WORK_PER_VERDICT_CASE,
    Breaks,
    Budget,
    Checker,
)
from hopcast.plan.headroom import Headroom, headrooms
from hopcast.plan.options import PlanOptions
from hopcast.plan.symmetry import Symmetry
from hopcast.plan.upgrades import Upgrade, find_upgrades
from hopcast.predict.assessment import assess
from hopcast.predict.assumptions import link_doubts, unused_kinds
from hopcast.predict.free_clocks import (
    AT_SOME_PHASES,
    FIRING_TOGETHER,
    late_at_some_phases,
    miss_if_firing_together,
)
from hopcast.predict.models import Model, equipped_model, plain_model
from hopcast.predict.schedule_notes import KEPT_GATES, REPAIR, SCALED_PERIODS, has_gated_streams
from hopcast.predict.simulation.simulator import Simulator
from hopcast.queueing.variant import Variant
from hopcast.simulate.overload import Overload, overloaded_shapers
from hopcast.trained.shipped_models import SIMULATION

# A failure is a link's worst only if it raises the load by more than this share.
_LEAST_RISE = 1e-9
# Cases are ranked by the sum of their loads to this power, so that the busiest links decide.
_STEEPNESS = 8
# Probes are compared with a simulation even if the plan is to make none.
LEAST_EFFORT = 0.01


@dataclass(frozen=True)
class Loads:
    """By link, as shares of its rate. A hashed flow counts with its chance of being there."""

    intact: Floats
    worst: Floats
    worst_cases: Ints
    """By their places in `Plan.cases`."""
    colliding: Floats
    """The worst, if the hashes collide too."""
    highest: list[tuple[float, int]]
    """For each case, its highest load and that link."""


@dataclass(frozen=True)
class Plan:
    case: Case
    scale: float
    cases: dict[Failure, Breaks]
    """The intact network first."""
    symmetry: Symmetry
    loads: Loads
    headroom: Headroom
    failure_headroom: Headroom
    upgrades: list[Upgrade]
    calibration: Calibration | None
    notes: list[str]

    @property
    def meets_all_slos(self) -> bool:
        has_slo = np.array([bool(flow.slo) for flow in self.case.network.flows])
        return not any(has_slo[breaks.flows].any() for breaks in self.cases.values())

    @property
    def has_overload(self) -> bool:
        """Whether a port, a shaper or a TCP flow is overloaded in any case, with or without an SLO."""
        if overloaded_shapers(Variant(scale=self.scale).of(self.case.network)):
            return True
        return any(breaks.has_overload for breaks in self.cases.values())


def _symmetry(model: Model, cases: list[Failure]) -> Symmetry:
    """Looking for it pays only with transfers. Flows between single nodes leave few failures alike."""
    network = model.case.network
    if not network.transfer_flows:
        return Symmetry.none(network, cases)
    return Symmetry.of(network, cases, link_doubts(model.case, network))


def _in_order(checker: Checker, symmetry: Symmetry) -> list[Failure]:
    """Return the cases to work out. With transfers, the budget goes to those with the fullest links first."""
    intact, *failures = symmetry.copies

    def fullness(failure: Failure) -> float:
        loads = checker.load(failure).offered.mean_bps.sum(axis=1) / checker.formulas.links.rates_bps
        return float((loads**_STEEPNESS).sum())

    if checker.network.transfer_flows:
        failures.sort(key=fullness, reverse=True)
    return [intact, *failures]


def _sweep(
    checker: Checker, cases: list[Failure], symmetry: Symmetry, scale: float, shows_progress: bool
) -> tuple[dict[Failure, Breaks], Loads]:
    per_bps = scale / checker.formulas.links.rates_bps
    intact = checker.load(INTACT).offered.mean_bps.sum(axis=1) * per_bps
    loads = Loads(
        intact, intact.copy(), np.zeros(len(intact), np.int64), intact.copy(), [(0.0, 0)] * len(cases)
    )
    numbers = {failure: number for number, failure in enumerate(cases)}
    found = {}
    checker.start_step(WORK_PER_TRANSFER_CASE if checker.network.transfer_flows else WORK_PER_VERDICT_CASE)
    with progress_bar("failures", len(symmetry.copies), shows_progress, "cases") as progress:
        for failure in _in_order(checker, symmetry):
            load = checker.load(failure)
            own = load.offered.mean_bps.sum(axis=1) * per_bps
            colliding = load.offered.crowded_bps.sum(axis=1) * per_bps
            breaks = checker.by_all_sources(load, checker.by_formula(failure, load, scale), scale)
            for copy, links in symmetry.copies[failure].items():
                is_worse = own > loads.worst[links] * (1 + _LEAST_RISE)
                loads.worst[links[is_worse]] = own[is_worse]
                loads.worst_cases[links[is_worse]] = numbers[copy]
                loads.colliding[links] = np.maximum(loads.colliding[links], colliding)
                loads.highest[numbers[copy]] = float(own.max()), int(links[own.argmax()])
                found[copy] = breaks.on_links(links)
            progress(1)
    return {failure: found[failure] for failure in cases}, loads


def _free_clock_notes(model: Model, intact: Breaks, scale: float) -> list[str]:
    """Only a simulation can rest on free clocks, and that of the intact network is known already."""
    confirmed = list(intact.simulated - set(intact.flows.tolist()))
    network = Variant(scale=scale).of(model.case.network)
    has_free_clocks = sum(bool(free_period_s(flow)) for flow in network.flows) > 1
    if not confirmed or not (has_free_clocks or network.has_gates):
        return []
    assessment = assess(model, network, np.isin(np.arange(len(network.flows)), list(intact.simulated)))
    remarks = {
        FIRING_TOGETHER: miss_if_firing_together(model, network, assessment.verdicts),
        AT_SOME_PHASES: late_at_some_phases(network, assessment),
    }
    return [
        f"{some(network.flows[flow].name for flow in np.flatnonzero(is_meant))}: {remark}."
        for remark, is_meant in remarks.items()
        if is_meant.any()
    ]


def make_plan(
    case: Case, options: PlanOptions, calibration: Calibration | None, shows_progress: bool
) -> Plan:
    network = case.network
    groups = group_failures(network)
    failures = link_failures(network)
    failures += node_failures(network) if options.fails_nodes else []
    failures += groups if options.fails_groups else []
    budget = Budget()
    most_work = max(options.effort, LEAST_EFFORT) * SIMULATION_WORK
    simulator = Simulator(
        options.seed,
        most_work=most_work,
        only_judges=True,
        on_work=budget.spend,
        is_spent=lambda: budget.was_spent,
    )
    if calibration or options.probes:
        model = equipped_model(case, simulator, calibration, options.probes)
    else:
        if network.return_routes:
            Overload.of(network)  # it refuses TCP into an unlimited buffer
        model = plain_model(case, simulator)
    symmetry = _symmetry(model, [INTACT, *failures])
    checker = Checker(model, budget, options.effort, len(symmetry.copies))

    cases, loads = _sweep(checker, [INTACT, *failures], symmetry, options.scale, shows_progress)
    _, *failures = symmetry.copies
    highest = dict(zip(cases, loads.highest, strict=True))
    with progress_bar("headroom", len(failures), shows_progress, "cases") as progress:
        worst_first = sorted(failures, key=lambda failure: -highest[failure][0])
        headroom, failure_headroom = headrooms(checker, cases, worst_first, options.scale, progress)
    with progress_bar("upgrades", None, shows_progress, "cases") as progress:
        upgrades = find_upgrades(checker, cases, symmetry, loads.colliding, options.scale, progress)

    notes = [*case.notes, *([] if model.calibration else unused_kinds(network)), *model.notes]
    checker.start_step()
    notes += _free_clock_notes(model, cases[INTACT], options.scale)
    if has_gated_streams(network):
        notes += [f"{KEPT_GATES} {REPAIR}", f"{SCALED_PERIODS}. The headroom counts that too."]
    if groups and not options.fails_groups:
        notes.append("The file's groups of links fail together only with --groups.")
    if case.model and case.model.strip().lower() != SIMULATION:
        notes.append(f"A plan uses the simulation, and not the file's model {case.model}.")
    if network.return_routes:
        notes.append(
            "A bulk TCP flow takes what is left, so the loads count it only with its rate, if it has one."
        )
    if any(flow.transfers and flow.transfers.listed for flow in network.flows):
        notes.append(
            "A list of transfers is played once, so it counts in the simulations and not in the loads."
        )
    return Plan(
        model.case,
        options.scale,
        cases,
        symmetry,
        loads,
        headroom,
        failure_headroom,
        upgrades,
        model.calibration,
        notes,
    )
