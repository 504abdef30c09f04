"""A port's gate list, from its slots.

The gated queues are open in the windows, and all other queues in the openings between them. A gated queue is
also closed while its frame is held.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from hopcast.base.arrays import Flags, Ints
from hopcast.base.units import PS_PER_S
from hopcast.network.gates import MAX_GATE_ENTRIES, GateEntry
from hopcast.schedule.placement.intervals import folded, gaps
from hopcast.schedule.placement.ports import ENDS, ENTERS, OPENS, PERIOD, QUEUE, STREAM, Port

# Few devices hold a longer list, so one must gain this share of the time for the other traffic.
_USUAL_ENTRIES = 1024
_LONG_LIST_GAIN = 0.05


@dataclass(frozen=True)
class GateList:
    port: Port
    ends: Ints
    """Of the entries. The first starts at 0."""
    masks: Ints
    """For each entry, a bit for each open queue."""

    @property
    def entries(self) -> tuple[GateEntry, ...]:
        masks = self.masks.tolist()
        queues = range(len(self.port.link.queues))
        opened = {mask: tuple(queue for queue in queues if mask >> queue & 1) for mask in set(masks)}
        durations_s = (np.diff(self.ends, prepend=0) / PS_PER_S).tolist()
        return tuple(map(GateEntry, durations_s, map(opened.get, masks)))  # type: ignore[arg-type]

    def _spans(self, chosen: Flags) -> tuple[Ints, Ints]:
        """Return the stretches of time between these entries."""
        cycle = int(self.ends[-1])
        if not chosen.any():
            return np.array([0]), np.array([cycle])
        return gaps(np.append(0, self.ends[:-1])[chosen], self.ends[chosen], cycle)

    @cached_property
    def room(self) -> float:
        """The share of the time in which the other traffic is sure to be sent, if it waits."""
        others = self.port.others
        wanted = sum(1 << queue for queue in others.queues)
        if not wanted:
            return 1.0
        starts, ends = self._spans(self.masks & wanted != wanted)
        spare = ends - starts - others.largest_ps
        return float(np.maximum(spare[spare >= 0], others.smallest_ps).sum() / self.ends[-1])

    def _ever(self, chosen: Flags, starts: Ints, ends: Ints, periods: Ints) -> bool:
        """Return whether any of these repeating intervals overlaps any of the chosen entries."""
        cycle = int(self.ends[-1])
        starts, ends, _ = folded(starts, ends, periods, cycle)
        so_far = np.append(0, np.cumsum(np.diff(self.ends, prepend=0) * chosen))

        def chosen_until(times: Ints) -> Ints:
            turns, within = np.divmod(times, cycle)
            entries = np.searchsorted(self.ends, within, side="right")
            return turns * so_far[-1] + so_far[entries + 1] - (self.ends[entries] - within) * chosen[entries]

        return bool((chosen_until(ends) > chosen_until(starts)).any())

    @property
    def serves_slots(self) -> bool:
        """Whether each frame has its window to itself, and is held until then."""
        rivals = sum(1 << queue for queue in self.port.others.queues)
        for queue in np.unique(self.port.slots[:, QUEUE]).tolist():
            slots = self.port.slots[self.port.slots[:, QUEUE] == queue]
            held = _held(slots)
            is_open = self.masks >> queue & 1 == 1
            unfit = ~is_open | (self.masks & rivals > 0)
            if self._ever(unfit, slots[:, OPENS], slots[:, ENDS] - self.port.gap_ps, slots[:, PERIOD]):
                return False
            if self._ever(is_open, held[:, ENTERS], held[:, OPENS], held[:, PERIOD]):
                return False
        return True

    @property
    def has_empty_windows(self) -> bool:
        slots = self.port.slots
        cycle = int(self.ends[-1])
        starts, ends = self._spans(self.masks & _mask(slots) == 0)
        opens = folded(slots[:, OPENS], slots[:, OPENS], slots[:, PERIOD], cycle)[0]
        opens = np.sort(np.concatenate((opens, opens + cycle)))
        return bool((np.searchsorted(opens, starts) == np.searchsorted(opens, ends)).any())


def _held(slots: Ints) -> Ints:
    return slots[slots[:, OPENS] > slots[:, ENTERS]]


def _mask(slots: Ints) -> int:
    return sum(1 << queue for queue in set(slots[:, QUEUE].tolist()))


def needs_gates(port: Port) -> bool:
    return port.takes_gates and len(port.slots) > 0 and bool(port.others.queues or len(_held(port.slots)))


def present_list(port: Port) -> GateList:
    """Return the list that the port's link has."""
    gates = port.link.gates
    masks = [sum(1 << queue for queue in entry.open_queues) for entry in gates]
    return GateList(port, np.cumsum([entry.duration_ps for entry in gates]), np.array(masks))


def _within(times: Ints, starts: Ints, ends: Ints, cycle: int) -> Flags:
    """Return which times lie in any of these intervals, which lie in the first two cycles."""
    starts, ends = np.sort(starts), np.sort(ends)
    first, second = (
        np.searchsorted(starts, each, "right") > np.searchsorted(ends, each, "right")
        for each in (times, times + cycle)
    )
    return first | second


def _with_openings(port: Port, starts: Ints, ends: Ints, cycle: int) -> GateList:
    held = _held(port.slots)
    hold_starts, hold_ends, rows = folded(held[:, ENTERS], held[:, OPENS], held[:, PERIOD], cycle)
    times = np.unique(np.concatenate(([0], starts, ends, hold_starts, hold_ends)) % cycle)
    gated = _mask(port.slots)
    rest = (1 << len(port.link.queues)) - 1 - gated
    masks = np.where(_within(times, starts, ends, cycle), rest, gated)
    for queue in set(held[:, QUEUE].tolist()):
        own = held[rows, QUEUE] == queue
        masks[_within(times, hold_starts[own], hold_ends[own], cycle)] &= ~(1 << queue)
    changes = np.append(masks[1:] != masks[:-1], True)
    return GateList(port, np.append(times[1:], cycle)[changes], masks[changes])


def _off_the_cut(times: Ints, cycle: int, distance: int) -> Ints:
    """Return each time, or the next that is at the list's start or at least this far from it."""
    within = times % cycle
    times = np.where(within > cycle - distance, times - within + cycle, times)
    return np.where((within > 0) & (within < distance), times - within + distance, times)


def _of_cycle(port: Port, cycle: int) -> tuple[GateList | None, bool]:
    """Return the list with the longest openings that the port can hold, and whether that is all of them."""
    slots = port.slots
    link = port.link
    least_ps = port.others.largest_ps or round(
        link.frame_bits(link.frames.full_packet) / link.rate_bps * PS_PER_S
    )
    shortest_ps = port.shortest_entry_ps
    closes = np.maximum(slots[:, ENDS] - port.gap_ps, slots[:, OPENS] + shortest_ps)
    starts, ends = gaps(*folded(slots[:, OPENS], closes, slots[:, PERIOD], cycle)[:2], cycle, least_ps)
    starts = _off_the_cut(starts, cycle, shortest_ps)
    ends = -_off_the_cut(-ends, cycle, shortest_ps)
    is_long_enough = ends - starts >= max(least_ps, shortest_ps)
    starts, ends = starts[is_long_enough], ends[is_long_enough]
    most = min(link.max_gate_entries or math.inf, MAX_GATE_ENTRIES)
    best_first = np.argsort(starts - ends, kind="stable")
    count = int(min(len(starts), most / 2))
    while True:
        kept = best_first[:count]
        found = _with_openings(port, starts[kept], ends[kept], cycle)
        if len(found.ends) <= most:
            return found, count == len(starts)
        if not count:
            return None, False
        count = max(count - math.ceil((len(found.ends) - most) / 2), 0)


def streams_to_clear(port: Port) -> list[int]:
    """Return streams whose leaving helps a port most if its gate list will not do.

    Those are the held ones if entries are limited, and else those beside the longest gap that is no opening.
    """
    slots = port.slots
    if port.link.max_gate_entries and len(held := _held(slots)):
        return held[:, STREAM].tolist()
    cycle = math.lcm(*set(slots[:, PERIOD].tolist()))
    opens, closes, rows = folded(slots[:, OPENS], slots[:, ENDS] - port.gap_ps, slots[:, PERIOD], cycle)
    starts, ends = gaps(opens, closes, cycle)
    lengths = np.where(ends - starts < port.others.largest_ps, ends - starts, 0)
    if lengths.any():
        best = np.argmax(lengths)
        rows = rows[((closes - starts[best]) % cycle == 0) | ((opens - ends[best]) % cycle == 0)]
    return slots[rows, STREAM].tolist()


def _shorter_cycles(periods: list[int]) -> Iterator[int]:
    whole = math.lcm(*periods)
    yield from sorted({*periods, *accumulate(periods, math.lcm), *accumulate(periods, math.gcd)} - {whole})


def gate_lists(port: Port) -> Iterator[GateList]:
    """Yield lists that the port can hold. There is none if the held frames need too many entries.

    The first has the cycle of the port's slots. If that takes too many entries, the windows with the least
    time between them are joined, and lists with shorter cycles follow, in which some windows stay empty.
    """
    periods = sorted(set(port.slots[:, PERIOD].tolist()))
    found, is_whole = _of_cycle(port, math.lcm(*periods))
    if found:
        yield found
        if is_whole and len(found.ends) <= _USUAL_ENTRIES:
            return
    for cycle in _shorter_cycles(periods):
        found, _ = _of_cycle(port, cycle)
        if found and found.serves_slots:
            yield found


def best_gate_list(port: Port) -> GateList:
    def merit(found: GateList) -> tuple[bool, bool, float]:
        cost = _LONG_LIST_GAIN if len(found.ends) > _USUAL_ENTRIES else 0.0
        return found.room > 0, found.room >= port.others.load, found.room - cost

    return max(gate_lists(port), key=merit)
