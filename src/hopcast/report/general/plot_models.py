"""A list of models under headings, each with a dot for its error and a line for the interval of that."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
from matplotlib.axes import Axes

from hopcast.config.figure_settings import ScoresFigure
from hopcast.evaluation.curves import SIZE
from hopcast.report.bars import number_text
from hopcast.report.canvas import Canvas
from hopcast.report.main_scores import main_scores, scored_on
from hopcast.report.model_colours import model_style
from hopcast.report.shown_scores import (
    LEAST_PANEL_IN,
    Measure,
    Shown,
    draw_no_scores,
    drawn_numbers,
    measures_of,
    read_scores,
)
from hopcast.report.style import Paths, log_if_wide

Grouping = Literal["experiment", "origin"]


def _heading(rows: pd.DataFrame, grouping: Grouping) -> str:
    first = rows.iloc[0]
    about = first["origin"] if grouping == "origin" else scored_on(rows)
    size = "" if pd.isna(first[SIZE]) else f", with {first[SIZE]} networks"
    return f"{first['experiment']}: {about}{size}"


def _dots(axes: Axes, rows: pd.DataFrame, measure: Measure, models: Sequence[str]) -> None:
    """`rows` have a `place` on the vertical axis. The values stand in a column beside the panel."""
    table = rows[["model", "place", *measure.columns]].dropna(subset=measure.column)
    beside = axes.get_yaxis_transform()
    for model, place, value, low, high in table.itertuples(index=False):
        style = model_style(model, models)
        axes.hlines(place, low, high, color=style["color"], linewidth=1.6)
        axes.plot(value, place, style["marker"], label=model, markersize=4.5, color=style["color"])
        # The spaces keep it nearer to its own panel than to the next.
        axes.annotate(
            f"{number_text(value)}   ", (1, place), (2, 0), beside, "offset points", va="center_baseline"
        )
    axes.margins(x=0.08)
    axes.set_xlabel(measure.label)
    log_if_wide(axes, "x", table[measure.column])


def draw(
    canvas: Canvas,
    settings: ScoresFigure,
    metrics: Paths,
    shown: Shown,
    models: Sequence[str],
    grouping: Grouping,
) -> pd.DataFrame:
    rows = main_scores(read_scores(canvas, metrics, shown))
    if rows.empty:
        return draw_no_scores(canvas)
    if settings.models:
        rows = rows.sort_index()
    names: list[str] = []
    headings = []
    lines: dict[int, int] = {}
    for _, own in rows.groupby(["experiment", grouping], sort=False):
        headings.append(len(names))
        names.append(_heading(own, grouping))
        lines |= {index: len(names) + number for number, index in enumerate(own.index)}
        names += list(own["model"])
    measures = measures_of(rows, settings)
    for axes, measure in zip(
        canvas.panels(len(measures), LEAST_PANEL_IN, sharey=True), measures, strict=True
    ):
        places = canvas.list_names(axes, names, headings=headings)
        _dots(axes, rows.assign(place=[places[lines[index]] for index in rows.index]), measure, models)
        axes.tick_params("y", length=0)
    return drawn_numbers(rows, measures, "origin", SIZE)
