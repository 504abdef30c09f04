"""A flow's question: one statistic, with a tight limit that the flow misses and a loose one that it keeps."""

import math
from dataclasses import dataclass
from enum import Enum
from random import Random

from verdict_search.file_keys import known_keys
from verdict_search.truth import FlowTruth, TrueValue

# The tight limit leaves this share of the queueing, and the loose limit this many times the queueing.
TIGHT_SHARE = 0.9
LOOSE_FACTOR = 2
# A tight limit also lies this share of the queueing under the lower end of the truth.
CLEARANCE = 0.01
# The truth is certain enough if its interval lies within this share of the queueing, to each side.
MOST_ERROR = 0.4
# Less than this is the engine's rounding.
LEAST_QUEUEING_S = 1e-9
# hopcast states its quantiles to 0.2%. No loose limit is set where the queueing is under this share of them.
LEAST_QUEUEING_SHARE = 0.01
TIGHT_GOODPUT_FACTOR = 1.02
# A flow that misses any limit is asked with this many times its largest latency.
GENEROUS_FACTOR = 100
# How often each statistic is picked, among those that the truth knows of a flow. Any other has a weight of 1.
WEIGHTS = {"p99": 6, "p99.9": 5, "loss": 6, "mean": 2, "max": 2, "min": 0.1, "goodput": 0.5}
# Nothing but a bound confirms a max, so without one that question is seldom worth a flow.
UNBOUNDED_WEIGHTS = WEIGHTS | {"max": 0.2}
_BLIND_TO_LOSS = ("mean", "min", "jitter")


class Excuse(Enum):
    """Why a flow has no loose limit. With the last two it has no tight one either."""

    OVERLOADED = "overloaded, or it loses more than the statistic allows"
    NO_QUEUEING = "no queueing in that statistic, or under 1% of it"
    HASHED = "another hash may be worse than the truth's"
    NO_BOUND = "a max without a bound"
    UNCERTAIN = "the truth is too uncertain"
    CUT_OFF = "cut off by the failure"


@dataclass(frozen=True)
class Question:
    statistic: str
    """As its key in an SLO."""
    truth: TrueValue
    tight: float
    loose: float | None
    excuse: Excuse | None
    """Why `loose` is None."""
    can_lose: bool

    def slo(self, limit: float) -> dict[str, str]:
        """hopcast confirms no mean of a flow that loses packets, unless the SLO allows their loss."""
        units = {"loss": f"{100 * limit:.9g}%", "goodput": f"{limit:.9g} bit/s"}
        slo = {self.statistic: units.get(self.statistic, f"{limit * 1e6:.12g} us")}
        if self.can_lose and self.statistic in _BLIND_TO_LOSS:
            slo["loss"] = "100%"
        return slo


def _is_askable(statistic: str, truth: TrueValue) -> bool:
    """Whether the truth is sharp enough for a limit just under it."""
    if f"flows.slo.{statistic}" not in known_keys():
        return False
    if statistic == "min" or math.isinf(truth.lower):
        return True
    if statistic == "goodput":
        return truth.upper - truth.lower < MOST_ERROR * truth.value
    if math.isinf(truth.value) or (statistic != "loss" and truth.queueing < LEAST_QUEUEING_S):
        return False
    error = max(truth.value - truth.lower, truth.upper - truth.value)
    return statistic == "max" or error <= MOST_ERROR * truth.queueing


def _tight_limit(statistic: str, truth: TrueValue) -> float:
    if statistic == "goodput":
        return max(TIGHT_GOODPUT_FACTOR * truth.value, truth.upper)
    if statistic == "min" or truth.queueing < LEAST_QUEUEING_S:
        return truth.lower - min(LEAST_QUEUEING_S, CLEARANCE * truth.lower)
    sure = truth.lower - CLEARANCE * truth.queueing
    return sure if statistic == "max" else min(sure, truth.idle + TIGHT_SHARE * truth.queueing)


def question_on(statistic: str, flow: FlowTruth, has_bound: bool) -> Question:
    truth = flow.statistics.get(statistic)
    if flow.is_overloaded or truth is None or math.isinf(truth.lower):
        unbounded = TrueValue(math.inf, math.inf, math.inf, 0.0)
        return Question(statistic, unbounded, GENEROUS_FACTOR * flow.longest_s, None, Excuse.OVERLOADED, True)
    loose = truth.idle + LOOSE_FACTOR * truth.queueing
    excuse = None
    if statistic == "goodput":
        loose = truth.value / LOOSE_FACTOR
    elif truth.queueing < LEAST_QUEUEING_SHARE * truth.value:
        excuse = Excuse.NO_QUEUEING
    elif statistic == "loss":
        loose = min(loose, 1.0)
    elif statistic == "max" and not has_bound:
        excuse = Excuse.NO_BOUND
    if flow.depends_on_hash and not excuse:
        excuse = Excuse.HASHED
    return Question(
        statistic, truth, _tight_limit(statistic, truth), None if excuse else loose, excuse, flow.can_lose
    )


def pick_question(flow: FlowTruth, has_bound: bool, rng: Random) -> Question | None:
    """A random statistic of those that the truth is sure of, or None if there is none."""
    if flow.is_overloaded:
        return question_on(rng.choice(["p50", "p99", "mean"]), flow, has_bound)
    askable = [statistic for statistic, truth in flow.statistics.items() if _is_askable(statistic, truth)]
    if not askable:
        return None
    weights = WEIGHTS if has_bound else UNBOUNDED_WEIGHTS
    (statistic,) = rng.choices(askable, [weights.get(statistic, 1) for statistic in askable])
    return question_on(statistic, flow, has_bound)


def keeps(flow: FlowTruth, statistic: str, limit: float) -> bool:
    """Whether a flow keeps a limit, by the truth's likeliest value."""
    truth = flow.statistics.get(statistic)
    if flow.is_overloaded or truth is None:
        return not flow.is_overloaded and statistic == "loss"
    return truth.value >= limit if statistic == "goodput" else truth.value <= limit


def generous_slo(flow: FlowTruth) -> dict[str, str]:
    """One that a formula may settle, so that a partial simulation could leave the flow out."""
    return {"p90": f"{GENEROUS_FACTOR * flow.longest_s:.3g} s"}
