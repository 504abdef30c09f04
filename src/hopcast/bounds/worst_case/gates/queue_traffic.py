"""The most that a queue can send, and so take from lower classes."""

import math

from hopcast.bounds.worst_case.arrivals import (
    UNLIMITED,
    Arrivals,
    Bucket,
    Kept,
    Shaped,
)
from hopcast.bounds.worst_case.curves import Line
from hopcast.bounds.worst_case.gates.closures import Closures
from hopcast.bounds.worst_case.gates.credit import InOpenTime, Released
from hopcast.bounds.worst_case.gates.port_slots import gate_closures
from hopcast.bounds.worst_case.ports import Port
from hopcast.network.scheduling import TOLERANCE


def output_of(port: Port, queue: int) -> Arrivals:
    """Return the most of the link that a queue can take within any time."""
    own = port.queues[queue]
    if "output" not in own.kept:
        sent: Arrivals = Bucket(UNLIMITED)
        if own.delay_ps < math.inf:
            sent = port.arrivals([queue], own.delay_ps + port.gap_ps)
        if shaper := port.by_credit(queue):
            sent = Shaped(sent, shaper)
        own.kept["output"] = Kept(sent)
    return own.kept["output"]


def _by_slope(port: Port, queue: int) -> Line:
    """Return the most that a shaper sends from a moment at which it has no credit."""
    return Line((1 - port.slope(queue)) * port.queues[queue].longest_ps, port.slope(queue))


def ready_traffic(port: Port, queue: int) -> Arrivals:
    """Return the most that a queue can send from a moment at which it has no frame that may go."""
    own = port.queues[queue]
    if "ready" not in own.kept:
        if not port.slope(queue):
            own.kept["ready"] = Kept(port.arrivals([queue]))
            return own.kept["ready"]
        gate = gate_closures(port, queue)
        rate = port.slope(queue) * (gate.share if gate else 1.0)
        arrivals = port.arrivals([queue], gate.latency_ps if gate else 0.0)
        released = Released(arrivals, rate) if arrivals.line.rate <= rate + TOLERANCE else Bucket(UNLIMITED)
        own.kept["ready"] = Kept(Shaped(released, _by_slope(port, queue)))
    return own.kept["ready"]


def ready_in_open_time(port: Port, queue: int, gate: Closures) -> Arrivals:
    """The same, by the open time of its own gate."""
    own = port.queues[queue]
    if "open" not in own.kept:
        ready: Arrivals = InOpenTime(ready_traffic(port, queue), gate)
        own.kept["open"] = Kept(Shaped(ready, _by_slope(port, queue)) if port.slope(queue) else ready)
    return own.kept["open"]
