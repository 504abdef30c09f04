"""The gates as the engine reads them: when a frame next fits, and for how long a gate has been open.

Each queue counts its cycle from the start of one of its windows, so that none lies across the cycle's end.
A question takes one division and a binary search, however far its time is from the last one.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NEVER, UNLIMITED, Gates
from hopcast.network.schedulers.scheduler import Port

GATE = np.dtype(
    [
        ("cycle_ps", "i8"),  # 0 if it never closes
        ("origin_ps", "i8"),  # when one of its cycles starts
        ("open_ps", "i8"),  # in each cycle
        ("longest_ps", "i8"),  # of its windows
        ("first_window", "i8"),
        ("end_window", "i8"),
        # The queue's head may start from `ready_ps` until just before `stale_ps`, as `gated.py` last found.
        ("ready_ps", "i8"),
        ("stale_ps", "i8"),
        ("emptied_ps", "i8"),  # when the queue last ran empty
    ]
)
WINDOW = np.dtype(
    [
        ("start_ps", "i8"),
        ("end_ps", "i8"),
        ("open_before_ps", "i8"),  # in its cycle
        ("longer", "i8"),  # the next window that is longer, which may lie in the next cycle
    ]
)


def _next_longer(lengths_ps: list[int]) -> list[int]:
    """Return the index of each window's next longer one. The longest have their own."""
    longer = list(range(len(lengths_ps)))
    waiting: list[int] = []
    for index in 2 * longer:
        while waiting and lengths_ps[waiting[-1]] < lengths_ps[index]:
            longer[waiting.pop()] = index
        waiting.append(index)
    return longer


def gate_tables(ports: Sequence[Port]) -> Gates:
    """Return the tables of all queues of these ports, in their order."""
    queues = [(port, queue) for port in ports for queue in range(len(port.weights))]
    of_queues = np.zeros(len(queues), GATE)
    windows = [np.zeros(0, WINDOW)]
    first = 0
    for gate, (port, queue) in zip(of_queues, queues, strict=True):
        if not port.gates or port.window_shares.never_closes(queue):
            continue
        starts_ps, ends_ps = port.window_shares.edges_ps[queue]
        lengths_ps = ends_ps - starts_ps
        gate["cycle_ps"] = port.window_shares.cycle_ps
        gate["origin_ps"] = starts_ps[0] if len(starts_ps) else 0
        gate["open_ps"] = lengths_ps.sum()
        gate["longest_ps"] = lengths_ps.max(initial=-1)
        gate["first_window"] = first
        gate["end_window"] = first + len(lengths_ps)
        own = np.zeros(len(lengths_ps), WINDOW)
        own["start_ps"] = starts_ps - gate["origin_ps"]
        own["end_ps"] = ends_ps - gate["origin_ps"]
        own["open_before_ps"] = lengths_ps.cumsum() - lengths_ps
        own["longer"] = np.add(first, _next_longer(lengths_ps.tolist()))
        windows.append(own)
        first += len(own)
    return Gates(of_queues, np.concatenate(windows))


def starting_at(tables: Gates, clock_ps: int) -> Gates:
    """Return the tables for one run, at whose start the shared clock shows this time."""
    of_queues = tables.of_queues.copy()
    of_queues["origin_ps"] -= clock_ps
    return tables._replace(of_queues=of_queues)


@inlined
def _last_up_to(values: NDArray[np.int64], gate: np.void, value: int) -> int:
    """Return the gate's last window whose entry in `values` is at most this. Its first has 0."""
    index = gate["first_window"]
    left = gate["end_window"] - index
    while left > 1:  # without a branch to mispredict
        half = left >> 1
        index += half * (values[np.uint64(index + half)] <= value)
        left -= half
    return index


@inlined
def next_fit_ps(tables: Gates, gate: np.void, time: int, frame_ps: int) -> tuple[int, int]:
    """Return when a frame can first start from this time on, and when it no longer fits that window."""
    if gate["cycle_ps"] == 0:
        return time, NEVER
    if frame_ps > gate["longest_ps"]:
        return NEVER, NEVER
    windows = tables.windows
    within_ps = (time - gate["origin_ps"]) % gate["cycle_ps"]
    cycle_start_ps = time - within_ps
    index = _last_up_to(windows["start_ps"], gate, within_ps)
    following = index + 1 if index + 1 < gate["end_window"] else gate["first_window"]
    while time + frame_ps > cycle_start_ps + windows[index]["end_ps"]:
        if following <= index:
            cycle_start_ps += gate["cycle_ps"]
        index = following
        following = windows[index]["longer"]
        time = cycle_start_ps + windows[index]["start_ps"]
    return time, cycle_start_ps + windows[index]["end_ps"] - frame_ps + 1


@inlined
def open_until_ps(tables: Gates, gate: np.void, time: int) -> int:
    """Return for how long a gate that closes has been open, from its origin until this time."""
    cycles, within_ps = divmod(time - gate["origin_ps"], gate["cycle_ps"])
    window = tables.windows[_last_up_to(tables.windows["start_ps"], gate, within_ps)]
    in_window_ps = min(within_ps, window["end_ps"]) - window["start_ps"]
    return cycles * gate["open_ps"] + window["open_before_ps"] + in_window_ps


@inlined
def when_open_for_ps(tables: Gates, gate: np.void, open_ps: int) -> int:
    """Return the time within a window at which `open_until_ps` is this much."""
    cycles, within_ps = divmod(open_ps, gate["open_ps"])
    window = tables.windows[_last_up_to(tables.windows["open_before_ps"], gate, within_ps)]
    cycle_start_ps = gate["origin_ps"] + min(cycles, UNLIMITED // gate["cycle_ps"]) * gate["cycle_ps"]
    return cycle_start_ps + window["start_ps"] + within_ps - window["open_before_ps"]
