"""How far all traffic can grow until the first SLO is missed. A flow without one must cross no full link."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopcast.answers.answer import Basis, Cause
from hopcast.base.arrays import Ints
from hopcast.base.parallel import Report
from hopcast.network.what_if import Failure
from hopcast.plan.checker import BY_TRAFFIC, INTACT, Breaks, Checker
from hopcast.predict.schedule_notes import has_gated_streams
from hopcast.predict.simulation.simulator import NO_BUDGET

LEAST_GROWTH = 0.01
MOST_GROWTH = 1000.0
# The factors between which a search stops, by formula and by simulation.
QUICK_RATIO = 1.002
SIMULATED_RATIO = 1.03
# A simulation of transfers takes longest at the edge of what it can confirm, and every failure needs one.
# So the failures are tried this far below the intact network's headroom, and searched no more finely.
EDGE_RATIO = 1.15
_NOT_BY_LOAD = (Cause.NOT_CONFIRMED, Cause.SHAPER, Cause.LINK_LOSS)
_SIMULATED_STARTS = (1, 0.5, 0.1, LEAST_GROWTH)


@dataclass(frozen=True)
class Headroom:
    """The factors are on the planned traffic."""

    confirmed: float
    """Up to this factor all is fine; 0 if not even `LEAST_GROWTH` is."""
    missed: float
    """From this factor on something surely is not; infinite if that is not known."""
    failure: Failure
    flow: int | None = None
    link: int | None = None
    """The first that are no longer confirmed."""
    lacked_budget: bool = False
    """Whether that is only because the budget was spent."""
    left_out: tuple[int, ...] = ()
    """The flows that cannot be confirmed however little traffic there is."""


def _bisected(holds: Callable[[float], bool], low: float, high: float, ratio: float) -> tuple[float, float]:
    """Narrow the range from `low`, at which it holds, to `high`, at which it does not."""
    while high / low > ratio:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low, high


class _Search:
    """The search for the headroom of one case."""

    def __init__(self, checker: Checker, failure: Failure, scale: float, left_out: Ints) -> None:
        self._left_out = left_out
        self._checker = checker
        self._failure = failure
        self._load = checker.load(failure)
        self._scale = scale
        self._missed = math.inf
        self._first: tuple[float, Breaks] | None = None
        self._first_missing: Breaks | None = None

    def _holds(self, growth: float, simulates: bool) -> bool:
        scale = growth * self._scale
        breaks = self._checker.by_formula(self._failure, self._load, scale)
        breaks = breaks.only(breaks.misses | ~np.isin(breaks.flows, self._left_out))
        if simulates and not breaks.is_overloaded.any():
            breaks = self._checker.by_all_sources(self._load, breaks, scale)
        # What a simulation finds may grow with the traffic, whatever cause it names.
        is_by_traffic = np.isin(breaks.causes, BY_TRAFFIC) | (breaks.bases == Basis.SIMULATION)
        return self._is_fine(growth, breaks.only(breaks.is_overloaded | is_by_traffic))

    def _is_fine(self, growth: float, breaks: Breaks) -> bool:
        """Keep what these breaks show, and return whether there are none."""
        if breaks.misses.any() and growth < self._missed:
            self._missed = growth
            self._first_missing = breaks
        if len(breaks.flows):
            self._first = growth, breaks
        return not len(breaks.flows)

    def holds(self, growth: float) -> bool:
        """The slots of a schedule collide at some factors and not at others, so only bounds can vouch for
        a whole range of factors.
        """
        return self._holds(growth, simulates=growth == 1 or not self._checker.has_schedule)

    def _has_no_overload(self, growth: float) -> bool:
        self._is_fine(growth, self._checker.by_overload(self._failure, self._load, growth * self._scale))
        return growth < self._missed

    def below(self, most: float, ratio: float = SIMULATED_RATIO) -> Headroom:
        """Return the headroom, given that the case does not hold at `most`."""
        if not self._has_no_overload(MOST_GROWTH):
            _bisected(self._has_no_overload, LEAST_GROWTH / 100, MOST_GROWTH, QUICK_RATIO)
        most = min(most, self._missed)
        low = LEAST_GROWTH
        if low < most and self._holds(low, simulates=False):
            low, _ = _bisected(lambda growth: self._holds(growth, simulates=False), low, most, QUICK_RATIO)
            if low < 1 < most and self.holds(1):  # that has been simulated, and so needs no budget
                low = 1
        else:  # a simulation has too few packets with little traffic, so start from the planned traffic
            low = next((growth for growth in _SIMULATED_STARTS if growth < most and self.holds(growth)), 0)
            if not low:
                return self._result(0)
            most = min(most, self._missed)
        # Where collisions fill a port, one simulation can spend the whole budget. So look below that first.
        colliding = self._colliding_growth()
        if low < colliding < most / ratio:
            low, high = _bisected(self.holds, low, colliding, ratio)
            most = most if high == colliding else high
        return self._result(_bisected(self.holds, low, most, ratio)[0])

    def _colliding_growth(self) -> float:
        """Return the factor at which a collision of hashes first fills a link."""
        offered = self._load.offered
        loads = offered.crowded_bps.sum(axis=1) / self._checker.formulas.links.rates_bps
        loads = loads[(offered.crowded_bps > offered.mean_bps).any(axis=1)]
        return 1 / (self._scale * float(loads.max())) if loads.any() else math.inf

    def _result(self, confirmed: float) -> Headroom:
        assert self._first
        _, breaks = self._first
        if self._first_missing and confirmed and has_gated_streams(self._checker.network):
            breaks = self._first_missing  # the others are open only because no formula covers gates
        row = int(breaks.causes.argmax())
        return Headroom(
            confirmed,
            self._missed,
            self._failure,
            int(breaks.flows[row]),
            int(breaks.links[row]),
            lacked_budget=bool((breaks.reasons == NO_BUDGET).all()),
        )


def _never_confirmed(checker: Checker, planned: Breaks, scale: float) -> Ints:
    """Return the flows that are not confirmed, both with the `planned` traffic and with hardly any."""
    load = checker.load(INTACT)
    least = LEAST_GROWTH * scale
    idle = checker.by_formula(INTACT, load, least)
    is_open = np.isin(planned.causes, _NOT_BY_LOAD) & (planned.reasons != NO_BUDGET)
    idle = idle.only(idle.needs_proof | np.isin(idle.flows, planned.flows[is_open]))
    idle = checker.by_all_sources(load, idle, least)
    return idle.flows[np.isin(idle.causes, _NOT_BY_LOAD)]


def _without_misses(flows: Ints, planned: Breaks) -> Ints:
    """A flow that the planned traffic makes miss must count, or the headroom would hide that."""
    missing = planned.due_to_traffic()
    return np.setdiff1d(flows, missing.flows[missing.misses & ~missing.is_overloaded])


def headrooms(
    checker: Checker,
    planned: Mapping[Failure, Breaks],
    failures: Sequence[Failure],
    scale: float,
    progress: Report,
) -> tuple[Headroom, Headroom]:
    """Return the headroom intact, and under the worst failure. It is quickest if the worse come first."""
    checker.start_step()
    left_out = _without_misses(_never_confirmed(checker, planned[INTACT], scale), planned[INTACT])
    search = _Search(checker, INTACT, scale, left_out)
    intact = (
        Headroom(MOST_GROWTH, math.inf, INTACT) if search.holds(MOST_GROWTH) else search.below(MOST_GROWTH)
    )
    worst = intact
    is_simulated = any(flow.transfers and flow.slo for flow in checker.network.flows)
    if is_simulated and intact.flow is not None and intact.confirmed > 1:
        worst = replace(intact, confirmed=max(intact.confirmed / EDGE_RATIO, 1))
    checker.start_step()
    for failure in failures:
        search = _Search(checker, failure, scale, _without_misses(left_out, planned[failure]))
        if worst.confirmed and not search.holds(worst.confirmed):
            found = search.below(worst.confirmed, EDGE_RATIO if is_simulated else SIMULATED_RATIO)
            worst = replace(found, missed=min(found.missed, worst.missed))
        progress(1)
    return replace(intact, left_out=tuple(left_out.tolist())), worst
