"""The room for the connections' rings, which grows as their windows do.

Many flows share what their path can hold. A ring of that size for each would take gigabytes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.errors import HopcastError
from hopcast.simulate.engine.tcp.connection import TcpState

MAX_RING_SLOTS = 1 << 28
_SPARE_SLOTS = 1024
_GROWTH = 4


def make_room(tcp: TcpState, slots: int) -> None:
    """Leave room for this many more slots. The arrays grow in place, and keep their content."""
    needed = tcp.pool.totals[0]["ring_slots"] + slots
    if needed > MAX_RING_SLOTS:
        raise HopcastError(
            f"the windows of the TCP connections can hold over {MAX_RING_SLOTS // 2:,} segments together, "
            "which is the limit. Give their links buffers, or give transfers a max_window."
        )
    if needed > len(tcp.scoreboard):
        for ring in (tcp.scoreboard, tcp.sendings, tcp.arrived, tcp.sacks):
            ring.resize(needed * 5 // 4 + _SPARE_SLOTS, refcheck=False)


def enlarge(tcp: TcpState, own: np.void) -> None:
    """Move a bulk flow to larger rings."""
    slots = min(_GROWTH * (own["ring_mask"] + 1), own["max_window"] + 1)
    make_room(tcp, slots)
    start = tcp.pool.totals[0]["ring_slots"]

    def move(ring: NDArray[Any], numbers: Ints) -> None:
        ring[start + numbers % slots] = ring[own["ring_start"] + (numbers & own["ring_mask"])]

    for ring in (tcp.scoreboard, tcp.sendings, tcp.arrived):
        move(ring, np.arange(own["oldest"], own["next_new"]))
    move(tcp.sacks, np.arange(own["sacks_read"], own["sacks_written"]))
    own["ring_start"] = start
    own["ring_mask"] = slots - 1
    tcp.pool.totals[0]["ring_slots"] += slots
