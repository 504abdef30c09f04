"""Error and interval width against the number of probes."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hopcast.config.figure_settings import WideFigure
from hopcast.report.model_colours import model_style
from hopcast.report.style import Paths, credit_labels
from hopcast.tables.table import read_one_csv

# Column, axis label, and where the axis starts.
PANELS = (
    ("mape_percent", "Mean error, MAPE (%)", 0),
    ("mdape_percent", "Median error, MdAPE (%)", 0),
    ("ratio", "Interval, upper end / lower end", 1),
)


def draw(canvas: Figure, settings: WideFigure, probes: Paths, model: str, models: Sequence[str]) -> None:
    sweep = read_one_csv(probes)
    credit_labels(canvas, sweep["labels"].iloc[0])
    for axes, (column, label, start) in zip(canvas.subplots(1, len(PANELS)), PANELS, strict=True):
        for choice, rows in sweep.groupby("choice"):
            style = model_style(model, models)
            style |= {"linestyle": "--", "markerfacecolor": "white"} if choice == "random" else {}
            axes.plot(rows["probes"], rows[column], label=f"{model}, with {choice} flows", **style)
        axes.set(xlabel="Measured flows per network", ylabel=label, ylim=(start, None))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
