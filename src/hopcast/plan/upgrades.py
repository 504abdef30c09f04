"""The few faster links that mend most. Each that is chosen is checked by running the cases again."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.parallel import Report
from hopcast.network.what_if import Failure, link_failures
from hopcast.plan.checker import TOO_LARGE, Breaks, Checker
from hopcast.plan.symmetry import Symmetry
from hopcast.predict.simulation.simulator import NO_BUDGET

MOST_UPGRADES = 3
# So many of the most blamed links are tried for each upgrade. In a large network it is one.
CANDIDATES = 3
# A link gets the least of these factors that brings its worst load under the last number.
FACTORS = (2, 4, 10, 40, 100)
WANTED_LOAD = 0.8
# In a large network, an upgrade for flows that are too large to simulate is tried on so many cases.
MOST_OPEN_CASES = 20


@dataclass(frozen=True)
class Upgrade:
    """It comes on top of those before it. A break is one flow that is not fine in one case."""

    cable: str
    rate_bps: float
    new_rate_bps: float
    mended: int
    left: int
    """Of the breaks that are due to traffic, with any that it causes."""
    cables: int = 1
    """In a symmetric network it takes all links that are like the one that it names."""


def _count(breaks: Mapping[Failure, Breaks], symmetry: Symmetry) -> int:
    return sum(symmetry.count(failure) * len(own.flows) for failure, own in breaks.items())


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


def _without(breaks: Mapping[Failure, Breaks], *reasons: str) -> dict[Failure, Breaks]:
    kept = {failure: own.only(~np.isin(own.reasons, reasons)) for failure, own in breaks.items()}
    return {failure: own for failure, own in kept.items() if len(own.flows)}


def _to_mend(breaks: Mapping[Failure, Breaks], is_large: bool) -> dict[Failure, Breaks]:
    """Return the breaks that the next upgrade is chosen for.

    A flow for which the budget did not last needs more effort, and perhaps no faster link. One that is too
    large to simulate may be fine too, so it waits until no other is left.
    """
    if known := _without(breaks, NO_BUDGET, TOO_LARGE):
        return known
    worst_first = sorted(_without(breaks, NO_BUDGET).items(), key=lambda case: -len(case[1].flows))
    return dict(worst_first[:MOST_OPEN_CASES] if is_large else worst_first)


def _mended(before: Mapping[Failure, Breaks], after: Mapping[Failure, Breaks], symmetry: Symmetry) -> int:
    kept = {
        failure: own.only(np.isin(own.flows, after[failure].flows))
        for failure, own in before.items()
        if failure in after
    }
    return _count(before, symmetry) - _count(kept, symmetry)


def find_upgrades(
    checker: Checker,
    cases: Mapping[Failure, Breaks],
    symmetry: Symmetry,
    worst_loads: Floats,
    scale: float,
    progress: Report,
) -> list[Upgrade]:
    """Links that are alike are upgraded together, which keeps the failures that were alike so."""
    checker.start_step()
    found = {failure: cases[failure] for failure in symmetry.copies}
    rates_bps = checker.formulas.links.rates_bps
    breaks = {failure: own.due_to_traffic() for failure, own in found.items()}

    def upgraded(cable: Failure) -> Floats:
        links = list(cable.links)
        load = float((worst_loads * checker.formulas.links.rates_bps / rates_bps)[links].max())
        faster_bps = rates_bps.copy()
        faster_bps[links] *= next((factor for factor in FACTORS if load / factor <= WANTED_LOAD), FACTORS[-1])
        return faster_bps

    def best_for(to_mend: Mapping[Failure, Breaks]) -> Failure:
        blame = np.zeros(len(rates_bps))
        for failure, own in to_mend.items():
            np.add.at(blame, own.links, symmetry.count(failure))
        blamed = sorted(
            (cable for cable in symmetry.cables if blame[list(cable.links)].any()),
            key=lambda cable: -blame[list(cable.links)].sum(),
        )
        if checker.is_large or len(blamed) == 1:
            return blamed[0]
        return min(
            blamed[:CANDIDATES],
            key=lambda cable: _count(
                _left(checker, to_mend, scale, upgraded(cable), progress, only_those=True), symmetry
            ),
        )

    upgrades: list[Upgrade] = []
    while len(upgrades) < MOST_UPGRADES and (to_mend := _to_mend(breaks, checker.is_large)):
        cable = best_for(to_mend)
        faster_bps = upgraded(cable)
        # A faster link lets bursts through, which can break a flow that was fine.
        checker.start_step()
        judged = to_mend if checker.is_large else found
        left = {failure: own for failure, own in breaks.items() if failure not in judged}
        left |= _left(checker, judged, scale, faster_bps, progress, only_those=False)
        link = min(cable.links)
        mended = _mended(breaks, left, symmetry)
        cables = sum(each.links <= cable.links for each in link_failures(checker.network))
        upgrades.append(
            Upgrade(cable.name, rates_bps[link], faster_bps[link], mended, _count(left, symmetry), cables)
        )
        breaks = left
        rates_bps = faster_bps
    while upgrades and not upgrades[-1].mended:
        upgrades.pop()
    return upgrades
