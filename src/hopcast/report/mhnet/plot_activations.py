"""Activations and measured memory for one network: the MHNet paper's Figure 8."""

import pandas as pd

from hopcast.config.figure_settings import ActivationsFigure
from hopcast.report.canvas import Canvas
from hopcast.report.mhnet.cost_bars import MILLION, counted_bars, measured_bars
from hopcast.report.style import Paths
from hopcast.tables.table import read_one_csv


def draw(
    canvas: Canvas, settings: ActivationsFigure, activations: Paths, costs: Paths, differences: str
) -> pd.DataFrame:
    drawn = []
    for axes, panel in zip(canvas.panels(len(settings.panels)), settings.panels, strict=True):
        if panel == "counted":
            label = "Activations per network (millions)"
            drawn.append(
                counted_bars(canvas, axes, read_one_csv(activations), "activations", label, differences)
            )
        else:
            label = "Measured: kept for training (MB)"
            drawn.append(measured_bars(canvas, axes, read_one_csv(costs), "saved_bytes", MILLION, label))
    canvas.add_key()
    return pd.concat(drawn)
