"""Self-clocked fair queueing (Golestani, 1994): the virtual time is the tag of the packet being sent."""

import numpy as np

from hopcast.simulate.compiled import inlined
from hopcast.simulate.engine.disciplines import queues
from hopcast.simulate.engine.state import Engine, Row


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    if queues.drop_if_full(engine, now, row, time):
        return queues.DROPPED
    return queues.enqueue_with_tag(
        engine, now, row, time, queues.finish_tag(engine, port, row, now["virtual"])
    )


select = queues.select_lowest_tag
next_wake = queues.wake_when_free
