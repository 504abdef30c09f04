"""Error and interval width against the number of probes."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.figure_settings import ProbesFigure
from hopcast.report.canvas import Canvas
from hopcast.report.model_colours import model_style
from hopcast.report.style import Paths, start_axis_at
from hopcast.report.ticks import number_ticks
from hopcast.tables.table import read_one_csv

# Column, axis label, and where the axis starts.
PANELS = {
    "mape": ("mape_percent", "Mean error, MAPE (%)", 0),
    "mdape": ("mdape_percent", "Median error, MdAPE (%)", 0),
    "interval": ("ratio", "Interval, upper end / lower end", 1),
}


def draw(
    canvas: Canvas, settings: ProbesFigure, probes: Paths, model: str, models: Sequence[str]
) -> pd.DataFrame:
    sweep = read_one_csv(probes)
    canvas.labels = sweep["labels"].iloc[0]
    panels = [PANELS[name] for name in settings.panels]
    for axes, (column, label, start) in zip(canvas.panels(len(panels), 1.6), panels, strict=True):
        for choice, rows in sweep.groupby("choice"):
            style = model_style(model, models)
            style |= {"linestyle": "--", "markerfacecolor": "white"} if choice == "random" else {}
            axes.plot(rows["probes"], rows[column], label=f"{model}, with {choice} flows", **style)
        axes.set(xlabel="Measured flows per network", ylabel=label)
        start_axis_at(axes, "y", start)
        number_ticks(axes.xaxis, are_whole=True)
    canvas.add_key()
    return sweep.assign(model=model)[["model", "choice", "probes", *(column for column, _, _ in panels)]]
