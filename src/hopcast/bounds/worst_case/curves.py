"""Piecewise-linear curves with upward jumps, each known from 0 up to a horizon."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Floats

# Amounts that differ by less may differ by rounding alone. Such a tie goes to the safe side.
_TIE_PS = 1e-3


class Line(NamedTuple):
    burst_ps: float
    rate: float

    def at(self, time_ps: float) -> float:
        return self.burst_ps + self.rate * time_ps


# Curves have few pieces, and for those these two take a fraction of the time of `np.unique` and `np.append`.
def _merged(times_ps: list[Floats]) -> Floats:
    """Return all these times in order, each once."""
    merged_ps = np.concatenate(times_ps)
    merged_ps.sort()
    return merged_ps[_ends_ps(merged_ps, np.nan) != merged_ps]


def _ends_ps(starts_ps: Floats, horizon_ps: float) -> Floats:
    ends_ps = np.empty(len(starts_ps))
    ends_ps[:-1] = starts_ps[1:]
    ends_ps[-1] = horizon_ps
    return ends_ps


@dataclass(frozen=True)
class Curve:
    """A piece holds from its start, which it includes, up to the next start."""

    starts_ps: Floats
    values_ps: Floats
    slopes: Floats
    horizon_ps: float

    @classmethod
    def of_line(cls, line: Line, horizon_ps: float) -> "Curve":
        return cls(np.zeros(1), np.array([line.burst_ps]), np.array([line.rate]), horizon_ps)

    @classmethod
    def of_steps(
        cls, times_ps: Sequence[float], steps_ps: Sequence[float], line: Line, horizon_ps: float
    ) -> "Curve":
        """The line, with each step added from its time on."""
        times = np.array([0.0, *times_ps])
        order = times.argsort(kind="stable")
        times = times[order]
        values_ps = np.array([line.burst_ps, *steps_ps])[order].cumsum() + line.rate * times
        lasts = (_ends_ps(times, np.nan) != times).nonzero()[0]
        return cls(times[lasts], values_ps[lasts], np.full(len(lasts), line.rate), horizon_ps)

    @classmethod
    def total(cls, curves: Sequence["Curve"]) -> "Curve":
        if len(curves) == 1:
            return curves[0]
        starts_ps = _merged([curve.starts_ps for curve in curves])
        values_ps = np.zeros(len(starts_ps))
        slopes = np.zeros(len(starts_ps))
        for curve in curves:
            own_ps, own_slopes = curve.at(starts_ps)
            values_ps += own_ps
            slopes += own_slopes
        return cls(starts_ps, values_ps, slopes, curves[0].horizon_ps)

    def at(self, times_ps: Floats) -> tuple[Floats, Floats]:
        """Its values and its slopes."""
        piece = self.starts_ps.searchsorted(times_ps, "right") - 1
        slopes = self.slopes[piece]
        return self.values_ps[piece] + slopes * (times_ps - self.starts_ps[piece]), slopes

    @property
    def lengths_ps(self) -> Floats:
        return _ends_ps(self.starts_ps, self.horizon_ps) - self.starts_ps

    @property
    def end_values_ps(self) -> Floats:
        """Of each piece, just before the next."""
        return self.values_ps + self.slopes * self.lengths_ps

    def below(self, line: Line) -> "Curve":
        """The least of it and the line."""
        lengths_ps = self.lengths_ps
        above_ps = self.values_ps - (line.burst_ps + line.rate * self.starts_ps)
        at_end_ps = above_ps + (self.slopes - line.rate) * lengths_ps
        if max(above_ps.max(), at_end_ps.max()) <= 0:
            return self
        crosses = above_ps * at_end_ps < 0
        crossings_ps = self.starts_ps[crosses] + above_ps[crosses] / (line.rate - self.slopes[crosses])
        starts_ps = _merged([self.starts_ps, crossings_ps])
        values_ps, slopes = self.at(starts_ps)
        on_line_ps = line.burst_ps + line.rate * starts_ps
        half_ps = (_ends_ps(starts_ps, self.horizon_ps) - starts_ps) / 2
        is_line = on_line_ps + line.rate * half_ps < values_ps + slopes * half_ps
        return Curve(
            starts_ps,
            np.where(is_line, on_line_ps, values_ps),
            np.where(is_line, line.rate, slopes),
            self.horizon_ps,
        )

    def least(self, other: "Curve") -> "Curve":
        """Return the least of two curves."""
        excess = Curve.total([self, other.plus(-1.0)])
        return Curve.total([other, excess.below(Line(0.0, 0.0))])

    def plus(self, factor: float, rate: float = 0.0) -> "Curve":
        """Return this many times the curve, plus a line through 0."""
        values_ps = factor * self.values_ps + rate * self.starts_ps
        return Curve(self.starts_ps, values_ps, factor * self.slopes + rate, self.horizon_ps)

    def until(self, horizon_ps: float) -> "Curve":
        """Return it up to an earlier horizon."""
        end = self.starts_ps.searchsorted(horizon_ps, "right")
        return Curve(self.starts_ps[:end], self.values_ps[:end], self.slopes[:end], horizon_ps)

    def mirrored(self) -> "Curve":
        """Return it as seen from the horizon back to 0."""
        starts_ps = self.horizon_ps - _ends_ps(self.starts_ps, self.horizon_ps)
        return Curve(starts_ps[::-1], self.end_values_ps[::-1], -self.slopes[::-1], self.horizon_ps)

    def highest(self, least_ps: float) -> "Curve":
        """Return the highest value that it has had up to each time, or `least_ps` if that is more."""
        end_values_ps = self.end_values_ps
        flats_ps = np.maximum.accumulate(np.maximum(self.values_ps, np.append(least_ps, end_values_ps[:-1])))
        rises = np.flatnonzero(end_values_ps > flats_ps)
        rises_ps = self.starts_ps[rises] + (flats_ps[rises] - self.values_ps[rises]) / self.slopes[rises]
        order = np.concatenate([2 * np.arange(len(flats_ps)), 2 * rises + 1]).argsort()
        starts_ps = np.maximum.accumulate(np.concatenate([self.starts_ps, rises_ps])[order])
        values_ps = np.concatenate([flats_ps, flats_ps[rises]])[order]
        slopes = np.concatenate([np.zeros(len(flats_ps)), self.slopes[rises]])[order]
        goes_on = (slopes[1:] == 0) & (slopes[:-1] == 0) & (values_ps[1:] == values_ps[:-1])
        is_new = np.append(True, ~goes_on)
        return Curve(starts_ps[is_new], values_ps[is_new], slopes[is_new], self.horizon_ps)

    def of(self, inner: "Curve") -> "Curve":
        """Return its value at that of another curve, which never falls."""
        starts_ps = _merged([inner.starts_ps, inner.first_above(self.starts_ps[1:])])
        half_ps = (_ends_ps(starts_ps, inner.horizon_ps) - starts_ps) / 2
        inner_ps, inner_slopes = inner.at(starts_ps + half_ps)
        values_ps, slopes = self.at(np.maximum(inner_ps, 0))
        slopes = slopes * inner_slopes
        return Curve(starts_ps, values_ps - slopes * half_ps, slopes, inner.horizon_ps)

    def left_over(self) -> "Curve":
        """The time that a port has for others, when it sends this first. It jumps down."""
        return Curve(self.starts_ps, self.starts_ps - self.values_ps, 1 - self.slopes, self.horizon_ps)

    def first_above(self, levels_ps: Floats) -> Floats:
        """When it first exceeds each level, or else the horizon."""
        highest_ps = np.maximum.accumulate(np.maximum(self.values_ps, self.end_values_ps))
        piece = highest_ps.searchsorted(levels_ps, "right")
        is_never = piece == len(highest_ps)
        piece[is_never] = 0
        rise_ps = np.maximum(levels_ps - self.values_ps[piece], 0)
        times_ps = self.starts_ps[piece] + rise_ps / np.maximum(self.slopes[piece], 1e-100)
        return np.where(is_never, self.horizon_ps, times_ps)


def horizontal_distance_ps(arrivals: Curve, service: Curve, less_ps: float) -> float:
    """The longest time from a moment until the service exceeds the arrivals up to it, less this much.

    It is largest where one of the two curves has a corner.
    """
    peaks_ps = np.maximum.accumulate(service.end_values_ps)
    corners_ps = arrivals.first_above(peaks_ps + less_ps - 2 * _TIE_PS)
    times_ps = np.concatenate([arrivals.starts_ps, corners_ps])
    levels_ps = arrivals.at(times_ps)[0] - less_ps + 3 * _TIE_PS
    return max(float((service.first_above(levels_ps) - times_ps).max()), 0.0)
