"""How often a model's intervals hold: by target, and by network."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hopcast.config.figure_settings import WideFigure
from hopcast.report.model_colours import model_style
from hopcast.report.style import GREY, Paths, credit_labels
from hopcast.tables.statistics import short_name
from hopcast.tables.table import read_one_csv


def draw(
    canvas: Figure,
    settings: WideFigure,
    coverage: Paths,
    coverage_by_network: Paths,
    experiment: str,
    model: str,
    models: Sequence[str],
) -> None:
    tables = map(read_one_csv, (coverage, coverage_by_network))
    targets, networks = (
        each[(each["experiment"] == experiment) & (each["model"] == model)] for each in tables
    )
    credit_labels(canvas, targets["labels"].iloc[0])
    left, right = canvas.subplots(1, 2)
    colour = model_style(model, models)["color"]
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    places = range(len(targets))
    left.vlines(places, targets["coverage_low_percent"], targets["coverage_high_percent"], color=colour)
    left.plot(places, targets["coverage_percent"], "o", color=colour)
    left.set_xticks(places, map(short_name, targets["target"]), rotation=45)
    left.set(title=f"{model} in {experiment}, by target", ylabel="True values inside the interval (%)")
    right.bar(np.arange(len(networks)) + 1, networks["coverage_percent"].sort_values(), color=colour)
    right.set(
        title="By network, all targets", xlabel="Held-out networks, in order of coverage", ylim=(0, 100)
    )
    for axes in (left, right):
        axes.axhline(90, color=GREY, linestyle="--", linewidth=0.8)
        axes.grid(False, axis="x")
