"""What each input contributes to each target."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from hopcast.config.figure_settings import FigureSettings
from hopcast.report.input_names import explained
from hopcast.report.style import Paths, credit_labels, target_colours
from hopcast.tables.statistics import short_name
from hopcast.tables.table import read_one_csv


def draw(canvas: Figure, settings: FigureSettings, attribution: Paths) -> None:
    table = read_one_csv(attribution)
    targets = list(table["target"].unique())
    means = table.pivot_table("attribution", "input", "target")
    means = means.loc[means.sum(axis=1).sort_values(ascending=False).index]
    colours = target_colours(targets)
    width = 0.8 / len(targets)
    credit_labels(canvas, table["labels"].iloc[0])
    axes = canvas.subplots()
    for index, target in enumerate(targets):
        places = np.arange(len(means)) - 0.4 + (index + 0.5) * width
        axes.bar(places, means[target], width, color=colours[target], label=short_name(target))
    axes.set_xticks(range(len(means)), [textwrap.fill(explained(name), 16) for name in means.index])
    axes.grid(False, axis="x")
    axes.set(ylabel="Absolute attribution per flow", title=f"Inputs of {table['model'].iloc[0]}")
    axes.legend(ncols=2)
