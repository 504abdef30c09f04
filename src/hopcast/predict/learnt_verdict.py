"""Whether a flow meets its SLO, from the ends of a learnt model's intervals. A lost packet counts as late."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from hopcast.base.units import format_time
from hopcast.predict.forecast_table import CANNOT_TELL, MEETS, MEETS_IN_SIMULATION, MISSES, lower, upper
from hopcast.predict.verdict import LOSS_NOT_COUNTED, NO_MAXIMUM, Row, Verdict, counts_loss, worst
from hopcast.tables.statistics import QUANTILES, slo_name

_LEVELS = QUANTILES | {"max_s": 1.0}
# A loss that was never seen moves no quantile, if it is surely under this share of the packets beyond it.
NEGLIGIBLE_SHARE = 0.2


@dataclass(frozen=True)
class Loss:
    value: float
    least: float
    most: float
    origin: str
    """Where it is known from, like 'in simulation'."""

    def __str__(self) -> str:
        return f"it loses {100 * self.value:.3g}% {self.origin}"


def simulated_loss(row: Row) -> Loss:
    if math.isnan(row["loss"]):  # it sent nothing
        return Loss(0.0, 0.0, row[upper("loss")], "in simulation")
    return Loss(row["loss"], row[lower("loss")], row[upper("loss")], "in simulation")


@dataclass(frozen=True)
class Evidence:
    latency: Row
    """Statistics with their `lower_` and `upper_` ends. One that is missing or NaN is unknown."""
    loss: Loss
    simulated_loss: Verdict | None = None
    """The simulation's verdict on the limit on the loss."""
    measured_floors_s: Mapping[str, float] = field(default_factory=dict)
    """The least that each statistic can be, after the flow's probe."""

    def end(self, column: str) -> float:
        return self.latency.get(column, math.nan)


def _loss(limit: float, evidence: Evidence) -> Verdict:
    loss = evidence.loss
    if loss.least > limit:
        return Verdict(MISSES, str(loss))
    simulated = evidence.simulated_loss or Verdict(MEETS_IN_SIMULATION)
    if simulated.word == CANNOT_TELL or (simulated.word != MISSES and loss.most <= limit):
        return simulated
    return Verdict(CANNOT_TELL, "the limit on loss lies inside its interval")


def _unconfirmed(name: str, ends_s: list[float]) -> Verdict:
    if all(map(math.isnan, ends_s)):
        return Verdict(CANNOT_TELL, f"there is no interval for {slo_name(name)}")
    return Verdict(CANNOT_TELL, f"the limit on {slo_name(name)} lies inside its interval")


def _quantile(name: str, limit_s: float, evidence: Evidence) -> Verdict:
    """With a loss, a share q of the sent packets is a larger share of those that arrive."""
    loss = evidence.loss
    level = _LEVELS[name]
    is_negligible = not loss.value and loss.most <= NEGLIGIBLE_SHARE * (1 - level)
    least = level / max(1 - loss.least, 1e-12)
    most = level if is_negligible else level / max(1 - loss.most, 1e-12)
    if least > 1:
        return Verdict(MISSES, f"{loss}, and lost packets are late")
    if any(evidence.end(lower(other)) > limit_s for other, own in _LEVELS.items() if own <= least):
        return Verdict(MISSES, f"{slo_name(name)} is above its limit")
    if name == "max_s":
        return Verdict(CANNOT_TELL, NO_MAXIMUM)
    ends_s = [evidence.end(upper(other)) for other, own in _LEVELS.items() if own >= most]
    if any(end_s <= limit_s for end_s in ends_s):
        return Verdict(MEETS)
    if most > level and evidence.end(upper(name)) <= limit_s:
        return Verdict(CANNOT_TELL, f"it may lose up to {100 * loss.most:.3g}%, and lost packets are late")
    return _unconfirmed(name, ends_s)


def _of_delivered(name: str, limit_s: float, evidence: Evidence) -> Verdict:
    if evidence.end(lower(name)) > limit_s:
        return Verdict(MISSES, f"{slo_name(name)} is above its limit")
    if evidence.end(upper(name)) <= limit_s:
        return Verdict(MEETS)
    return _unconfirmed(name, [evidence.end(upper(name))])


def _limit(name: str, limit: float, evidence: Evidence) -> Verdict:
    if name == "loss":
        return _loss(limit, evidence)
    if (floor_s := evidence.measured_floors_s.get(name, 0)) > limit:
        shown = format_time(math.sqrt(floor_s) if name == "variance_s2" else floor_s)
        return Verdict(MISSES, f"its probe puts {slo_name(name)} at {shown} or more")
    if name in _LEVELS:
        return _quantile(name, limit, evidence)
    return _of_delivered(name, limit, evidence)


def judge(slo: Mapping[str, float], evidence: Evidence) -> Verdict:
    """The worst verdict on any of the limits."""
    verdicts = [_limit(name, limit, evidence) for name, limit in slo.items()]
    if evidence.loss.value > 0 and not counts_loss(slo):
        verdicts.append(Verdict(CANNOT_TELL, LOSS_NOT_COUNTED))
    return worst(verdicts)
