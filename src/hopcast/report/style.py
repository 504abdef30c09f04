"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from hopcast.base.files import StrPath
from hopcast.report.text_size import FONT_SIZE_PT

Paths = Sequence[StrPath]
US_PER_S = 1e6
# Okabe and Ito's colours, which stay apart for colour-blind readers; the dashes do so in grey print.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
GREY = "#555555"
_COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^Dv"
WIDE_RATIO = 20
_BAND_ROOM = 1.5
_MARGIN = 0.05
# More bands in a panel would blur into one, so only the first line keeps its band.
_MOST_BANDS = 6
# Both come with matplotlib, so a figure is the same on every machine. STIX looks like Times.
_FONTS = {"sans": ["DejaVu Sans"], "serif": ["STIXGeneral", "DejaVu Sans"]}
_STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE_PT,
    "axes.titlesize": FONT_SIZE_PT,
    "figure.labelsize": FONT_SIZE_PT,
    "axes.titlepad": 4,
    "axes.labelpad": 2.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.2,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "ytick.major.pad": 2,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.hashsalt": "hopcast",  # the same file each time
    "text.hinting": "no_hinting",  # the same widths in all formats
    "text.parse_math": False,  # a dollar sign in a name is text
}


def style_with(font: str) -> dict[Any, Any]:
    """Return matplotlib's settings. They start from its defaults, whatever the user's matplotlibrc says."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    return defaults | _STYLE | {"font.family": _FONTS[font]}


def line(index: int) -> dict[str, Any]:
    """Return the style of a line that is no model. `model_colours.py` has those."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
    }


def target_colours(targets: Sequence[str]) -> dict[str, Any]:
    """Dark to light from the minimum to the tail; the mean is not a quantile, and is orange."""
    ordered = [target for target in targets if target != "mean_s"]
    shades = mpl.colormaps["viridis"](np.linspace(0, 0.92, len(ordered)))
    return {"mean_s": ORANGE} | dict(zip(ordered, map(tuple, shades), strict=True))


def boxes(axes: Axes, samples: Sequence[Any], places: ArrayLike, **options: Any) -> None:
    """Boxes span the quartiles; whiskers reach the furthest point within 1.5 times that span."""
    axes.boxplot(
        samples,
        positions=places,
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": "#cfe5f3", "edgecolor": BLUE},
        medianprops={"color": ORANGE, "linewidth": 1.3},
        whiskerprops={"color": BLUE},
        capprops={"color": BLUE},
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": GREY},
        **options,
    )


def banded_line(axes: Axes, across: ArrayLike, values: pd.DataFrame, **style: Any) -> None:
    """Draw a line with a band. The columns of `values` are the line, and the band's lower and upper end."""
    middle, low, high = values.to_numpy(np.float64).T
    # The first line is the one that the figure is about, so it lies on top of the others.
    axes.plot(across, middle, zorder=Line2D.zorder + (0 if axes.collections else 0.1), **style)
    axes.fill_between(across, low, high, color=style["color"], alpha=0.1, linewidth=0)
    if len(axes.collections) > _MOST_BANDS:
        for band in axes.collections[1:]:
            band.set_visible(False)


def start_axis_at(axes: Axes, which: Literal["x", "y"], start: float) -> None:
    """Extend an axis down to `start`. Its margin grows with it, or the highest marker would be cut off."""
    highest = axes.dataLim.xmax if which == "x" else axes.dataLim.ymax
    _, end = axes.get_xlim() if which == "x" else axes.get_ylim()
    axes.set(**{f"{which}lim": (start, max(end, highest + _MARGIN * (highest - start)))})


def log_if_wide(axes: Axes, which: Literal["x", "y"], values: ArrayLike) -> None:
    """Make an axis logarithmic if the values span a factor of `WIDE_RATIO`, and else start it at 0."""
    numbers = np.ravel(np.asarray(values, np.float64))
    numbers = numbers[numbers > 0]
    if len(numbers) and numbers.max() > WIDE_RATIO * numbers.min():
        axes.set(**{f"{which}scale": "log"})
        axes.autoscale_view()
    else:
        start_axis_at(axes, which, 0)


def fit_to_lines(axes: Axes, values: ArrayLike) -> None:
    """Scale the vertical axis to the lines' values. One wide interval would otherwise flatten them all."""
    log_if_wide(axes, "y", values)
    numbers = np.asarray(values, np.float64)
    numbers = numbers[np.isfinite(numbers) & (numbers > 0)]
    if len(numbers):
        bottom, top = axes.get_ylim()
        if axes.get_yscale() == "log":
            bottom = max(bottom, numbers.min() / _BAND_ROOM)
        axes.set_ylim(bottom, min(top, _BAND_ROOM * numbers.max()))
