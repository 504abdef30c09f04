"""The general way to carry packets: the event loop, with the memory that it needs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.errors import HopcastError
from hopcast.network.schedulers import fq_codel
from hopcast.network.schedulers.engine_state import NEVER, Engine
from hopcast.simulate.engine.disciplines import CODES, USUAL
from hopcast.simulate.engine.event_loop import carry
from hopcast.simulate.engine.feed_forward import sort_by_time
from hopcast.simulate.engine.layout import PACKET, SEND, Layout, Records, at_least
from hopcast.simulate.engine.state import KEY_BIT, PORT_STATE, QUEUE_STATE, ROW, TOTALS, WAITS
from hopcast.simulate.engine.tcp.connection import ENDED, NO_SLOT, START, TcpState
from hopcast.simulate.engine.tcp.opening import MAX_RING_SLOTS
from hopcast.simulate.traffic.transfer_starts import Starts

# The room that TCP's packets and the log of sends get at first.
_LEAST_ROOM = 1024
_LEAST_CONNECTIONS = 16
MAX_CONNECTIONS = 250_000


def _extended(array: NDArray[Any], more: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros(more, array.dtype)])


class Events:
    def __init__(
        self,
        layout: Layout,
        last_ps: int,
        free_ps: Ints,
        seeds: Ints,
        tcp: TcpState | None,
        watched_ports: Ints,
    ) -> None:
        """A packet that arrives from `last_ps` on is not counted. `free_ps` and `seeds` are by port."""
        ports = len(layout.ports)
        port_states = np.zeros(ports + 2 * len(layout.first_return_hops), PORT_STATE)
        port_states["turn"][:ports] = layout.ports["first_queue"]
        port_states["free_ps"][:ports] = free_ps
        port_states["random"][:ports] = seeds
        port_states["is_watched"][watched_ports] = True
        if tcp:
            port_states["free_ps"][tcp.connections["sender_leaf"]] = 0
            port_states["free_ps"][tcp.connections["receiver_leaf"]] = NEVER
        leaf_bits = len(port_states).bit_length()
        totals = np.zeros(1, TOTALS)
        totals["last_ps"] = last_ps
        totals["leaf_bits"] = leaf_bits
        pool = np.zeros(1, ROW)
        pool["time_ps"] = NEVER
        pool["tag"] = math.inf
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
            tree=np.full(2 << leaf_bits, math.inf),
            totals=totals,
            dropped=np.zeros(len(layout.hops), np.int64),
            waits=np.zeros(len(layout.hops), WAITS),
            arrived_flows=np.empty(0, np.int32),
            arrived_ps=np.empty(0, np.int64),
            sends=np.empty(_LEAST_ROOM, SEND),
        )
        self._totals = totals[0]
        self.tcp = tcp
        self._first_hops = layout.first_hops
        is_usual = np.isin(layout.ports["discipline"], [CODES[name] for name in USUAL]).all()
        has_extras = tcp or len(watched_ports) or len(layout.shared_buffers)
        is_plain = is_usual and layout.has_plain_wires and not has_extras
        self._extended = None if is_plain else True
        self._waiting = np.empty(0, PACKET)  # still inside their source node
        self._ranks = np.empty(0, np.uint32)
        self._buckets = np.empty(0, np.uint32)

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
        return int(self._totals["pooled"]) + len(self._waiting)

    def in_flight_hops(self) -> NDArray[np.uint32]:
        pool = self._engine.pool
        return np.concatenate([pool["hop"][pool["bits"] > 0], self._waiting["hop"]])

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
        live = int(totals["pooled"]) + len(packets)
        self._make_room(live, live)
        packets = self._in_order(packets)
        while totals["start_ps"] < end_ps:  # more connections make the longest window shorter
            totals["end_ps"] = min(end_ps, totals["start_ps"] + self.longest_window_ps)
            if carry(self._extended, self._engine, self.tcp, packets):
                totals["start_ps"] = totals["end_ps"]
                continue
            self._make_room(int(totals["pooled"]) + _LEAST_ROOM, int(totals["arrived"]) + _LEAST_ROOM)
            self._make_room_for_transfers()
        self._waiting = packets[totals["taken"] :].copy()
        return self._engine.arrived_flows[: totals["arrived"]], self._engine.arrived_ps[: totals["arrived"]]

    def _in_order(self, packets: Records) -> Records:
        count = len(packets)
        if not count:
            return packets
        self._ranks = at_least(self._ranks, count)
        self._buckets = at_least(self._buckets, 2 * count + 2)
        scratch = self._engine.arrived_ps
        sort_by_time(
            packets, self._totals["start_ps"], packets["time_ps"].max(), self._ranks, scratch, self._buckets
        )
        return packets.take(self._ranks[:count])

    def _make_room(self, pooled: int, arrivals: int) -> None:
        """The arrays grow in place, and keep their content."""
        engine = self._engine
        if (old := len(engine.pool)) <= pooled:
            new = pooled * 5 // 4 + 1
            engine.pool.resize(new, refcheck=False)
            engine.pool["next"][old:] = np.append(np.arange(old + 1, new), self._totals["unused_row"])
            self._totals["unused_row"] = old
            if self.tcp:
                self.tcp.headers.resize(new, refcheck=False)
        if len(engine.sends) < self._totals["logged"] + _LEAST_ROOM:
            engine.sends.resize(2 * len(engine.sends), refcheck=False)
        if len(engine.arrived_ps) < arrivals:
            engine.arrived_flows.resize(arrivals * 5 // 4, refcheck=False)
            engine.arrived_ps.resize(arrivals * 5 // 4, refcheck=False)

    def expect(self, starts: Starts) -> Records:
        """Take the starts of the next window. Returns a packet for each, which `advance` must be given."""
        assert self.tcp
        pool = self.tcp.pool
        templates = pool.templates[["flow", "segment_bits", "headers_bits", "max_window"]]
        payload_bits = (templates["segment_bits"] - templates["headers_bits"])[starts.templates]
        records = np.zeros(len(starts.times_ps), START)
        records["template"] = starts.templates
        records["size_bits"] = starts.size_bits
        records["segments"] = -(-starts.size_bits // payload_bits)
        _, records["ring_bits"] = np.frexp(
            np.minimum(records["segments"], templates["max_window"][starts.templates])
        )
        records["random"] = starts.seeds
        ended = at_least(pool.ended, len(self.tcp.connections) + len(records))
        self.tcp = self.tcp._replace(pool=pool._replace(starts=records, paths=starts.paths, ended=ended))
        packets = np.ones(len(records), PACKET)
        packets["time_ps"] = starts.times_ps
        packets["sent_ps"] = np.arange(len(records))
        packets["hop"] = self._first_hops[templates["flow"]][starts.templates]
        return packets

    def take_ended(self) -> Records:
        """Return the transfers that have finished since the last call."""
        assert self.tcp
        totals = self.tcp.pool.totals[0]
        ended = self.tcp.pool.ended[: totals["ended"]]
        totals["ended"] = 0
        return ended

    def unfinished(self) -> Records:
        """Return the transfers that are under way, each with the least time that it will have taken."""
        assert self.tcp
        own = self.tcp.connections[self.tcp.connections["is_under_way"] > 0]
        ended = np.zeros(len(own), ENDED)
        for name in ("flow", "start_ps", "size_bits", "idle_ps"):
            ended[name] = own[name]
        ended["completion_ps"] = np.maximum(self._totals["end_ps"] - own["start_ps"], own["idle_ps"])
        ended["first_link"] = self.hops["port"][own["data_hop"]]
        ended["last_link"] = self.hops["port"][own["data_hop"] + own["hops"] - 1]
        return ended

    def _make_room_for_transfers(self) -> None:
        tcp = self.tcp
        if not tcp or not len(tcp.pool.starts):
            return
        totals = tcp.pool.totals[0]
        needed = totals["ring_slots"] + (1 << tcp.pool.starts["ring_bits"].max())
        if needed > MAX_RING_SLOTS:
            raise HopcastError(
                f"the windows of the transfers under way can hold over {MAX_RING_SLOTS // 2:,} segments "
                "together, which is the limit. Give them a max_window, or give their links buffers."
            )
        if needed > len(tcp.scoreboard):
            for ring in (tcp.scoreboard, tcp.sendings, tcp.arrived, tcp.sacks):
                ring.resize(needed * 5 // 4 + _LEAST_ROOM, refcheck=False)
        if totals["free_slot"] == NO_SLOT:
            self._add_connections(tcp)

    def _add_connections(self, tcp: TcpState) -> None:
        """Each has two leaves of the tree, and hops for the longest path there and back."""
        engine = self._engine
        old = len(tcp.connections)
        if old >= MAX_CONNECTIONS:
            raise HopcastError(
                f"over {MAX_CONNECTIONS:,} transfers are under way at once, which is the limit. "
                "They start faster than the network carries them."
            )
        more = min(max(old // 2, _LEAST_CONNECTIONS), MAX_CONNECTIONS - old)
        self.tcp = tcp._replace(connections=_extended(tcp.connections, more))
        self.tcp.connections["next_free"][old:] = [*range(old + 1, old + more), NO_SLOT]
        tcp.pool.totals["free_slot"] = old
        port_states = _extended(engine.port_states, 2 * more)
        port_states["free_ps"][-2 * more :] = NEVER
        self._totals["leaf_bits"] = len(port_states).bit_length()
        hops = more * len(tcp.pool.idle_free_ps)
        self._engine = engine._replace(
            hops=_extended(engine.hops, hops),
            port_states=port_states,
            flow_queues=_extended(engine.flow_queues, hops if len(engine.flow_queues) else 0),
            tree=np.full(2 << self._totals["leaf_bits"], math.inf),
            dropped=_extended(engine.dropped, hops),
            waits=_extended(engine.waits, hops),
        )
