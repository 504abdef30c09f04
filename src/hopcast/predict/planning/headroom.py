"""How far all traffic can grow until the first SLO is missed. A flow without one must cross no full link."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.base.parallel import Report
from hopcast.network.what_if import Failure
from hopcast.predict.planning.checker import INTACT, Checker, due_to_traffic
from hopcast.predict.short_cut.quick_verdicts import Judged, Status

LEAST_GROWTH = 0.01
MOST_GROWTH = 1000.0
# The factors between which a search stops, by the short cut and by simulation.
QUICK_RATIO = 1.002
SIMULATED_RATIO = 1.03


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
    left_out: tuple[int, ...] = ()
    """The flows that cannot be confirmed however little traffic there is."""


def _bisected(holds: Callable[[float], bool], low: float, high: float, ratio: float) -> tuple[float, float]:
    """It holds at `low`, and not at `high`."""
    while high / low > ratio:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low, high


class _Search:
    """In one case."""

    def __init__(self, checker: Checker, failure: Failure, scale: float, left_out: Ints) -> None:
        self._left_out = left_out
        self._checker = checker
        self._failure = failure
        self._traffic = checker.traffic(failure)
        self._scale = scale
        self._missed = math.inf
        self._first: tuple[float, Judged] | None = None

    def _holds(self, growth: float, simulates: bool) -> bool:
        scale = growth * self._scale
        judged = self._checker.quickly(self._failure, self._traffic, scale)
        judged = judged.only(~np.isin(judged.flows, self._left_out))
        if simulates and Status.OVERLOAD not in judged.statuses:
            judged = self._checker.fully(self._failure, self._traffic, judged, scale).judged
        judged = due_to_traffic(judged)
        if (judged.statuses > Status.OPEN).any():
            self._missed = min(self._missed, growth)
        if len(judged.flows):
            self._first = growth, judged
        return not len(judged.flows)

    def holds(self, growth: float) -> bool:
        return self._holds(growth, simulates=True)

    def _has_no_overload(self, growth: float) -> bool:
        self._holds(growth, simulates=False)
        return growth < self._missed

    def below(self, most: float) -> Headroom:
        """It does not hold at `most`."""
        if not self._has_no_overload(MOST_GROWTH):
            _bisected(self._has_no_overload, LEAST_GROWTH / 100, MOST_GROWTH, QUICK_RATIO)
        most = min(most, self._missed)
        low = LEAST_GROWTH
        if low < most and self._holds(low, simulates=False):
            low, _ = _bisected(lambda growth: self._holds(growth, simulates=False), low, most, QUICK_RATIO)
        elif low < 1 < most and self.holds(1):
            low = 1
        elif low >= most or not self.holds(low):
            return self._result(0)
        return self._result(_bisected(self.holds, low, most, SIMULATED_RATIO)[0])

    def _result(self, confirmed: float) -> Headroom:
        assert self._first
        _, judged = self._first
        row = int(judged.statuses.argmax())
        return Headroom(
            confirmed, self._missed, self._failure, int(judged.flows[row]), int(judged.links[row])
        )


def headrooms(
    checker: Checker, failures: Sequence[Failure], scale: float, progress: Report
) -> tuple[Headroom, Headroom]:
    """Intact, and under the worst failure. It is quickest if the worse `failures` come first."""
    checker.start_step()
    traffic = checker.traffic(INTACT)
    least = LEAST_GROWTH * scale
    idle = checker.fully(INTACT, traffic, checker.quickly(INTACT, traffic, least), least).judged
    left_out = idle.flows[idle.statuses == Status.OPEN]
    search = _Search(checker, INTACT, scale, left_out)
    intact = (
        Headroom(MOST_GROWTH, math.inf, INTACT) if search.holds(MOST_GROWTH) else search.below(MOST_GROWTH)
    )
    worst = intact
    checker.start_step()
    for failure in failures:
        search = _Search(checker, failure, scale, left_out)
        if worst.confirmed and not search.holds(worst.confirmed):
            found = search.below(worst.confirmed)
            worst = replace(found, missed=min(found.missed, worst.missed))
        progress(1)
    return replace(intact, left_out=tuple(left_out.tolist())), worst
