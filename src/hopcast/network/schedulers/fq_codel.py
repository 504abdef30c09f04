"""FQ-CoDel (RFC 8290): a queue for each flow, served in turns, each under CoDel (RFC 8289).

No two flows share a queue, as if the hash never collided. The port's one ordinary queue holds no packet:
it keeps the totals, which the buffer limits and by which CoDel tells that the port is nearly empty.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import longest_queue, queues
from hopcast.network.schedulers.engine_state import NONE, Engine, Row, drop
from hopcast.network.schedulers.scheduler import Discipline, WorkConserving

# CoDel drops no packet that has waited for less.
CODEL_TARGET_S = 0.005
# Its drops come 50 a second faster with each second, until they stop a flow that does not slow down.
DROPS_PER_S2 = 50
TARGET_PS = round(CODEL_TARGET_S * 10**12)
INTERVAL_PS = 100 * 10**9
# A port's MTU is taken to be this, until it has seen a larger packet.
USUAL_MTU_BITS = 12_000
# When the buffer overflows, the longest queue loses half of its bytes, but no more packets than these.
MOST_OVERFLOW_DROPS = 64
# The first rows, one for each ordinary queue, hold the ends of a port's two lists: that of new flows, which
# is served first, and that of old ones. After those, each hop has a row for its flow's queue.
NO_FLOW = -1
FLOW_QUEUE = np.dtype(
    [
        ("packets", "i8"),
        ("bits", "i8"),
        ("head", "u4"),
        ("tail", "u4"),
        ("deficit_bits", "f8"),
        ("is_listed", "i8"),
        ("next_flow", "i8"),
        ("drop_from_ps", "i8"),  # if its wait stays above the target until then; 0 while it is below
        ("is_dropping", "i8"),
        ("next_drop_ps", "i8"),
        ("count", "i8"),
        ("last_count", "i8"),
        ("first_flows", "i8", 2),
        ("last_flows", "i8", 2),
        ("mtu_bits", "i8"),
        *longest_queue.FIELDS,
    ]
)
NEW = 0
OLD = 1


def flow_queues(count: int) -> NDArray[np.void]:
    rows = np.zeros(count, FLOW_QUEUE)
    rows["first_flows"] = NO_FLOW
    rows["mtu_bits"] = USUAL_MTU_BITS
    return rows


@inlined
def _lists(engine: Engine, port: np.void) -> np.void:
    return engine.flow_queues[port["first_queue"]]


@inlined
def _flow_of(engine: Engine, hop: int) -> np.int64:
    return len(engine.queues) + np.int64(hop)


@inlined
def _join(engine: Engine, lists: np.void, which: int, flow: np.int64) -> None:
    engine.flow_queues[flow]["next_flow"] = NO_FLOW
    engine.flow_queues[flow]["is_listed"] = True
    if lists["first_flows"][which] == NO_FLOW:
        lists["first_flows"][which] = flow
    else:
        engine.flow_queues[lists["last_flows"][which]]["next_flow"] = flow
    lists["last_flows"][which] = flow


@inlined
def _unlist_first(engine: Engine, lists: np.void, which: int) -> None:
    own = engine.flow_queues[lists["first_flows"][which]]
    own["is_listed"] = False
    lists["first_flows"][which] = own["next_flow"]


@inlined
def _pop(engine: Engine, port: np.void, now: np.void, own: np.void) -> Row:
    row = queues.pop(engine, now, own)
    total = engine.queue_states[port["first_queue"]]
    total["packets"] -= 1
    total["bits"] -= engine.pool[row]["bits"]
    return row


@inlined
def _forget_flows(engine: Engine, lists: np.void) -> None:
    """A port that has gone idle has found each listed queue empty."""
    for which in range(2):
        while lists["first_flows"][which] != NO_FLOW:
            own = engine.flow_queues[lists["first_flows"][which]]
            own["drop_from_ps"] = 0
            own["is_dropping"] = False
            _unlist_first(engine, lists, which)


@inlined
def forget(engine: Engine, hop: int) -> None:
    """Clear the empty queue of a connection that has closed, so that another one can take its hop."""
    flow = _flow_of(engine, hop)
    own = engine.flow_queues[flow]
    for which in range(2 if own["is_listed"] else 0):
        lists = _lists(engine, engine.ports[engine.hops[hop]["port"]])
        before = NO_FLOW
        each = lists["first_flows"][which]
        while each not in (NO_FLOW, flow):
            before = each
            each = engine.flow_queues[each]["next_flow"]
        if each == flow and before == NO_FLOW:
            lists["first_flows"][which] = own["next_flow"]
        elif each == flow:
            engine.flow_queues[before]["next_flow"] = own["next_flow"]
            if lists["last_flows"][which] == flow:
                lists["last_flows"][which] = before
    if own["ranked_bits"]:
        longest_queue.remove(engine.flow_queues, _lists(engine, engine.ports[engine.hops[hop]["port"]]), flow)
    own["is_listed"] = False
    own["is_dropping"] = False
    own["drop_from_ps"] = 0
    own["count"] = 0
    own["last_count"] = 0


@inlined
def _drop_from_longest(engine: Engine, port: np.void, now: np.void) -> None:
    own = engine.flow_queues[longest_queue.longest(engine.flow_queues, _lists(engine, port))]
    half_bits = own["bits"] // 2
    for _ in range(MOST_OVERFLOW_DROPS):
        drop(engine, _pop(engine, port, now, own))
        if own["bits"] <= half_bits:
            break


@inlined
def enqueue(engine: Engine, port: np.void, now: np.void, row: Row, time: int) -> int:
    lists = _lists(engine, port)
    if now["waiting"] == 0 and now["free_ps"] <= time:
        _forget_flows(engine, lists)
    flow = _flow_of(engine, engine.pool[row]["hop"])
    bits = np.int64(engine.pool[row]["bits"])
    own = engine.flow_queues[flow]
    queues.append(engine, now, own, row)
    longest_queue.rank(engine.flow_queues, lists, flow)
    lists["mtu_bits"] = max(lists["mtu_bits"], bits)
    total = engine.queue_states[port["first_queue"]]
    total["packets"] += 1
    total["bits"] += bits
    if not own["is_listed"]:
        _join(engine, lists, NEW, flow)
        own["deficit_bits"] = engine.queues[port["first_queue"]]["quantum_bits"]
    while total["packets"] > 0 and queues.is_overfull(engine, now, port["first_queue"], time, 0, 0):
        _drop_from_longest(engine, port, now)
    return queues.QUEUED


@inlined
def _may_drop(engine: Engine, port: np.void, own: np.void, row: Row, time: int) -> bool:
    """Whether the flow's packets have waited too long for a whole interval. `row` has just left its queue.

    CoDel spares a backlog of one MTU. As in Linux, that is the backlog of all the port's flows together.
    """
    is_nearly_empty = engine.queue_states[port["first_queue"]]["bits"] <= _lists(engine, port)["mtu_bits"]
    if row == NONE or time - engine.pool[row]["time_ps"] < TARGET_PS or is_nearly_empty:
        own["drop_from_ps"] = 0
        return False
    if own["drop_from_ps"] == 0:
        own["drop_from_ps"] = time + INTERVAL_PS
    return time >= own["drop_from_ps"]


@inlined
def _pop_if_any(engine: Engine, port: np.void, now: np.void, own: np.void) -> Row:
    return _pop(engine, port, now, own) if own["packets"] > 0 else NONE


@inlined
def _drop_gap_ps(own: np.void) -> int:
    return int(INTERVAL_PS / math.sqrt(own["count"]))


@inlined
def _codel(engine: Engine, port: np.void, now: np.void, own: np.void, time: int) -> Row:
    """Return the next packet of a flow's queue, or `NONE` if it is empty or CoDel drops all that it has."""
    row = _pop_if_any(engine, port, now, own)
    may_drop = _may_drop(engine, port, own, row, time)
    if own["is_dropping"]:
        while may_drop and time >= own["next_drop_ps"]:
            drop(engine, row)
            own["count"] += 1
            row = _pop_if_any(engine, port, now, own)
            may_drop = _may_drop(engine, port, own, row, time)
            if may_drop:
                own["next_drop_ps"] += _drop_gap_ps(own)
        own["is_dropping"] = may_drop
    elif may_drop:
        drop(engine, row)
        row = _pop_if_any(engine, port, now, own)
        _may_drop(engine, port, own, row, time)
        own["is_dropping"] = True
        # A queue that needed many drops a moment ago goes on at that rate.
        recent_drops = own["count"] - own["last_count"]
        is_recent = time - own["next_drop_ps"] < 16 * INTERVAL_PS
        own["count"] = recent_drops if recent_drops > 1 and is_recent else 1
        own["last_count"] = own["count"]
        own["next_drop_ps"] = time + _drop_gap_ps(own)
    return row


@inlined
def select(engine: Engine, port: np.void, now: np.void, time: int) -> Row:
    """The loop ends, since CoDel never drops the port's last packet."""
    lists = _lists(engine, port)
    while True:
        which = NEW if lists["first_flows"][NEW] != NO_FLOW else OLD
        flow = lists["first_flows"][which]
        own = engine.flow_queues[flow]
        if own["deficit_bits"] <= 0:
            own["deficit_bits"] += engine.queues[port["first_queue"]]["quantum_bits"]
            _unlist_first(engine, lists, which)
            _join(engine, lists, OLD, flow)
            continue
        row = _codel(engine, port, now, own, time)
        if row != NONE:
            own["deficit_bits"] -= queues.wire_bits(engine, port, row)
            return row
        _unlist_first(engine, lists, which)
        # It takes a turn among the old flows, or it could stay new for ever and starve them.
        if which == NEW and lists["first_flows"][OLD] != NO_FLOW:
            _join(engine, lists, OLD, flow)


class FqCodel(WorkConserving):
    name = "fq-codel"
    discipline = Discipline(enqueue, select, admits_itself=True)
    # RFC 8290's defaults. The quantum is one full frame, here with its preamble, checksum and gap.
    quantum_bits = 1538.0 * 8
    buffer_packets = 10_240
    is_fair_to_flows = True
    reacts_to_backlog = True
    usual_backlog_s = 2 * CODEL_TARGET_S  # a queue that TCP fills swings about the target

    def overload_settling_s(self, excess_packets_per_s: float) -> float:
        return excess_packets_per_s / DROPS_PER_S2
