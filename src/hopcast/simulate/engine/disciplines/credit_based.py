"""Strict priority with credit-based shapers (IEEE 802.1Qav, clause 8.6.8.2).

A queue may send while its credit is not negative. The credit rises at the idle slope, and a frame with its
preamble and gap takes its bits off it. So a queue keeps only the time at which its credit is 0.
An unshaped queue pays nothing for a frame.
"""

import numpy as np

from hopcast.simulate.compiled import inlined
from hopcast.simulate.engine.disciplines import queues
from hopcast.simulate.engine.layout import UNLIMITED
from hopcast.simulate.engine.state import NEVER, NONE, Engine, Row


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    if queues.drop_if_full(engine, now, row, time):
        return queues.DROPPED
    queue = queues.queue_of(engine, row)
    state = engine.queue_states[queue]
    if state["packets"] == 0 and not queues.is_sending(now, queue, time):
        state["zero_credit_ps"] = max(state["zero_credit_ps"], time)  # an idle queue keeps no positive credit
    queues.append(engine, now, state, row)
    return queues.QUEUED


@inlined
def select(engine: Engine, port: np.void, now: np.void, time: int) -> Row:
    for queue in range(port["first_queue"], port["end_queue"]):
        state = engine.queue_states[queue]
        if state["packets"] > 0 and state["zero_credit_ps"] <= time:
            row = queues.pop(engine, now, state)
            cost_ps = queues.wire_bits(engine, port, row) * engine.queues[queue]["ps_per_bit"]
            state["zero_credit_ps"] += int(min(cost_ps + 0.5, UNLIMITED // 2))
            return row
    return NONE


@inlined
def next_wake(engine: Engine, port: np.void, now: np.void) -> int:
    allowed_ps = NEVER
    for queue in range(port["first_queue"], port["end_queue"]):
        state = engine.queue_states[queue]
        if state["packets"] > 0:
            allowed_ps = min(allowed_ps, state["zero_credit_ps"])
    return max(allowed_ps, now["free_ps"])
