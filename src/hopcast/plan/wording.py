"""What the printed summary of a plan and its report both say."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hopcast.answers.answer import Cause
from hopcast.base.errors import some
from hopcast.base.units import format_rate
from hopcast.network.what_if import Failure
from hopcast.plan.checker import BY_TRAFFIC, INTACT, Breaks
from hopcast.plan.headroom import LEAST_GROWTH, MOST_GROWTH, Headroom
from hopcast.plan.plan import Plan
from hopcast.plan.tables import failure_name, new_breaks
from hopcast.predict.schedule_notes import has_gated_streams

# A headroom is one figure if its two ends are this close.
_CLOSE_RATIO = 1.06
_NAMED_FLOWS = 3
_NAMED_LINKS = 2
_PHRASES = {
    Cause.CUT_OFF: "cut off",
    Cause.DISTANCE: "too late by distance alone",
    Cause.LINK_LOSS: "missing by the random loss of {}",
    Cause.OWN_RATE: "sending less than their goodput",
    Cause.SHAPER: "held back by their own shapers",
    Cause.OVERLOAD: "in an overload at {}",
    Cause.MEASURED: "missing by what was measured",
    Cause.QUEUEING: "missing by queueing at {}",
    Cause.DISTANCE_ON_SOME_EQUAL_PATHS: "too late by distance on some equal paths",
    Cause.UNKNOWN_DELAY: "over a link with an unknown delay",
    Cause.POSSIBLE_OVERLOAD: "in a possible overload at {}",
    Cause.NOT_CONFIRMED: "not confirmed",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def with_alike(name: str, count: int) -> str:
    return name if count == 1 else f"{name} and {count - 1:,} like it"


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def heading(plan: Plan) -> str:
    network = plan.case.network
    kinds = Counter(failure.kind for failure in plan.cases if failure != INTACT)
    traffic = counted(len(network.flows), "flow") + (
        f" at {plan.scale:g} times their rates" if plan.scale != 1 else ""
    )
    failures = " and ".join(counted(count, f"{kind} failure") for kind, count in kinds.items())
    equipment = f"the equipment of {plan.calibration.source}" if plan.calibration else "no measured equipment"
    return f"{counted(len(network.nodes), 'node')}, {traffic}, {failures}, on {equipment}"


def causes(plan: Plan, breaks: Breaks) -> list[str]:
    """A phrase for each, with its first few flows."""
    network = plan.case.network
    phrases = []
    for cause, phrase in _PHRASES.items():
        own = breaks.only(breaks.causes == cause)
        if len(own.flows):
            links = (network.links[link].name for link, _ in Counter(own.links.tolist()).most_common())
            names = ", ".join(network.flows[flow].name for flow in np.sort(own.flows)[:_NAMED_FLOWS])
            more = ", ..." if len(own.flows) > _NAMED_FLOWS else ""
            phrases.append(f"{len(own.flows):,} {phrase.format(some(links, _NAMED_LINKS))} ({names}{more})")
    return phrases


@dataclass(frozen=True)
class CaseLine:
    failure: Failure
    name: str
    load: float
    link: str
    """The busiest, which has that load."""
    broken: int
    causes: list[str]


def case_lines(plan: Plan) -> tuple[CaseLine, list[CaseLine]]:
    """Of the intact network, and of the failures with the worst first."""
    lines = []
    for failure, (load, link) in zip(plan.cases, plan.loads.highest, strict=True):
        breaks = new_breaks(plan, failure)
        busiest = plan.case.network.links[link].name
        lines.append(
            CaseLine(
                failure,
                failure_name(failure) or "intact",
                load,
                busiest,
                len(breaks.flows),
                causes(plan, breaks),
            )
        )
    return lines[0], sorted(lines[1:], key=lambda line: (-line.broken, -line.load))


def intact_sentence(plan: Plan, line: CaseLine) -> str:
    has_slos = any(flow.slo for flow in plan.case.network.flows)
    busiest = f"Intact: the busiest link is {line.link} at {percent(line.load)}"
    if line.causes:
        return f"{busiest}. Flows: {'; '.join(line.causes)}."
    return f"{busiest}, and {'every SLO is met' if has_slos else 'no link is overloaded'}."


def failures_sentence(lines: list[CaseLine]) -> str:
    breaking = sum(line.broken > 0 for line in lines)
    if not breaking:
        return f"None of the {counted(len(lines), 'failure')} breaks a further flow."
    return (
        f"{breaking:,} of {counted(len(lines), 'failure')} break{'s' if breaking == 1 else ''} further flows."
    )


def _factor(growth: float) -> str:
    """Rounded down."""
    digits = 2 - math.floor(math.log10(growth))
    return f"{math.floor(growth * 10**digits) / 10**digits:g}"


def headroom_text(plan: Plan, headroom: Headroom) -> str:
    if headroom.flow is None or headroom.link is None:
        return f"over {MOST_GROWTH:g} times the traffic"
    network = plan.case.network
    under = "" if headroom.failure == INTACT else f"with {failure_name(headroom.failure)} down, "
    place = f"{under}flow {network.flows[headroom.flow].name} at link {network.links[headroom.link].name}"
    if not headroom.confirmed and headroom.lacked_budget:
        return "not known, since the budget for simulations is spent. Raise --effort"
    if not headroom.confirmed and has_gated_streams(network):
        return f"none. At the planned traffic, {place} is not confirmed"
    if not headroom.confirmed:
        return f"none. Even at {LEAST_GROWTH:g} times the traffic, {place} is not confirmed"
    factor = f"{_factor(headroom.confirmed)} times the traffic"
    if headroom.missed <= _CLOSE_RATIO * headroom.confirmed:
        return f"{factor}. First to break: {place}"
    ceiling = f", and under {headroom.missed:.3g}" if headroom.missed < math.inf else ""
    if headroom.lacked_budget:
        return (
            f"at least {factor}{ceiling}. The budget for simulations is spent, so raise --effort to see more"
        )
    return f"at least {factor}{ceiling}. First in doubt: {place}"


def upgrade_lines(plan: Plan) -> list[str]:
    return [
        f"{with_alike(each.cable, each.cables)} from {format_rate(each.rate_bps)} "
        f"to {format_rate(each.new_rate_bps)} mends {counted(each.mended, 'break')}, and leaves {each.left:,}"
        for each in plan.upgrades
    ]


def remarks(plan: Plan) -> Iterator[str]:
    flows = plan.case.network.flows
    cases = plan.cases.values()
    found = {Cause(cause) for breaks in cases for cause in np.unique(breaks.causes).tolist()}
    if found.difference(BY_TRAFFIC):
        yield "Headroom and upgrades leave out what no link's rate can mend, such as a distance or a cut."
    if borne := sum(breaks.has_overload and not breaks.is_overloaded.any() for breaks in cases):
        yield f"A link is overloaded in {counted(borne, 'case')} in which that alone breaks no flow."
    if left_out := plan.headroom.left_out:
        names = some(flows[flow].name for flow in left_out)
        yield f"The headroom leaves out the flows that are not confirmed even with little traffic: {names}."
    if not plan.upgrades and found.intersection(BY_TRAFFIC):
        yield "None of the faster links that were tried mends a flow."
    if any(failure.kind == "node" for failure in plan.cases):
        yield "A flow that starts or ends at a failed node does not count."
        if any(flow.transfers and flow.transfers.senders for flow in flows):
            yield "A flow between groups goes on without a failed node's own transfers."
    if (worked_out := len(plan.symmetry.copies)) < len(plan.cases):
        yield (
            f"By symmetry, the {len(plan.cases) - 1:,} failures are of {counted(worked_out - 1, 'kind')}. "
            "One of each was worked out, and the others are that one with other names."
        )
    if without := sum(not flow.slo for flow in flows):
        which = (
            "No flow has an SLO"
            if without == len(flows)
            else f"There is no SLO for {counted(without, 'flow')}"
        )
        yield f"{which}. Only a cut or an overload breaks such a flow, unless --slo gives it one."
    if (plan.loads.colliding > plan.loads.worst * 1.001).any():
        yield "For flows that a hash puts on one path, loads are the mean, and verdicts cover collisions."
    if simulated := sorted(set().union(*(breaks.simulated for breaks in cases))):
        count = sum(bool(plan.cases[failure].simulated) for failure in plan.symmetry.copies)
        names = some(flows[flow].name for flow in simulated)
        yield f"Simulated in {counted(count, 'case')}: {names}. All else rests on distances and bounds."
    else:
        yield "All verdicts rest on distances, loads and bounds. Nothing was simulated for them."
    reasons = Counter(
        reason for breaks in cases for reason in breaks.reasons[breaks.causes == Cause.NOT_CONFIRMED]
    )
    for reason, count in reasons.most_common(3):
        how_often = "Once" if count == 1 else counted(count, "time")
        yield f"{how_often} a flow is not confirmed, since {reason}."
    yield from plan.notes
