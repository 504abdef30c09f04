"""A search over offsets alone, for crowded networks: the breakout method (Morris, 1993).

All streams are in the timetable, though some overlap. One of those moves to where it overlaps least. If
that is no gain, its overlaps count for more from then on. A step is far cheaper than pushing a stream out.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from functools import cache

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.schedule.placement.offsets import clashes_of, least_covered, shifted
from hopcast.schedule.placement.ports import PERIOD, STREAM, TICK_PS, Port
from hopcast.schedule.placement.streams import Hop, Stream, Tree
from hopcast.schedule.placement.timing import Fit

# A port with less on it keeps its openings without help.
_CROWDED_LOAD = 0.3
_MOST_OPENINGS = 4
_STEPS_PER_CHECK = 1000


class _Tangle:
    def __init__(self, fits: Mapping[int, Fit], fixed: Collection[int]) -> None:
        """The fits are by stream number, and their slots are in the ports' tables."""
        self._fits = fits
        self._fixed = fixed
        self._clashes = cache(self._find_clashes)
        count = max(fits) + 1
        self._weights = cache(lambda number: np.ones(count))
        self._rng = np.random.default_rng(0)
        self.shifts = np.zeros(count, np.int64)
        self.overlapping: dict[int, set[int]] = {}

    def _find_clashes(self, number: int) -> tuple[Ints, Ints, Ints, int]:
        """Return other streams, where and for how long shifts against them clash, and the period."""
        clashes = clashes_of(self._fits[number])
        streams, starts, ends = clashes.by_stream()
        is_other = streams != number
        return streams[is_other], starts[is_other], (ends - starts)[is_other], clashes.period_ps

    def _note_overlaps(self, number: int) -> None:
        others, starts, lengths, period = self._clashes(number)
        past = (self.shifts[number] - self.shifts[others] - starts - 1) % period + 1
        before = self.overlapping.pop(number, set())
        for other in before:
            self.overlapping[other].remove(number)
            if not self.overlapping[other]:
                del self.overlapping[other]
        now = set(others[past < lengths].tolist())
        weights = self._weights(number)
        is_stuck = sum(weights[other] for other in now) >= sum(weights[other] for other in before)
        for other in now:
            for this, that in (number, other), (other, number):
                self.overlapping.setdefault(this, set()).add(that)
                if is_stuck:
                    self._weights(this)[that] += 1

    def untangle(self, patience: int, goes_on: Callable[[], bool]) -> None:
        """It ends in the best state that it has seen."""
        for number in self._fits:
            self._note_overlaps(number)
        best = self.shifts.copy(), deepcopy(self.overlapping)
        steps = 0
        while steps < patience and (steps % _STEPS_PER_CHECK or goes_on()):
            if not (movable := [number for number in self.overlapping if number not in self._fixed]):
                break
            self._move_one(movable)
            steps += 1
            if len(self.overlapping) < len(best[1]):
                best = self.shifts.copy(), deepcopy(self.overlapping)
                steps = 0
        self.shifts, self.overlapping = best

    def _move_one(self, movable: list[int]) -> None:
        number = movable[int(self._rng.random() * len(movable))]
        others, starts, lengths, period = self._clashes(number)
        weights = self._weights(number)[others]
        self.shifts[number] = least_covered(
            starts + self.shifts[others], lengths, weights, period, self._rng.random()
        )
        self._note_overlaps(number)


def _openings(port: Port, first_number: int, error_ps: int) -> Iterator[Fit]:
    """Yield stand-ins that keep room for a port's other traffic, and move like streams."""
    others = port.others
    if not (port.takes_gates and others.queues and port.load > _CROWDED_LOAD):
        return
    cycle_ps = math.lcm(*set(port.slots[:, PERIOD].tolist()))
    wanted_ps = port.wanted_room * cycle_ps
    count = max(math.ceil(wanted_ps / max(others.smallest_ps, 1)), 1)
    length_ps = others.largest_ps + error_ps + port.shortest_entry_ps
    if count > _MOST_OPENINGS:  # then fewer and longer ones, each with an end that no frame may fit
        count = min(math.ceil(wanted_ps / others.largest_ps / _MOST_OPENINGS), 4 * _MOST_OPENINGS)
        length_ps += math.ceil(wanted_ps / count / TICK_PS) * TICK_PS
    tree = Tree((), (Hop(port, -1, 0, 0, length_ps, length_ps),), (-1,), ())
    for number in range(first_number, first_number + count):
        yield Fit(tree, 0, np.array([[number, port.index, -1, cycle_ps, 0, 0, 0, length_ps]]))


def untangled(
    fits: dict[Stream, Fit],
    fixed: Collection[Stream],
    error_ps: int,
    patience: int,
    goes_on: Callable[[], bool],
) -> dict[Stream, Fit]:
    """Return as many of these fits as it can, shifted so that none overlap. The ports' tables must have them.

    It gives up after `patience` steps without a gain.
    """
    by_number = {stream.number: fit for stream, fit in fits.items()}
    ports = {port.index: port for fit in fits.values() for port in fit.ports}.values()
    first_stand_in = max(by_number) + 1
    for port in ports:
        for fit in list(_openings(port, max(by_number) + 1, error_ps)):
            by_number[int(fit.slots[0, STREAM])] = fit
            port.slots = np.concatenate((port.slots, fit.slots))
    tangle = _Tangle(by_number, {stream.number for stream in fixed})
    tangle.untangle(patience, goes_on)
    for port in ports:
        port.slots = port.slots[port.slots[:, STREAM] < first_stand_in]

    shifts, overlapping = tangle.shifts, tangle.overlapping
    found: dict[Stream, Fit] = {}
    taken = set(range(first_stand_in, max(by_number) + 1))
    for stream in sorted(fits, key=lambda each: (each not in fixed, len(overlapping.get(each.number, ())))):
        fit = fits[stream]
        if stream in fixed:
            found[stream] = fit
        elif taken.isdisjoint(overlapping.get(stream.number, ())):
            found[stream] = shifted(fit, (fit.offset_ps + int(shifts[stream.number])) % stream.period_ps)
        if stream in found:
            taken.add(stream.number)
    return found
