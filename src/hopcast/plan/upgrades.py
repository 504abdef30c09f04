"""The few faster links that mend most. Each that is chosen is checked by running the cases again."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.parallel import Report
from hopcast.network.what_if import Failure, link_failures
from hopcast.plan.checker import Breaks, Checker
from hopcast.predict.simulation.simulator import NO_BUDGET

MOST_UPGRADES = 3
# So many of the most blamed links are tried for each upgrade. In a large network it is one.
CANDIDATES = 3
# A link gets the least of these factors that brings its worst load under the last number.
FACTORS = (2, 4, 10, 40, 100)
WANTED_LOAD = 0.8


@dataclass(frozen=True)
class Upgrade:
    """It comes on top of those before it. A break is one flow that is not fine in one case."""

    cable: str
    rate_bps: float
    new_rate_bps: float
    mended: int
    left: int
    """Of the breaks that are due to traffic, with any that it causes."""


def _count(breaks: Mapping[Failure, Breaks]) -> int:
    return sum(len(own.flows) for own in breaks.values())


def _left(
    checker: Checker,
    before: Mapping[Failure, Breaks],
    scale: float,
    rates_bps: Floats,
    progress: Report,
    only_those: bool,
) -> dict[Failure, Breaks]:
    """Return what traffic breaks in these cases with these rates: of all flows, or `only_those` before."""
    left = {}
    for failure, earlier in before.items():
        load = checker.load(failure)
        own = checker.by_formula(failure, load, scale, rates_bps)
        if only_those:
            own = own.only(np.isin(own.flows, earlier.flows))
        if not own.is_overloaded.any():  # such a case needs another upgrade, whatever a simulation says
            own = checker.by_all_sources(load, own, scale, rates_bps)
        own = own.due_to_traffic()
        if len(own.flows):
            left[failure] = own
        progress(1)
    return left


def find_upgrades(
    checker: Checker, found: Mapping[Failure, Breaks], worst_loads: Floats, scale: float, progress: Report
) -> list[Upgrade]:
    checker.start_step()
    cables = link_failures(checker.network)
    rates_bps = checker.formulas.links.rates_bps
    mendable = {failure: own.due_to_traffic() for failure, own in found.items()}
    breaks = {failure: own for failure, own in mendable.items() if len(own.flows)}
    if all((own.reasons == NO_BUDGET).all() for own in breaks.values()):
        return []

    def tried(cable: Failure) -> tuple[dict[Failure, Breaks], Failure, Floats]:
        links = list(cable.links)
        load = float((worst_loads * checker.formulas.links.rates_bps / rates_bps)[links].max())
        faster_bps = rates_bps.copy()
        faster_bps[links] *= next((factor for factor in FACTORS if load / factor <= WANTED_LOAD), FACTORS[-1])
        return _left(checker, breaks, scale, faster_bps, progress, only_those=True), cable, faster_bps

    upgrades: list[Upgrade] = []
    while breaks and len(upgrades) < MOST_UPGRADES:
        blame = np.sum([np.bincount(own.links, minlength=len(rates_bps)) for own in breaks.values()], axis=0)
        blamed = sorted(
            (cable for cable in cables if blame[list(cable.links)].any()),
            key=lambda cable: -blame[list(cable.links)].sum(),
        )
        trials = [tried(cable) for cable in blamed[: 1 if checker.is_large else CANDIDATES]]
        left, cable, faster_bps = min(trials, key=lambda trial: _count(trial[0]))
        mended = _count(breaks) - _count(left)
        # A faster link lets bursts through, which can break a flow that was fine.
        checker.start_step()
        left = _left(
            checker, breaks if checker.is_large else found, scale, faster_bps, progress, only_those=False
        )
        link = min(cable.links)
        upgrades.append(Upgrade(cable.name, rates_bps[link], faster_bps[link], mended, _count(left)))
        breaks = left
        rates_bps = faster_bps
    while upgrades and not upgrades[-1].mended:
        upgrades.pop()
    return upgrades
