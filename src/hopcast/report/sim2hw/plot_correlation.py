"""How closely the simulation follows the labels, statistic by statistic."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from hopcast.config.figure_settings import CorrelationFigure
from hopcast.report.style import Paths, boxes, credit_labels
from hopcast.tables.statistics import LATENCIES, short_name
from hopcast.tables.table import read_one_csv


def draw(canvas: Figure, settings: CorrelationFigure, correlations: Paths, targets: Sequence[str]) -> None:
    table = read_one_csv(correlations)
    names = [name for name in LATENCIES if name in table and name in targets]
    prefix, symbol = ("signed_", "r") if settings.signed else ("", "|r|")
    credit_labels(canvas, table["labels"].iloc[0])
    axes = canvas.subplots()
    boxes(
        axes,
        [table[prefix + name].dropna() for name in names],
        [short_name(name) for name in names],
    )
    axes.tick_params("x", rotation=40, rotation_mode="xtick")
    axes.grid(False, axis="x")
    axes.set_ylabel(f"Pearson's {symbol} per network")
    axes.set_title(f"Labels against {table['simulation'].iloc[0]}")
