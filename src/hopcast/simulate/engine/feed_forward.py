"""The fast way, for FIFO ports without a cycle, TCP or random loss: a port takes a whole window at once.

Ports are visited upstream first. A FIFO port knows a packet's departure as soon as it arrives, so there
are no events: a port sorts its inbox by time, and appends each packet to the inbox of its next port.
"""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.network.schedulers.engine_state import UNLIMITED
from hopcast.simulate.compiled import allocating_kernel, kernel
from hopcast.simulate.engine.disciplines import CODES
from hopcast.simulate.engine.layout import PACKET, SEND, Layout, Records, at_least
from hopcast.simulate.engine.sorting import sort_by_time
from hopcast.simulate.engine.state import WAITS, count_wait

MAX_BUFFERED_PACKETS = 4_000_000
# For a port with a buffer of K packets, `ring` holds when each of the last K gave up its room.
_STATE = np.dtype(
    [("free_ps", "i8"), ("ring_start", "u8"), ("ring_end", "u8"), ("oldest", "u8"), ("is_watched", "i8")]
)


@kernel
def _plan_inboxes(hops: Records, live: Ints, waiting: Records, starts: NDArray[np.uint64]) -> int:
    """Give each port, the sink and the packets left for later room for all that could come."""
    for i in range(len(waiting)):
        live[hops[waiting[i]["hop"]]["flow"]] += 1
    for box in range(len(starts)):
        starts[box] = 0
    for i in range(len(hops)):
        starts[hops[i]["port"] + 1] += np.uint64(live[hops[i]["flow"]])
    for flow in range(len(live)):
        starts[-1] += np.uint64(live[flow])
    for box in range(1, len(starts)):
        starts[box] += starts[box - 1]
    return int(starts[-1])


@allocating_kernel
def _advance(
    layout: tuple[Records, Records, Ints],
    state: tuple[Records, Ints, Ints, Records],
    boxes: Records,
    starts: NDArray[np.uint64],
    scratch: tuple[NDArray[np.uint32], Ints, NDArray[np.uint32]],
    incoming: tuple[Records, Records],
    start_ps: int,
    end_ps: int,
    last_ps: int,
    arrived: tuple[NDArray[np.int32], Ints],
    sends: Records | None,
) -> tuple[int, int, int]:
    """Return how many packets arrived, wait in the last inbox for a later window, and are in `sends`.

    Where `sends` is None, numba compiles a version without the log.
    """
    ports, hops, order = layout
    states, ring, dropped, waits = state
    ends = starts.copy()
    ranks, keys, buckets = scratch
    flows, latencies_ps = arrived
    one = np.uint64(1)
    sink = len(ports)
    later = np.uint32(len(ports) + 1)
    logged = 0
    for packets in incoming:
        for i in range(len(packets)):
            box = hops[packets[i]["hop"]]["port"] if packets[i]["time_ps"] < end_ps else later
            boxes[ends[box]] = packets[i]
            ends[box] += one

    for index in order:
        inbox = boxes[starts[index] : ends[index]]
        in_order = True
        for i in range(1, len(inbox)):
            if inbox[i]["time_ps"] < inbox[i - 1]["time_ps"]:
                sort_by_time(inbox, start_ps, end_ps, ranks, keys, buckets)
                in_order = False
                break
        port = ports[index]
        now = states[index]
        ps_per_bit = port["ps_per_bit"]
        overhead = port["overhead_bits"]
        gap = port["gap_ps"]
        onward = port["onward_ps"]
        least = port["least_bits"]
        free = now["free_ps"]
        oldest = now["oldest"]
        ring_start = now["ring_start"]
        ring_end = now["ring_end"]
        is_watched = now["is_watched"]
        for i in range(len(inbox)):
            packet = inbox[np.uint32(i) if in_order else ranks[i]]
            time = packet["time_ps"]
            hop = packet["hop"]
            bits = packet["bits"]
            if ring_end and ring[oldest] > time:
                dropped[hop] += 1
                continue
            start = max(time, free)
            done = min(start + int((max(np.int64(bits), least) + overhead) * ps_per_bit + 0.5), UNLIMITED)
            free = done + gap
            if start < last_ps:
                count_wait(waits[hop], start - time)
            if sends is not None and is_watched:
                send = sends[np.uint64(logged)]
                send["arrival_ps"] = time
                send["start_ps"] = start
                send["free_ps"] = free
                send["hop"] = hop
                send["bits"] = bits
                logged += 1
            if ring_end:
                ring[oldest] = free
                oldest = oldest + one if oldest + one < ring_end else ring_start
            box = hops[hop + one]["port"] if done + onward < end_ps else later
            out = boxes[ends[box]]
            ends[box] += one
            out["time_ps"] = done + onward
            out["sent_ps"] = packet["sent_ps"]
            out["hop"] = hop + one
            out["bits"] = bits
        now["free_ps"] = free
        now["oldest"] = oldest

    inbox = boxes[starts[sink] : ends[sink]]
    for i in range(len(inbox)):
        flows[i] = hops[inbox[i]["hop"]]["flow"]
        latencies_ps[i] = inbox[i]["time_ps"] - inbox[i]["sent_ps"]
    return len(inbox), int(ends[later] - starts[later]), logged


def port_order(layout: Layout) -> Ints | None:
    """The ports, upstream first; None for a network that needs the event loop."""
    limits = layout.queues["max_packets"]
    if (
        layout.has_tcp
        or layout.copies
        or len(layout.shared_buffers)
        or (layout.ports["discipline"] != CODES["fifo"]).any()
        or not layout.has_plain_wires
        or (layout.queues["max_bits"] < UNLIMITED).any()
        or limits[limits < UNLIMITED].sum() > MAX_BUFFERED_PACKETS
    ):
        return None
    sink = len(layout.ports)
    ports = layout.hops["port"].tolist()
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

    def __init__(self, layout: Layout, order: Ints, last_ps: int, free_ps: Ints, watched_ports: Ints) -> None:
        """`waits` counts the packets that a port begins to send before `last_ps`."""
        self.hops = layout.hops
        self.waits: Records = np.zeros(len(layout.hops), WAITS)
        self._last_ps = last_ps
        self.dropped: Ints = np.zeros(len(layout.hops), np.int64)
        self._layout = (layout.ports, layout.hops, order)
        limits = layout.queues["max_packets"][layout.ports["first_queue"]]
        sizes = np.where(limits < UNLIMITED, limits, 0)
        states = np.zeros(len(layout.ports), _STATE)
        states["free_ps"] = free_ps
        states["is_watched"][watched_ports] = True
        states["ring_end"] = np.where(sizes > 0, np.cumsum(sizes), 0)
        states["ring_start"] = states["oldest"] = np.cumsum(sizes) - sizes
        self._now_ps = 0
        self._sent = np.zeros(len(layout.first_hops), np.int64)
        self._state = (states, np.zeros(sizes.sum(), np.int64), self.dropped, self.waits)
        self._starts = np.zeros(len(layout.ports) + 3, np.uint64)
        self._waiting = self._boxes = np.empty(0, PACKET)
        self._ranks = np.empty(0, np.uint32)
        self._buckets = np.empty(0, np.uint32)
        self._flows = np.empty(0, np.int32)
        self._latencies_ps = np.empty(0, np.int64)
        self._is_watched = len(watched_ports) > 0
        self._sends = np.empty(0, SEND)
        self._logged = 0

    @property
    def in_flight(self) -> int:
        return len(self._waiting)

    def in_flight_hops(self) -> NDArray[np.uint32]:
        return self._waiting["hop"]

    def sends(self) -> Records:
        """Return what the watched ports took in the last window. They may send it in a later one."""
        return self._sends[: self._logged]

    def advance(self, packets: Records, sent: Ints, end_ps: int) -> tuple[NDArray[np.int32], Ints]:
        """Take new packets and run until `end_ps`. Returns the flow and latency of those that arrive."""
        live = len(packets) + len(self._waiting)
        room = _plan_inboxes(self._layout[1], sent - self._sent, self._waiting, self._starts)
        self._boxes = at_least(self._boxes, room)
        self._ranks = at_least(self._ranks, live)
        self._buckets = at_least(self._buckets, 2 * live + 2)
        self._flows = at_least(self._flows, live)
        self._latencies_ps = at_least(self._latencies_ps, live)
        if self._is_watched:
            self._sends = at_least(self._sends, room)
        arrived, waiting, self._logged = _advance(
            self._layout,
            self._state,
            self._boxes,
            self._starts,
            (self._ranks, self._latencies_ps, self._buckets),
            (self._waiting, packets),
            self._now_ps,
            end_ps,
            self._last_ps,
            (self._flows, self._latencies_ps),
            self._sends if self._is_watched else None,
        )
        self._now_ps = end_ps
        self._sent[:] = sent
        self._waiting = self._boxes[self._starts[-2] :][:waiting].copy()
        return self._flows[:arrived], self._latencies_ps[:arrived]
