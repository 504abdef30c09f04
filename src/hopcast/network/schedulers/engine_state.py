"""The event loop's memory, as a scheduler's compiled functions get it.

`simulate/engine/layout.py` and `simulate/engine/state.py` list the fields of its records.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Floats, Ints
from hopcast.base.inlined import inlined

UNLIMITED = 2**62
Row = np.uint32
NEVER = 2**63 - 1
NONE = np.uint32(0)  # row 0 of the pool is no packet: it never arrives, and its tag is infinite


class Gates(NamedTuple):
    """`gate_times.py` lists their fields."""

    of_queues: NDArray[np.void]
    windows: NDArray[np.void]


class Engine(NamedTuple):
    ports: NDArray[np.void]
    queues: NDArray[np.void]
    hops: NDArray[np.void]
    port_states: NDArray[np.void]
    queue_states: NDArray[np.void]
    flow_queues: NDArray[np.void]
    """Of `fq-codel`."""
    shared_buffers: NDArray[np.void]
    pool: NDArray[np.void]
    bookings: NDArray[np.void]
    """Of FIFO ports in a network with TCP. The first is none, and never ends."""
    tree: Floats
    """A tournament tree that finds the earliest event. Each port and each end of TCP is a leaf."""
    totals: NDArray[np.void]
    """One record."""
    dropped: Ints
    waits: NDArray[np.void]
    arrived_flows: NDArray[np.int32]
    arrived_ps: Ints
    sends: NDArray[np.void]
    """What the watched ports have sent in this window."""
    gates: Gates | None
    copy_hops: Ints | None
    """By hop, where a multicast packet is copied to. Both are None in a network that needs neither."""


@inlined
def release(engine: Engine, row: Row) -> None:
    totals = engine.totals[0]
    engine.pool[row]["next"] = totals["unused_row"]
    engine.pool[row]["bits"] = 0
    totals["unused_row"] = row
    totals["pooled"] -= 1


@inlined
def drop(engine: Engine, row: Row) -> None:
    engine.dropped[engine.pool[row]["hop"]] += 1
    release(engine, row)
