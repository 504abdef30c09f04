"""The bounds that a model is given: each flow's SFA bound against its TFA bound, and against its label."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hopcast.bounds.bounds_table import HELD_OUT_BOUNDS
from hopcast.config.figure_settings import BoundsFigure
from hopcast.report.canvas import Canvas
from hopcast.report.netcalc.claims import EQUAL_WITHIN
from hopcast.report.style import BLUE, GREY, ORANGE, US_PER_S, Paths
from hopcast.tables.statistics import short_name


def _beside_diagonal(
    axes: Axes, across_s: "pd.Series[float]", up_s: "pd.Series[float]", above: str, below: str
) -> None:
    """`above` and `below` name the flows on the two sides of the diagonal."""
    points_us = (pd.DataFrame({"across": across_s, "up": up_s}) * US_PER_S).replace(np.inf, np.nan).dropna()
    is_above = points_us["up"] > points_us["across"] * (1 + EQUAL_WITHIN)
    limits = (points_us.min().min() / 1.3, points_us.max().max() * 1.3) if len(points_us) else (1, 10)
    axes.loglog(limits, limits, color=GREY, linewidth=0.7)
    if is_above.any():  # a small excess cannot be seen
        most = (points_us["up"] / points_us["across"]).max()
        above += f", up to {most:,.{2 if most < 10 else 0}f} times"
    for name, own, colour in ((below, points_us[~is_above], BLUE), (above, points_us[is_above], ORANGE)):
        label = f"{name}: {len(own):,} flows"
        axes.scatter(own["across"], own["up"], s=5, color=colour, alpha=0.6, linewidths=0, label=label)
    axes.set(xlim=limits, ylim=limits)


def draw(canvas: Canvas, settings: BoundsFigure, held_out_bounds: Paths) -> pd.DataFrame:
    (bounds,) = map(HELD_OUT_BOUNDS.read, held_out_bounds)
    canvas.labels = bounds.attrs["labels"]
    statistic = short_name(bounds["statistic"].iloc[0])
    for axes, panel in zip(canvas.panels(len(settings.panels)), settings.panels, strict=True):
        if panel == "methods":
            _beside_diagonal(axes, bounds["tfa_s"], bounds["sfa_s"], "SFA above TFA", "SFA at most TFA")
            axes.set(xlabel="TFA bound (µs)", ylabel="SFA bound (µs)")
        else:
            lower_s = bounds[["tfa_s", "sfa_s"]].min(axis=1)
            _beside_diagonal(axes, lower_s, bounds["actual_s"], "above the bound", "within the bound")
            axes.set(xlabel="The lower of the two bounds (µs)", ylabel=f"Actual {statistic} (µs)")
        axes.set_title("Fitted service curves" if bounds["fitted"].all() else "Fluid model")
        canvas.add_key(axes)
    return bounds[["network", "flow", "tfa_s", "sfa_s", "statistic", "actual_s", "fitted"]]
