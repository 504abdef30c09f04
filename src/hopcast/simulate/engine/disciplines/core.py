"""A node's core. It picks up its waiting packets, handles them at its packet rate, and is then away for a
random time. So under load its batches grow, and its rounds get longer.

It keeps their order, so it knows at a packet's arrival when its turn will come, and needs no queue.
"""

import math

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.random_numbers import normal, uniform
from hopcast.network.schedulers import queues
from hopcast.network.schedulers.engine_state import UNLIMITED, Engine, Row, drop
from hopcast.network.schedulers.scheduler import Discipline

# After this many moments without a packet, the core is taken to be at a random point of its rhythm.
_MOST_STEPS = 8
_LONGEST_INTERVAL_PS = 1e17


@inlined
def _interval_ps(port: np.void, now: np.void, bias: float) -> float:
    z, now["random"] = normal(now["random"])
    return min(port["interval_ps"] * math.exp(port["spread"] * (z + bias)), _LONGEST_INTERVAL_PS)


@inlined
def _next_pickup_ps(port: np.void, now: np.void, time: int) -> int:
    if port["interval_ps"] == 0:
        return time
    for _ in range(_MOST_STEPS if now["pickup_ps"] else 0):
        if now["pickup_ps"] >= time:
            return now["pickup_ps"]
        now["pickup_ps"] = max(now["pickup_ps"], now["free_ps"]) + int(_interval_ps(port, now, 0.0)) + 1
    if now["pickup_ps"] <= time:
        # A random time falls into a long interval more often, which shifts the logarithm by its variance.
        share, now["random"] = uniform(now["random"])
        now["pickup_ps"] = time + int(share * _interval_ps(port, now, port["spread"])) + 1
    return now["pickup_ps"]


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    pickup_ps = _next_pickup_ps(port, now, time)
    places = engine.queues[port["first_queue"]]["max_packets"]
    if places < UNLIMITED and now["free_ps"] - pickup_ps > (places - 1) * port["ps_per_bit"]:
        drop(engine, row)
        return queues.DROPPED
    engine.pool[row]["frame_bits"] = 1
    now["free_ps"] = max(now["free_ps"], pickup_ps)
    return queues.BOOKED


DISCIPLINE = Discipline(enqueue)
