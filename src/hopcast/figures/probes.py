"""Error and interval width against the number of probes."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.ticker import MaxNLocator

from hopcast.config.figures import WideFigure
from hopcast.figures.style import figure, line
from hopcast.files import StrPath

# Column, axis label, and where the axis starts.
PANELS = (
    ("mape_percent", "MAPE (%)", 0),
    ("mdape_percent", "MdAPE (%)", 0),
    ("ratio", "Median upper / lower", 1),
)


def plot_probes(sweep: pd.DataFrame, settings: WideFigure, paths: Sequence[StrPath]) -> None:
    with figure(settings, paths, sweep["labels"].iloc[0]) as canvas:
        for axes, (column, label, start) in zip(canvas.subplots(1, len(PANELS)), PANELS, strict=True):
            for index, (choice, rows) in enumerate(sweep.groupby("choice")):
                axes.plot(rows["probes"], rows[column], label=f"{choice} flows", **line(index))
            axes.set(xlabel="Measured flows per network", ylabel=label, ylim=(start, None))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
