"""Why a queue has no bound."""

import math
from collections.abc import Mapping

import networkx as nx

from hopcast.base.errors import some
from hopcast.bounds.worst_case.gates.port_slots import has_sure_slot
from hopcast.bounds.worst_case.ports import Port
from hopcast.bounds.worst_case.service import without_service_curve
from hopcast.bounds.worst_case.streams import Obstacle
from hopcast.network.gate_capacity import unfit_frame
from hopcast.network.scheduling import TOLERANCE, Place

_BASIS = "with framing, if each flow sends all it may"


def obstacle_at(ports: Mapping[int, Port], place: Place) -> Obstacle:
    """Return traffic without a limit, in the queue or in one that can delay it; or else an overload."""
    link, queue = place
    port = ports[link]
    if found := without_service_curve(port.link) or _blocked_for_good(port, queue):
        return found
    for visit in (visit for number in (queue, *_rivals(port, queue)) for visit in port.queues[number].visits):
        if visit.lead_ps == math.inf:
            upstream = (ports[each.place[0]].queues[each.place[1]] for each in visit.stream.visits)
            obstacles = (visit.stream.obstacle, *(each.obstacle for each in upstream))
            if found := next(filter(None, obstacles), None):
                return found
    return _overload(port, queue)


def divergence(ports: Mapping[int, Port], feeds: nx.DiGraph, link: int) -> Obstacle:
    cycle = [ports[each].link.name for each, _ in nx.find_cycle(feeds, link)]
    return Obstacle(f"the analysis diverges, since the ports {some(cycle, 12)} feed each other in a cycle")


def _rivals(port: Port, queue: int) -> list[int]:
    """Return the other queues whose traffic can delay this one without a limit."""
    if port.link.scheduling.is_weighted:
        return [number for number in sorted(port.queues) if number != queue]
    return [number for number in port.open_with(queue) if not port.slope(number)]


def _blocked_for_good(port: Port, queue: int) -> Obstacle | None:
    reason = unfit_frame(port.link, queue) if port.is_blocked(queue) else None
    return Obstacle(reason, overloaded=True) if reason else None


def _overload(port: Port, queue: int) -> Obstacle:
    loads = {number: port.arrivals([number]).line.rate for number in port.queues}
    if port.link.gates:
        return _of_windows(port, queue, loads)
    if port.slope(queue) and loads[queue] > port.slope(queue):
        load = f"{loads[queue] / port.slope(queue):.1%} of the idle slope of class {queue}"
    else:
        shaped = [
            min(loads[number], port.slope(number))
            for number in port.queues
            if number < queue and port.slope(number)
        ]
        load = f"{loads[queue] + sum(loads[number] for number in _rivals(port, queue)) + sum(shaped):.1%}"
    return Obstacle(f"link {port.link.name} is overloaded ({load}, {_BASIS})", overloaded=True)


def _of_windows(port: Port, queue: int, loads: dict[int, float]) -> Obstacle:
    """What windows carry depends on the order of the frames, so a queue without a bound may be stable."""
    link = port.link
    place = f"queue {queue} of port {link.name}"
    offered = [loads.get(number, 0.0) for number in range(len(link.queues))]
    most = link.window_shares.most(offered, queue)
    if loads[queue] <= most + TOLERANCE:
        if not has_sure_slot(port, queue):
            return Obstacle(
                f"no bound was found for {place}: a frame of another class, or the gap after it, can take so "
                "much of each window that its largest frame never fits. Close the other gates earlier"
            )
        return Obstacle(
            f"no bound was found for {place}: its windows may carry its traffic, but not surely, since "
            "other frames can be in the way and a frame must fit before its gate closes"
        )
    if not most:
        return Obstacle(f"{place} is overloaded: higher classes fill its windows", overloaded=True)
    carriers = "its windows and its idle slope carry" if port.slope(queue) else "its windows carry"
    return Obstacle(
        f"{place} is overloaded ({loads[queue] / most:.1%} of what {carriers}, {_BASIS})", overloaded=True
    )
