"""Each model's error against the number of its training networks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.config.figure_settings import ScoresFigure
from hopcast.evaluation.curves import SIZE
from hopcast.report.canvas import Canvas
from hopcast.report.main_scores import main_rows, scored_on
from hopcast.report.model_colours import model_style
from hopcast.report.shown_scores import (
    LEAST_PANEL_IN,
    Shown,
    draw_no_scores,
    drawn_numbers,
    measures_of,
    read_scores,
)
from hopcast.report.style import Paths, banded_line, fit_to_lines
from hopcast.report.ticks import number_ticks


def draw(
    canvas: Canvas, settings: ScoresFigure, metrics: Paths, shown: Shown, models: Sequence[str]
) -> pd.DataFrame:
    rows = main_rows(read_scores(canvas, metrics, shown))
    if rows.empty:
        return draw_no_scores(canvas)
    curves = [
        (experiment, own, measure)
        for experiment, own in rows.groupby("experiment", sort=False)
        for measure in measures_of(own, settings)
    ]
    for axes, (experiment, own, measure) in zip(
        canvas.panels(len(curves), LEAST_PANEL_IN), curves, strict=True
    ):
        for model, points in own.groupby("model", sort=False):
            style = model_style(str(model), models)
            banded_line(
                axes, points[SIZE].to_numpy(np.float64), points[measure.columns], label=model, **style
            )
        axes.set(title=f"{experiment}: {scored_on(own)}", xlabel="Training networks", ylabel=measure.label)
        axes.set_xscale("log")
        number_ticks(axes.xaxis, given=sorted(set(own[SIZE])))
        fit_to_lines(axes, own[measure.column])
    canvas.add_key()
    return drawn_numbers(rows, measures_of(rows, settings), SIZE)
