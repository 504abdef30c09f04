"""Measured time for one network: the MHNet paper's Figure 7."""

import pandas as pd

from hopcast.config.figure_settings import FigureSettings
from hopcast.report.canvas import Canvas
from hopcast.report.mhnet.cost_bars import measured_bars
from hopcast.report.style import Paths
from hopcast.tables.table import read_one_csv


def draw(canvas: Canvas, settings: FigureSettings, costs: Paths) -> pd.DataFrame:
    (axes,) = canvas.panels(1)
    drawn = measured_bars(canvas, axes, read_one_csv(costs), "inference_s", 1e-3, "CPU time per network (ms)")
    canvas.add_key()
    return drawn
