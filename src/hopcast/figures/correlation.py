"""How closely the simulation follows the labels, statistic by statistic."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.figures import CorrelationFigure
from hopcast.figures.style import boxes, figure
from hopcast.files import StrPath
from hopcast.statistics import LATENCIES, short_name


def plot_correlation(
    correlations: pd.DataFrame, settings: CorrelationFigure, paths: Sequence[StrPath]
) -> None:
    names = [name for name in LATENCIES if name in correlations]
    prefix, symbol = ("signed_", "r") if settings.signed else ("", "|r|")
    with figure(settings, paths, correlations["labels"].iloc[0]) as canvas:
        axes = canvas.subplots()
        boxes(
            axes,
            [correlations[prefix + name].dropna() for name in names],
            [short_name(name) for name in names],
        )
        axes.tick_params("x", rotation=40, rotation_mode="xtick")
        axes.grid(False, axis="x")
        axes.set_ylabel(f"Pearson's {symbol} per network")
        axes.set_title(f"Labels against {correlations['simulation'].iloc[0]}")
