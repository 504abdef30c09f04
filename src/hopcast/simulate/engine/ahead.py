"""Packets that need no event, in a network with TCP.

A port or an end of TCP that has only one input gets its packets in the order of time, whatever the clock
shows. So it takes them at once, ahead of the clock, once it has done what was due before them. Such a hop is
*direct*. Only where inputs merge does a packet have to wait on its wire for the clock.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NONE, Engine, Row
from hopcast.simulate.engine.layout import TCP_RECEIVER
from hopcast.simulate.engine.prefetch import prefetch
from hopcast.simulate.engine.state import put_on_wire
from hopcast.simulate.engine.tcp.connection import TcpState


@inlined
def _make_ready(engine: Engine, row: Row) -> None:
    totals = engine.totals[0]
    engine.pool[row]["next"] = NONE
    if totals["ready_head"] == NONE:
        totals["ready_head"] = row
    else:
        engine.pool[totals["ready_tail"]]["next"] = row
    totals["ready_tail"] = row


@inlined
def pass_on(engine: Engine, now: np.void, row: Row) -> None:
    """Send a packet towards its `hop`. Nothing happens ahead of the window's end."""
    packet = engine.pool[row]
    if engine.hops[packet["hop"]]["is_direct"] and packet["time_ps"] < engine.totals[0]["end_ps"]:
        _make_ready(engine, row)
    else:
        put_on_wire(engine, now, row)


@inlined
def leave_end(engine: Engine, now: np.void, row: Row) -> None:
    """Pass on what an end of TCP sends. Unless its node has a delay, that is often due at once."""
    if engine.pool[row]["time_ps"] == engine.totals[0]["clock_ps"] and now["wire_head"] == NONE:
        _make_ready(engine, row)
    else:
        pass_on(engine, now, row)


@inlined
def pass_on_again(engine: Engine, now: np.void) -> None:
    """Take the packets off a wire that reach a direct hop within the new window."""
    row = now["wire_head"]
    now["wire_head"] = now["wire_tail"] = NONE
    while row != NONE:
        following = engine.pool[row]["next"]
        pass_on(engine, now, row)
        row = following


@inlined
def take_ready(engine: Engine, tcp: TcpState) -> tuple[Row, int, int]:
    """Return the next packet that is ready, the leaf that it reaches, and when.

    If that leaf is to wake earlier, it returns `NONE` and that time, and the packet stays.
    """
    totals = engine.totals[0]
    row = totals["ready_head"]
    packet = engine.pool[row]
    hop = engine.hops[packet["hop"]]
    ports = len(engine.ports)
    leaf = int(np.int64(hop["port"]))
    if leaf >= ports:
        leaf = ports + 2 * hop["queue"] + (leaf == ports + TCP_RECEIVER)
    wake_ps = engine.port_states[np.uint64(leaf)]["wake_ps"]
    if wake_ps < packet["time_ps"]:
        return NONE, leaf, wake_ps
    totals["ready_head"] = packet["next"]
    prefetch(engine.pool[packet["next"]])  # a large window's packets do not fit the cache
    prefetch(tcp.headers[packet["next"]])
    return row, leaf, packet["time_ps"]
