"""First in, first out: one queue, which drops a packet that does not fit."""

import numpy as np

from hopcast.simulate.compiled import inlined
from hopcast.simulate.engine.disciplines import queues
from hopcast.simulate.engine.state import Engine, Row


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    if queues.drop_if_full(engine, now, row, time):
        return queues.DROPPED
    return queues.enqueue_with_tag(engine, now, row, time, 0.0)


select = queues.select_lowest_tag
next_wake = queues.wake_when_free
