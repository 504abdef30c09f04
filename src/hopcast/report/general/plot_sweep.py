"""The error for each combination of a sweep's settings."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from hopcast.config.figure_settings import ScoresFigure
from hopcast.evaluation.curves import at_largest_size
from hopcast.report.canvas import Canvas
from hopcast.report.main_scores import main_rows, scored_on
from hopcast.report.shown_scores import (
    LEAST_PANEL_IN,
    Measure,
    Shown,
    draw_no_scores,
    drawn_numbers,
    measures_of,
    read_scores,
)
from hopcast.report.style import Paths, fit_to_lines, line

# The lines of one value of the setting share this much of the way to the next.
_SPREAD = 0.3


def _laid_out(rows: pd.DataFrame) -> pd.DataFrame:
    """Give a sweep's rows the `key` with the most values, its `value`, and the `line` of the other keys."""
    values = pd.DataFrame(list(rows["swept"]), index=rows.index)
    key = str(values.nunique().idxmax())
    lines = [", ".join(f"{name} {own[name]}" for name in own if name != key) for own in rows["swept"]]
    return rows.assign(key=key, value=values[key], line=lines)


def _draw_sweep(axes: Axes, rows: pd.DataFrame, measure: Measure, all_lines: Sequence[str]) -> None:
    values = list(rows["value"].unique())
    lines = rows.groupby("line", sort=False)
    for number, (name, own) in enumerate(lines):
        style = line(all_lines.index(str(name)))
        places = own["value"].map(values.index) + _SPREAD * ((number + 0.5) / len(lines) - 0.5)
        error, low, high = (own[column] for column in measure.columns)
        axes.plot(places, error, label=name, **style)
        axes.vlines(places, low, high, color=style["color"], linewidth=0.7, alpha=0.6)
    first = rows.iloc[0]
    title = f"{first['base_name']} in {first['experiment']}: {scored_on(rows)}"
    axes.set(title=title, xlabel=first["key"], ylabel=measure.label, xlim=(-0.4, len(values) - 0.6))
    axes.set_xticks(range(len(values)), values)
    axes.grid(False, axis="x")
    fit_to_lines(axes, rows[measure.column])


def draw(canvas: Canvas, settings: ScoresFigure, metrics: Paths, shown: Shown) -> pd.DataFrame:
    rows = main_rows(at_largest_size(read_scores(canvas, metrics, shown)))
    if rows.empty:
        return draw_no_scores(canvas)
    sweeps = [_laid_out(own) for _, own in rows.groupby(["experiment", "base_name"], sort=False)]
    rows = pd.concat(sweeps)
    contents = [(own, measure) for own in sweeps for measure in measures_of(own, settings)]
    for axes, (own, measure) in zip(canvas.panels(len(contents), LEAST_PANEL_IN), contents, strict=True):
        _draw_sweep(axes, own, measure, list(rows["line"].unique()))
    canvas.add_key()
    return drawn_numbers(rows, measures_of(rows, settings), "key", "value", "line")
