"""One target's error, for each model in each experiment: the MHNet paper's Figures 3 to 5."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.figure_settings import ExperimentsFigure
from hopcast.evaluation.curves import at_largest_size
from hopcast.evaluation.evaluate import measure_of
from hopcast.report.bars import LEAST_BAR_PT, grouped_bars
from hopcast.report.canvas import Canvas
from hopcast.report.model_colours import model_style
from hopcast.report.shown_scores import MEASURES, Shown, draw_no_scores, drawn_numbers, read_scores
from hopcast.report.style import Paths, log_if_wide

AXES = {
    "mean_s": "Delay MAPE (%)",
    "variance_s2": "MAPE of the delay's variance (%)",
    "loss": "Loss MAE (points)",
}


def draw(
    canvas: Canvas,
    settings: ExperimentsFigure,
    metrics: Paths,
    shown: Shown,
    models: Sequence[str],
    target: str,
) -> pd.DataFrame:
    rows = at_largest_size(read_scores(canvas, metrics, shown))
    rows = rows[rows["target"] == target]
    if rows.empty:
        return draw_no_scores(canvas)
    measure = MEASURES[measure_of(target)[0]]
    bars = rows[["model", *measure.columns]].set_axis(["name", "value", "low", "high"], axis=1)
    colours = {model: model_style(model, models)["color"] for model in rows["model"]}
    sizes = rows.groupby("experiment", sort=False).size()
    for axes, experiments in canvas.rows_of_groups(list(sizes.index), LEAST_BAR_PT * sizes.max()):
        places = rows["experiment"].map({name: place for place, name in enumerate(experiments)})
        grouped_bars(canvas, axes, bars.assign(place=places).dropna(subset="place"), colours)
        axes.set_ylabel(AXES[target])
    log_if_wide(canvas.axes[0], "y", bars["value"])
    canvas.add_key()
    return drawn_numbers(rows, [measure])
