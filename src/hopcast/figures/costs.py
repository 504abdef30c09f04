"""MHNet's cost beside RouteNet-Fermi's: the MHNet paper's Figures 6 to 8."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from hopcast.config.figures import FigureSettings
from hopcast.figures.style import figure, grouped_bars
from hopcast.files import StrPath

MILLION = 1e6


def _counted(axes: Axes, table: pd.DataFrame, quantity: str, label: str) -> None:
    totals, single = (
        table[table["stage"] == s].set_index("topology") for s in ("total", "three single heads")
    )
    bars = {
        "mhnet": totals[quantity],
        "routenet-fermi": single[quantity],
        "MHNet in its paper": totals["paper"],
    }
    _draw(axes, pd.DataFrame(bars) / MILLION, label)


def _measured(axes: Axes, costs: pd.DataFrame, column: str, unit: float, label: str) -> None:
    _draw(axes, costs.set_index(["topology", "model"])[column].unstack(sort=False) / unit, label)


def _draw(axes: Axes, bars: pd.DataFrame, label: str) -> None:
    grouped_bars(axes, bars.rename(index=str.upper))
    saved = 1 - (bars["mhnet"] / bars["routenet-fermi"]).mean()
    axes.set(ylabel=label, title=f"MHNet needs {saved:.0%} less")


def plot_costs(
    name: str, tables: Sequence[pd.DataFrame], settings: FigureSettings, paths: Sequence[StrPath]
) -> None:
    """`flops` takes its table, `inference_time` the measured costs, and `activations` its table and those."""
    with figure(settings, paths, None) as canvas:
        first, *others = canvas.subplots(1, len(tables), squeeze=False)[0]
        if name == "flops":
            _counted(first, tables[0], name, "FLOPs per network (millions)")
        elif name == "inference_time":
            _measured(first, tables[0], "inference_s", 1e-3, "CPU time per network (ms)")
        else:
            _counted(first, tables[0], name, "Activations per network (millions)")
            _measured(others[0], tables[1], "saved_bytes", MILLION, "Measured: kept for training (MB)")
        canvas.legend(*first.get_legend_handles_labels(), loc="outside upper center", ncols=3)
