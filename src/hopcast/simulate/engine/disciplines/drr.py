"""Deficit round robin (Shreedhar and Varghese, 1995). A queue that is empty at its turn loses its deficit."""

import numpy as np

from hopcast.simulate.compiled import inlined
from hopcast.simulate.engine.disciplines import queues
from hopcast.simulate.engine.state import Engine, Row


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    if queues.drop_if_full(engine, now, row, time):
        return queues.DROPPED
    queues.append(engine, now, engine.queue_states[queues.queue_of(engine, row)], row)
    return queues.QUEUED


@inlined
def select(engine: Engine, port: np.void, now: np.void, time: int) -> Row:
    queue = now["turn"]
    while True:
        state = engine.queue_states[queue]
        deficit_bits = state["deficit_bits"] * (state["packets"] > 0)
        cost_bits = queues.wire_bits(engine, port, state["head"])
        if (cost_bits <= deficit_bits) & (state["packets"] > 0):
            state["deficit_bits"] = deficit_bits - cost_bits
            now["turn"] = queue
            return queues.pop(engine, now, state)
        state["deficit_bits"] = deficit_bits
        queue = queue + np.uint64(1) if queue + np.uint64(1) < port["end_queue"] else port["first_queue"]
        engine.queue_states[queue]["deficit_bits"] += engine.queues[queue]["quantum_bits"]


next_wake = queues.wake_when_free
