"""How often a model's intervals hold: by target, and by network."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hopcast.config.figure_settings import CoverageFigure
from hopcast.evaluation.curves import at_largest_size
from hopcast.report.canvas import Canvas
from hopcast.report.model_colours import model_style
from hopcast.report.style import GREY, Paths
from hopcast.report.ticks import number_ticks
from hopcast.tables.statistics import short_name
from hopcast.tables.table import read_one_csv


def _by_target(axes: Axes, rows: pd.DataFrame, colour: str) -> pd.DataFrame:
    places = range(len(rows))
    axes.vlines(places, rows["coverage_low_percent"], rows["coverage_high_percent"], color=colour)
    axes.plot(places, rows["coverage_percent"], "o", color=colour)
    axes.set_xticks(places, map(short_name, rows["target"]))
    return rows[["target", "coverage_percent", "coverage_low_percent", "coverage_high_percent"]]


def _by_network(axes: Axes, rows: pd.DataFrame, colour: str) -> pd.DataFrame:
    rows = rows.sort_values("coverage_percent")
    axes.stairs(
        rows["coverage_percent"],
        np.arange(len(rows) + 1),
        fill=True,
        facecolor=(colour, 0.3),
        edgecolor=colour,
        lw=1,
    )
    axes.set(xlabel="Held-out networks, in order of coverage", ylim=(0, 100), xlim=(0, len(rows)))
    number_ticks(axes.xaxis, are_whole=True)
    return rows[["network", "coverage_percent"]]


def draw(
    canvas: Canvas,
    settings: CoverageFigure,
    coverage: Paths,
    coverage_by_network: Paths,
    experiment: str,
    model: str,
    models: Sequence[str],
) -> pd.DataFrame:
    panels = {"targets": (_by_target, coverage), "networks": (_by_network, coverage_by_network)}
    drawn = []
    for axes, panel in zip(canvas.panels(len(settings.panels)), settings.panels, strict=True):
        draw_panel, path = panels[panel]
        table = at_largest_size(read_one_csv(path))
        rows = table[(table["experiment"] == experiment) & (table["model"] == model)]
        canvas.labels = rows["labels"].iloc[0]
        drawn.append(draw_panel(axes, rows, model_style(model, models)["color"]))
        axes.set_ylabel("True values inside the interval (%)")
        axes.axhline(90, color=GREY, linestyle="--", linewidth=0.8)
        axes.grid(False, axis="x")
    canvas.axes[0].set_title(f"{model} in {experiment}")
    return pd.concat(drawn).assign(experiment=experiment, model=model)
