"""The gates as the engine reads them: when a frame next fits, and for how long a gate has been open.

Each queue counts its cycle from the start of one of its windows, so that none lies across the cycle's end.
A question takes one division and a binary search, however far its time is from the last one.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from hopcast.base.inlined import inlined
from hopcast.network import gates
from hopcast.network.gates import GateEntry, Window
from hopcast.network.schedulers.engine_state import NEVER, UNLIMITED, Gates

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


def _next_longer(windows: Sequence[Window]) -> list[int]:
    """Return the index of each window's next longer one. The longest have their own."""
    longer = list(range(len(windows)))
    waiting: list[int] = []
    for index in 2 * longer:
        while waiting and windows[waiting[-1]].length_ps < windows[index].length_ps:
            longer[waiting.pop()] = index
        waiting.append(index)
    return longer


def gate_tables(queues: Iterable[tuple[Sequence[GateEntry], int]]) -> Gates:
    """Return the tables of these queues, each given by its port's list and its number there."""
    gate_rows = []
    window_rows: list[tuple[int, int, int, int]] = []
    for entries, queue in queues:
        closes = not gates.never_closes(entries, queue)
        windows = gates.windows(entries, queue) if closes else []
        origin_ps = windows[0].start_ps if windows else 0
        first = len(window_rows)
        open_ps = 0
        for window, longer in zip(windows, _next_longer(windows), strict=True):
            window_rows.append(
                (window.start_ps - origin_ps, window.end_ps - origin_ps, open_ps, first + longer)
            )
            open_ps += window.length_ps
        cycle_ps = gates.cycle_ps(entries) if closes else 0
        longest_ps = max((window.length_ps for window in windows), default=-1)
        gate_rows.append((cycle_ps, origin_ps, open_ps, longest_ps, first, len(window_rows), 0, 0, 0))
    return Gates(np.array(gate_rows, GATE), np.array(window_rows, WINDOW))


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
