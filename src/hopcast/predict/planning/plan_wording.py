"""What the printed summary of a plan and its report both say."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hopcast.base.errors import some
from hopcast.base.units import format_rate
from hopcast.network.what_if import Failure
from hopcast.predict.planning.checker import BY_TRAFFIC, INTACT, NO_BUDGET
from hopcast.predict.planning.headroom import LEAST_GROWTH, MOST_GROWTH, Headroom
from hopcast.predict.planning.plan_tables import failure_name, new_breaks
from hopcast.predict.planning.whole_plan import Plan
from hopcast.predict.short_cut.quick_verdicts import Judged, Status

# A headroom is one figure if its two ends are this close.
_CLOSE_RATIO = 1.06
_NAMED_FLOWS = 3
_NAMED_LINKS = 2
_PHRASES = {
    Status.CUT_OFF: "cut off",
    Status.DISTANCE: "too late by distance alone",
    Status.OVERLOAD: "in an overload at {}",
    Status.QUEUEING: "missing by queueing at {}",
    Status.HASH: "too late by distance on some equal paths",
    Status.UNKNOWN: "over a link with an unknown delay",
    Status.OPEN: "not confirmed",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


def causes(plan: Plan, judged: Judged) -> list[str]:
    """A phrase for each, with its first few flows."""
    network = plan.case.network
    phrases = []
    for status, phrase in _PHRASES.items():
        own = judged.only(judged.statuses == status)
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
        judged = new_breaks(plan, failure)
        busiest = plan.case.network.links[link].name
        lines.append(
            CaseLine(
                failure,
                failure_name(failure) or "intact",
                load,
                busiest,
                len(judged.flows),
                causes(plan, judged),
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
    if not headroom.confirmed:
        return f"none. Even at {LEAST_GROWTH:g} times the traffic, {place} is not confirmed"
    factor = f"{_factor(headroom.confirmed)} times the traffic"
    if headroom.missed <= _CLOSE_RATIO * headroom.confirmed:
        return f"{factor}. First to break: {place}"
    ceiling = f", and under {headroom.missed:.3g}" if headroom.missed < math.inf else ""
    return f"at least {factor}{ceiling}. First in doubt: {place}"


def upgrade_lines(plan: Plan) -> list[str]:
    return [
        f"{each.cable} from {format_rate(each.rate_bps)} to {format_rate(each.new_rate_bps)} "
        f"mends {counted(each.mended, 'break')}, and leaves {each.left:,}"
        for each in plan.upgrades
    ]


def remarks(plan: Plan) -> Iterator[str]:
    flows = plan.case.network.flows
    cases = plan.cases.values()
    statuses = {Status(status) for checked in cases for status in np.unique(checked.judged.statuses).tolist()}
    if statuses & {Status.DISTANCE, Status.CUT_OFF, Status.HASH, Status.UNKNOWN}:
        yield "Headroom and upgrades leave out what a distance or a cut breaks, since no rate mends that."
    if left_out := plan.headroom.left_out:
        names = some(flows[flow].name for flow in left_out)
        yield f"The headroom leaves out the flows that are not confirmed even with little traffic: {names}."
    if not plan.upgrades and statuses.intersection(BY_TRAFFIC):
        yield "None of the faster links that were tried mends a flow."
    if any(failure.kind == "node" for failure in plan.cases):
        yield "A flow that starts or ends at a failed node does not count."
    if without := sum(not flow.slo for flow in flows):
        which = (
            "No flow has an SLO"
            if without == len(flows)
            else f"There is no SLO for {counted(without, 'flow')}"
        )
        yield f"{which}. Only a cut or an overload breaks such a flow, unless --slo gives it one."
    if (plan.loads.colliding > plan.loads.worst * 1.001).any():
        yield "For flows that a hash puts on one path, loads are the mean, and verdicts cover collisions."
    if simulated := sorted(set().union(*(checked.simulated for checked in cases))):
        count = sum(bool(checked.simulated) for checked in cases)
        names = some(flows[flow].name for flow in simulated)
        yield f"Simulated in full in {counted(count, 'case')}: {names}. All else took the short cut."
    else:
        yield "All flows took the short cut, which errs to the safe side."
    reasons = Counter(
        checked.reasons.get(flow, NO_BUDGET)
        for checked in cases
        for flow in checked.judged.flows[checked.judged.statuses == Status.OPEN].tolist()
    )
    for reason, count in reasons.most_common(3):
        yield f"{counted(count, 'time')} a flow is not confirmed, since {reason}."
    yield from plan.notes
