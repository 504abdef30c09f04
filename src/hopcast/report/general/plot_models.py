"""All models of a study, each with its error and the interval of that."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopcast.config.figure_settings import WideFigure
from hopcast.evaluation.evaluate import measure_of
from hopcast.report.main_scores import main_scores, scored_on
from hopcast.report.model_colours import model_style
from hopcast.report.style import Paths, credit_labels, log_if_wide
from hopcast.tables.table import all_sources, read_one_csv

INCHES_PER_ROW = 0.17
LABELS = {
    "mdape": "Median relative error, MdAPE (%)",
    "mape": "Mean relative error, MAPE (%)",
    "mae": "Mean absolute error of the loss (points)",
}


def _dots(axes: Axes, rows: pd.DataFrame, measure: str, unit: str, models: Sequence[str]) -> None:
    """`rows` have a `place` on the vertical axis."""
    table = rows.reindex(
        columns=["model", "place", *(f"{measure}{end}_{unit}" for end in ("", "_low", "_high"))]
    )
    table = table.dropna(subset=f"{measure}_{unit}")
    for model, place, value, low, high in table.itertuples(index=False):
        style = model_style(model, models)
        axes.hlines(place, low, high, color=style["color"], linewidth=1.6)
        axes.plot(value, place, style["marker"], label=model, markersize=4.5, color=style["color"])
        text = f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"
        right = value if pd.isna(high) else high
        axes.annotate(text, (right, place), (5, 0), textcoords="offset points", va="center", fontsize=7)
    axes.margins(x=0.14)
    axes.set_xlabel(LABELS[measure])
    log_if_wide(axes, "x", table[f"{measure}_{unit}"])
    axes.grid(False, axis="y")


def draw(canvas: Figure, settings: WideFigure, metrics: Paths, models: Sequence[str]) -> None:
    scores = main_scores(read_one_csv(metrics))
    if scores.empty:
        canvas.subplots().set_title("No held-out flow has a label")
        return
    names: list[str] = []
    headings = []
    places: dict[int, int] = {}
    for experiment, rows in scores.groupby("experiment", sort=False):
        headings.append(len(names))
        names.append(f"{experiment}: {scored_on(rows)}")
        places |= dict(zip(rows.index, range(len(names), len(names) + len(rows)), strict=True))
        names += list(rows["model"])
    scores = scores.assign(place=pd.Series(places))
    canvas.set_figheight(max(settings.height_in, 0.7 + INCHES_PER_ROW * len(names)))
    credit_labels(canvas, all_sources(scores["labels"]))
    measures = dict(map(measure_of, scores["target"]))
    measures = ({"mdape": "percent"} if "mape" in measures else {}) | measures
    panels = canvas.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, (measure, unit) in zip(panels, measures.items(), strict=True):
        _dots(axes, scores, measure, unit, models)
        for place in headings[1:]:
            axes.axhline(place - 0.5, color="#cccccc", linewidth=0.6)
        axes.tick_params("y", length=0)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.4, -0.5)
    for place in headings:
        panels[0].get_yticklabels()[place].set_fontweight("bold")
