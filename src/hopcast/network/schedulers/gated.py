"""Strict priority behind gates (IEEE 802.1Qbv), with or without credit-based shapers.

A shaper's credit stands still while its gate is closed, but for the gap after the queue's own frame, which
is charged in full as in INET. It keeps rising while the gate is open and the head frame does not fit.
"""

from collections.abc import Sequence

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.schedulers import credit_based, queues
from hopcast.network.schedulers.engine_state import NEVER, NONE, Engine, Gates, Row
from hopcast.network.schedulers.gate_times import next_fit_ps, open_until_ps, when_open_for_ps
from hopcast.network.schedulers.scheduler import Discipline, Port, Scheduler
from hopcast.network.window_shares import ROUNDING


@inlined
def _charge(tables: Gates, gate: np.void, state: np.void, cost_ps: int, time: int, busy_ps: int) -> None:
    """Put off the time at which the credit is 0, for a frame that keeps the link busy from now on."""
    if gate["cycle_ps"] == 0:
        state["zero_credit_ps"] += cost_ps
        return
    earned_ps = open_until_ps(tables, gate, time) - open_until_ps(tables, gate, state["zero_credit_ps"])
    owed_ps = cost_ps - busy_ps - earned_ps
    open_ps = open_until_ps(tables, gate, time + busy_ps)
    state["zero_credit_ps"] = when_open_for_ps(tables, gate, open_ps + owed_ps)


@inlined
def select(engine: Engine, port: np.void, now: np.void, time: int) -> Row:
    tables: Gates = engine.gates  # type: ignore[assignment]
    for queue in range(port["first_queue"], port["end_queue"]):
        state = engine.queue_states[queue]
        if state["packets"] == 0:
            continue
        gate = tables.of_queues[queue]
        frame_ps = queues.sending_ps(port, engine.pool[state["head"]]["frame_bits"])
        if gate["stale_ps"] <= time:
            allowed_ps = max(time, state["zero_credit_ps"])
            gate["ready_ps"], gate["stale_ps"] = next_fit_ps(tables, gate, allowed_ps, frame_ps)
        if gate["ready_ps"] <= time:
            row = queues.pop(engine, now, state)
            gate["stale_ps"] = time
            if state["packets"] == 0:
                gate["emptied_ps"] = time
            cost_ps = credit_based.cost_ps(engine, port, queue, row)
            if cost_ps > 0:
                _charge(tables, gate, state, cost_ps, time, frame_ps + port["gap_ps"])
            return row
    return NONE


@inlined
def next_wake(engine: Engine, port: np.void, now: np.void) -> int:
    """A time that is stale lies before `free_ps`, so the port wakes then, and `select` finds the next."""
    tables: Gates = engine.gates  # type: ignore[assignment]
    ready_ps = NEVER
    for queue in range(port["first_queue"], port["end_queue"]):
        if engine.queue_states[queue]["packets"] > 0:
            ready_ps = min(ready_ps, tables.of_queues[queue]["ready_ps"])
    return max(ready_ps, now["free_ps"])


class Gated(Scheduler):
    """A file writes it as `sp` with `gates`."""

    name = "gated"
    discipline = Discipline(credit_based.enqueue, select, next_wake)
    has_classes = True

    def served_shares(self, port: Port, offered: Sequence[float]) -> list[float]:
        """These are upper limits, since what a window carries depends on the order of its frames."""
        limits = (port.window_shares.most(offered, queue) for queue in range(len(offered)))
        return [
            asked if asked <= most * (1 + ROUNDING) else most
            for asked, most in zip(offered, limits, strict=True)
        ]

    def cycle_s(self, port: Port) -> float:
        return port.window_shares.cycle_ps / PS_PER_S
