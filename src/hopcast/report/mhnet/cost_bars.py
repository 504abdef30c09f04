"""Bars of MHNet's cost beside RouteNet-Fermi's."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopcast.report.model_colours import model_style
from hopcast.report.style import grouped_bars

MILLION = 1e6
PAPER = "MHNet in its paper"
PAPER_COLOUR = "#f5d999"


def counted_bars(axes: Axes, table: pd.DataFrame, quantity: str, label: str, differences: str) -> None:
    """What the paper's equations count, in millions. `differences` are those from the paper's settings."""
    totals, single = (
        table[table["stage"] == s].set_index("topology") for s in ("total", "three single heads")
    )
    bars = {
        "mhnet": totals[quantity],
        "routenet-fermi": single[quantity],
        PAPER: totals["paper"],
    }
    _draw(axes, pd.DataFrame(bars) / MILLION, label)
    if differences:
        axes.set_title(f"{axes.get_title()}\n(here: {differences})")


def measured_bars(axes: Axes, costs: pd.DataFrame, column: str, unit: float, label: str) -> None:
    _draw(axes, costs.set_index(["topology", "model"])[column].unstack(sort=False) / unit, label)


def _draw(axes: Axes, bars: pd.DataFrame, label: str) -> None:
    colours = [PAPER_COLOUR if name == PAPER else model_style(str(name))["color"] for name in bars]
    grouped_bars(axes, bars.rename(index=str.upper), colours)
    saved = 1 - (bars["mhnet"] / bars["routenet-fermi"]).mean()
    axes.set(ylabel=label, title=f"MHNet needs {saved:.0%} less")


def add_legend(canvas: Figure, axes: Axes) -> None:
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
