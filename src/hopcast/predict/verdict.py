"""Whether a flow meets its SLO, from the ends of its intervals. A lost packet counts as late."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hopcast.predict.table import CANNOT_TELL, MEETS, MEETS_IN_SIMULATION, MISSES, lower, upper
from hopcast.statistics import QUANTILES, is_supported, short_name

# No loss among n packets makes a loss above 3 / n unlikely, at 95%.
RULE_OF_THREE = 3
_LEVELS = QUANTILES | {"max_s": 1.0}
Row = Mapping[Any, Any]
Verdict = tuple[str, str]


@dataclass(frozen=True)
class Evidence:
    latency: Row
    """Statistics with their `lower_` and `upper_` ends. One that is missing or NaN is unknown."""
    simulated: Row
    """The simulation's row, which alone knows the loss."""
    is_simulation: bool
    can_drop: bool
    """Whether a buffer on the path is finite."""
    doubt: str = ""
    """What, if anything, forbids a "meets"."""

    def end(self, column: str) -> float:
        return self.latency.get(column, math.nan)


def _loss(limit: float, evidence: Evidence) -> Verdict:
    row = evidence.simulated
    if row[lower("loss")] > limit or (limit == 0 and row["loss"] > 0):
        return MISSES, f"it loses {row['loss']:.3%} in simulation"
    unseen = evidence.can_drop * RULE_OF_THREE / max(row["packets_sent"], 1)
    if max(row[upper("loss")], unseen) <= limit:
        return MEETS_IN_SIMULATION, ""
    return CANNOT_TELL, "the limit on the loss lies inside its interval"


def _quantile(name: str, limit: float, evidence: Evidence) -> Verdict:
    """With a loss, a share q of the sent packets is a larger share of those that arrive."""
    row, level = evidence.simulated, _LEVELS[name]
    least, most = (level / max(1 - row[end("loss")], 1e-12) for end in (lower, upper))
    if least > 1 or (level == 1 and row["loss"] > 0):
        return MISSES, f"it loses {row['loss']:.3%}, and lost packets are late"
    if evidence.is_simulation and not is_supported(name, row["packets"]):
        return CANNOT_TELL, f"too few packets were simulated for {short_name(name)}"
    if any(evidence.end(lower(other)) > limit for other, own in _LEVELS.items() if own <= least):
        return MISSES, f"{short_name(name)} is above its limit"
    ends = [evidence.end(upper(other)) for other, own in _LEVELS.items() if own >= most]
    if evidence.is_simulation and most < 1:  # where under ten packets lie beyond, the largest one speaks
        ends = [
            evidence.end(upper(n))
            for n, own in _LEVELS.items()
            if own >= most and is_supported(n, row["packets"])
        ]
        ends += [row["max_s"]] * (row["packets"] * (1 - most) >= RULE_OF_THREE)
    if any(end <= limit for end in ends):
        return MEETS, ""
    if all(map(math.isnan, ends)):
        return (
            CANNOT_TELL,
            "only hopcast bound can confirm a maximum"
            if level == 1
            else f"there is no interval for {short_name(name)}",
        )
    return CANNOT_TELL, f"the limit on {short_name(name)} lies inside its interval"


def _of_delivered(name: str, limit: float, evidence: Evidence, has_loss_limit: bool) -> Verdict:
    if evidence.end(lower(name)) > limit:
        return MISSES, f"{short_name(name)} is above its limit"
    if math.isnan(evidence.end(upper(name))):
        return CANNOT_TELL, f"there is no interval for {short_name(name)}"
    if evidence.end(upper(name)) > limit:
        return CANNOT_TELL, f"the limit on {short_name(name)} lies inside its interval"
    if evidence.simulated["loss"] > 0 and not has_loss_limit:
        return CANNOT_TELL, f"it loses packets, which {short_name(name)} cannot count: give the SLO a loss"
    return MEETS, ""


def judge(slo: Mapping[str, float], evidence: Evidence) -> Verdict:
    """The worst verdict on any of the limits, with its reason."""
    verdicts = [
        _loss(limit, evidence)
        if name == "loss"
        else _quantile(name, limit, evidence)
        if name in _LEVELS
        else _of_delivered(name, limit, evidence, "loss" in slo)
        for name, limit in slo.items()
    ]
    verdicts += [(CANNOT_TELL, evidence.doubt)] * bool(evidence.doubt)
    verdicts += [(MEETS_IN_SIMULATION, "")] * evidence.is_simulation
    return min(verdicts, key=lambda each: (MISSES, CANNOT_TELL, MEETS_IN_SIMULATION, MEETS).index(each[0]))
