"""The general way to carry packets: the event loop, with the memory that it needs."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.units import PS_PER_S
from hopcast.network.schedulers import GATED, fq_codel, gate_times
from hopcast.network.schedulers.engine_state import NEVER, Engine
from hopcast.network.scheduling import Place
from hopcast.simulate.engine.bookings import BOOKING
from hopcast.simulate.engine.disciplines import CODES, USUAL
from hopcast.simulate.engine.event_loop import carry
from hopcast.simulate.engine.layout import PACKET, SEND, Layout, Records
from hopcast.simulate.engine.sorting import SortSpace, sort_by_time
from hopcast.simulate.engine.state import KEY_BIT, PORT_STATE, QUEUE_STATE, ROW, TOTALS, WAITS
from hopcast.simulate.engine.tcp import rings
from hopcast.simulate.engine.tcp.connection import TcpState

# The room that TCP's packets and the log of sends get at first.
_LEAST_ROOM = 1024


class Backlog(NamedTuple):
    wait_s: float
    """Of its oldest packet so far."""
    lasted_s: float
    """Since its queue last ran empty."""


class Events:
    def __init__(
        self,
        layout: Layout,
        last_ps: int,
        timed_ps: int,
        free_ps: Ints,
        seeds: Ints,
        tcp: TcpState | None,
        watched_ports: Ints,
        clock_ps: int = 0,
    ) -> None:
        """A packet that arrives from `last_ps` on is not counted. `free_ps` and `seeds` are by port.

        `waits` counts the packets that a port begins to send before `timed_ps`.
        `clock_ps` is what the shared clock shows at the start.
        """
        ports = len(layout.ports)
        port_states = np.zeros(ports + 2 * len(layout.first_return_hops), PORT_STATE)
        port_states["turn"][:ports] = layout.ports["first_queue"]
        port_states["free_ps"][:ports] = free_ps
        port_states["random"][:ports] = seeds
        port_states["is_watched"][watched_ports] = True
        port_states["wake_ps"] = NEVER
        if tcp:
            port_states["wake_ps"][tcp.connections["sender_leaf"]] = 0
            port_states["free_ps"][tcp.connections["receiver_leaf"]] = NEVER
        leaf_bits = len(port_states).bit_length()
        totals = np.zeros(1, TOTALS)
        totals["last_ps"] = last_ps
        totals["timed_ps"] = timed_ps
        totals["leaf_bits"] = leaf_bits
        totals["has_direct_hops"] = layout.hops["is_direct"].any()
        self._copies = layout.copies
        if layout.copies:
            totals["most_copies"] = np.count_nonzero(layout.copies.next_hops)
        pool = np.zeros(1, ROW)
        pool["time_ps"] = NEVER
        pool["tag"] = math.inf
        bookings = np.zeros(1, BOOKING)
        bookings["free_ps"] = NEVER
        has_fq_codel = CODES["fq-codel"] in layout.ports["discipline"]
        self._engine = Engine(
            ports=layout.ports,
            queues=layout.queues,
            hops=layout.hops,
            port_states=port_states,
            queue_states=np.zeros(len(layout.queues), QUEUE_STATE),
            flow_queues=fq_codel.flow_queues(len(layout.hops) + len(layout.queues) if has_fq_codel else 0),
            shared_buffers=layout.shared_buffers.copy(),
            pool=pool,
            bookings=bookings,
            tree=np.full(2 << leaf_bits, math.inf),
            totals=totals,
            dropped=np.zeros(len(layout.hops), np.int64),
            waits=np.zeros(len(layout.hops), WAITS),
            arrived_flows=np.empty(0, np.int32),
            arrived_ps=np.empty(0, np.int64),
            sends=np.empty(_LEAST_ROOM, SEND),
            gates=layout.gates and gate_times.starting_at(layout.gates, clock_ps),
            copy_hops=layout.copies.next_hops if layout.copies else None,
        )
        self._totals = totals[0]
        self.tcp = tcp
        is_usual = np.isin(layout.ports["discipline"], [CODES[name] for name in USUAL]).all()
        has_extras = len(watched_ports) or len(layout.shared_buffers) or layout.copies
        is_plain = is_usual and layout.has_plain_wires and not has_extras
        self._extended = None if is_plain else True
        self._waiting = np.empty(0, PACKET)  # still inside their source node
        self._space = SortSpace.of(0)

    @property
    def hops(self) -> Records:
        """The layout's, and then those of the transfers that are under way."""
        return self._engine.hops

    @property
    def dropped(self) -> Ints:
        return self._engine.dropped

    @property
    def waits(self) -> Records:
        return self._engine.waits

    @property
    def longest_window_ps(self) -> int:
        return (KEY_BIT >> int(self._totals["leaf_bits"])) - 1

    @property
    def in_flight(self) -> int:
        return self._held + len(self._waiting)

    @property
    def _held(self) -> int:
        """A packet may have a row, a booking, or both."""
        return int(max(self._totals["pooled"], self._totals["booked"]))

    def in_flight_hops(self) -> NDArray[np.uint32]:
        """A multicast packet on its way to a node also counts for each copy that it will get there."""
        pool = self._engine.pool[self._engine.pool["bits"] > 0]
        is_coming = pool["time_ps"] >= self._totals["end_ps"]
        coming = np.concatenate([pool["hop"][is_coming], self._waiting["hop"]])
        if self._copies:
            coming = self._copies.with_coming_copies(coming).astype(np.uint32)
        return np.concatenate([pool["hop"][~is_coming], coming])

    def backlogs(self) -> dict[Place, Backlog]:
        """Return those of the gated ports' queues that hold packets."""
        engine = self._engine
        found: dict[Place, Backlog] = {}
        if engine.gates is None:
            return found
        now_ps = int(self._totals["end_ps"])
        for link in np.flatnonzero(engine.ports["discipline"] == CODES[GATED.name]).tolist():
            first, end = engine.ports[["first_queue", "end_queue"]][link].tolist()
            for queue in range(first, end):
                if head := engine.queue_states[queue]["head"]:
                    wait_ps = now_ps - int(engine.pool[head]["time_ps"])
                    lasted_ps = now_ps - int(engine.gates.of_queues[queue]["emptied_ps"])
                    found[link, queue - first] = Backlog(wait_ps / PS_PER_S, lasted_ps / PS_PER_S)
        return found

    def sends(self) -> Records:
        """Return what the watched ports began to send in the last window."""
        return self._engine.sends[: self._totals["logged"]]

    def advance(self, packets: Records, sent: Ints, end_ps: int) -> tuple[NDArray[np.int32], Ints]:
        """Take new packets and run until `end_ps`. Returns the flow and latency of those that arrive."""
        totals = self._totals
        if len(self._waiting):
            packets = np.concatenate([self._waiting, packets])
        totals["start_ps"] = totals["end_ps"]
        totals["taken"] = 0
        totals["arrived"] = 0
        totals["logged"] = 0
        live = self._held + len(packets)
        self._make_room(live, live)
        packets = self._in_order(packets)
        while totals["start_ps"] < end_ps:  # more connections make the longest window shorter
            totals["end_ps"] = min(end_ps, totals["start_ps"] + self.longest_window_ps)
            if carry(self._extended, self._engine.copy_hops, self._engine, self.tcp, packets):
                totals["start_ps"] = totals["end_ps"]
                continue
            self._grow()
        self._waiting = packets[totals["taken"] :].copy()
        return self._engine.arrived_flows[: totals["arrived"]], self._engine.arrived_ps[: totals["arrived"]]

    def _in_order(self, packets: Records) -> Records:
        count = len(packets)
        if not count:
            return packets
        self._space = self._space.for_at_least(count)
        times_ps = self._space.times_ps[:count]
        times_ps[:] = packets["time_ps"]
        sort_by_time(self._space, count, self._totals["start_ps"], times_ps.max())
        return packets.take(self._space.order[:count])

    def _grow(self) -> None:
        """Make room for the loop to go on."""
        room = _LEAST_ROOM + int(self._totals["most_copies"])
        self._make_room(self._held + room, int(self._totals["arrived"]) + room)
        if self.tcp and (leaf := self._totals["leaf_with_full_ring"]):
            rings.enlarge(self.tcp, self.tcp.connections[(leaf - len(self._engine.ports)) // 2])
            self._totals["leaf_with_full_ring"] = 0

    def _lengthen(self, rows: Records, first_unused: str, length: int) -> None:
        """Add rows, and link them into the list of unused ones, which this field of the totals starts."""
        old = len(rows)
        rows.resize(length, refcheck=False)
        rows["next"][old:] = np.append(np.arange(old + 1, length), self._totals[first_unused])
        self._totals[first_unused] = old

    def _make_room(self, pooled: int, arrivals: int) -> None:
        """The arrays grow in place, and keep their content."""
        engine = self._engine
        if len(engine.pool) <= pooled:
            new = pooled * 5 // 4 + 1
            self._lengthen(engine.pool, "unused_row", new)
            if self.tcp:
                self._lengthen(engine.bookings, "unused_booking", new)
                self.tcp.headers.resize(new, refcheck=False)
        while len(engine.sends) < self._totals["logged"] + self._totals["most_copies"] + _LEAST_ROOM:
            engine.sends.resize(2 * len(engine.sends), refcheck=False)
        if len(engine.arrived_ps) < arrivals:
            engine.arrived_flows.resize(arrivals * 5 // 4, refcheck=False)
            engine.arrived_ps.resize(arrivals * 5 // 4, refcheck=False)
