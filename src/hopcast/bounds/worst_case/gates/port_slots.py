"""A queue's slots and closures, from its port's gate list and the sizes of the frames there."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hopcast.bounds.worst_case.arrivals import (
    UNLIMITED,
    Arrivals,
    Bucket,
)
from hopcast.bounds.worst_case.curves import Line
from hopcast.bounds.worst_case.gates.closures import Closures
from hopcast.bounds.worst_case.gates.slots import Blocker, Slots, blocking_of_slots_ps, narrowed, widened
from hopcast.bounds.worst_case.ports import Port
from hopcast.bounds.worst_case.repeating import Spans


class Sizes(NamedTuple):
    """What is known of the frames that fill a queue's slots."""

    guard_ps: float
    """The longest that must fit before a slot ends."""
    least_ps: float
    """The shortest, if a slot sends a whole number of them. Otherwise 0."""
    own_ps: float = math.inf
    """The shortest of the queue itself, if a slot is to send all that fits it together."""


def window_blockers(port: Port, queues: Sequence[int], error_ps: float = 0.0) -> list[Blocker]:
    """Return these lower classes as frames that may be sent whenever their gates may be open."""
    longest_ps: dict[Spans | None, float] = defaultdict(float)
    for number in queues:
        windows = port.windows(number)
        longest_ps[windows] = max(longest_ps[windows], port.queues[number].longest_ps)
    return [
        Blocker(frame_ps, () if windows is None else (widened(windows, port.gap_ps + error_ps),))
        for windows, frame_ps in longest_ps.items()
        if windows is None or len(windows)
    ]


def slots_of(port: Port, queue: int, uncounted: Sequence[int], error_ps: float = 0.0) -> Slots | None:
    """Return None if it is open all the time. The `uncounted` higher queues must close at some time."""
    own = port.windows(queue)
    windows = dict.fromkeys(port.windows(number) for number in uncounted)
    taken = [widened(spans, port.gap_ps + error_ps) for spans in windows if spans]
    if own is None and not taken:
        return None
    return Slots(None if own is None else narrowed(own, error_ps), taken, port.gap_ps)


def ways_to_count(
    port: Port, queue: int, limited: Sequence[int], among: Sequence[int]
) -> Iterator[list[int]]:
    """Yield which of the higher queues `among` are to count by their traffic, and not by their windows.

    One that is open whenever this queue is has to, so there is no way unless that is `limited`.
    """
    throughout = [number for number in among if port.is_open_throughout(number, queue)]
    if set(throughout) <= set(limited):
        yield throughout
        if len(limited) > len(throughout):
            yield list(limited)


def gate_closures(port: Port, queue: int) -> Closures | None:
    windows = port.windows(queue)
    if windows is not None and windows not in port.kept:
        port.kept[windows] = Closures.of_gate(windows)
    return port.kept.get(windows)


def queue_closures(
    port: Port, queue: int, counted: Sequence[int], sizes: Sizes, in_open_time: bool
) -> Arrivals:
    """Return what the queue loses to its gate, to lower frames and to the other higher ones' windows."""
    blockers = window_blockers(port, [number for number in port.queues if number > queue])
    slots = slots_of(
        port, queue, [number for number in port.queues if number < queue and number not in counted]
    )
    if slots is None:
        return Bucket(Line(max((blocker.longest_ps for blocker in blockers), default=0.0), 0.0))
    if not slots:
        return Bucket(UNLIMITED)
    numbers = np.arange(len(slots))
    starts_ps = np.maximum(slots.ready_ps(numbers, blockers), slots.ends[numbers - 1])
    lasts_ps = slots.last_start_ps(numbers, sizes.guard_ps)
    is_sure = lasts_ps >= starts_ps
    if not is_sure.any():
        return Bucket(UNLIMITED)
    starts_ps = starts_ps[is_sure]
    lasts_ps = lasts_ps[is_sure]
    blocking_ps = blocking_of_slots_ps(blockers, starts_ps, lasts_ps)
    frames = (lasts_ps - starts_ps) // sizes.guard_ps + 1
    sent_ps = np.maximum(lasts_ps - starts_ps + 1, frames * sizes.least_ps)
    windows = port.windows(queue)
    if in_open_time and windows is not None:
        starts_ps = windows.within_ps(starts_ps)
        sent_ps = np.minimum(sent_ps, windows.within_ps(slots.ends[numbers[is_sure]]) - starts_ps)
        overs_ps = windows.within_ps(lasts_ps + 1)
        return Closures(starts_ps, sent_ps, sent_ps, overs_ps, blocking_ps, windows.total_ps)
    reaches_ps = np.maximum(sent_ps, slots.last_start_ps(numbers[is_sure], sizes.own_ps) - starts_ps + 1)
    return Closures(starts_ps, sent_ps, reaches_ps, lasts_ps + 1, blocking_ps, slots.cycle_ps)


def has_sure_slot(port: Port, queue: int) -> bool:
    """Return whether its largest frame fits some window even after a frame that has started before that."""
    sizes = Sizes(port.queues[queue].longest_ps, 0.0)
    return queue_closures(port, queue, port.open_with(queue), sizes, in_open_time=False).line != UNLIMITED
