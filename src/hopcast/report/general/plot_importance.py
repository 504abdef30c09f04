"""How much the error rises when a group of inputs is shuffled."""

import pandas as pd

from hopcast.config.figure_settings import OneModelFigure
from hopcast.report.canvas import Canvas
from hopcast.report.input_names import explained
from hopcast.report.style import GREY, WIDE_RATIO, Paths, boxes
from hopcast.tables.table import read_one_csv

_ROW_PT = 15
_BOX_PT = 8


def draw(canvas: Canvas, settings: OneModelFigure, importance: Paths) -> pd.DataFrame:
    table = read_one_csv(importance)
    rises = table.groupby("input")["mape_rise_points"]
    names = list(rises.median().sort_values(ascending=False).index)
    canvas.labels = table["labels"].iloc[0]
    (axes,) = canvas.panels(1)
    places = canvas.list_names(axes, list(map(explained, names)), _ROW_PT)
    axes.axvline(0, color=GREY, linewidth=0.7)
    boxes(axes, [rises.get_group(name) for name in names], places, widths=_BOX_PT, orientation="horizontal")
    if rises.median().max() > WIDE_RATIO * max(rises.median().median(), 1):
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set(xlabel="Rise in MAPE when shuffled (points)", title=f"Inputs of {table['model'].iloc[0]}")
    return table[["model", "input", "mape_rise_points"]]
