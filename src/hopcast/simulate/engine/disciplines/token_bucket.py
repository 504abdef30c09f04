"""A FIFO queue behind a token bucket, as Linux's `tbf`. A packet leaves in no time once it has its tokens."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import queues
from hopcast.network.schedulers.engine_state import NEVER, NONE, Engine, Row, drop
from hopcast.network.schedulers.scheduler import Discipline


@inlined
def _cost_ps(engine: Engine, port: np.void, row: Row) -> int:
    return int(queues.wire_bits(engine, port, row) * engine.queues[port["first_queue"]]["ps_per_bit"] + 0.5)


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    """Behind a backlog, the packet that emptied the bucket takes a place, as one that is being sent does."""
    queue = port["first_queue"]
    state = engine.queue_states[queue]
    packets = 2 if state["packets"] > 0 else 1
    if queues.is_overfull(engine, now, queue, time, packets, engine.pool[row]["bits"]):
        drop(engine, row)
        return queues.DROPPED
    queues.append(engine, now, state, row)
    return queues.QUEUED


@inlined
def select(engine: Engine, port: np.void, now: np.void, time: int) -> Row:
    if next_wake(engine, port, now) > time:
        return NONE
    state = engine.queue_states[port["first_queue"]]
    row = queues.pop(engine, now, state)
    state["zero_credit_ps"] = max(state["zero_credit_ps"], time) + _cost_ps(engine, port, row)
    return row


@inlined
def next_wake(engine: Engine, port: np.void, now: np.void) -> int:
    state = engine.queue_states[port["first_queue"]]
    if state["packets"] == 0:
        return NEVER
    allowed_ps = state["zero_credit_ps"] + _cost_ps(engine, port, state["head"]) - port["bucket_ps"]
    return max(allowed_ps, now["free_ps"])


DISCIPLINE = Discipline(
    enqueue, select, next_wake, queue_fields=(("zero_credit_ps", "i8"),), admits_itself=True
)
