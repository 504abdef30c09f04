"""The search for a schedule. It takes the simplest means that prove the deadlines.

Priorities come first, then paths and shapers, then gates for ever more streams, and last offsets for streams
without gates.
"""

from collections.abc import Iterator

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


def _can_have_gates(network: Network, freedom: Freedom, prover: Prover) -> dict[str, int | None]:
    """Return the streams that may be gated, each with its class if that is fixed."""
    found: dict[str, int | None] = {}
    for flow in filter(can_be_placed, network.flows):
        if stream_of(flow) in freedom.classes:
            if has_deadline(flow) and flow.name not in prover.hopeless:
                found[stream_of(flow)] = None
        elif flow.traffic_class in freedom.gated_classes or not (
            freedom.is_repair or flow.traffic_class in freedom.shaped_classes
        ):
            found[stream_of(flow)] = flow.traffic_class
    return found


def _designs(network: Network, freedom: Freedom, prover: Prover) -> Iterator[Design]:
    """Yield designs with ever more gated streams: those that were late, and at last all."""
    candidates = _can_have_gates(network, freedom, prover)
    gated: set[str] = set()
    if freedom.displaced is not None:
        in_gated_class = (flow for flow in network.flows if flow.traffic_class in freedom.gated_classes)
        gated = set(map(stream_of, filter(can_be_placed, in_gated_class)))
        network = rerouted(network, freedom.paths - gated)
    elif freedom.gated_classes and not freedom.may_gate_more:
        gated = {stream for stream, own in candidates.items() if own is None or own in freedom.gated_classes}
    design = Design(network, freedom, gated, prover)
    yield design
    for number in range(_GATING_ROUNDS + 1 if freedom.may_gate_more else 0):
        late = (prover.open_streams(design.proof) & candidates.keys()) - gated
        highest = sorted({own for stream in late if (own := candidates[stream]) is not None})[:1]
        more = {
            stream
            for stream, own in candidates.items()
            if own in (*highest, *freedom.gated_classes) or (own is None and stream in late)
        }
        if number == _GATING_ROUNDS or gated >= more:
            more = set(candidates)
        if gated >= more:
            return
        gated |= more
        design = Design(network, freedom, gated, prover)
        yield design


def _best_design(network: Network, freedom: Freedom, prover: Prover) -> Design:
    designs = []
    for design in _designs(network, freedom, prover):
        designs.append(design)
        design.improve()
        if not prover.goes_on(design.proof):
            break
    best = min(designs, key=lambda each: prover.shortfall(each.proof))
    for closure_s in best.other_closures_s():
        if not (prover.goes_on(best.proof) or (best.proof.overloads and prover.left_s)):
            break
        design = Design(network, freedom, best.gated, prover, closure_s)
        design.improve()
        if prover.better(best.proof, design.proof) is design.proof:
            design.setbacks += best.setbacks
            best = design
    best.stagger()
    best.give_up(set(map(stream_of, network.flows)) if freedom.is_repair else freedom.classes)
    if not freedom.is_repair:
        best.leave_room()
    return best


def _has_design(network: Network, request: Request) -> bool:
    """Return whether the network has the gated and the shaped classes that the request asks for."""
    classes = {flow.traffic_class for flow in network.flows}
    if len(request.stated_classes) < len(network.flows):  # a class that is still empty may be filled
        classes |= request.shaped_classes or set()
    gated = classes & (request.gated_classes or set())
    shaped = classes & (request.shaped_classes or set())
    return gated <= present.gated_classes(network) and shaped <= present.shaped_classes(network)


def _searched(
    given: Network, request: Request, freedom: Freedom, prover: Prover
) -> tuple[Proof, list[Setback]]:
    """Return the best draft, and why its streams have no windows. The network stays unless it is beaten."""
    as_given = None
    if _has_design(given, request) and not freedom.displaced:
        as_given = prover.prove(given, "bounding the network as it is").with_all_analyses()
        if not as_given.late:
            return as_given, []
    design = _best_design(with_all_queues(on_one_path(given), request), freedom, prover)
    proof = design.proof.with_all_analyses()
    return prover.better(as_given or proof, proof), design.setbacks


def find_schedule(request: Request) -> Schedule:
    prover = Prover(request)
    given = request.network
    if request.failed_links:
        given, displaced = repair.surviving(request)
        freedom = Freedom.of_repair(request, given, displaced)
    else:
        freedom = Freedom.of(request)
    impossible = ruled_out(given, freedom.is_repair)
    prover.hopeless = {setback.streams[0] for setback in impossible if len(setback.streams) == 1}
    proof, unplaced = _searched(given, request, freedom, prover)
    setbacks = explained(proof, impossible, unplaced, ran_out=not prover.left_s)
    network = given if proof.network is given else with_needed_queues(proof.network, given)
    moved = repair.moved(request.network, network) if freedom.is_repair else ()
    return Schedule(network, (*repair.cut_off(request, given), *setbacks), moved)
