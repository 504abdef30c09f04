"""Measured time for one network: the MHNet paper's Figure 7."""

from matplotlib.figure import Figure

from hopcast.config.figure_settings import FigureSettings
from hopcast.report.mhnet.cost_bars import add_legend, measured_bars
from hopcast.report.style import Paths
from hopcast.tables.table import read_one_csv


def draw(canvas: Figure, settings: FigureSettings, costs: Paths) -> None:
    axes = canvas.subplots()
    measured_bars(axes, read_one_csv(costs), "inference_s", 1e-3, "CPU time per network (ms)")
    add_legend(canvas, axes)
