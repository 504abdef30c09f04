"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from hopcast.base.files import StrPath

Paths = Sequence[StrPath]
US_PER_S = 1e6
_PERCENTILES = {1: "min", 10: "p90", 100: "p99", 1e3: "p99.9", 1e4: "p99.99", 1e5: "p99.999"}
# Okabe and Ito's colours, which stay apart for colour-blind readers; the dashes do so in grey print.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
GREY = "#555555"
_LINES = ((BLUE, "-", "o"), (ORANGE, "--", "s"), (GREEN, ":", "^"), ("#CC79A7", "-.", "D"))
BAR_COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", "#E69F00", GREY, "#F0E442")
STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.2,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a dollar sign in a name is text
}


def credit_labels(canvas: Figure, labels: str) -> None:
    """Add the line that says where the labels came from."""
    canvas.supxlabel(f"Labels: {labels}", x=0.99, ha="right", fontsize=6.5, color=GREY)


def line(index: int) -> dict[str, Any]:
    colour, dashes, marker = _LINES[index % len(_LINES)]
    return {"color": colour, "linestyle": dashes, "marker": marker}


def target_colours(targets: Sequence[str]) -> dict[str, Any]:
    """Dark to light from the minimum to the tail; the mean is not a quantile, and is orange."""
    ordered = [target for target in targets if target != "mean_s"]
    shades = mpl.colormaps["viridis"](np.linspace(0, 0.92, len(ordered)))
    return {"mean_s": ORANGE} | dict(zip(ordered, map(tuple, shades), strict=True))


def plain_log_ticks(axis: Axis, most: int = 7) -> None:
    """Label a logarithmic axis with plain numbers, about `most` at the most."""
    low, high = axis.get_view_interval()
    per_decade = most / np.log10(high / low)
    axis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if per_decade >= 3 else (1, 3) if per_decade >= 2 else (1,))
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def percentile_ticks(axis: Axis) -> None:
    """Label a logarithmic axis of 1 / (1 - quantile) with the percentiles."""
    axis.set_ticks(list(_PERCENTILES), list(_PERCENTILES.values()))
    axis.set_minor_locator(NullLocator())


def boxes(axes: Axes, samples: Sequence[Any], names: Sequence[str], **options: Any) -> None:
    """Boxes span the quartiles; whiskers reach the furthest point within 1.5 times that span."""
    axes.boxplot(
        samples,
        tick_labels=names,
        widths=0.6,
        patch_artist=True,
        boxprops={"facecolor": "#cfe5f3", "edgecolor": BLUE},
        medianprops={"color": ORANGE, "linewidth": 1.3},
        whiskerprops={"color": BLUE},
        capprops={"color": BLUE},
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": GREY},
        **options,
    )


def grouped_bars(axes: Axes, table: pd.DataFrame, value_format: str = "{:.3g}") -> None:
    """A group for each row of the table, with a bar for each column that has a number there."""
    known = table.notna().to_numpy()
    width = 0.84 / known.sum(axis=1).max()
    offsets = (known.cumsum(axis=1) - 0.5 - known.sum(axis=1, keepdims=True) / 2) * width
    for index, (name, column) in enumerate(table.items()):
        rows = np.flatnonzero(known[:, index])
        colour = BAR_COLOURS[index % len(BAR_COLOURS)]
        bars = axes.bar(
            rows + offsets[rows, index], column.iloc[rows], 0.92 * width, label=name, color=colour
        )
        axes.bar_label(bars, fmt=value_format, fontsize=6, padding=2, rotation=90 if known.sum() > 18 else 0)
    axes.set_xticks(range(len(table)), table.index)
    axes.grid(False, axis="x")
    axes.margins(y=0.16)
