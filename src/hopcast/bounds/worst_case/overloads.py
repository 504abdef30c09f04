"""Why a queue whose streams all have a limit has no bound."""

from hopcast.bounds.worst_case.gated_service import has_sure_slot
from hopcast.bounds.worst_case.ports import Port
from hopcast.bounds.worst_case.streams import Obstacle
from hopcast.network.gate_capacity import unfit_frame
from hopcast.network.scheduling import TOLERANCE

_BASIS = "with framing, if each flow sends all it may"


def rivals(port: Port, queue: int) -> list[int]:
    """Return the other queues whose traffic can delay this one without a limit."""
    if port.link.scheduling.is_weighted:
        return [number for number in sorted(port.queues) if number != queue]
    return [number for number in port.open_with(queue) if not port.slope(number)]


def blocked_for_good(port: Port, queue: int) -> Obstacle | None:
    reason = unfit_frame(port.link, queue) if port.is_blocked(queue) else None
    return Obstacle(reason, overloaded=True) if reason else None


def overload(port: Port, queue: int) -> Obstacle:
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
        load = f"{loads[queue] + sum(loads[number] for number in rivals(port, queue)) + sum(shaped):.1%}"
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
