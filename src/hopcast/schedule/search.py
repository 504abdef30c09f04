"""The search for a schedule. It takes the simplest means that prove the deadlines.

Priorities come first, with paths and shapers. Then come windows for the streams that need them, and last
offsets for streams without windows.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hopcast.network.model import Network
from hopcast.schedule import present, repair
from hopcast.schedule.design import Design
from hopcast.schedule.freedom import Freedom
from hopcast.schedule.paths import on_one_path, rerouted
from hopcast.schedule.placement.place import can_be_placed
from hopcast.schedule.ports import with_all_queues, with_needed_queues
from hopcast.schedule.proofs import Proof, Prover
from hopcast.schedule.request import Request, Schedule, Setback
from hopcast.schedule.setbacks import explained, ruled_out
from hopcast.schedule.streams import has_deadline, stream_of

_GATING_ROUNDS = 3
# The streams that may be gated, each with its class if that is fixed.
Candidates = dict[str, int | None]


def _can_have_gates(network: Network, freedom: Freedom, prover: Prover) -> Candidates:
    found: Candidates = {}
    for flow in filter(can_be_placed, network.flows):
        if stream_of(flow) in freedom.classes:
            if has_deadline(flow) and flow.name not in prover.hopeless:
                found[stream_of(flow)] = None
        elif flow.traffic_class in freedom.gated_classes or not (
            freedom.is_repair or flow.traffic_class in freedom.shaped_classes
        ):
            found[stream_of(flow)] = flow.traffic_class
    return found


def _gated_from_the_start(network: Network, freedom: Freedom, candidates: Candidates) -> set[str]:
    if freedom.is_repair:
        in_gated_class = (flow for flow in network.flows if flow.traffic_class in freedom.gated_classes)
        return set(map(stream_of, filter(can_be_placed, in_gated_class)))
    if freedom.gated_classes and not freedom.may_gate_more:
        return {stream for stream, own in candidates.items() if own is None or own in freedom.gated_classes}
    return set()


def _with_late_ones(design: Design, candidates: Candidates, freedom: Freedom, prover: Prover) -> set[str]:
    """Return the design's gated streams and its late ones. Of stated classes, the highest comes whole."""
    late = (prover.open_streams(design.proof) & candidates.keys()) - design.gated
    highest = sorted({own for stream in late if (own := candidates[stream]) is not None})[:1]
    classes = {*highest, *freedom.gated_classes}
    more = {
        stream for stream, own in candidates.items() if own in classes or (own is None and stream in late)
    }
    return more | design.gated


def _gatings(network: Network, freedom: Freedom, prover: Prover) -> list[Design]:
    """Return a design for each choice of gated streams that was worth trying."""
    candidates = _can_have_gates(network, freedom, prover)
    first = _gated_from_the_start(network, freedom, candidates)
    designs: dict[frozenset[str], Design] = {}

    def design_for(gated: Collection[str]) -> Design:
        key = frozenset(gated)
        if key not in designs:
            designs[key] = Design(network, freedom, key, prover)
            designs[key].improve()
        return designs[key]

    def gating_all_settles_it() -> bool:
        """Where there is other traffic, fewer windows would leave it more room."""
        if freedom.is_repair or prover.open_flows(design_for(candidates).proof):
            return False
        return all(stream_of(flow) in candidates for flow in network.flows)

    design = Design(network, freedom, first, prover)
    designs[frozenset(first)] = design
    is_far_off = prover.goes_on(design.proof) and design.proof.is_far_off
    if freedom.may_gate_more and is_far_off and gating_all_settles_it():
        return list(designs.values())
    design.improve()
    if freedom.may_gate_more and prover.goes_on(design.proof):
        # Windows for all come early, before the time limit can cut them off.
        rounds = 0 if gating_all_settles_it() else _GATING_ROUNDS
        for _ in range(rounds):
            if prover.goes_on(design.proof):
                design = design_for(_with_late_ones(design, candidates, freedom, prover))
        if prover.goes_on(design.proof):
            design_for({*first, *candidates})
    return list(designs.values())


def _best_design(network: Network, freedom: Freedom, prover: Prover) -> tuple[Proof, list[Setback]]:
    """Return the best draft, and why its streams without windows got none, in it or in other drafts."""
    designs = _gatings(network, freedom, prover)

    def rank(design: Design) -> tuple[tuple[float, int], float, int]:
        return prover.shortfall(design.proof), prover.distance(design.proof), len(design.gated)

    designs.sort(key=rank)
    # Offsets may gain much for a design with fewer windows, even if it is behind.
    for design in [each for each in designs if len(each.gated) <= len(designs[0].gated)]:
        design.finish()
        if not prover.can_gain(design.proof):
            break
    designs.sort(key=rank)
    best = designs[0]
    best.take_back()
    best.give_up(set(map(stream_of, network.flows)) if freedom.is_repair else freedom.classes)
    if not freedom.is_repair:
        best.leave_room()
    with_windows = best.with_windows
    setbacks = [
        replace(setback, streams=tuple(name for name in setback.streams if name not in with_windows))
        for design in designs
        for setback in design.setbacks
    ]
    return best.proof.with_all_analyses, setbacks


def _has_design(network: Network, request: Request) -> bool:
    """Return whether the network has the gated and the shaped classes that the request asks for."""
    classes = {flow.traffic_class for flow in network.flows}
    if len(request.stated_classes) < len(network.flows):  # a class that is still empty may be filled
        classes |= request.shaped_classes or set()
    gated = classes & (request.gated_classes or set())
    shaped = classes & (request.shaped_classes or set())
    return gated <= present.gated_classes(network) and shaped <= present.shaped_classes(network)


def _rank(proof: Proof, prover: Prover) -> tuple[tuple[float, int], int]:
    """Of two results that fall equally short, the better gives more late flows a bound at all."""
    return prover.shortfall(proof), int(np.isinf(proof.lateness).sum())


def _searched(
    given: Network, opened: Network, request: Request, freedom: Freedom, prover: Prover
) -> tuple[Proof, list[Setback]]:
    """Return the best draft, and why its streams have no windows. The network stays unless it is beaten."""
    as_given = None
    if _has_design(given, request) and not freedom.displaced:
        as_given = prover.prove(given, "bounding the network as it is")
        if not as_given.is_far_off and not as_given.with_all_analyses.late:
            return as_given.with_all_analyses, []
    if freedom.is_repair:
        opened = rerouted(opened, freedom.paths - _gated_from_the_start(opened, freedom, {}))
    proof, unplaced = _best_design(opened, freedom, prover)
    if as_given and (proof.late or proof.overloads):
        proof = min(as_given.with_all_analyses, proof, key=lambda each: _rank(each, prover))
    return proof, unplaced


def find_schedule(request: Request) -> Schedule:
    prover = Prover(request)
    given = request.network
    if request.failed_links:
        given, displaced = repair.surviving(given, request.failed_links)
        freedom = Freedom.of_repair(request, given, displaced)
    else:
        freedom = Freedom.of(request)
    impossible = ruled_out(given, freedom.is_repair)
    prover.hopeless = {setback.streams[0] for setback in impossible if len(setback.streams) == 1}
    opened = with_all_queues(on_one_path(given), request)
    proof, unplaced = _searched(given, opened, request, freedom, prover)
    if freedom.is_repair and prover.goes_on(proof):
        # A file that leaves classes open has no whole schedule to repair, so it may need a new one.
        afresh = Freedom.of(replace(request, network=given))
        if afresh.classes:
            new = _searched(given, opened, request, afresh, prover)
            proof, unplaced = min((proof, unplaced), new, key=lambda each: _rank(each[0], prover))
    setbacks = explained(proof, opened, impossible, unplaced, ran_out=not prover.left_s)
    network = given if proof.network is given else with_needed_queues(proof.network, given)
    moved = repair.moved(request.network, network) if freedom.is_repair else ()
    return Schedule(network, (*repair.cut_off(request, given), *setbacks), moved)
