"""A flow's question: one statistic, with a tight limit that the flow misses and a loose one that it keeps."""

import math
from dataclasses import dataclass
from enum import Enum
from random import Random
from typing import Any

from hopcast.tables.transfer_statistics import ALL_SIZES, COMPLETION, TransferStatistic
from verdict_search.true_values import EXTREMES, MOST_ERROR, FlowTruth, TrueValue

# The tight limit leaves this share of the queueing, and the loose limit this many times the queueing.
TIGHT_SHARE = 0.9
LOOSE_FACTOR = 2
# A tight limit also lies this share of the queueing under the lower end of the truth.
CLEARANCE = 0.01
# Rare large transfers blur the truth, and are what a short run misses. A tight limit is set on transfers as
# long as the truth is sure of this share of their queueing.
LEAST_SURE_SHARE = 0.3
# Less than this is the engine's rounding.
LEAST_QUEUEING_S = 1e-9
# hopcast states its quantiles to 0.2%. No loose limit is set where the queueing is under this share of them.
LEAST_QUEUEING_SHARE = 0.01
TIGHT_GOODPUT_FACTOR = 1.02
# A flow that misses any limit is asked with this many times its largest latency.
GENEROUS_FACTOR = 100
# How often each statistic is picked, among those that the truth knows of a flow. Any other has a weight of 1.
WEIGHTS = {"p99": 6, "p99.9": 5, "loss": 6, "mean": 2, "max": 2, "variation": 2, "min": 0.1, "goodput": 0.5}
# Nothing but a bound confirms a max or a variation, so without one those questions are seldom worth a flow.
UNBOUNDED_WEIGHTS = WEIGHTS | dict.fromkeys(EXTREMES, 0.2)
# The same for transfers, by summary.
TRANSFER_WEIGHTS = {"p99": 4, "p99_9": 3, "mean": 3}
_BLIND_TO_LOSS = ("mean", "min", "jitter", "variation")


class Excuse(Enum):
    """Why a flow has no loose limit. With the last two it has no tight one either."""

    OVERLOADED = "overloaded, or it loses more than the statistic allows"
    NO_QUEUEING = "no queueing in that statistic, or under 1% of it"
    HASHED = "another hash may be worse than the truth's"
    CLOCKS = "another clock error may be worse than the truth's"
    MAY_STARVE = "TCP that may not get its rate"
    UNSETTLED = "transfers pile up or stay unfinished in the truth"
    BLURRED = "the truth's upper end is too uncertain"
    BESIDE_LIST = "the truth of its long run lacks the lists of transfers"
    NO_BOUND = "a max or a variation without a bound"
    UNCERTAIN = "the truth is too uncertain"
    CUT_OFF = "cut off by the failure"


def _transfer_slo(statistic: TransferStatistic, limit: float) -> dict[str, Any]:
    text = f"{limit * 1e6:.12g} us" if statistic.measure == COMPLETION else float(f"{limit:.12g}")
    limits = {statistic.summary.replace("_", "."): text}
    if statistic.sizes == ALL_SIZES:
        return {statistic.measure: limits}
    ends = zip(("over", "up_to"), statistic.sizes, strict=True)
    return {statistic.measure: [limits | {key: f"{size:.0f} B" for key, size in ends if 0 < size < math.inf}]}


@dataclass(frozen=True)
class Question:
    statistic: str
    """As in `FlowTruth.statistics`."""
    truth: TrueValue
    tight: float
    loose: float | None
    excuse: Excuse | None
    """Why `loose` is None."""
    can_lose: bool

    def slo(self, limit: float) -> dict[str, Any]:
        """hopcast confirms no mean of a flow that loses packets, unless the SLO allows their loss."""
        if of_transfers := TransferStatistic.named(self.statistic):
            return _transfer_slo(of_transfers, limit)
        units = {"loss": f"{100 * limit:.9g}%", "goodput": f"{limit:.9g} bit/s"}
        slo = {self.statistic: units.get(self.statistic, f"{limit * 1e6:.12g} us")}
        if self.can_lose and self.statistic in _BLIND_TO_LOSS:
            slo["loss"] = "100%"
        return slo


def _is_askable(statistic: str, truth: TrueValue) -> bool:
    """Whether the truth is sharp enough for a limit just under it."""
    if statistic == "min" or math.isinf(truth.lower):
        return True
    if statistic == "goodput":
        return truth.upper - truth.lower < MOST_ERROR * truth.value
    if math.isinf(truth.value) or (statistic != "loss" and truth.queueing < LEAST_QUEUEING_S):
        return False
    if TransferStatistic.named(statistic):
        return truth.lower - truth.idle >= LEAST_SURE_SHARE * truth.queueing
    return statistic in EXTREMES or truth.is_sharp


def _tight_limit(statistic: str, truth: TrueValue) -> float:
    if statistic == "goodput":
        return max(TIGHT_GOODPUT_FACTOR * truth.value, truth.upper)
    if statistic == "min" or truth.queueing < LEAST_QUEUEING_S:
        return truth.lower - min(LEAST_QUEUEING_S, CLEARANCE * truth.lower)
    if statistic in EXTREMES:
        return truth.lower - max(CLEARANCE * truth.queueing, min(LEAST_QUEUEING_S, truth.lower / 2))
    return min(truth.lower - CLEARANCE * truth.queueing, truth.idle + TIGHT_SHARE * truth.queueing)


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
    elif statistic in EXTREMES and not has_bound:
        excuse = Excuse.NO_BOUND
    elif flow.has_transfers and not truth.is_sharp:
        excuse = Excuse.BLURRED
    if flow.depends_on_hash and not excuse:
        excuse = Excuse.HASHED
    if flow.depends_on_clocks and statistic not in EXTREMES and not excuse:
        excuse = Excuse.CLOCKS
    if flow.is_beside_list and not excuse:
        excuse = Excuse.BESIDE_LIST
    if flow.may_starve:
        excuse = Excuse.MAY_STARVE
    if not flow.is_settled:
        excuse = Excuse.UNSETTLED
    return Question(
        statistic, truth, _tight_limit(statistic, truth), None if excuse else loose, excuse, flow.can_lose
    )


def _weight(statistic: str, has_bound: bool) -> float:
    if of_transfers := TransferStatistic.named(statistic):
        return TRANSFER_WEIGHTS.get(of_transfers.summary, 1)
    return (WEIGHTS if has_bound else UNBOUNDED_WEIGHTS).get(statistic, 1)


def pick_question(flow: FlowTruth, has_bound: bool, rng: Random) -> Question | None:
    """A random statistic of those that the truth is sure of, or None if there is none."""
    if flow.is_overloaded:
        missed = ["completion_p99_s", "completion_mean_s"] if flow.has_transfers else ["p50", "p99", "mean"]
        return question_on(rng.choice(missed), flow, has_bound)
    askable = [statistic for statistic, truth in flow.statistics.items() if _is_askable(statistic, truth)]
    if not askable:
        return None
    (statistic,) = rng.choices(askable, [_weight(statistic, has_bound) for statistic in askable])
    return question_on(statistic, flow, has_bound)


def keeps(flow: FlowTruth, statistic: str, limit: float) -> bool:
    """Whether a flow keeps a limit, by the truth's likeliest value."""
    truth = flow.statistics.get(statistic)
    if flow.is_overloaded or truth is None:
        return not flow.is_overloaded and statistic == "loss"
    return truth.value >= limit if statistic == "goodput" else truth.value <= limit


def generous_slo(flow: FlowTruth) -> dict[str, Any]:
    """One that a formula may settle, so that a partial simulation could leave the flow out."""
    slo = {"p90": f"{GENEROUS_FACTOR * flow.longest_s:.3g} s"}
    return {COMPLETION: slo} if flow.has_transfers else slo
