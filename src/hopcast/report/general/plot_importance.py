"""How much the error rises when a group of inputs is shuffled."""

from matplotlib.figure import Figure

from hopcast.config.figure_settings import FigureSettings
from hopcast.report.input_names import explained
from hopcast.report.style import GREY, WIDE_RATIO, Paths, boxes, credit_labels
from hopcast.tables.table import read_one_csv


def draw(canvas: Figure, settings: FigureSettings, importance: Paths) -> None:
    table = read_one_csv(importance)
    rises = table.groupby("input")["mape_rise_points"]
    names = list(rises.median().sort_values().index)
    credit_labels(canvas, table["labels"].iloc[0])
    axes = canvas.subplots()
    axes.axvline(0, color=GREY, linewidth=0.7)
    boxes(
        axes, [rises.get_group(name) for name in names], list(map(explained, names)), orientation="horizontal"
    )
    if rises.median().max() > WIDE_RATIO * max(rises.median().median(), 1):
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        axes.xaxis.set_major_formatter("{x:,g}")
    axes.grid(False, axis="y")
    axes.set(xlabel="Rise in MAPE when shuffled (points)", title=f"Inputs of {table['model'].iloc[0]}")
