"""Error and interval width against the number of probes."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hopcast.config.figure_settings import WideFigure
from hopcast.report.style import Paths, credit_labels, line
from hopcast.tables.table import read_one_csv

# Column, axis label, and where the axis starts.
PANELS = (
    ("mape_percent", "MAPE (%)", 0),
    ("mdape_percent", "MdAPE (%)", 0),
    ("ratio", "Median upper / lower", 1),
)


def draw(canvas: Figure, settings: WideFigure, probes: Paths) -> None:
    sweep = read_one_csv(probes)
    credit_labels(canvas, sweep["labels"].iloc[0])
    for axes, (column, label, start) in zip(canvas.subplots(1, len(PANELS)), PANELS, strict=True):
        for index, (choice, rows) in enumerate(sweep.groupby("choice")):
            axes.plot(rows["probes"], rows[column], label=f"{choice} flows", **line(index))
        axes.set(xlabel="Measured flows per network", ylabel=label, ylim=(start, None))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
