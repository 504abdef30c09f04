"""The relative error of each target, model beside model."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from hopcast.config.figure_settings import TargetsFigure
from hopcast.report.canvas import Canvas
from hopcast.report.model_colours import model_style
from hopcast.report.prediction_errors import Errors
from hopcast.report.style import Paths
from hopcast.tables.statistics import short_name

LOWEST_PERCENT = 1.0
_BOX_PT = 5.5
_GROUP_WIDTH = 0.8
# The columns of a box. Its whiskers reach the least and the greatest error, as the paper's do.
_LEVELS = {"min_percent": 0, "q1_percent": 0.25, "median_percent": 0.5, "q3_percent": 0.75, "max_percent": 1}


def _boxes(axes: Axes, rows: pd.DataFrame, width: float, model: str, colour: str) -> None:
    least, first, median, third, most = (rows[column] for column in _LEVELS)
    places = rows["place"]
    axes.vlines([*places, *places], [*least, *third], [*first, *most], color=colour, linewidth=0.8)
    axes.hlines(most, places - width / 4, places + width / 4, color=colour, linewidth=0.8)
    axes.bar(places, third - first, width, first, label=model, color=(colour, 0.45), edgecolor=colour, lw=0.7)
    axes.hlines(median, places - width / 2, places + width / 2, color="black", linewidth=0.9)


def draw(canvas: Canvas, settings: TargetsFigure, predictions: Paths, models: Sequence[str]) -> pd.DataFrame:
    errors = Errors.read(predictions)
    names = list(errors.by_model)
    targets = {short_name(target): target for target in errors.targets(settings.targets)}
    table = pd.DataFrame(
        [
            (model, target, *own["error_percent"].quantile(list(_LEVELS.values())))
            for model, rows in errors.by_model.items()
            for target, own in rows.groupby("target", sort=False)
            if target in targets.values()
        ],
        columns=["model", "target", *_LEVELS],
    )
    canvas.labels = errors.labels
    width = _GROUP_WIDTH / len(names)
    for axes, group in canvas.rows_of_groups(list(targets), _BOX_PT / width):
        places = table["target"].map({targets[name]: place for place, name in enumerate(group)})
        for index, model in enumerate(names):
            own = table.assign(place=places + (index + 0.5) * width - _GROUP_WIDTH / 2)
            own = own[places.notna() & (table["model"] == model)]
            _boxes(axes, own, 0.8 * width, model, model_style(model, models)["color"])
        axes.set(yscale="log", ylabel="Relative error (%)")
        axes.set_ylim(LOWEST_PERCENT, max(1.3 * table["max_percent"].max(), 10 * LOWEST_PERCENT))
    canvas.add_key()
    return table
