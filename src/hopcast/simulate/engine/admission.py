"""What a port does with a packet before its scheduler gets it: drop it if it does not fit, or mark it.

A shared buffer has dynamic thresholds (Choudhury and Hahne, IEEE/ACM ToN, 1998). It holds the packets that
wait, and gets a packet's room back when its sending starts.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.random_numbers import uniform
from hopcast.network.schedulers import queues
from hopcast.network.schedulers.engine_state import Engine, Row
from hopcast.simulate.engine.layout import NOT_SHARED


@inlined
def _takes_shared_room(engine: Engine, port: np.void, queue: np.uint64, bits: int) -> bool:
    shared = engine.shared_buffers[port["shared_buffer"]]
    is_short = engine.queue_states[queue]["bits"] < shared["alpha"] * shared["free_bits"]
    if is_short and bits <= shared["free_bits"]:
        shared["free_bits"] -= bits
        return True
    return False


@inlined
def admit(extended: bool | None, engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> bool:
    """Return whether the packet has room in its queue, and in its node's shared buffer."""
    if extended is not None and port["admits_itself"]:
        return True
    queue = queues.queue_of(engine, row)
    bits = engine.pool[row]["bits"]
    if queues.is_overfull(engine, now, queue, time, 1, bits):
        return False
    if extended is not None and port["shared_buffer"] != NOT_SHARED:
        return _takes_shared_room(engine, port, queue, bits)
    return True


@inlined
def free_shared_room(engine: Engine, port: np.void, row: Row) -> None:
    if port["shared_buffer"] != NOT_SHARED:
        engine.shared_buffers[port["shared_buffer"]]["free_bits"] += engine.pool[row]["bits"]


@inlined
def is_marked(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> bool:
    """Return whether a port with ECN marks a packet that is about to join its queue."""
    queue = queues.queue_of(engine, row)
    state = engine.queue_states[queue]
    is_sending = queues.is_sending(now, queue, time)
    if port["marks_by_packets"]:
        found = state["packets"] + is_sending
    else:
        found = state["bits"] + is_sending * now["sending_bits"]
    if found <= port["mark_low"]:
        return False
    if found > port["mark_high"]:
        return True
    chance, now["random"] = uniform(now["random"])
    ramp = (found - port["mark_low"]) / (port["mark_high"] - port["mark_low"])
    return chance < ramp * port["mark_probability"]
