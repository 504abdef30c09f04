"""By when a frame has left a gated port, as a function of the time at which it arrives."""

import math

from hopcast.bounds.worst_case.arrivals import (
    Total,
)
from hopcast.bounds.worst_case.gates.closures import Closures
from hopcast.bounds.worst_case.gates.latest_times import LatestTimes
from hopcast.bounds.worst_case.gates.port_slots import ways_to_count
from hopcast.bounds.worst_case.gates.queue_traffic import output_of, ready_traffic
from hopcast.bounds.worst_case.gates.service import GatedQueue
from hopcast.bounds.worst_case.ports import Port
from hopcast.bounds.worst_case.repeating import whole_ps


def _all_ways(port: Port, queue: int) -> list[list[int]]:
    higher = port.open_with(queue)
    return list(ways_to_count(port, queue, higher, higher))


def works_ps(port: Port, queue: int, delay_ps: float) -> tuple[float, ...]:
    """Return the most that the port sends from a frame's arrival to its end, for each way to count."""
    if port.slope(queue) or port.windows(queue) is None:
        return ()
    stay_ps = delay_ps + port.gap_ps
    return tuple(
        Total([ready_traffic(port, queue), *(output_of(port, number) for number in counted)]).most_ps(stay_ps)
        for counted in _all_ways(port, queue)
    )


def ends_by_arrival(port: Port, queue: int, error_ps: float) -> list[LatestTimes]:
    """Return what the queue's `works_ps` say of the time by which a frame has left the link."""
    own = port.queues[queue]
    key = "ends", queue, own.at_any_phase.works_ps
    if key not in port.kept:
        port.kept[key] = []
        for counted, work_ps in zip(_all_ways(port, queue), own.at_any_phase.works_ps, strict=False):
            closures = GatedQueue(port, queue, counted).real_closures()
            if isinstance(closures, Closures) and work_ps < math.inf:
                port.kept[key].append(closures.ends_by_arrival(whole_ps(work_ps), own.shortest_ps, error_ps))
    found: list[LatestTimes] = port.kept[key]
    return found
