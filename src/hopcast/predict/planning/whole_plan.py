"""A network through all its failures, and what follows from that."""

from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.base.progress import progress_bar
from hopcast.formats.readers import Case
from hopcast.network.evidence import Calibration
from hopcast.network.what_if import Failure, group_failures, link_failures, node_failures
from hopcast.predict.answerers import Simulator, equipped_model, plain_model
from hopcast.predict.assumptions import unused_kinds
from hopcast.predict.planning.checker import INTACT, SIMULATION_WORK, Budget, Checked, Checker
from hopcast.predict.planning.headroom import Headroom, headrooms
from hopcast.predict.planning.plan_options import PlanOptions
from hopcast.predict.planning.upgrades import Upgrade, find_upgrades
from hopcast.simulate.overload import Overload
from hopcast.trained.shipped_models import SIMULATION

# A failure is a link's worst only if it raises the load by more than this share.
_LEAST_RISE = 1e-9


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
    cases: dict[Failure, Checked]
    """The intact network first."""
    loads: Loads
    headroom: Headroom
    failure_headroom: Headroom
    upgrades: list[Upgrade]
    calibration: Calibration | None
    notes: list[str]

    @property
    def meets_all_slos(self) -> bool:
        has_slo = np.array([bool(flow.slo) for flow in self.case.network.flows])
        return not any(has_slo[checked.judged.flows].any() for checked in self.cases.values())


def _sweep(
    checker: Checker, failures: list[Failure], scale: float, shows_progress: bool
) -> tuple[dict[Failure, Checked], Loads]:
    per_bps = scale / checker.short_cut.links.rates_bps
    intact = checker.traffic(INTACT).offered.mean_bps.sum(axis=1) * per_bps
    loads = Loads(intact, intact.copy(), np.zeros(len(intact), np.int64), intact.copy(), [])
    cases = {}
    checker.start_step()
    with progress_bar("failures", len(failures) + 1, shows_progress, "cases") as progress:
        for number, failure in enumerate([INTACT, *failures]):
            traffic = checker.traffic(failure)
            own = traffic.offered.mean_bps.sum(axis=1) * per_bps
            is_worse = own > loads.worst * (1 + _LEAST_RISE)
            loads.worst[is_worse] = own[is_worse]
            loads.worst_cases[is_worse] = number
            np.maximum(
                loads.colliding, traffic.offered.crowded_bps.sum(axis=1) * per_bps, out=loads.colliding
            )
            loads.highest.append((float(own.max()), int(own.argmax())))
            cases[failure] = checker.fully(failure, traffic, checker.quickly(failure, traffic, scale), scale)
            progress(1)
    return cases, loads


def make_plan(
    case: Case, options: PlanOptions, calibration: Calibration | None, shows_progress: bool
) -> Plan:
    network = case.network
    groups = group_failures(network)
    failures = link_failures(network)
    failures += node_failures(network) if options.fails_nodes else []
    failures += groups if options.fails_groups else []
    budget = Budget()
    simulator = Simulator(options.seed, most_work=options.effort * SIMULATION_WORK, on_work=budget.spend)
    if calibration or options.probes:
        model = equipped_model(case, simulator, calibration, options.probes)
    else:
        if network.return_routes:
            Overload.of(network)  # it refuses TCP into an unlimited buffer
        model = plain_model(case, simulator)
    checker = Checker(replace(model, only_judges=True), budget, options.effort, len(failures) + 1)

    cases, loads = _sweep(checker, failures, options.scale, shows_progress)
    highest = dict(zip(cases, loads.highest, strict=True))
    with progress_bar("headroom", len(failures), shows_progress, "cases") as progress:
        worst_first = sorted(failures, key=lambda failure: -highest[failure][0])
        headroom, failure_headroom = headrooms(checker, worst_first, options.scale, progress)
    with progress_bar("upgrades", None, shows_progress, "cases") as progress:
        found = {failure: checked.judged for failure, checked in cases.items()}
        upgrades = find_upgrades(checker, found, loads.colliding, options.scale, progress)

    notes = [*case.notes, *([] if model.calibration else unused_kinds(network)), *model.notes]
    if groups and not options.fails_groups:
        notes.append("The file's groups of links fail together only with --groups.")
    if case.model and case.model.strip().lower() != SIMULATION:
        notes.append(f"A plan uses the simulation, and not the file's model {case.model}.")
    if network.return_routes:
        notes.append(
            "A TCP transfer takes what is left, so the loads count it only with its rate, if it has one."
        )
    return Plan(
        model.case,
        options.scale,
        cases,
        loads,
        headroom,
        failure_headroom,
        upgrades,
        model.calibration,
        notes,
    )
