"""Operations for one network: the MHNet paper's Figure 6."""

import pandas as pd

from hopcast.config.figure_settings import FigureSettings
from hopcast.report.canvas import Canvas
from hopcast.report.mhnet.cost_bars import counted_bars
from hopcast.report.style import Paths
from hopcast.tables.table import read_one_csv


def draw(canvas: Canvas, settings: FigureSettings, flops: Paths, differences: str) -> pd.DataFrame:
    (axes,) = canvas.panels(1)
    drawn = counted_bars(
        canvas, axes, read_one_csv(flops), "flops", "FLOPs per network (millions)", differences
    )
    canvas.add_key()
    return drawn
