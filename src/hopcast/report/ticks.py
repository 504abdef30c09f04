"""Ticks that suit the length of their axis: as many numbers as fit, and names that are wrapped or turned."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from hopcast.base.arrays import Floats
from hopcast.report.text_size import LINE_PT, POINTS_PER_INCH, height_pt, longest_piece_pt, width_pt, wrapped

_PERCENTILES = {1: "min", 10: "p90", 100: "p99", 1e3: "p99.9", 1e4: "p99.99", 1e5: "p99.999"}
_MOST_NUMBERS = 8
_NUMBER_GAP_PT = 6
_NAME_GAP_PT = 3
_MOST_UPRIGHT_LINES = 3
_TURNED_NAME_PT = 80


def _plain(value: float) -> str:
    return f"{value + 0.0:,.10g}".replace("-", "\N{MINUS SIGN}")


def _places_pt(axis: Axis, values: Sequence[float] | Floats) -> Floats:
    """Return how far along the axis each value lies."""
    along = axis.get_transform().transform(np.array([*axis.get_view_interval(), *values], np.float64))
    box = axis.axes.bbox
    length_in = (box.width if axis is axis.axes.xaxis else box.height) / axis.axes.figure.dpi
    places: Floats = (along[2:] - along[0]) / (along[1] - along[0]) * length_in * POINTS_PER_INCH
    return places


def _have_room(places_pt: Floats, sizes_pt: Sequence[float], gap_pt: float) -> bool:
    halves = np.array(sizes_pt) / 2
    return bool((np.abs(np.diff(places_pt)) >= halves[1:] + halves[:-1] + gap_pt).all())


class _RoundNumbers(Locator):
    """The densest set of round numbers whose labels stay apart, and never fewer than two."""

    def __init__(self, axis: Axis, are_whole: bool = False, given: Sequence[float] = ()) -> None:
        self._axis = axis
        self._are_whole = are_whole
        self._given = np.array(given, np.float64)

    def __call__(self) -> Sequence[float]:
        low, high = sorted(self._axis.get_view_interval())
        slack = 1e-9 * (high - low)
        chosen: list[float] = []
        for numbers in self._candidates(low, high):
            inside = numbers[(numbers >= low - slack) & (numbers <= high + slack)]
            if len(inside) >= 2 or not chosen:
                chosen = inside.tolist()
            if 2 <= len(inside) <= _MOST_NUMBERS and self._fit(inside):
                break
        return chosen

    def _fit(self, numbers: Floats) -> bool:
        is_across = self._axis is self._axis.axes.xaxis
        sizes_pt = [width_pt(_plain(number)) if is_across else LINE_PT for number in numbers]
        return _have_room(_places_pt(self._axis, numbers), sizes_pt, _NUMBER_GAP_PT)

    def _candidates(self, low: float, high: float) -> Iterator[Floats]:
        """Yield sets of numbers, from dense to sparse."""
        scale = self._axis.get_scale()
        if len(self._given):
            for step in range(1, len(self._given) + 1):
                yield self._given[::step]
        elif scale == "symlog":
            for first, step in ((0, 1), (1, 1), (1, 2), (2, 2), (3, 3)):
                powers = 10.0 ** np.arange(first, 16, step)
                yield np.concatenate([-powers[::-1], [0], powers])
        elif scale == "log" and high >= 10 * low:
            exponents = np.arange(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            for factors in ((1, 2, 5), (1, 3)):
                yield np.outer(10.0**exponents, factors).ravel()
            for step in range(1, len(exponents)):
                for remainder in range(step):
                    yield 10.0 ** exponents[exponents % step == remainder]
        else:
            for bins in range(_MOST_NUMBERS - 1, 0, -1):
                locator = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=self._are_whole)
                yield np.asarray(locator.tick_values(low, high))


def number_ticks(axis: Axis, are_whole: bool = False, given: Sequence[float] = ()) -> None:
    """Label an axis with round numbers, or with some of the given. Call it once it has its scale and data."""
    axis.axes.autoscale_view()
    axis.axes.autoscale(False, "x" if axis is axis.axes.xaxis else "y")
    axis.set_major_locator(_RoundNumbers(axis, are_whole, given))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _plain(value)))


def percentile_ticks(axis: Axis) -> None:
    """Label a logarithmic axis of 1 / (1 - quantile) with the percentiles."""
    reached = {place: name for place, name in _PERCENTILES.items() if place <= axis.get_view_interval()[1]}
    axis.set_ticks(list(reached), list(reached.values()))


def fit_names(axis: Axis) -> None:
    """Wrap the names along a horizontal axis if they would touch. Turn them if that is not enough."""
    names = [label.get_text() for label in axis.get_majorticklabels()]
    if not names:
        return
    places = axis.get_majorticklocs()
    places_pt = _places_pt(axis, places)
    length_pt = _places_pt(axis, axis.get_view_interval()[1:])[0]
    pitch_pt = np.abs(np.diff(places_pt)).min(initial=length_pt)
    widths_pt = list(map(width_pt, names))
    if max(widths_pt) <= length_pt and _have_room(places_pt, widths_pt, _NAME_GAP_PT):
        return
    room_pt = pitch_pt - _NAME_GAP_PT
    upright = [wrapped(name, room_pt) for name in names]
    keeps_words = max(map(longest_piece_pt, names)) <= room_pt
    if keeps_words and max(map(height_pt, upright)) <= _MOST_UPRIGHT_LINES * LINE_PT:
        axis.set_ticks(places, upright)
        return
    turned = [wrapped(name, _TURNED_NAME_PT) for name in names]
    thickness_pt = max(map(height_pt, turned))
    if thickness_pt <= pitch_pt * math.sin(math.radians(45)):
        axis.set_ticks(places, turned, rotation=45, ha="right", va="center", rotation_mode="anchor")
    else:
        axis.set_ticks(places, turned if thickness_pt <= pitch_pt else names, rotation=90)
