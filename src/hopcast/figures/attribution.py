"""What each input contributes to each target."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.config.figures import FigureSettings
from hopcast.figures.style import figure, target_colours
from hopcast.files import StrPath
from hopcast.statistics import short_name


def plot_attribution(attribution: pd.DataFrame, settings: FigureSettings, paths: Sequence[StrPath]) -> None:
    targets = list(attribution["target"].unique())
    means = attribution.pivot_table("attribution", "input", "target")
    means = means.loc[means.sum(axis=1).sort_values(ascending=False).index]
    colours, width = target_colours(targets), 0.8 / len(targets)
    with figure(settings, paths, attribution["labels"].iloc[0]) as canvas:
        axes = canvas.subplots()
        for index, target in enumerate(targets):
            places = np.arange(len(means)) - 0.4 + (index + 0.5) * width
            axes.bar(places, means[target], width, color=colours[target], label=short_name(target))
        axes.set_xticks(range(len(means)), means.index)
        axes.grid(False, axis="x")
        axes.set(ylabel="Absolute attribution per flow", title=f"Inputs of {attribution['model'].iloc[0]}")
        axes.legend(ncols=2)
