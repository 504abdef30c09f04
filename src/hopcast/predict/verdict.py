"""A verdict on a flow's SLO, and what the simulation's and a learnt model's verdicts share."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from hopcast.predict.forecast_table import CANNOT_TELL, MEETS, MEETS_IN_SIMULATION, MISSES

NO_MAXIMUM = "no model of measured equipment can confirm a maximum"
LOSS_NOT_COUNTED = "it loses packets, which its SLO cannot count: give the SLO a loss"
TOO_FAR = "the distance alone is above its limit"
BY_HASH = "it depends on the hashes that pick among equal paths"
_WORST_FIRST = (MISSES, CANNOT_TELL, MEETS_IN_SIMULATION, MEETS)
Row = Mapping[Any, Any]


class Verdict(NamedTuple):
    word: str
    reason: str | None = None


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The first of the worst."""
    return min(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.word))


def counts_loss(slo: Mapping[str, float]) -> bool:
    """Whether a lost packet weighs against it. A mean, a minimum and the jitter do not see it."""
    return not slo.keys() <= {"mean_s", "min_s", "variance_s2"}
