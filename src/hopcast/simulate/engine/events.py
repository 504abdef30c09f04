"""The general way: an event loop for any topology, scheduler and buffer.

A packet is a row of a pool, linked into a queue, then into its link's wire. Each port has one next
event: its wire delivers a packet, or it is free for the next. A tournament tree finds the earliest.
Most of the time goes into mispredicted branches, so several steps are written as arithmetic.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hopcast.base.arrays import Floats, Ints
from hopcast.simulate.engine.feed_forward import sort_by_time
from hopcast.simulate.engine.layout import PACKET, Layout, Records, at_least

_FIFO, _SP, _DRR, _WFQ, _VIRTUAL_CLOCK = range(5)
_NEVER = 2**63 - 1
_NONE = np.uint32(0)  # row 0 of the pool is no packet: it never arrives, and its tag is infinite
_ROW = np.dtype([*PACKET.descr, ("tag", "f8"), ("next", "u4")], align=True)
_PORT_STATE = np.dtype(
    [
        ("free_ps", "i8"),  # until then, the packet being sent takes room in its queue
        ("sending_queue", "u8"),
        ("sending_bits", "i8"),
        ("waiting", "i8"),
        ("virtual", "f8"),  # WFQ's virtual time
        ("turn", "u8"),  # the queue that DRR is at
        ("wire_head", "u4"),
        ("wire_tail", "u4"),
    ]
)
# `credit` is DRR's deficit, or the tag of the queue's last packet.
_QUEUE_STATE = np.dtype([("packets", "i8"), ("bits", "i8"), ("credit", "f8"), ("head", "u4"), ("tail", "u4")])
# Per hop, over the packets that were sent on: how long they waited for the link.
_WAITS = np.dtype([("packets", "i8"), ("sum_ps", "f8"), ("squares_ps2", "f8")])
# An event's key is one word: this bit, its time from the window's start, and its port. Read as a float it
# keeps its order, and the minimum of two floats is one instruction that no compiler turns into a branch.
_KEY_BIT = 1 << 61
inlined = njit(error_model="numpy", forceinline=True)


@inlined
def _frame_bits(bits: int, port: np.void) -> int:
    return max(np.int64(bits), port["least_bits"]) + port["overhead_bits"]


@inlined
def _deficit_round_robin(
    port: np.void, now: np.void, queues: Records, states: Records, pool: Records
) -> np.uint64:
    queue = now["turn"]
    while True:
        state = states[queue]
        credit = state["credit"] * (state["packets"] > 0)
        cost = _frame_bits(pool[state["head"]]["bits"], port) + port["gap_bits"]
        if (cost <= credit) & (state["packets"] > 0):
            state["credit"] = credit - cost
            now["turn"] = queue
            return queue
        state["credit"] = credit
        queue = queue + np.uint64(1) if queue + np.uint64(1) < port["end_queue"] else port["first_queue"]
        states[queue]["credit"] += queues[queue]["quantum_bits"]


@inlined
def _dequeue(
    port: np.void, now: np.void, queues: Records, states: Records, pool: Records
) -> tuple[np.uint32, np.uint64]:
    """The next packet to send, and its queue. Every scheduler but DRR takes the head with the lowest tag."""
    if port["scheduler"] == _DRR:
        chosen = _deficit_round_robin(port, now, queues, states, pool)
    else:
        chosen = port["first_queue"]
        lowest = pool[states[chosen]["head"]]["tag"]
        for queue in range(chosen + np.uint64(1), port["end_queue"]):
            tag = pool[states[queue]["head"]]["tag"]
            chosen += (np.uint64(queue) - chosen) * np.uint64(tag < lowest)
            lowest = tag if tag < lowest else lowest
        now["virtual"] = lowest
    state = states[chosen]
    row = state["head"]
    state["head"] = pool[row]["next"]
    state["tail"] *= np.uint32(state["packets"] > 1)
    state["packets"] -= 1
    state["bits"] -= pool[row]["bits"]
    now["waiting"] -= 1
    return row, chosen


@inlined
def _enqueue(row: np.uint32, now: np.void, state: np.void, pool: Records) -> None:
    pool[state["tail"]]["next"] = row
    pool[row]["next"] = _NONE
    state["head"] |= row * np.uint32(state["packets"] == 0)
    state["tail"] = row
    state["packets"] += 1
    state["bits"] += pool[row]["bits"]
    now["waiting"] += 1


@inlined
def _tag(time: int, bits: int, port: np.void, now: np.void, queue: np.void, state: np.void) -> float:
    """The finish time of a packet at its queue's share of the link. Under SP all are 0: the first wins."""
    if port["scheduler"] < _WFQ:
        return 0.0
    clock = now["virtual"] if port["scheduler"] == _WFQ else float(time)
    start = state["credit"] if state["credit"] > clock else clock
    state["credit"] = start + (_frame_bits(bits, port) + port["gap_bits"]) * queue["ps_per_bit"]
    return state["credit"]


@inlined
def _send(
    row: np.uint32,
    queue: np.uint64,
    time: int,
    port: np.void,
    now: np.void,
    pool: Records,
    hops: Records,
    sink: int,
    last_ps: int,
    arrived: tuple[NDArray[np.int32], Ints],
    delivered: int,
    waits: Records,
) -> bool:
    """Start to send a packet. On its last link it needs no more events: it is delivered at once (True)."""
    packet = pool[row]
    tally = waits[packet["hop"]]
    wait_ps = float(time - packet["time_ps"])
    tally["packets"] += 1
    tally["sum_ps"] += wait_ps
    tally["squares_ps2"] += wait_ps * wait_ps
    done = time + int(_frame_bits(packet["bits"], port) * port["ps_per_bit"] + 0.5)
    now["free_ps"] = done + port["gap_ps"]
    now["sending_queue"] = queue
    now["sending_bits"] = packet["bits"]
    packet["time_ps"] = done + port["onward_ps"]
    packet["hop"] += 1
    hop = hops[packet["hop"]]
    if (hop["port"] == sink) & (packet["time_ps"] < last_ps):
        arrived[0][np.uint64(delivered)] = hop["flow"]
        arrived[1][np.uint64(delivered)] = packet["time_ps"] - packet["sent_ps"]
        return True
    pool[now["wire_tail"]]["next"] = row
    packet["next"] = _NONE
    now["wire_head"] |= row * np.uint32(now["wire_head"] == _NONE)
    now["wire_tail"] = row
    return False


@inlined
def _schedule(
    index: int, now: np.void, pool: Records, tree: Floats, start_ps: int, span_ps: int, port_bits: int
) -> None:
    """Enter a port's next event in the tree."""
    one = np.uint64(1)
    time = min(pool[now["wire_head"]]["time_ps"], now["free_ps"] | (_NEVER * (now["waiting"] == 0)))
    key = np.int64(_KEY_BIT | min(time - start_ps, span_ps) << port_bits | np.int64(index)).view(np.float64)
    node = np.uint64(index) + (one << np.uint64(port_bits))
    tree[node] = key
    for _ in range(port_bits):
        other = tree[node ^ one]
        key = key if key < other else other
        node >>= one
        tree[node] = key


@njit(cache=True, error_model="numpy")
def _advance(
    layout: tuple[Records, Records, Records],
    state: tuple[Records, Records, Floats, int, Ints, Records],
    pool: Records,
    unused: int,
    packets: Records,
    window: tuple[int, int, int],
    arrived: tuple[NDArray[np.int32], Ints],
) -> tuple[int, int, int, int]:
    """Returns the packets taken, those arrived, those dropped, and the first unused row of the pool."""
    ports, queues, hops = layout
    port_states, queue_states, tree, port_bits, dropped, waits = state
    start_ps, end_ps, last_ps = window
    span_ps = end_ps - start_ps
    sink = len(ports)
    for each in range(len(ports)):
        _schedule(each, port_states[each], pool, tree, start_ps, span_ps, port_bits)
    free_row = np.uint32(unused)
    taken = 0
    delivered = 0
    lost = 0
    while True:
        key = int(np.float64(tree[1]).view(np.int64)) ^ _KEY_BIT
        time = start_ps + (key >> port_bits)
        index = key & ((1 << port_bits) - 1)
        source_ps = packets[np.uint64(taken)]["time_ps"] if taken < len(packets) else _NEVER
        if min(source_ps, time) >= end_ps:
            return taken, delivered, lost, int(free_row)

        # A turn of the loop is one port's event, then the arrival that it causes; or a source's packet.
        if source_ps < time:
            row = free_row
            new = packets[np.uint64(taken)]
            time = source_ps
            free_row = pool[row]["next"]
            pool[row]["sent_ps"] = new["sent_ps"]
            pool[row]["hop"] = new["hop"]
            pool[row]["bits"] = new["bits"]
            pool[row]["time_ps"] = time
            taken += 1
        else:
            port = ports[np.uint64(index)]
            now = port_states[np.uint64(index)]
            row = now["wire_head"] * np.uint32(pool[now["wire_head"]]["time_ps"] == time)
            now["wire_head"] = pool[row]["next"] if row != _NONE else now["wire_head"]
            now["wire_tail"] *= np.uint32(now["wire_head"] != _NONE)
            if (now["waiting"] > 0) & (now["free_ps"] <= time):
                served, queue = _dequeue(port, now, queues, queue_states, pool)
                if _send(
                    served, queue, time, port, now, pool, hops, sink, last_ps, arrived, delivered, waits
                ):
                    pool[served]["next"] = free_row
                    pool[served]["bits"] = 0
                    free_row = served
                    delivered += 1
            _schedule(index, now, pool, tree, start_ps, span_ps, port_bits)
            if row == _NONE:
                continue

        packet = pool[row]
        hop = hops[packet["hop"]]
        bits = packet["bits"]
        port = ports[hop["port"]]
        now = port_states[hop["port"]]
        limits = queues[hop["queue"]]
        queued = queue_states[hop["queue"]]
        sending = (now["sending_queue"] == hop["queue"]) & (time < now["free_ps"])
        held_bits = queued["bits"] + sending * now["sending_bits"]
        if (queued["packets"] + sending >= limits["max_packets"]) | (held_bits + bits > limits["max_bits"]):
            dropped[packet["hop"]] += 1
            packet["next"] = free_row
            packet["bits"] = 0
            free_row = row
            lost += 1
            continue
        packet["tag"] = _tag(time, bits, port, now, limits, queued)
        if (now["free_ps"] > time) | (now["waiting"] > 0) | (port["scheduler"] == _DRR):
            _enqueue(row, now, queued, pool)
            if now["free_ps"] > time:
                _schedule(hop["port"], now, pool, tree, start_ps, span_ps, port_bits)
                continue
            row, queue = _dequeue(port, now, queues, queue_states, pool)
        else:
            now["virtual"] = packet["tag"]
            queue = np.uint64(hop["queue"])
        if _send(row, queue, time, port, now, pool, hops, sink, last_ps, arrived, delivered, waits):
            pool[row]["next"] = free_row
            pool[row]["bits"] = 0
            free_row = row
            delivered += 1
        _schedule(hop["port"], now, pool, tree, start_ps, span_ps, port_bits)


class Events:
    def __init__(self, layout: Layout, duration_ps: int, free_ps: Ints) -> None:
        self.dropped: Ints = np.zeros(len(layout.hops), np.int64)
        self.waits: Records = np.zeros(len(layout.hops), _WAITS)
        self._layout = (layout.ports, layout.queues, layout.hops)
        port_states = np.zeros(len(layout.ports), _PORT_STATE)
        port_states["turn"] = layout.ports["first_queue"]
        port_states["free_ps"] = free_ps
        port_bits = len(layout.ports).bit_length()
        self.longest_window_ps = (_KEY_BIT >> port_bits) - 1
        self._now_ps = 0
        self._duration_ps = duration_ps
        queue_states = np.zeros(len(layout.queues), _QUEUE_STATE)
        self._state = (
            port_states,
            queue_states,
            np.full(2 << port_bits, math.inf),
            port_bits,
            self.dropped,
            self.waits,
        )
        self._pool = np.zeros(1, _ROW)
        self._pool["time_ps"] = _NEVER
        self._pool["tag"] = math.inf
        self._unused = self._pooled = 0
        self._waiting = np.empty(0, PACKET)  # waiting: still inside their source node
        self._ranks = np.empty(0, np.uint32)
        self._buckets = np.empty(0, np.uint32)
        self._flows = np.empty(0, np.int32)
        self._latencies_ps = np.empty(0, np.int64)

    @property
    def in_flight(self) -> int:
        return self._pooled + len(self._waiting)

    def in_flight_hops(self) -> NDArray[np.uint32]:
        return np.concatenate([self._pool["hop"][self._pool["bits"] > 0], self._waiting["hop"]])

    def advance(self, packets: Records, sent: Ints, end_ps: int) -> tuple[NDArray[np.int32], Ints]:
        """Take new packets and run until `end_ps`. Returns the flow and latency of those that arrive."""
        if len(self._waiting):
            packets = np.concatenate([self._waiting, packets])
        count = len(packets)
        live = self._pooled + count
        self._make_room(live)
        self._flows = at_least(self._flows, live)
        self._latencies_ps = at_least(self._latencies_ps, live)
        self._ranks = at_least(self._ranks, count)
        self._buckets = at_least(self._buckets, 2 * count + 2)
        if count:
            latest_ps = packets["time_ps"].max()
            sort_by_time(packets, self._now_ps, latest_ps, self._ranks, self._latencies_ps, self._buckets)
            packets = packets.take(self._ranks[:count])
        window = (self._now_ps, end_ps, self._duration_ps)
        self._now_ps = end_ps
        results = (self._flows, self._latencies_ps)
        taken, arrived, lost, self._unused = _advance(
            self._layout, self._state, self._pool, self._unused, packets, window, results
        )
        self._pooled += taken - arrived - lost
        self._waiting = packets[taken:].copy()
        return self._flows[:arrived], self._latencies_ps[:arrived]

    def _make_room(self, packets: int) -> None:
        if (old := len(self._pool)) <= packets:
            new = packets * 5 // 4 + 1
            self._pool.resize(new, refcheck=False)
            self._pool["next"][old:] = np.append(np.arange(old + 1, new), self._unused)
            self._unused = old
