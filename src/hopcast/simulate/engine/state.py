"""What the event loop keeps, and the steps on it that ports and TCP share.

A packet is a row of a pool. It is linked into a queue, then into its link's wire. Most of the time goes into
mispredicted branches, so several steps are written as arithmetic on booleans.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NONE, Engine, Row, release
from hopcast.simulate.engine.disciplines import DISCIPLINES
from hopcast.simulate.engine.layout import PACKET

# A row whose `bits` are 0 is unused. `frame_bits` are what its present port sends, without the gap.
ROW = np.dtype([*PACKET.descr, ("tag", "f8"), ("next", "u4"), ("frame_bits", "u4")], align=True)
# After those of the ports come two for each TCP connection, whose wire is the delay of its end's node.
PORT_STATE = np.dtype(
    [
        ("free_ps", "i8"),  # until then, the packet being sent takes room in its queue
        ("wake_ps", "i8"),  # when it next acts by itself
        ("event_ps", "i8"),  # of its entry in the tree
        ("sending_queue", "u8"),
        ("sending_bits", "i8"),
        ("waiting", "i8"),
        ("virtual", "f8"),  # WFQ's virtual time
        ("turn", "u8"),  # the queue that DRR is at
        ("wire_head", "u4"),
        ("wire_tail", "u4"),
        ("random", "u8"),  # for the link's loss and marks, or a core's moments
        ("last_out_ps", "i8"),  # when the packet that it sent last gets to the next node
        ("pickup_ps", "i8"),  # when a core, or a link that holds packets, next picks them up
        ("pause_end_ps", "i8"),  # of the link's present or next pause
        ("last_full_ps", "i8"),  # when it last had no room for a packet
        ("is_watched", "i8"),  # whether it logs what it sends
    ]
)
QUEUE_STATE = np.dtype(
    [
        ("packets", "i8"),
        ("bits", "i8"),
        ("head", "u4"),
        ("tail", "u4"),
        ("last_tag", "f8"),  # of WFQ and the virtual clock
        *dict.fromkeys(field for each in DISCIPLINES.values() for field in each.queue_fields),
    ]
)
# Per hop, over the packets that were sent on: how long they waited for the link.
WAITS = np.dtype([("packets", "i8"), ("sum_ps", "f8"), ("squares_ps2", "f8")])
TOTALS = np.dtype(
    [
        ("start_ps", "i8"),  # of the window
        ("end_ps", "i8"),
        ("last_ps", "i8"),  # of the run
        ("timed_ps", "i8"),  # the waits of packets that are sent before it are counted
        ("clock_ps", "i8"),  # of the latest event, in a network with TCP
        ("leaf_bits", "i8"),  # the depth of the tree
        ("taken", "i8"),  # of the window's new packets
        ("arrived", "i8"),  # in this window
        ("logged", "i8"),  # likewise
        ("pooled", "i8"),
        ("booked", "i8"),
        ("most_copies", "i8"),  # that one arrival can cause
        ("has_direct_hops", "i8"),
        ("leaf_with_full_ring", "i8"),  # a sender of TCP that waits for larger rings, or 0
        ("unused_row", "u4"),
        ("unused_booking", "u4"),
        ("ready_head", "u4"),  # of the packets that need no event
        ("ready_tail", "u4"),
    ],
    align=True,
)
# An event's key is one word: this bit, its time from the window's start, and its leaf. Read as a float it
# keeps its order, and the minimum of two floats is one instruction that no compiler turns into a branch.
KEY_BIT = 1 << 61


@inlined
def new_row(engine: Engine, hop: int, bits: int, sent_ps: int, time_ps: int) -> Row:
    totals = engine.totals[0]
    row = totals["unused_row"]
    packet = engine.pool[row]
    totals["unused_row"] = packet["next"]
    totals["pooled"] += 1
    packet["hop"] = hop
    packet["bits"] = bits
    packet["sent_ps"] = sent_ps
    packet["time_ps"] = time_ps
    return row


@inlined
def frame_bits_at(port: np.void, hop: np.void, bits: int) -> int:
    """What a port sends for a packet of this size, without the gap."""
    return max(np.int64(bits) + hop["header_bits"], port["least_bits"]) + port["overhead_bits"]


@inlined
def count_wait(tally: np.void, wait_ps: int) -> None:
    tally["packets"] += 1
    tally["sum_ps"] += float(wait_ps)
    tally["squares_ps2"] += float(wait_ps) * float(wait_ps)


@inlined
def deliver(engine: Engine, row: Row) -> None:
    """Count a packet whose `time_ps` is its arrival at its flow's end."""
    packet = engine.pool[row]
    totals = engine.totals[0]
    engine.arrived_flows[np.uint64(totals["arrived"])] = engine.hops[packet["hop"]]["flow"]
    engine.arrived_ps[np.uint64(totals["arrived"])] = packet["time_ps"] - packet["sent_ps"]
    totals["arrived"] += 1
    release(engine, row)


@inlined
def log_send(engine: Engine, row: Row, start_ps: int, free_ps: int) -> None:
    packet = engine.pool[row]
    totals = engine.totals[0]
    send = engine.sends[np.uint64(totals["logged"])]
    send["arrival_ps"] = packet["time_ps"]
    send["start_ps"] = start_ps
    send["free_ps"] = free_ps
    send["hop"] = packet["hop"]
    send["bits"] = packet["bits"]
    totals["logged"] += 1


@inlined
def put_on_wire(engine: Engine, now: np.void, row: Row) -> None:
    engine.pool[now["wire_tail"]]["next"] = row
    engine.pool[row]["next"] = NONE
    now["wire_head"] |= row * np.uint32(now["wire_head"] == NONE)
    now["wire_tail"] = row


@inlined
def take_off_wire(engine: Engine, now: np.void, time: int) -> Row:
    """The packet that reaches the wire's end at this time, or `NONE`."""
    row = np.uint32(now["wire_head"] * np.uint32(engine.pool[now["wire_head"]]["time_ps"] == time))
    now["wire_head"] = engine.pool[row]["next"] if row != NONE else now["wire_head"]
    now["wire_tail"] *= np.uint32(now["wire_head"] != NONE)
    return row


@inlined
def _next_ps(engine: Engine, now: np.void) -> int:
    return min(engine.pool[now["wire_head"]]["time_ps"], now["wake_ps"])


@inlined
def _enter(engine: Engine, leaf: int, time: int) -> None:
    totals = engine.totals[0]
    event_ps = min(time, totals["end_ps"])
    engine.port_states[np.uint64(leaf)]["event_ps"] = event_ps
    offset_ps = event_ps - totals["start_ps"]
    key = np.int64(KEY_BIT | offset_ps << totals["leaf_bits"] | np.int64(leaf)).view(np.float64)
    tree = engine.tree
    one = np.uint64(1)
    node = np.uint64(leaf) + (one << np.uint64(totals["leaf_bits"]))
    tree[node] = key
    while node > one:
        other = tree[node ^ one]
        key = key if key < other else other
        node >>= one
        tree[node] = key


@inlined
def schedule(engine: Engine, leaf: int, wake_ps: int) -> None:
    """Enter a leaf's next event in the tree: its wire delivers a packet, or it wakes."""
    now = engine.port_states[np.uint64(leaf)]
    now["wake_ps"] = wake_ps
    _enter(engine, leaf, _next_ps(engine, now))


@inlined
def schedule_if_earlier(engine: Engine, leaf: int, wake_ps: int) -> None:
    """Most arrivals meet a busy port, or only put off a timer. An event that comes too early does nothing."""
    now = engine.port_states[np.uint64(leaf)]
    now["wake_ps"] = wake_ps
    next_ps = _next_ps(engine, now)
    if next_ps < now["event_ps"]:
        _enter(engine, leaf, next_ps)


@inlined
def next_event(engine: Engine) -> tuple[int, int]:
    """Its time and its leaf."""
    totals = engine.totals[0]
    key = int(np.float64(engine.tree[1]).view(np.int64)) ^ KEY_BIT
    return totals["start_ps"] + (key >> totals["leaf_bits"]), key & ((1 << totals["leaf_bits"]) - 1)
