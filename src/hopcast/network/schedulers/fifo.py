"""First in, first out: one queue, which drops a packet that does not fit."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import queues
from hopcast.network.schedulers.engine_state import Engine, Row
from hopcast.network.schedulers.scheduler import Discipline, WorkConserving


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    return queues.enqueue_with_tag(engine, now, row, time, 0.0)


class Fifo(WorkConserving):
    name = "fifo"
    discipline = Discipline(enqueue, is_usual=True)
    keeps_order = True
