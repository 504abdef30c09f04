"""Deficit round robin (Shreedhar and Varghese, 1995). A queue that is empty at its turn loses its deficit."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import queues
from hopcast.network.schedulers.engine_state import Engine, Row
from hopcast.network.schedulers.scheduler import Discipline, WorkConserving

DEFAULT_QUANTUM_BITS = 1500.0 * 8


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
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


class Drr(WorkConserving):
    name = "drr"
    discipline = Discipline(enqueue, select, queue_fields=(("deficit_bits", "f8"),), is_usual=True)
    has_classes = True
    is_weighted = True
    quantum_bits = DEFAULT_QUANTUM_BITS
