"""Operations for one network: the MHNet paper's Figure 6."""

from matplotlib.figure import Figure

from hopcast.config.figure_settings import FigureSettings
from hopcast.report.mhnet.cost_bars import add_legend, counted_bars
from hopcast.report.style import Paths
from hopcast.tables.table import read_one_csv


def draw(canvas: Figure, settings: FigureSettings, flops: Paths, differences: str) -> None:
    axes = canvas.subplots()
    counted_bars(axes, read_one_csv(flops), "flops", "FLOPs per network (millions)", differences)
    add_legend(canvas, axes)
