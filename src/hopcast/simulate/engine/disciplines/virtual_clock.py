"""Virtual Clock (Zhang, 1990): fair queueing with real time as its clock."""

import numpy as np

from hopcast.simulate.compiled import inlined
from hopcast.simulate.engine.disciplines import queues
from hopcast.simulate.engine.state import Engine, Row


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    if queues.drop_if_full(engine, now, row, time):
        return queues.DROPPED
    return queues.enqueue_with_tag(engine, now, row, time, queues.finish_tag(engine, port, row, float(time)))


select = queues.select_lowest_tag
next_wake = queues.wake_when_free
