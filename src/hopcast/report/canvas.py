"""A figure of a given width, which makes room for its text: panels move down a row, and lines wrap."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, NullLocator

from hopcast.report.style import GREY
from hopcast.report.text_size import FONT_SIZE_PT, LINE_SPACING, POINTS_PER_INCH, height_pt, width_pt, wrapped
from hopcast.report.ticks import fit_names, number_ticks

_MARGIN_PT = 3
# What a vertical axis's numbers and label take from the width, roughly.
_AXIS_PT = 40
# A panel's height, by the number of rows of panels.
_PANEL_HEIGHTS_IN = {1: 1.9, 2: 1.5}
_LOW_PANEL_HEIGHT_IN = 1.2
_LEAST_PANEL_HEIGHT_IN = 0.7
# At first a row of panels gets this much for its text, and a key an inch an entry. The rest is cut off later.
_SPARE_HEIGHT_IN = 6
# The names down the side of a panel take at most this share of the width.
_SIDE_NAMES_SHARE = 0.42
# Of a key, in multiples of the font size.
_KEY_SPACING: dict[str, Any] = {"handlelength": 1.7, "handletextpad": 0.4, "columnspacing": 1.0}
_MOST_KEY_COLUMNS = 6


class Canvas(Figure):
    """A figure's `draw` asks it for `panels`. `fit` then gives it the height that they and the text need."""

    def __init__(self, width_in: float) -> None:
        # At this resolution a pixel is a point. The PNG file has its own.
        super().__init__((width_in, _SPARE_HEIGHT_IN), POINTS_PER_INCH)
        FigureCanvasAgg(self)
        self.labels = ""
        """Where the true values came from. The figure and its CSV file say so."""
        self.panel_height_in: float | None = None
        """Set it if the content decides the height, as a list of names does."""
        self._keys: list[tuple[dict[str, Artist], Axes | None]] = []
        self._optional: list[tuple[Sequence[Text], Sequence[int]]] = []

    @property
    def width_pt(self) -> float:
        """The width inside the margins."""
        return self.get_figwidth() * POINTS_PER_INCH - 2 * _MARGIN_PT

    def panels(self, count: int, least_width_in: float = 2.2, **sharing: Any) -> list[Axes]:
        """Return panels in as many rows as they need. `sharing` is matplotlib's `sharex` and `sharey`."""
        rows = math.ceil(count / max(1, int(self.get_figwidth() / least_width_in)))
        grid = list(self.subplots(rows, math.ceil(count / rows), squeeze=False, **sharing).ravel())
        for spare in grid[count:]:
            grid[grid.index(spare) - len(grid) // rows].xaxis.set_tick_params(labelbottom=True)
            spare.remove()
        return grid[:count]

    def rows_of_groups(self, names: Sequence[str], group_pt: float) -> list[tuple[Axes, list[str]]]:
        """Return panels below one another, each with the names of as many groups of that width as fit."""
        rows = math.ceil(len(names) / max(1, int((self.width_pt - _AXIS_PT) / group_pt)))
        per_row = math.ceil(len(names) / rows)
        parts = [list(names[start : start + per_row]) for start in range(0, len(names), per_row)]
        panels = self.panels(len(parts), math.inf, sharey=True)
        for axes, part in zip(panels, parts, strict=True):
            axes.set_xticks(range(len(part)), part)
            axes.set_xlim(-0.5, per_row - 0.5)
            axes.grid(False, axis="x")
        return list(zip(panels, parts, strict=True))

    def list_names(
        self, axes: Axes, names: Sequence[str], least_pt: float = 0, headings: Sequence[int] = ()
    ) -> list[float]:
        """Put names down the side of a panel, and return the place of each. The places are in points.

        `least_pt` is the least height of a row, and `headings` has the numbers of the bold rows.
        """
        weights = ["bold" if number in headings else "normal" for number in range(len(names))]
        most_pt = _SIDE_NAMES_SHARE * self.width_pt
        texts = [wrapped(name, most_pt, weight) for name, weight in zip(names, weights, strict=True)]
        heights_pt = np.array([max(height_pt(text) + 2, least_pt) for text in texts])
        places: list[float] = (heights_pt.cumsum() - heights_pt / 2).tolist()
        axes.set_yticks(places, texts)
        axes.set_ylim(heights_pt.sum(), 0)
        axes.grid(False, axis="y")
        for number in headings[1:]:
            axes.axhline(heights_pt[:number].sum(), color="#bbbbbb", linewidth=0.6)
        for label, weight in zip(axes.get_yticklabels(), weights, strict=False):
            label.set_fontweight(weight)
        self.panel_height_in = max(heights_pt.sum() / POINTS_PER_INCH, 0.6)
        return places

    def add_key(self, panel: Axes | None = None) -> None:
        """Put a legend of all that has a label above the figure, or between one panel and its title."""
        found = [axes.get_legend_handles_labels() for axes in ([panel] if panel else self.axes)]
        handles = {name: each for own, names in found for each, name in zip(own, names, strict=True)}
        if handles:
            self._keys.append((handles, panel))

    def show_if_room(self, texts: Sequence[Text], angles: Sequence[int] = (0,)) -> None:
        """Show these texts of a panel at the first angle at which none touch, and else leave them all out."""
        for text in texts:
            text.set_in_layout(False)
        self._optional.append((texts, angles))

    def fit(self, height_in: float | None = None, source_line: bool = True) -> None:
        """Lay out all that was drawn. The figure gets the given height, or else the one that it needs."""
        rows, _ = self.grid
        panel_in = self.panel_height_in or _PANEL_HEIGHTS_IN.get(rows, _LOW_PANEL_HEIGHT_IN)
        for axes in self.axes:
            _finish_axes(axes)
        if self.labels and source_line:
            right = 1 - _MARGIN_PT / (self.width_pt + 2 * _MARGIN_PT)
            self.supxlabel(wrapped(f"Labels: {self.labels}", self.width_pt), x=right, ha="right", color=GREY)

        # The first layout finds the panels' widths, the second the height of the text, and the last stays.
        entries = sum(len(handles) for handles, _ in self._keys)
        self.set_figheight(rows * (panel_in + _SPARE_HEIGHT_IN) + entries)
        self._wrap_text(panel_in, place_keys=True)
        self._lay_out()
        text_in = self.get_figheight() - rows * self._room_pt(self.axes[0])[1] / POINTS_PER_INCH
        if height_in:
            panel_in = max((height_in - text_in) / rows, self.panel_height_in or _LEAST_PANEL_HEIGHT_IN)
            self._wrap_text(panel_in, place_keys=False)
        self.set_figheight(text_in + rows * panel_in)
        self._lay_out()
        for texts, angles in self._optional:
            _show_at_first_free_angle(texts, angles)

    @property
    def grid(self) -> tuple[int, int]:
        """The numbers of rows and of columns of its panels."""
        grid = self.axes[0].get_gridspec()
        return grid.get_geometry() if grid else (1, 1)

    def _lay_out(self) -> None:
        for text in self.findobj(Text):
            if "\n" in text.get_text():
                text.set_linespacing(LINE_SPACING)
        pad_in = _MARGIN_PT / POINTS_PER_INCH
        ConstrainedLayoutEngine(h_pad=1.5 * pad_in, w_pad=pad_in, hspace=0, wspace=0).execute(self)

    def _room_pt(self, axes: Axes) -> tuple[float, float]:
        """Return the width and the height that the layout has given to a panel."""
        share = axes.get_position(original=True)
        return share.width * self.bbox.width, share.height * self.bbox.height

    def _wrap_text(self, panel_in: float, place_keys: bool) -> None:
        for axes in self.axes:
            axes.set_ylabel(wrapped(axes.get_ylabel().replace("\n", " "), panel_in * POINTS_PER_INCH))
        self._lay_out()
        for handles, panel in self._keys if place_keys else ():
            self._place_key(handles, panel)
        for axes in self.axes:
            room_pt, _ = self._room_pt(axes)
            axes.title.set_text(wrapped(axes.get_title(), room_pt))
            axes.set_xlabel(wrapped(axes.get_xlabel(), room_pt))
            if isinstance(axes.xaxis.get_major_locator(), FixedLocator):
                fit_names(axes.xaxis)

    def _place_key(self, handles: Mapping[str, Artist], panel: Axes | None) -> None:
        room_pt = self.width_pt
        if panel:
            # It may reach over the panel's vertical axis, but no further.
            left = (panel.get_tightbbox(for_layout_only=True) or panel.bbox).x0
            room_pt = panel.bbox.x1 - left - FONT_SIZE_PT
        names, columns = _key_columns(list(handles), room_pt)
        style: dict[str, Any] = _KEY_SPACING | {"ncols": columns, "borderpad": 0.2, "labelspacing": 0.3}
        if panel:
            place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.4}
            panel.legend(handles.values(), names, title=wrapped(panel.get_title(), room_pt), **place, **style)
            panel.set_title("")
        else:
            self.legend(handles.values(), names, loc="outside upper center", borderaxespad=0.3, **style)


def _finish_axes(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
        if axis.isDefault_majloc:
            number_ticks(axis)
        # Panels that share an axis show its label once, where they show its numbers.
        if not axis.majorTicks[0].label1.get_visible():
            axis.set_label_text("")


def _key_columns(names: Sequence[str], room_pt: float) -> tuple[list[str], int]:
    """Return the names of a key, wrapped if need be, and the number of columns that makes it lowest."""
    handle_pt = FONT_SIZE_PT * (_KEY_SPACING["handlelength"] + _KEY_SPACING["handletextpad"])
    gap_pt = FONT_SIZE_PT * _KEY_SPACING["columnspacing"]
    texts = [wrapped(name, room_pt - handle_pt - gap_pt) for name in names]
    widths_pt = np.array([width_pt(text) + handle_pt + gap_pt for text in texts])
    fitting = [
        count
        for count in range(1, min(len(texts), _MOST_KEY_COLUMNS) + 1)
        if sum(column.max() for column in np.array_split(widths_pt, count)) <= room_pt
    ]
    return texts, min(fitting, key=lambda count: math.ceil(len(texts) / count), default=1)


def _show_at_first_free_angle(texts: Sequence[Text], angles: Sequence[int]) -> None:
    for angle in angles:
        for text in texts:
            text.set_rotation(angle)
        boxes = [text.get_window_extent() for text in texts]
        are_inside = all(
            text.axes and text.axes.bbox.contains(*box.p0) and text.axes.bbox.contains(*box.p1)
            for text, box in zip(texts, boxes, strict=True)
        )
        if are_inside and not any(one.padded(0.5).overlaps(other) for one, other in combinations(boxes, 2)):
            return
    for text in texts:
        text.set_visible(False)
