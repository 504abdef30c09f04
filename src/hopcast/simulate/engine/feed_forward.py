"""The fast way, for FIFO ports without a cycle, TCP or random loss: a port takes a whole window at once.

Ports are visited upstream first. A FIFO port knows a packet's departure as soon as it arrives, so there
are no events. Nor does it change the order of a flow's packets. So those stay in one stretch of an array,
oldest first, and the ones that are due at a hop are a part of that stretch: the hop's *lane*.
"""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import UNLIMITED
from hopcast.simulate.compiled import kernel
from hopcast.simulate.engine.disciplines import CODES
from hopcast.simulate.engine.lanes import LANE, ONE, fill_lanes, find_due, merge_lanes, pass_on
from hopcast.simulate.engine.layout import PACKET, SEND, SINK, Layout, Records, at_least
from hopcast.simulate.engine.sorting import SortSpace
from hopcast.simulate.engine.state import WAITS, count_wait

MAX_BUFFERED_PACKETS = 4_000_000
_STATE = np.dtype(
    [
        ("free_ps", "i8"),
        # For a port with a buffer of K packets, `ring` holds when each of the last K gave up its room.
        ("ring_start", "u8"),
        ("ring_end", "u8"),
        ("oldest", "u8"),
        ("is_watched", "i8"),
        # Its part of `hops_by_port`.
        ("first_hop", "u8"),
        ("end_hop", "u8"),
    ]
)


@inlined
def _serve(
    port: np.void,
    now: np.void,
    packets: Records,
    arrivals: NDArray[np.uint32],
    tallies: tuple[Ints, Ints, Records],
    last_ps: int,
    sends: Records | None,
    logged: int,
) -> tuple[bool, int]:
    """Move each packet that fits the buffer on to its next hop.

    Returns whether any did not, and how many `sends` there are now.
    """
    ring, dropped, waits = tallies
    ps_per_bit = port["ps_per_bit"]
    overhead_bits = port["overhead_bits"]
    least_bits = port["least_bits"]
    gap_ps = port["gap_ps"]
    onward_ps = port["onward_ps"]
    free_ps = now["free_ps"]
    oldest = now["oldest"]
    ring_end = now["ring_end"]
    has_dropped = False
    for i in range(len(arrivals)):
        packet = packets[arrivals[i]]
        time = packet["time_ps"]
        if ring_end and ring[oldest] > time:
            dropped[packet["hop"]] += 1
            has_dropped = True
            continue
        start_ps = max(time, free_ps)
        frame_bits = max(np.int64(packet["bits"]), least_bits) + overhead_bits
        done_ps = min(start_ps + int(frame_bits * ps_per_bit + 0.5), UNLIMITED)
        free_ps = done_ps + gap_ps
        if start_ps < last_ps:
            count_wait(waits[packet["hop"]], start_ps - time)
        if sends is not None and now["is_watched"]:
            send = sends[np.uint64(logged)]
            send["arrival_ps"] = time
            send["start_ps"] = start_ps
            send["free_ps"] = free_ps
            send["hop"] = packet["hop"]
            send["bits"] = packet["bits"]
            logged += 1
        if ring_end:
            ring[oldest] = free_ps
            oldest = oldest + ONE if oldest + ONE < ring_end else now["ring_start"]
        packet["time_ps"] = done_ps + onward_ps
        packet["hop"] += 1
    now["free_ps"] = free_ps
    now["oldest"] = oldest
    return has_dropped, logged


@kernel
def _advance(
    layout: tuple[Records, Records, Ints, NDArray[np.uint64]],
    states: Records,
    tallies: tuple[Ints, Ints, Records],
    lanes: Records,
    packets: Records,
    space: SortSpace,
    start_ps: int,
    end_ps: int,
    last_ps: int,
    arrived: tuple[NDArray[np.int32], Ints],
    sends: Records | None,
) -> tuple[int, int, int]:
    """Return how many packets arrived, are left at the start of `packets`, and are in `sends`.

    Where `sends` is None, numba compiles a version without the log.
    """
    ports, hops, port_order, hops_by_port = layout
    logged = 0
    for index in port_order:
        now = states[index]
        own_hops = hops_by_port[now["first_hop"] : now["end_hop"]]
        due = merge_lanes(lanes, own_hops, packets, start_ps, end_ps, space)
        arrivals = space.merged[:due]
        has_dropped, logged = _serve(ports[index], now, packets, arrivals, tallies, last_ps, sends, logged)
        pass_on(lanes, own_hops, packets, has_dropped)

    flows, latencies_ps = arrived
    delivered = np.uint64(0)
    left = np.uint64(0)
    for hop in range(len(hops) - 1, -1, -1):
        lane = lanes[hop]
        if hops[hop]["port"] == len(ports) + SINK:
            find_due(lane, packets, end_ps)
            flow = hops[hop]["flow"]
            for at in range(lane["first"], lane["due"]):
                flows[delivered] = flow
                latencies_ps[delivered] = packets[at]["time_ps"] - packets[at]["sent_ps"]
                delivered += ONE
            lane["first"] = lane["due"]
        for at in range(lane["first"], lane["end"]):
            packets[left] = packets[at]
            left += ONE
    return int(delivered), int(left), logged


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


def _hops_by_port(layout: Layout, order: Ints) -> NDArray[np.uint64]:
    """Return the hops in the order of their ports.

    A port's own order decides ties: first the flows that start there, then those from each port upstream.
    """
    ports = layout.hops["port"]
    ranks = np.zeros(len(layout.ports) + 1, np.int64)
    ranks[order] = 1 + np.arange(len(order))
    return np.lexsort((ranks[np.roll(ports, 1)], ports)).astype(np.uint64)


class FeedForward:
    longest_window_ps = UNLIMITED

    def __init__(self, layout: Layout, order: Ints, last_ps: int, free_ps: Ints, watched_ports: Ints) -> None:
        """`waits` counts the packets that a port begins to send before `last_ps`."""
        self.hops = layout.hops
        self.waits: Records = np.zeros(len(layout.hops), WAITS)
        self.dropped: Ints = np.zeros(len(layout.hops), np.int64)
        self._last_ps = last_ps
        self._layout = (layout.ports, layout.hops, order, _hops_by_port(layout, order))
        self._first_hops = layout.first_hops
        limits = layout.queues["max_packets"][layout.ports["first_queue"]]
        sizes = np.where(limits < UNLIMITED, limits, 0)
        hop_counts = np.bincount(layout.hops["port"])[: len(layout.ports)]
        states = np.zeros(len(layout.ports), _STATE)
        states["free_ps"] = free_ps
        states["is_watched"][watched_ports] = True
        states["ring_end"] = np.where(sizes > 0, np.cumsum(sizes), 0)
        states["ring_start"] = states["oldest"] = np.cumsum(sizes) - sizes
        states["end_hop"] = np.cumsum(hop_counts)
        states["first_hop"] = np.cumsum(hop_counts) - hop_counts
        self._states = states
        self._tallies = (np.zeros(sizes.sum(), np.int64), self.dropped, self.waits)
        self._now_ps = 0
        self._sent = np.zeros(len(layout.first_hops), np.int64)
        self._lanes = np.zeros(len(layout.hops), LANE)
        self._waiting = self._packets = np.empty(0, PACKET)
        self._space = SortSpace.of(0)
        self._flows = np.empty(0, np.int32)
        self._latencies_ps = np.empty(0, np.int64)
        is_watched = np.isin(layout.hops["port"], watched_ports)
        self._watched_hops = np.bincount(layout.hops["flow"][is_watched], minlength=len(layout.first_hops))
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

    def most_sends(self, sent: Ints) -> int:
        """Return how many sends the next window may log, given what the flows have `sent` by its end."""
        if not self._is_watched:
            return 0
        of_waiting = self._watched_hops[self.hops["flow"][self._waiting["hop"]]].sum()
        return int(of_waiting + (sent - self._sent) @ self._watched_hops)

    def advance(self, packets: Records, sent: Ints, end_ps: int) -> tuple[NDArray[np.int32], Ints]:
        """Take new packets and run until `end_ps`. Returns the flow and latency of those that arrive."""
        live = len(packets) + len(self._waiting)
        self._packets = at_least(self._packets, live)
        self._space = self._space.for_at_least(live)
        self._flows = at_least(self._flows, live)
        self._latencies_ps = at_least(self._latencies_ps, live)
        self._sends = at_least(self._sends, self.most_sends(sent))
        fill_lanes(self._lanes, self._first_hops, sent - self._sent, self._waiting, packets, self._packets)
        arrived, left, self._logged = _advance(
            self._layout,
            self._states,
            self._tallies,
            self._lanes,
            self._packets,
            self._space,
            self._now_ps,
            end_ps,
            self._last_ps,
            (self._flows, self._latencies_ps),
            self._sends if self._is_watched else None,
        )
        self._now_ps = end_ps
        self._sent[:] = sent
        self._waiting = self._packets[:left].copy()
        return self._flows[:arrived], self._latencies_ps[:arrived]
