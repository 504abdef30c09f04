"""How much the error rises when a group of inputs is shuffled."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.figures import FigureSettings
from hopcast.figures.style import GREY, boxes, figure
from hopcast.files import StrPath


def plot_importance(importance: pd.DataFrame, settings: FigureSettings, paths: Sequence[StrPath]) -> None:
    rises = importance.groupby("input")["mape_rise_points"]
    names = list(rises.median().sort_values().index)
    with figure(settings, paths, importance["labels"].iloc[0]) as canvas:
        axes = canvas.subplots()
        axes.axvline(0, color=GREY, linewidth=0.7)
        boxes(axes, [rises.get_group(name) for name in names], names, orientation="horizontal")
        axes.grid(False, axis="y")
        axes.set(
            xlabel="Rise in MAPE when permuted (points)", title=f"Inputs of {importance['model'].iloc[0]}"
        )
