"""Bars of MHNet's cost beside RouteNet-Fermi's."""

import pandas as pd
from matplotlib.axes import Axes

from hopcast.report.bars import grouped_bars
from hopcast.report.canvas import Canvas
from hopcast.report.model_colours import model_style

MILLION = 1e6
PAPER = "MHNet in its paper"
PAPER_COLOUR = "#f5d999"


def counted_bars(
    canvas: Canvas, axes: Axes, table: pd.DataFrame, quantity: str, label: str, differences: str
) -> pd.DataFrame:
    """What the paper's equations count, in millions. `differences` are those from the paper's settings."""
    totals = table[table["stage"] == "total"]
    costs = pd.concat(
        [
            totals.assign(model="mhnet"),
            table[table["stage"] == "three single heads"].assign(model="routenet-fermi"),
            totals.assign(model=PAPER, **{quantity: totals["paper"]}),
        ],
        ignore_index=True,
    )
    drawn = measured_bars(canvas, axes, costs, quantity, MILLION, label)
    if differences:
        axes.set_title(f"{axes.get_title()}\n(here: {differences})")
    return drawn


def measured_bars(
    canvas: Canvas, axes: Axes, costs: pd.DataFrame, column: str, unit: float, label: str
) -> pd.DataFrame:
    """`costs` have a row for each topology and model."""
    topologies = list(costs["topology"].unique())
    bars = {
        "name": costs["model"],
        "place": costs["topology"].map(topologies.index),
        "value": costs[column] / unit,
    }
    colours = {name: model_style(name)["color"] for name in costs["model"]} | {PAPER: PAPER_COLOUR}
    grouped_bars(canvas, axes, pd.DataFrame(bars), colours)
    by_model = costs.pivot_table(column, "topology", "model")
    saved = 1 - (by_model["mhnet"] / by_model["routenet-fermi"]).mean()
    axes.set(ylabel=label, title=f"MHNet needs {saved:.0%} less")
    axes.set_xticks(range(len(topologies)), map(str.upper, topologies))
    axes.grid(False, axis="x")
    return costs[["topology", "model", column]]
