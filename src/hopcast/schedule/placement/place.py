"""Give the gated streams of a network their paths and offsets, and its ports their gate lists."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from hopcast.base.units import PS_PER_S
from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.model import Network
from hopcast.network.routing import Router
from hopcast.schedule.placement.gate_lists import best_gate_list, needs_gates, present_list
from hopcast.schedule.placement.obstacles import obstacles
from hopcast.schedule.placement.patterns import with_short_patterns
from hopcast.schedule.placement.ports import Port, ports_of
from hopcast.schedule.placement.search import Search
from hopcast.schedule.placement.setbacks import setbacks_of
from hopcast.schedule.placement.streams import Stream, can_be_placed, streams_of
from hopcast.schedule.placement.timetable import Timetable
from hopcast.schedule.placement.timing import Fit
from hopcast.schedule.request import USUAL_TIME_LIMIT_S, Setback
from hopcast.schedule.streams import with_offset

__all__ = ["Placement", "Task", "can_be_placed", "place"]


@dataclass(frozen=True)
class Task:
    network: Network
    """Its classes and queues stay, and so do the flows that are not gated. Only `sp` links can get gates."""
    gated: frozenset[str]
    """The names of the flows to place. They keep any offset, and their path unless they are routed."""
    is_repair: bool = False
    """Whether offsets and gate lists are an earlier schedule, of which as little as possible changes."""
    displaced: frozenset[str] = frozenset()
    """In a repair, the flows whose earlier place does not count."""
    longest_closure_s: float | None = None
    """How long the other traffic's gates should stay closed at most. It is an aim, and no limit."""
    importance: Mapping[str, float] = field(default_factory=dict)
    """By flow, above 0, and 1 unless given. If not all streams fit, the search wants the greatest sum."""
    interrupted: Mapping[str, Fit] = field(default_factory=dict)
    """That of an earlier placement, to go on from."""
    patience: int = 1000
    """The search ends after so many pushes without a gain. Unlike the time limit, that repeats exactly."""
    time_limit_s: float = USUAL_TIME_LIMIT_S
    on_progress: Callable[[str], None] = lambda text: None


@dataclass(frozen=True)
class Placement:
    network: Network
    unplaced: tuple[str, ...]
    """These flows are as they were, and have no windows."""
    setbacks: tuple[Setback, ...]
    """They name every unplaced flow, and other flows for whose load the windows leave too little room."""
    interrupted: Mapping[str, Fit] = field(default_factory=dict)
    """By flow, the places that were found, if the time limit ended the search."""


def _gates_of(port: Port) -> tuple[tuple[GateEntry, ...], float]:
    """Return the port's gate list, and the room that a new one leaves."""
    if not port.takes_gates:
        return port.link.gates, 1.0
    if not needs_gates(port):
        return (), 1.0
    if port.link.gates:
        present = present_list(port)
        has_room = present.room > 0 and present.room >= port.others.load
        if has_room and present.serves_slots and not present.has_empty_windows:
            return port.link.gates, present.room
    found = best_gate_list(port)
    return found.entries, found.room


def _placed_flows(router: Router, stream: Stream, fit: Fit) -> list[Flow]:
    flows = [replace(flow, is_routed=False, has_choice=False) for flow in stream.flows]
    if fit.offset_ps != stream.offset_ps:
        flows = [with_offset(flow, fit.offset_ps / PS_PER_S) for flow in flows]
    if fit.tree.routes == stream.routes:
        return flows
    return list(map(router.on_route, flows, fit.tree.routes))


def place(task: Task) -> Placement:
    network = task.network
    gated = [index for index, flow in enumerate(network.flows) if flow.name in task.gated]
    assert all(can_be_placed(network.flows[index]) for index in gated)
    setbacks = obstacles(network, task.gated, keeps_gates=not task.is_repair)
    hopeless = {setback.streams[0] for setback in setbacks if len(setback.streams) == 1}
    streams = [stream.waiving(hopeless) for stream in with_short_patterns(streams_of(network, gated))]
    ports = ports_of(network, task.gated, keeps_gates=not task.is_repair)
    longest_closure_ps = None if task.longest_closure_s is None else round(task.longest_closure_s * PS_PER_S)
    timetable = Timetable(network, ports, longest_closure_ps)

    offsets_ps = {stream: offset_ps for stream in streams if (offset_ps := stream.offset_ps) is not None}
    staying = [stream for stream in offsets_ps if task.is_repair and task.displaced.isdisjoint(stream.names)]
    kept = {stream: fit for stream in staying if (fit := timetable.present_fit(stream))}
    for stream in streams:
        earlier = task.interrupted.get(stream.names[0])
        if earlier and (fit := timetable.same_fit(stream, earlier)):
            kept[stream] = fit
    importance = [sum(task.importance.get(name, 1.0) for name in stream.names) for stream in streams]
    stated = {} if task.is_repair else offsets_ps
    search = Search(
        timetable, streams, stated, kept, importance, task.patience, task.time_limit_s, task.on_progress
    )

    search.run(can_all_fit=not any(len(setback.streams) > 1 for setback in setbacks))
    unplaced = [stream for stream in streams if stream not in timetable.fits]
    explained = {name for setback in setbacks for name in setback.streams}
    setbacks += setbacks_of(search, [stream for stream in unplaced if not explained.issuperset(stream.names)])

    links = []
    for port in ports:
        gates, room = _gates_of(port)
        links.append(port.link if gates == port.link.gates else replace(port.link, gates=gates))
        if room < min(port.others.load, 1):
            reason = (
                f"they need {port.others.load:.1%} of it, and the windows are sure to leave only {room:.1%}"
            )
            setbacks.append(Setback(tuple(port.others.flows), port.link.name, reason, is_impossible=False))
    router = Router(network.links)
    placed = {
        flow.name: flow
        for stream, fit in timetable.fits.items()
        for flow in _placed_flows(router, stream, fit)
    }
    return Placement(
        replace(network, links=tuple(links), flows=tuple(placed.get(f.name, f) for f in network.flows)),
        tuple(name for stream in unplaced for name in stream.names),
        tuple(setbacks),
        {stream.names[0]: fit for stream, fit in timetable.fits.items()} if search.is_out_of_time else {},
    )
