"""Strict priority with credit-based shapers (IEEE 802.1Qav, clause 8.6.8.2).

A queue may send while its credit is not negative. The credit rises at the idle slope, and a frame with its
preamble and gap takes its bits off it. So a queue keeps only the time at which its credit is 0.
An unshaped queue pays nothing for a frame.
"""

from collections.abc import Sequence

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import queues
from hopcast.network.schedulers.engine_state import NEVER, NONE, UNLIMITED, Engine, Row
from hopcast.network.schedulers.scheduler import Discipline, Port, Scheduler, shares_in_order


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    queue = queues.queue_of(engine, row)
    state = engine.queue_states[queue]
    if state["packets"] == 0 and not queues.is_sending(now, queue, time):
        state["zero_credit_ps"] = max(state["zero_credit_ps"], time)  # an idle queue keeps no positive credit
    queues.append(engine, now, state, row)
    return queues.QUEUED


@inlined
def cost_ps(engine: Engine, port: np.void, queue: int, row: Row) -> int:
    """Return the time in which the idle slope earns the credit for a frame."""
    bits = queues.wire_bits(engine, port, row)
    return int(min(bits * engine.queues[queue]["ps_per_bit"] + 0.5, UNLIMITED // 2))


@inlined
def select(engine: Engine, port: np.void, now: np.void, time: int) -> Row:
    for queue in range(port["first_queue"], port["end_queue"]):
        state = engine.queue_states[queue]
        if state["packets"] > 0 and state["zero_credit_ps"] <= time:
            row = queues.pop(engine, now, state)
            state["zero_credit_ps"] += cost_ps(engine, port, queue, row)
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


class CreditBased(Scheduler):
    """A file writes it as `sp` with `idle_slopes`."""

    name = "credit-based"
    discipline = Discipline(enqueue, select, next_wake, queue_fields=(("zero_credit_ps", "i8"),))
    has_classes = True
    has_priorities = True

    def served_shares(self, port: Port, offered: Sequence[float]) -> list[float]:
        return shares_in_order(offered, [self.most_share(port, queue) for queue in range(len(offered))])

    def cycle_s(self, port: Port) -> float:
        return 0.0

    def most_share(self, port: Port, queue: int) -> float:
        slope_bps = port.idle_slopes_bps[queue]
        return min(slope_bps / port.rate_bps, 1.0) if slope_bps else 1.0
