"""What each input contributes to each target."""

import numpy as np
import pandas as pd

from hopcast.config.figure_settings import AttributionFigure
from hopcast.report.canvas import Canvas
from hopcast.report.input_names import explained
from hopcast.report.style import Paths, target_colours
from hopcast.tables.statistics import short_name
from hopcast.tables.table import read_one_csv

_BAR_PT = 2.6
_GAP_PT = 5


def draw(canvas: Canvas, settings: AttributionFigure, attribution: Paths) -> pd.DataFrame:
    table = read_one_csv(attribution)
    own = list(table["target"].unique())
    targets = [target for target in settings.targets or () if target in own] or own
    means = table.pivot_table("attribution", "input", "target")[targets]
    means = means.loc[means.sum(axis=1).sort_values(ascending=False).index]
    colours = target_colours(targets)
    model = table["model"].iloc[0]
    canvas.labels = table["labels"].iloc[0]
    (axes,) = canvas.panels(1)
    places = np.array(
        canvas.list_names(axes, list(map(explained, means.index)), _BAR_PT * len(targets) + _GAP_PT)
    )
    for index, target in enumerate(targets):
        aside = (index + 0.5 - len(targets) / 2) * _BAR_PT
        axes.barh(places + aside, means[target], _BAR_PT, color=colours[target], label=short_name(target))
    axes.set(xlabel="Absolute attribution per flow", title=f"Inputs of {model}")
    canvas.add_key(axes)
    return means.reset_index().melt("input", value_name="attribution").assign(model=model)
