"""A port's gate list (IEEE 802.1Qbv), and the windows in which each of its queues may send.

The list repeats from time 0 of the clock that all offsets share. A frame, with its preamble, starts only if
it ends by the time its gate closes. The gap after it may last longer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hopcast.base.units import PS_PER_S

# What a device has, unless its link says otherwise.
USUAL_QUEUES = 8
MAX_GATE_ENTRIES = 10_000


@dataclass(frozen=True)
class GateEntry:
    duration_s: float
    open_queues: tuple[int, ...]
    """In rising order. All other queues are closed."""

    @cached_property
    def duration_ps(self) -> int:
        return round(self.duration_s * PS_PER_S)


class Window(NamedTuple):
    """It starts within the cycle, and may end in the next."""

    start_ps: int
    end_ps: int

    @property
    def length_ps(self) -> int:
        return self.end_ps - self.start_ps


def cycle_ps(gates: Sequence[GateEntry]) -> int:
    return sum(entry.duration_ps for entry in gates)


def never_closes(gates: Sequence[GateEntry], queue: int) -> bool:
    """That is also so at a port without gates."""
    return all(queue in entry.open_queues for entry in gates)


def windows(gates: Sequence[GateEntry], queue: int) -> list[Window]:
    """Return the queue's windows by their start. Neighbouring entries form one, also across the list's end.

    A queue that `never_closes` has one window of a whole cycle, whose end stops no frame.
    """
    found: list[Window] = []
    start_ps = 0
    for entry in gates:
        end_ps = start_ps + entry.duration_ps
        if queue in entry.open_queues:
            continues = bool(found) and found[-1].end_ps == start_ps
            found.append(Window(found.pop().start_ps if continues else start_ps, end_ps))
        start_ps = end_ps
    if len(found) > 1 and found[0].start_ps == 0 and found[-1].end_ps == start_ps:
        found[-1] = Window(found[-1].start_ps, start_ps + found[0].end_ps)
        del found[0]
    return found


def open_share(gates: Sequence[GateEntry], *queues: int) -> float:
    """Return the share of the time for which the gate of any of these queues is open."""
    if not gates:
        return 1.0
    return cycle_ps(
        [entry for entry in gates if any(queue in entry.open_queues for queue in queues)]
    ) / cycle_ps(gates)


def longest_window_ps(gates: Sequence[GateEntry], queue: int) -> float:
    """A longer frame is never sent, and blocks its queue for good."""
    if never_closes(gates, queue):
        return math.inf
    return max((window.length_ps for window in windows(gates, queue)), default=0)


def delayed(gates: Sequence[GateEntry], later_ps: int) -> tuple[GateEntry, ...]:
    """Return the list of a port at which each gate opens and closes this much later."""
    if not gates:
        return ()
    left_ps = -later_ps % cycle_ps(gates)
    first = []
    last = []
    for entry in gates:
        moved_ps = min(left_ps, entry.duration_ps)
        left_ps -= moved_ps
        if moved_ps:
            last.append(GateEntry(moved_ps / PS_PER_S, entry.open_queues))
        if moved_ps < entry.duration_ps:
            first.append(GateEntry((entry.duration_ps - moved_ps) / PS_PER_S, entry.open_queues))
    return (*first, *last)
