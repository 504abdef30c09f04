"""How closely the simulation follows the labels, statistic by statistic."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.figure_settings import CorrelationFigure
from hopcast.report.canvas import Canvas
from hopcast.report.style import Paths, boxes
from hopcast.tables.statistics import LATENCIES, short_name
from hopcast.tables.table import read_one_csv


def draw(
    canvas: Canvas, settings: CorrelationFigure, correlations: Paths, targets: Sequence[str]
) -> pd.DataFrame:
    table = read_one_csv(correlations)
    names = [name for name in LATENCIES if name in table and name in targets]
    prefix, symbol = ("signed_", "r") if settings.signed else ("", "|r|")
    columns = [prefix + name for name in names]
    canvas.labels = table["labels"].iloc[0]
    (axes,) = canvas.panels(1)
    boxes(axes, [table[column].dropna() for column in columns], range(len(names)), widths=0.6)
    axes.set_xticks(range(len(names)), map(short_name, names))
    axes.grid(False, axis="x")
    axes.set(ylabel=f"Pearson's {symbol} per network", xlim=(-0.6, len(names) - 0.4))
    axes.set_title(f"Labels against {table['simulation'].iloc[0]}")
    return table[["network", *columns]]
