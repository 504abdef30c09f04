"""The one judge. It alone turns answers and SLOs into verdicts, and nothing changes a verdict afterwards.

- A flow misses if any answer shows a fault, or has a sure end beyond a limit.
- Otherwise it meets if each limit is confirmed by some answer, and no answer has a doubt.
- An estimate decides nothing. Only a proof confirms a maximum or a variation. A lost packet counts as late.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from hopcast.answers.answer import Answer, Basis, Cause, Estimate, Interval, first_text, texts
from hopcast.answers.slos import GOODPUT, NEEDS_PROOF, Slos, no_limit
from hopcast.base.arrays import Flags, Floats, Ints, Texts
from hopcast.tables.statistics import LATENCIES, QUANTILES, VARIATION, slo_name

# An SLO that cannot count lost packets is confirmed by a bound only if no more than this share is lost.
NEGLIGIBLE_LOSS = 1e-9
# A sample's variation may be too large by this much, since the simulator moves simultaneous packets apart.
_TIES_S = 2.1e-9
ONLY_PROOF_OF_VARIATION = "only a proof can confirm a variation, and none holds for the traffic that it meets"
LOSS_NOT_COUNTED = "it loses packets, which its SLO cannot count: give the SLO a loss"
LOSS_NOT_RULED_OUT = "it may lose packets, which its SLO cannot count: give the SLO a loss"
LACKS_RATE = "it cannot get its rate, so ever more of what its application offers never leaves"
SENDS_TOO_LITTLE = "its own rate is below its limit on goodput"
_REASONS_TO_MEET = {
    Basis.PROOF: "its worst case is within its limits",
    Basis.STOCHASTIC_BOUND: "a stochastic bound is within its limits",
}


class Verdict(IntEnum):
    MEETS = 0
    MEETS_IN_SIMULATION = 1
    CANNOT_TELL = 2
    MISSES = 3

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Verdicts:
    """An entry for each flow. Without an SLO, only a fault or an overload counts against a flow."""

    verdicts: Ints
    causes: Ints
    bases: Ints
    """What a miss rests on, or the weakest `Basis` that confirms one of the limits."""
    reasons: Texts
    open_limits: dict[str, Flags]
    """By statistic, the flows that do not miss, and whose limit on it no answer confirms."""

    @property
    def meets(self) -> Flags:
        return self.verdicts <= Verdict.MEETS_IN_SIMULATION

    @property
    def misses(self) -> Flags:
        return self.verdicts == Verdict.MISSES

    @property
    def has_open_limit(self) -> Flags:
        return np.any([np.zeros(len(self.verdicts), bool), *self.open_limits.values()], axis=0)

    @property
    def needs_proof(self) -> Flags:
        """Whether a limit is open that no simulation can confirm."""
        is_open = (own for name, own in self.open_limits.items() if name in NEEDS_PROOF)
        return np.any([np.zeros(len(self.verdicts), bool), *is_open], axis=0)


class _Findings:
    """For each flow, the finding with the highest cause. Of equal ones the first is kept."""

    def __init__(self, count: int) -> None:
        self.causes = np.zeros(count, np.int64)
        self.bases = np.zeros(count, np.int64)
        self.reasons = texts(count)

    def add(self, is_found: Flags, causes: Ints | Cause, basis: Basis, *reasons: Texts | str) -> None:
        """Of the `reasons`, the first that is not empty counts."""
        flows = np.flatnonzero(is_found & (causes > self.causes))
        if not len(flows):
            return
        self.causes[flows] = causes if isinstance(causes, Cause) else causes[flows]
        self.bases[flows] = basis
        found = texts(len(flows))
        for reason in reasons:
            found = first_text(found, texts(len(flows), reason) if isinstance(reason, str) else reason[flows])
        self.reasons[flows] = found


def goodput_of(answer: Answer, slos: Slos) -> Estimate:
    """Return the goodput: TCP's as the answer gives it, and any other flow's as its rate less its loss."""
    loss = answer.estimate("loss")
    of_tcp = answer.estimate(GOODPUT)
    smallest, largest = slos.size_ratios.T

    def left(of_loss: Interval, own: Interval) -> Interval:
        low = slos.offered_bps * (1 - np.minimum(of_loss.high * largest, 1))
        high = slos.offered_bps * (1 - of_loss.low * smallest)
        return Interval(np.where(slos.is_tcp, own.low, low), np.where(slos.is_tcp, own.high, high))

    value = np.where(slos.is_tcp, of_tcp.value, slos.offered_bps * (1 - loss.value))
    goodput = Estimate.of(value, left(loss.likely, of_tcp.likely), left(loss.sure, of_tcp.sure))
    return replace(goodput, why_high=np.where(slos.is_tcp, of_tcp.why_high, loss.why_high))


@np.errstate(invalid="ignore")
def variation_of(answer: Answer) -> Estimate:
    """Return the longest latency less the shortest: as the answer gives it, and as its two extremes imply."""
    own = answer.estimate(VARIATION)
    longest = answer.estimate("max_s")
    shortest = answer.estimate("min_s")
    seen_s = longest.value - shortest.value
    # The lower end of a maximum is infinite if packets are lost, and those have no latency.
    low_s = np.nan_to_num(longest.sure.low - shortest.sure.high - _TIES_S, posinf=0.0, neginf=0.0)
    sure = Interval(
        np.fmax(own.sure.low, low_s), np.fmin(own.sure.high, answer.longest_s - shortest.sure.low)
    )
    variation = Estimate.of(seen_s, Interval(seen_s, np.full(len(answer), np.nan)), sure)
    return replace(variation, why_low=own.why_low, why_high=own.why_high)


def _late_share(statistic: str) -> float | None:
    """Return the share of the packets that may be late or lost, or None if a lost packet does not count."""
    if statistic == "max_s":
        return 0.0
    return 1 - QUANTILES[statistic] if statistic in QUANTILES else None


def _misses(slos: Slos, limits: dict[str, Floats], answers: Sequence[Answer]) -> _Findings:
    found = _Findings(len(slos))
    if GOODPUT in limits:
        has_rate = slos.offered_bps > 0
        is_too_slow = has_rate & (slos.offered_bps < limits[GOODPUT] * (1 - 1e-9))
        found.add(is_too_slow, Cause.OWN_RATE, Basis.PROOF, SENDS_TOO_LITTLE)
    for answer in answers:
        found.add(answer.faults.astype(bool), answer.causes, answer.basis, answer.faults)
        loss = answer.estimate("loss")
        is_overloaded = (answer.causes == Cause.OVERLOAD) & (loss.sure.low > 0)
        found.add(is_overloaded & ~slos.counts_loss, answer.causes, answer.basis, loss.why_low)
        for name, limit in limits.items():
            if name == GOODPUT:
                most_bps = goodput_of(answer, slos).sure.high
                found.add(
                    slos.has_slo & (most_bps < slos.needed_bps), Cause.OVERLOAD, answer.basis, LACKS_RATE
                )
                is_short = (most_bps < limit * (1 - 1e-9)) & ~is_too_slow
                found.add(is_short, answer.causes, answer.basis, "goodput is below its limit")
                continue
            late_share = _late_share(name)
            if late_share is not None:
                loses_too_many = (loss.sure.low > late_share) & (limit < np.inf)
                if loses_too_many.any():
                    why = first_text(loss.why_low, texts(len(slos), "it loses too many packets"))
                    found.add(
                        loses_too_many, answer.causes, answer.basis, why + ", and lost packets are late"
                    )
            if own := variation_of(answer) if name == VARIATION else answer.statistics.get(name):
                is_above = own.sure.low > limit
                found.add(
                    is_above, answer.causes, answer.basis, own.why_low, f"{slo_name(name)} is above its limit"
                )
    return found


def _best(count: int, confirming: Sequence[tuple[Flags, Basis]]) -> Ints:
    """For each flow, return the highest basis that confirms it."""
    bases = np.zeros(count, np.int64)
    for is_confirmed, basis in confirming:
        bases[is_confirmed & (bases < basis)] = basis
    return bases


def _confirmed_by(name: str, limit: Floats, slos: Slos, answers: Sequence[Answer]) -> Ints:
    """For each flow, return the highest basis on which its limit on this statistic holds."""
    count = len(slos)
    if name in NEEDS_PROOF:
        answers = [answer for answer in answers if answer.basis == Basis.PROOF]
    if name == VARIATION:
        return _best(count, [(variation_of(answer).sure.high <= limit, answer.basis) for answer in answers])
    if name == GOODPUT:
        least_bps = [goodput_of(answer, slos).sure.low for answer in answers]
        holds = [each >= limit * (1 - 1e-9) for each in least_bps]
        return _best(count, [(each, answer.basis) for each, answer in zip(holds, answers, strict=True)])
    having = [answer for answer in answers if name in answer.statistics]
    directly = _best(count, [(each.statistics[name].sure.high <= limit, each.basis) for each in having])
    if name not in LATENCIES:
        return directly
    # One answer may show that no packet arrives late, and another that few enough are lost.
    in_time = _best(count, [(answer.longest_s <= limit, answer.basis) for answer in answers])
    if (late_share := _late_share(name)) is not None:
        in_time = np.minimum(in_time, _confirmed_by("loss", np.full(count, late_share), slos, answers))
    return np.maximum(directly, in_time)


def _why_open(name: str, limit: Floats, slos: Slos, answers: Sequence[Answer]) -> Texts:
    """Of the answers' own reasons, that of the last counts. So the sources that look closest come last."""
    reasons = texts(len(slos), f"the limit on {slo_name(name)} lies inside its interval, or too close to it")
    if name == VARIATION:
        reasons = texts(len(slos), ONLY_PROOF_OF_VARIATION)
    if name in NEEDS_PROOF:
        answers = sorted(answers, key=lambda answer: answer.basis == Basis.PROOF)
    for answer in answers:
        own = goodput_of(answer, slos) if name == GOODPUT else answer.estimate(name)
        reasons = first_text(own.why_high, reasons)
        was_settled = (own.unwidened.high <= limit) | (own.unwidened.low > limit)
        reasons = np.where(was_settled, first_text(own.why_widened, reasons), reasons)
        if name == "max_s" and answer.basis == Basis.PROOF:
            of_loss = first_text(answer.estimate("loss").why_high, reasons)
            reasons = np.where(answer.longest_s <= limit, of_loss, reasons)
    return reasons


def _add_uncounted_losses(doubts: _Findings, slos: Slos, answers: Sequence[Answer]) -> None:
    """The mean, minimum, jitter and variation see no loss, so an SLO of those alone must lose none."""
    is_blind = slos.has_slo & ~slos.counts_loss
    if not is_blind.any():
        return
    is_lossless = np.zeros(len(slos), bool)
    for answer in answers:
        loss = answer.estimate("loss")
        loses = (loss.value > 0) | (loss.sure.low > 0)
        doubts.add(is_blind & loses, Cause.NOT_CONFIRMED, Basis.NONE, LOSS_NOT_COUNTED)
        is_lossless |= answer.saw_no_loss | (loss.sure.high <= NEGLIGIBLE_LOSS)
    doubts.add(is_blind & ~is_lossless, Cause.NOT_CONFIRMED, Basis.NONE, LOSS_NOT_RULED_OUT)


def judge(slos: Slos, answers: Sequence[Answer]) -> Verdicts:
    """Return each flow's verdict. All `answers` must speak for the same equipment."""
    count = len(slos)
    answers = [answer for answer in answers if answer.basis > Basis.ESTIMATE]
    limits = slos.limits
    missed = _misses(slos, limits, answers)
    is_missed = missed.causes > 0

    doubts = _Findings(count)
    for answer in answers:
        names_cause = answer.causes < Cause.QUEUEING
        causes = np.where(names_cause, answer.causes, Cause.NOT_CONFIRMED)
        matters = slos.has_slo | (answer.causes == Cause.POSSIBLE_OVERLOAD)
        doubts.add(matters & answer.doubts.astype(bool), causes, Basis.NONE, answer.doubts)

    # A limit that every flow keeps, such as a goodput of 0, needs no evidence and vouches for nothing.
    is_vouched = np.any(
        [np.zeros(count, bool), *(own != no_limit(name) for name, own in limits.items())], axis=0
    )
    bases = np.where(is_vouched, max(Basis), Basis.NONE)
    open_limits = {}
    for name, limit in limits.items():
        is_limited = limit != no_limit(name)
        basis = _confirmed_by(name, limit, slos, answers)
        open_limits[name] = is_limited & (basis == Basis.NONE) & ~is_missed
        if open_limits[name].any():
            doubts.add(
                open_limits[name], Cause.NOT_CONFIRMED, Basis.NONE, _why_open(name, limit, slos, answers)
            )
        bases = np.where(is_limited, np.minimum(bases, basis), bases)
        # No measured model has been tested on losses.
        is_vouched &= ~is_limited | ((basis >= Basis.MEASURED_MODEL) & (name not in ("loss", GOODPUT)))
    _add_uncounted_losses(doubts, slos, answers)
    is_open = doubts.causes > 0

    reasons = texts(count)
    for basis_of_reason, reason in _REASONS_TO_MEET.items():
        reasons[bases == basis_of_reason] = reason
    for answer in answers:
        has_caveat = answer.caveats.astype(bool)
        reasons[has_caveat] = answer.caveats[has_caveat]
        is_vouched &= ~has_caveat

    verdicts = np.where(is_vouched, Verdict.MEETS, Verdict.MEETS_IN_SIMULATION)
    verdicts[is_open] = Verdict.CANNOT_TELL
    verdicts[is_missed] = Verdict.MISSES
    reasons[is_open] = doubts.reasons[is_open]
    reasons[is_missed] = missed.reasons[is_missed]
    bases[is_open | ~slos.has_slo] = Basis.NONE
    bases[is_missed] = missed.bases[is_missed]
    return Verdicts(verdicts, np.where(is_missed, missed.causes, doubts.causes), bases, reasons, open_limits)
