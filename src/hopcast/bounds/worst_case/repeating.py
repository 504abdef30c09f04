"""Times and amounts that repeat with a period. All are whole picoseconds, held exactly in floats."""

from functools import cached_property
from typing import TypeVar

import numpy as np

from hopcast.base.arrays import Floats, Ints

Times = TypeVar("Times", Floats, float)
# For a curve, no more pairs of a start and a step are tried. Beyond what they cover, a line counts.
MOST_PAIRS = 100_000


def whole_ps(bounds_ps: Times) -> Times:
    """Return upper bounds on whole times as whole numbers, allowing for their rounding errors."""
    found_ps: Times = np.floor(bounds_ps + 1e-3)
    return found_ps


def rising_steps(places_ps: Floats, values_ps: Floats, end_ps: float) -> tuple[Floats, Floats]:
    """Return the places before an end at which the highest of all values so far rises, and to what."""
    order = np.lexsort((-values_ps.ravel(), places_ps.ravel()))
    places_ps = places_ps.ravel()[order]
    values_ps = np.maximum.accumulate(values_ps.ravel()[order])
    is_step = np.append(True, values_ps[1:] > values_ps[:-1]) & (places_ps < end_ps)
    return places_ps[is_step], values_ps[is_step]


def ranges(firsts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Return all numbers from each first up to its end, and before them the range that each is of."""
    counts = np.maximum(ends - firsts, 0)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (firsts + counts - counts.cumsum())[owners]


def running_max(values_ps: Floats, period_ps: float) -> Floats:
    """Return the largest of each value and all before it, also of earlier periods."""
    highest_ps = np.maximum.accumulate(values_ps)
    return np.maximum(highest_ps, highest_ps[-1] - period_ps)


class Repeating:
    """An endless sequence, numbered from the first of `values_ps`. Each repeat is `period_ps` higher."""

    def __init__(self, values_ps: Floats, period_ps: float) -> None:
        self.values_ps = values_ps
        self.period_ps = period_ps

    def __len__(self) -> int:
        return len(self.values_ps)

    def __getitem__(self, numbers: Ints) -> Floats:
        repeats, places = np.divmod(numbers, len(self.values_ps))
        found_ps: Floats = self.values_ps[places] + repeats * self.period_ps
        return found_ps

    def first_above(self, limits_ps: Floats) -> Ints:
        """Return the number of the first value above each limit. The sequence must never fall."""
        repeats = (limits_ps - self.values_ps[0]) // self.period_ps
        places = self.values_ps.searchsorted(limits_ps - repeats * self.period_ps, "right")
        numbers: Ints = places + repeats.astype(np.int64) * len(self.values_ps)
        return numbers

    @classmethod
    def of_sums(cls, amounts_ps: Floats, first_ps: float = 0.0) -> "Repeating":
        """Return the sequence that rises by these amounts in turn."""
        sums_ps = amounts_ps.cumsum()
        return cls(first_ps + sums_ps - amounts_ps, float(sums_ps[-1]))


class Tally:
    """Amounts that fall due at repeating times. Tallies of the same amounts can be compared."""

    def __init__(self, times_ps: Floats, amounts_ps: Floats, period_ps: float) -> None:
        repeats, within_ps = np.divmod(times_ps, period_ps)
        self.order = within_ps.argsort(kind="stable")
        self.repeats = repeats[self.order]
        """For each in that order, the number of periods by which it was moved back."""
        self.times = Repeating(within_ps[self.order], period_ps)
        self.before = Repeating.of_sums(amounts_ps[self.order], -float((repeats * amounts_ps).sum()))
        """By number, the sum of the amounts before it."""

    def up_to(self, times_ps: Floats) -> Floats:
        return self.before[self.times.first_above(times_ps)]


class Spans:
    """Repeating stretches of time, in the order of their starts. Each includes its start, but not its end."""

    def __init__(self, starts_ps: Floats, ends_ps: Floats, period_ps: float) -> None:
        self.starts = Repeating(starts_ps, period_ps)
        self.ends = Repeating(ends_ps, period_ps)
        self.period_ps = period_ps

    def __len__(self) -> int:
        return len(self.starts)

    @classmethod
    def of_any(cls, starts_ps: Floats, ends_ps: Floats, period_ps: float) -> "Spans":
        """Of stretches in any order that may overlap. Each lasts until all before it are over."""
        within_ps = starts_ps % period_ps
        order = within_ps.argsort()
        return cls(
            within_ps[order], running_max((ends_ps + within_ps - starts_ps)[order], period_ps), period_ps
        )

    def last_end_ps(self, times_ps: Floats) -> Floats:
        """Return the end of the last one that has started by each time."""
        return self.ends[self.starts.first_above(times_ps) - 1]

    def between(self) -> "Spans":
        """Return the stretches that these leave free."""
        next_starts_ps = self.starts[np.arange(len(self)) + 1]
        is_free = next_starts_ps > self.ends.values_ps
        return Spans(self.ends.values_ps[is_free], next_starts_ps[is_free], self.period_ps)

    @property
    def lengths_ps(self) -> Floats:
        return self.ends.values_ps - self.starts.values_ps

    @cached_property
    def longest_pause_ps(self) -> float:
        return float(self.between().lengths_ps.max(initial=0.0))

    @cached_property
    def _sums(self) -> Repeating:
        return Repeating.of_sums(self.lengths_ps)

    @property
    def total_ps(self) -> float:
        return self._sums.period_ps

    def within_ps(self, times_ps: Floats) -> Floats:
        """Return what a clock shows that runs only within them. They must not overlap."""
        last = self.starts.first_above(times_ps) - 1
        return self._sums[last] + np.minimum(times_ps, self.ends[last]) - self.starts[last]

    def when_ps(self, shown_ps: Floats) -> Floats:
        """Return when that clock first shows this."""
        last = self._sums.first_above(shown_ps - 0.5) - 1
        return self.starts[last] + shown_ps - self._sums[last]
