"""Groups of bars, each with its value above it where there is room."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hopcast.report.canvas import Canvas

LEAST_BAR_PT = 5
_GROUP_WIDTH = 0.84


def grouped_bars(canvas: Canvas, axes: Axes, bars: pd.DataFrame, colours: Mapping[str, str]) -> None:
    """`bars` have a `name`, a `value`, their group's `place`, and maybe an interval: `low` and `high`."""
    bars = bars.reindex(columns=["name", "place", "value", "low", "high"]).dropna(subset="value")
    groups = bars.groupby("place")
    sizes = groups["name"].transform("size")
    width = _GROUP_WIDTH / sizes.max()
    bars["place"] += (groups.cumcount() + 0.5 - sizes / 2) * width
    for name, own in bars.groupby("name", sort=False):
        axes.bar(own["place"], own["value"], 0.92 * width, label=name, color=colours[str(name)])
    axes.vlines(bars["place"], bars["low"], bars["high"], color="#444444", linewidth=0.8)
    tops = zip(bars["place"], np.fmax(bars["value"], bars["high"]), strict=True)
    values = [
        axes.annotate(number_text(value), top, (0, 2), textcoords="offset points", ha="center", va="bottom")
        for value, top in zip(bars["value"], tops, strict=True)
    ]
    canvas.show_if_room(values, angles=(0, 90))
    axes.margins(y=0.28)


def number_text(value: float) -> str:
    """Return a value with the digits that a figure has room for."""
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 1 else f"{value:.2g}"
