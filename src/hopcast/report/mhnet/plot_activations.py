"""Activations and measured memory for one network: the MHNet paper's Figure 8."""

from matplotlib.figure import Figure

from hopcast.config.figure_settings import FigureSettings
from hopcast.report.mhnet.cost_bars import MILLION, add_legend, counted_bars, measured_bars
from hopcast.report.style import Paths
from hopcast.tables.table import read_one_csv


def draw(
    canvas: Figure, settings: FigureSettings, activations: Paths, costs: Paths, differences: str
) -> None:
    left, right = canvas.subplots(1, 2)
    counted_bars(
        left, read_one_csv(activations), "activations", "Activations per network (millions)", differences
    )
    measured_bars(right, read_one_csv(costs), "saved_bytes", MILLION, "Measured: kept for training (MB)")
    add_legend(canvas, left)
