"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator
from numpy.typing import ArrayLike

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
WIDE_RATIO = 20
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
    """For what is no model. `model_colours.py` has those."""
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
    reached = {
        place: name for place, name in _PERCENTILES.items() if place <= 1.01 * axis.get_data_interval()[1]
    }
    axis.set_ticks(list(reached), list(reached.values()))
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


def log_if_wide(axes: Axes, which: Literal["x", "y"], values: ArrayLike) -> None:
    """Make an axis logarithmic if the values span a factor of `WIDE_RATIO`, and else start it at 0."""
    numbers = np.ravel(np.asarray(values, np.float64))
    numbers = numbers[numbers > 0]
    if len(numbers) and numbers.max() > WIDE_RATIO * numbers.min():
        axes.set(**{f"{which}scale": "log"})
        axes.autoscale_view()
        plain_log_ticks(axes.xaxis if which == "x" else axes.yaxis, most=6)
    else:
        axes.set(**{f"{which}lim": (0, None)})


def grouped_bars(
    axes: Axes,
    table: pd.DataFrame,
    colours: Sequence[str],
    ends: tuple[pd.DataFrame, pd.DataFrame] | None = None,
) -> None:
    """A group for each row of the table, with a bar for each column that has a number there.

    `ends` are like the table, and give the bars' intervals.
    """
    known = table.notna().to_numpy()
    width = 0.84 / known.sum(axis=1).max()
    offsets = (known.cumsum(axis=1) - 0.5 - known.sum(axis=1, keepdims=True) / 2) * width
    for index, (name, column) in enumerate(table.items()):
        rows = np.flatnonzero(known[:, index])
        values = column.iloc[rows]
        spans = ends and [(end[name].iloc[rows] - values).abs().fillna(0) for end in ends]
        style: dict[str, Any] = {
            "label": name,
            "color": colours[index],
            "error_kw": {"ecolor": "#444444", "elinewidth": 0.9},
        }
        bars = axes.bar(rows + offsets[rows, index], values, 0.92 * width, yerr=spans, **style)
        axes.bar_label(bars, fmt="{:.3g}", fontsize=6, padding=2, rotation=90 if known.sum() > 18 else 0)
    axes.set_xticks(range(len(table)), table.index)
    axes.grid(False, axis="x")
    axes.margins(y=0.16)
