"""Each flow's two questions: a tight limit that it misses, and a loose one that it keeps."""

import math
from dataclasses import dataclass
from random import Random
from typing import Literal

from verdict_search import questions as plain_questions
from verdict_search.true_values import TrueValue

from calibration_search.truth import FlowTruth

Tightness = Literal["tight", "loose"]
# A tight limit is this share of the truth's lower end. The rest covers the rounding of ping's three digits.
TIGHT_SHARE = 0.995
LOOSE_FACTOR = 2
# How often each statistic is picked, among those that the truth knows of a flow.
WEIGHTS: dict[Tightness, dict[str, float]] = {
    "tight": {"mean": 2, "p50": 1, "p90": 1.5, "p99": 2.5, "p99.9": 1.5, "jitter": 1.5, "loss": 4},
    "loose": {"mean": 2, "p50": 2, "p90": 2, "p99": 2, "jitter": 1},
}


@dataclass(frozen=True)
class Question:
    load: str
    statistic: str
    """As its key in an SLO."""
    limit: float
    truth: TrueValue
    has_lost: bool

    @property
    def slo(self) -> dict[str, str]:
        plain = plain_questions.Question(self.statistic, self.truth, self.limit, None, None, self.has_lost)
        return plain.slo(self.limit)


def _limit(tightness: Tightness, truth: TrueValue, longest_s: float) -> float | None:
    """Return None if the truth is too uncertain. A quantile that losses break misses any limit."""
    if tightness == "loose":
        limit = LOOSE_FACTOR * truth.value
        return limit if truth.upper < limit < math.inf else None
    if math.isinf(truth.lower):
        return LOOSE_FACTOR * longest_s
    return TIGHT_SHARE * truth.lower if truth.lower > plain_questions.LEAST_QUEUEING_S else None


def pick_question(tightness: Tightness, load: str, flow: FlowTruth, rng: Random) -> Question | None:
    weights = WEIGHTS[tightness]
    questions = [
        Question(load, statistic, limit, truth, flow.has_lost)
        for statistic, truth in flow.statistics.items()
        if statistic in weights and (limit := _limit(tightness, truth, flow.longest_s))
    ]
    if not questions:
        return None
    return rng.choices(questions, [weights[question.statistic] for question in questions])[0]
