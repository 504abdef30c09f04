"""The event loop with finite transfers: their starts go in, their ends come out, and their pool grows."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopcast.base.errors import HopcastError
from hopcast.network.schedulers.engine_state import NEVER
from hopcast.simulate.engine.events import Events
from hopcast.simulate.engine.layout import PACKET, Records, at_least
from hopcast.simulate.engine.tcp import rings
from hopcast.simulate.engine.tcp.connection import ENDED, NO_SLOT, START, TcpState
from hopcast.simulate.traffic.transfer_starts import Starts

_LEAST_CONNECTIONS = 16
MAX_CONNECTIONS = 250_000


def _extended(array: NDArray[Any], more: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros(more, array.dtype)])


class TransferEvents(Events):
    tcp: TcpState

    def expect(self, starts: Starts) -> Records:
        """Take the starts of the next window. Returns a packet for each, which `advance` must be given."""
        pool = self.tcp.pool
        templates = pool.templates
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
        packets["hop"] = templates["flows_first_hop"][starts.templates]
        return packets

    def take_ended(self) -> Records:
        """Return the transfers that have finished since the last call."""
        totals = self.tcp.pool.totals[0]
        ended = self.tcp.pool.ended[: totals["ended"]]
        totals["ended"] = 0
        return ended

    def unfinished(self) -> Records:
        """Return the transfers that are under way, each with the least time that it will have taken."""
        own = self.tcp.connections[self.tcp.connections["is_under_way"] > 0]
        ended = np.zeros(len(own), ENDED)
        for name in ("flow", "start_ps", "size_bits", "idle_ps"):
            ended[name] = own[name]
        ended["completion_ps"] = np.maximum(self._totals["end_ps"] - own["start_ps"], own["idle_ps"])
        ended["first_link"] = self.hops["port"][own["data_hop"]]
        ended["last_link"] = self.hops["port"][own["data_hop"] + own["hops"] - 1]
        return ended

    def _grow(self) -> None:
        super()._grow()
        tcp = self.tcp
        if not len(tcp.pool.starts):
            return
        rings.make_room(tcp, 1 << tcp.pool.starts["ring_bits"].max())
        if tcp.pool.totals[0]["free_slot"] == NO_SLOT:
            self._add_connections()

    def _add_connections(self) -> None:
        """Each has two leaves of the tree, and hops for the longest path there and back."""
        engine = self._engine
        tcp = self.tcp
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
        port_states["wake_ps"][-2 * more :] = NEVER
        self._totals["leaf_bits"] = len(port_states).bit_length()
        hops = more * len(tcp.pool.idle_free_ps)
        self._engine = engine._replace(
            hops=_extended(engine.hops, hops),
            port_states=port_states,
            flow_queues=_extended(engine.flow_queues, hops if len(engine.flow_queues) else 0),
            tree=np.full(2 << self._totals["leaf_bits"], math.inf),
            dropped=_extended(engine.dropped, hops),
            waits=_extended(engine.waits, hops),
            copy_hops=None if engine.copy_hops is None else _extended(engine.copy_hops, hops),
        )
