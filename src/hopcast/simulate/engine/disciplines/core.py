"""A node's core. It picks up its waiting packets, handles them at its packet rate, and is then away for a
random time. So under load its batches grow, and its rounds get longer.

It keeps their order, so it knows at a packet's arrival when its turn will come, and needs no queue.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import queues
from hopcast.network.schedulers.engine_state import UNLIMITED, Engine, Row, drop
from hopcast.network.schedulers.scheduler import Discipline
from hopcast.simulate.engine.pickups import next_pickup_ps

# The `header_bits` of a hop whose packets take none of the core's time.
WEIGHTLESS = -1


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    pickup_ps = next_pickup_ps(port, now, time, now["free_ps"])
    places = engine.queues[port["first_queue"]]["max_packets"]
    if places < UNLIMITED and now["free_ps"] - pickup_ps > (places - 1) * port["ps_per_bit"]:
        drop(engine, row)
        return queues.DROPPED
    packet = engine.pool[row]
    packet["frame_bits"] = 0 if engine.hops[packet["hop"]]["header_bits"] == WEIGHTLESS else 1
    now["free_ps"] = max(now["free_ps"], pickup_ps)
    return queues.BOOKED


DISCIPLINE = Discipline(enqueue, admits_itself=True)
