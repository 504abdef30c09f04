"""Virtual Clock (Zhang, 1990): fair queueing with real time as its clock."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import queues
from hopcast.network.schedulers.engine_state import Engine, Row
from hopcast.network.schedulers.scheduler import Discipline, WorkConserving


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    return queues.enqueue_with_tag(engine, now, row, time, queues.finish_tag(engine, port, row, float(time)))


class VirtualClock(WorkConserving):
    name = "virtual-clock"
    discipline = Discipline(enqueue, is_usual=True)
    has_classes = True
    is_weighted = True
