"""The fast way, for FIFO ports without a cycle: each port takes a whole window's packets in one loop.

Ports are visited upstream first. A FIFO port knows a packet's departure as soon as it arrives, so there
are no events: a port sorts its inbox by time, and appends each packet to the inbox of its next port.
"""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hopcast.simulate.engine.layout import PACKET, UNLIMITED, Ints, Layout, Records, at_least

MAX_BUFFERED_PACKETS = 4_000_000
# For a port with a buffer of K packets, `ring` holds when each of the last K gave up its room.
_STATE = np.dtype([("free_ps", "i8"), ("ring_start", "u8"), ("ring_end", "u8"), ("oldest", "u8")])


@njit(cache=True, error_model="numpy")
def sort_by_time(packets: Records, out: Records, starts: NDArray[np.uint32]) -> None:
    """A stable bucket sort, linear where arrivals are spread out. `starts` is scratch, twice as long."""
    count, one = len(packets), np.uint64(1)
    low = high = packets[0]["time_ps"]
    for i in range(count):
        low, high = min(low, packets[i]["time_ps"]), max(high, packets[i]["time_ps"])
    shift = 0
    while (high - low) >> shift >= 2 * count - 1 + (count == 1):
        shift += 1
    buckets = ((high - low) >> shift) + 1
    starts[: buckets + 1] = 0
    for i in range(count):
        starts[np.uint64((packets[i]["time_ps"] - low) >> shift) + one] += 1
    total, fullest = np.uint32(0), np.uint32(0)
    for bucket in range(buckets + 1):
        fullest = max(fullest, starts[bucket])
        total += starts[bucket]
        starts[bucket] = total
    if fullest > 256:  # bursts that overlap would take the insertion below quadratic time
        out[:count] = packets[np.argsort(packets["time_ps"], kind="mergesort")]
        return
    for i in range(count):
        home = np.uint64((packets[i]["time_ps"] - low) >> shift)
        out[starts[home]] = packets[i]
        starts[home] += 1
    for i in range(1, count):
        at = np.uint64(i)
        packet = out[at]
        time = packet["time_ps"]
        if time < out[at - one]["time_ps"]:
            sent, hop, bits = packet["sent_ps"], packet["hop"], packet["bits"]
            while at > 0 and out[at - one]["time_ps"] > time:
                out[at] = out[at - one]
                at -= one
            packet = out[at]
            packet["time_ps"], packet["sent_ps"], packet["hop"], packet["bits"] = time, sent, hop, bits


@njit(cache=True, error_model="numpy")
def _plan_inboxes(hops: Records, live: Ints, starts: NDArray[np.uint64]) -> int:
    """Give each port, the sink and the packets left for later room for all that could come."""
    starts[:] = 0
    for hop in hops:
        starts[hop["port"] + 1] += np.uint64(live[hop["flow"]])
    starts[-1] = live.sum()
    for box in range(1, len(starts)):
        starts[box] += starts[box - 1]
    return int(starts[-1])


@njit(cache=True, error_model="numpy")
def _advance(
    layout: tuple[Records, Records, Ints],
    state: tuple[Records, Ints, Ints, Ints],
    scratch: tuple[Records, NDArray[np.uint64], Records, NDArray[np.uint32]],
    incoming: tuple[Records, Records],
    end_ps: int,
    arrived: tuple[NDArray[np.int32], Ints],
) -> tuple[int, int]:
    """Returns how many packets arrived, and how many wait in the last inbox for a later window."""
    ports, hops, order = layout
    states, ring, dropped, gone = state
    boxes, starts, ordered, buckets = scratch
    flows, latencies_ps = arrived
    one, sink, later = np.uint64(1), len(ports), np.uint32(len(ports) + 1)
    ends = starts.copy()
    for packets in incoming:
        for i in range(len(packets)):
            box = hops[packets[i]["hop"]]["port"] if packets[i]["time_ps"] < end_ps else later
            boxes[ends[box]] = packets[i]
            ends[box] += one

    for index in order:
        inbox = boxes[starts[index] : ends[index]]
        for i in range(1, len(inbox)):
            if inbox[i]["time_ps"] < inbox[i - 1]["time_ps"]:
                sort_by_time(inbox, ordered, buckets)
                inbox = ordered[: len(inbox)]
                break
        port, now = ports[index], states[index]
        ps_per_bit, overhead, gap, onward = (
            port["ps_per_bit"],
            port["overhead_bits"],
            port["gap_ps"],
            port["onward_ps"],
        )
        free, oldest, ring_start, ring_end = now["free_ps"], now["oldest"], now["ring_start"], now["ring_end"]
        for i in range(len(inbox)):
            packet = inbox[i]
            time, hop, bits = packet["time_ps"], packet["hop"], packet["bits"]
            if ring_end and ring[oldest] > time:
                dropped[hop] += 1
                gone[hops[hop]["flow"]] += 1
                continue
            done = min(max(time, free) + int((bits + overhead) * ps_per_bit + 0.5), UNLIMITED)
            free = done + gap
            if ring_end:
                ring[oldest] = free
                oldest = oldest + one if oldest + one < ring_end else ring_start
            box = hops[hop + one]["port"] if done + onward < end_ps else later
            out = boxes[ends[box]]
            ends[box] += one
            out["time_ps"], out["sent_ps"], out["hop"], out["bits"] = (
                done + onward,
                packet["sent_ps"],
                hop + one,
                bits,
            )
        now["free_ps"], now["oldest"] = free, oldest

    inbox = boxes[starts[sink] : ends[sink]]
    for i in range(len(inbox)):
        flows[i] = flow = hops[inbox[i]["hop"]]["flow"]
        latencies_ps[i] = inbox[i]["time_ps"] - inbox[i]["sent_ps"]
        gone[flow] += 1
    return len(inbox), int(ends[later] - starts[later])


def port_order(layout: Layout) -> Ints | None:
    """The ports, upstream first; None for a network that needs the event loop."""
    limits = layout.queues["max_packets"]
    if (
        layout.ports["scheduler"].any()
        or (layout.queues["max_bits"] < UNLIMITED).any()
        or limits[limits < UNLIMITED].sum() > MAX_BUFFERED_PACKETS
    ):
        return None
    sink, ports = len(layout.ports), layout.hops["port"].tolist()
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for port, following in pairwise(ports):
        if port != sink:
            sorter.add(following, port)
    try:
        return np.array([port for port in sorter.static_order() if port != sink], np.int64)
    except CycleError:
        return None


class FeedForward:
    longest_window_ps = UNLIMITED

    def __init__(self, layout: Layout, order: Ints) -> None:
        self.dropped: Ints = np.zeros(len(layout.hops), np.int64)
        self._layout = (layout.ports, layout.hops, order)
        limits = layout.queues["max_packets"][layout.ports["first_queue"]]
        sizes = np.where(limits < UNLIMITED, limits, 0)
        states = np.zeros(len(layout.ports), _STATE)
        states["ring_end"] = np.cumsum(sizes) * (sizes > 0)
        states["ring_start"] = states["oldest"] = np.cumsum(sizes) - sizes
        self._gone = np.zeros(len(layout.first_hops), np.int64)
        self._state = (states, np.zeros(sizes.sum(), np.int64), self.dropped, self._gone)
        self._starts = np.zeros(len(layout.ports) + 3, np.uint64)
        self._waiting = self._boxes = self._ordered = np.empty(0, PACKET)
        self._buckets, self._flows, self._latencies_ps = (np.empty(0, kind) for kind in ("u4", "i4", "i8"))

    @property
    def in_flight(self) -> int:
        return len(self._waiting)

    def in_flight_hops(self) -> NDArray[np.uint32]:
        return self._waiting["hop"]

    def advance(self, packets: Records, sent: Ints, end_ps: int) -> tuple[NDArray[np.int32], Ints]:
        """Take new packets and run until `end_ps`. Returns the flow and latency of those that arrive."""
        live = len(packets) + len(self._waiting)
        self._boxes = at_least(self._boxes, _plan_inboxes(self._layout[1], sent - self._gone, self._starts))
        self._ordered, self._buckets = at_least(self._ordered, live), at_least(self._buckets, 2 * live + 2)
        self._flows, self._latencies_ps = at_least(self._flows, live), at_least(self._latencies_ps, live)
        arrived, waiting = _advance(
            self._layout,
            self._state,
            (self._boxes, self._starts, self._ordered, self._buckets),
            (self._waiting, packets),
            end_ps,
            (self._flows, self._latencies_ps),
        )
        self._waiting = self._boxes[self._starts[-2] :][:waiting].copy()
        return self._flows[:arrived], self._latencies_ps[:arrived]
