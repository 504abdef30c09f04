"""The search for a schedule. It takes the simplest means that prove the deadlines.

Priorities come first, then paths and shapers, then gates for ever more streams, and last offsets for streams
without gates.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from hopcast.network.model import Network
from hopcast.schedule import repair
from hopcast.schedule.design import Design
from hopcast.schedule.freedom import Freedom
from hopcast.schedule.paths import on_one_path, rerouted
from hopcast.schedule.placement.place import can_be_placed
from hopcast.schedule.ports import with_all_queues, with_needed_queues
from hopcast.schedule.proofs import Prover
from hopcast.schedule.request import Request, Schedule
from hopcast.schedule.setbacks import explained, ruled_out
from hopcast.schedule.streams import has_deadline, places_of, slope_bps, stream_of

_GATING_ROUNDS = 3


def _can_have_gates(network: Network, freedom: Freedom) -> dict[str, int | None]:
    """Return the streams that may be gated, each with its class if that is fixed."""
    found: dict[str, int | None] = {}
    for flow in filter(can_be_placed, network.flows):
        if stream_of(flow) in freedom.classes:
            if has_deadline(flow):
                found[stream_of(flow)] = None
        elif flow.traffic_class not in (freedom.shaped_classes or ()):
            found[stream_of(flow)] = flow.traffic_class
    return found


def _first_gated(network: Network, freedom: Freedom, classes: Collection[int]) -> frozenset[str]:
    """Return the streams that these classes have. Where gates are asked for, the free ones join them."""
    candidates = _can_have_gates(network, freedom)
    present = {stream_of(flow): flow.traffic_class for flow in network.flows}
    takes_free = bool(freedom.gated_classes) and not freedom.is_repair
    return frozenset(
        stream
        for stream, number in candidates.items()
        if number in classes
        or (number is None and (takes_free or (freedom.is_repair and present[stream] in classes)))
    )


def _designs(network: Network, freedom: Freedom, gated: frozenset[str], prover: Prover) -> Iterator[Design]:
    """Yield designs with ever more gated streams: those that were late, and at last all."""
    design = Design(network, freedom, gated, prover).improve()
    yield design
    if freedom.gated_classes is not None:
        return
    candidates = _can_have_gates(network, freedom)
    if freedom.is_repair:
        candidates = {stream: None for stream in candidates if stream in freedom.classes}
    for number in range(_GATING_ROUNDS + 1):
        late = prover.open_streams(design.proof) & candidates.keys() - gated
        stated = sorted({each for stream in late if (each := candidates[stream]) is not None})
        more = {
            stream
            for stream, own in candidates.items()
            if own in stated[:1] or (own is None and stream in late)
        }
        if number == _GATING_ROUNDS or not more:
            more = set(candidates)
        if gated >= more:
            return
        gated |= more
        design = Design(network, freedom, gated, prover).improve()
        yield design


def _best_design(network: Network, freedom: Freedom, gated: frozenset[str], prover: Prover) -> Design:
    designs = []
    for design in _designs(network, freedom, gated, prover):
        designs.append(design)
        if not prover.goes_on(design.proof):
            break
    best = min(designs, key=lambda each: prover.shortfall(each.proof))
    best.stagger()
    return best


def _has_design(network: Network, request: Request) -> bool:
    """Return whether the network has the offsets and the idle slopes that the request asks for."""
    for index, flow in enumerate(network.flows):
        number = flow.traffic_class
        if number in (request.gated_classes or ()) and can_be_placed(flow) and flow.offset_s is None:
            return False
        if number in (request.shaped_classes or ()) and not all(
            slope_bps(network.links[link], queue) for link, queue in places_of(network, index)
        ):
            return False
    return True


def find_schedule(request: Request) -> Schedule:
    prover = Prover(request)
    is_repair = bool(request.failed_links)
    given = repair.surviving(request) if is_repair else request.network
    lost = repair.cut_off(request, given)
    impossible = ruled_out(given, is_repair)
    prover.hopeless = {setback.streams[0] for setback in impossible if len(setback.streams) == 1}
    if not is_repair and _has_design(given, request):
        proof = prover.prove(given, "bounding the network as it is")
        if not proof.late and not proof.overloads:
            return Schedule(given)
    network = with_all_queues(on_one_path(given), request)
    if is_repair:
        freedom = repair.freedom_of(request, network)
        classes = request.gated_classes or repair.gated_classes(request.network)
    else:
        freedom = Freedom.of(network, request)
        classes = request.gated_classes or frozenset()
    gated = _first_gated(network, freedom, classes)
    if is_repair:
        network = rerouted(network, freedom.paths - gated)
    design = _best_design(network, freedom, gated, prover)
    design.give_up(set(map(stream_of, network.flows)) if is_repair else freedom.classes)
    if not is_repair:
        design.leave_room()
    proof = replace(design.proof, network=with_needed_queues(design.proof.network, given))
    setbacks = explained(proof, impossible, design.setbacks, ran_out=not prover.left_s)
    moved = repair.moved(request.network, proof.network) if is_repair else ()
    return Schedule(proof.network, (*lost, *setbacks), moved)
