"""The longest that a packet can stay in a queue, under each scheduler."""

from collections.abc import Callable

from hopcast.base.units import PS_PER_S
from hopcast.bounds.worst_case.arrivals import Arrivals, Bucket, Total, longest_wait_ps
from hopcast.bounds.worst_case.curves import Line
from hopcast.bounds.worst_case.gates.service import under_gates
from hopcast.bounds.worst_case.ports import Port, Service
from hopcast.bounds.worst_case.streams import Obstacle
from hopcast.network.link import Link


def _behind(port: Port, queue: int, first: Arrivals) -> float:
    """The delay if the port sends `first` before it, but interrupts no frame.

    The shortest packet has the most traffic ahead of it, and a longer one gains at least what it takes.
    """
    shortest_ps = port.queues[queue].shortest_ps
    return longest_wait_ps(port.arrivals([queue]), first, shortest_ps) + shortest_ps - port.gap_ps


def _all_but(rate: float, latency_ps: float) -> Arrivals:
    """The traffic that leaves a rate-latency service curve."""
    return Bucket(Line(rate * latency_ps, 1 - rate))


def _strict_priority(port: Port, queue: int) -> Service:
    """A FIFO port is one with a single class."""
    if port.link.gates or any(port.link.idle_slopes_bps):
        return under_gates(port, queue)
    blocking_ps = max((each.longest_ps for number, each in port.queues.items() if number > queue), default=0)
    higher = port.arrivals(number for number in port.queues if number < queue)
    return Service(_behind(port, queue, Total([Bucket(Line(blocking_ps, 0.0)), higher])))


def _in_any_order(port: Port, queue: int) -> float:
    """Of a port that never idles, if all other queues go first."""
    return _behind(port, queue, port.arrivals(number for number in port.queues if number != queue))


def _weights(port: Port) -> dict[int, float]:
    return {number: port.link.queues[number].weight for number in port.queues}


def _deficit_round_robin(port: Port, queue: int) -> Service:
    link = port.link
    round_ps = link.quantum_bits / link.rate_bps * PS_PER_S / sum(each.weight for each in link.queues)
    quanta_ps = {number: weight * round_ps for number, weight in _weights(port).items()}
    own_ps = quanta_ps.pop(queue)
    others_ps = sum(quanta_ps.values())
    latency_ps = others_ps + sum(port.queues[number].longest_ps for number in quanta_ps)
    latency_ps += port.queues[queue].longest_ps * others_ps / own_ps
    by_share_ps = _behind(port, queue, _all_but(own_ps / (own_ps + others_ps), latency_ps))
    return Service(min(port.rounded_up(by_share_ps), _in_any_order(port, queue)))


def _guaranteed_rate(port: Port, queue: int, share: float, lateness_ps: float) -> Service:
    """A packet leaves at most `lateness_ps` after it would have at its share of the link."""
    by_share_ps = longest_wait_ps(port.arrivals([queue]), _all_but(share, 0), 0) + lateness_ps
    return Service(min(port.rounded_up(by_share_ps), _in_any_order(port, queue)))


def _fair_queueing(port: Port, queue: int) -> Service:
    weights = _weights(port)
    lateness_ps = sum(each.longest_ps for number, each in port.queues.items() if number != queue)
    return _guaranteed_rate(port, queue, weights[queue] / sum(weights.values()), lateness_ps)


def _virtual_clock(port: Port, queue: int) -> Service:
    share = port.link.queues[queue].weight / sum(each.weight for each in port.link.queues)
    return _guaranteed_rate(port, queue, share, max(each.longest_ps for each in port.queues.values()))


def _fq_codel(port: Port, queue: int) -> Service:
    """The flows may leave in any order, so a packet may stay for a whole busy period."""
    return Service(longest_wait_ps(Bucket(Line(0.0, 0.0)), port.arrivals([queue]), 0) - port.gap_ps)


SERVICES: dict[str, Callable[[Port, int], Service]] = {
    "fifo": _strict_priority,
    "sp": _strict_priority,
    "drr": _deficit_round_robin,
    "wfq": _fair_queueing,
    "virtual-clock": _virtual_clock,
    "fq-codel": _fq_codel,
}


def without_service_curve(link: Link) -> Obstacle | None:
    """A scheduler is analysed only if it is named in `SERVICES`."""
    if link.scheduler in SERVICES:
        return None
    return Obstacle(f"the scheduler {link.scheduler} of link {link.name} has no service curve")
