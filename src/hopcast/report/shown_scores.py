"""The rows of the metrics that a figure shows, and the measures of error in its panels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hopcast.config.figure_settings import ScoresFigure
from hopcast.evaluation.curves import SIZE
from hopcast.report.canvas import Canvas
from hopcast.report.style import Paths
from hopcast.tables.table import all_sources, read_one_csv

LEAST_PANEL_IN = 2.4
Shown = Sequence[Mapping[str, Any]]
"""For each model: its `experiment`, `model`, `base_name`, its `swept` values as text, and its `origin`."""


@dataclass(frozen=True)
class Measure:
    label: str
    columns: list[str]
    """Of the metrics: the value, and the two ends of its interval."""

    @property
    def column(self) -> str:
        return self.columns[0]


MEASURES = {
    name: Measure(label, [f"{name}{end}_{unit}" for end in ("", "_low", "_high")])
    for name, unit, label in (
        ("mdape", "percent", "Median error, MdAPE (%)"),
        ("mape", "percent", "Mean error, MAPE (%)"),
        ("mae", "points", "Loss MAE (points)"),
    )
}
_MEASURE_COLUMNS = [column for measure in MEASURES.values() for column in measure.columns]


def read_scores(canvas: Canvas, metrics: Paths, shown: Shown) -> pd.DataFrame:
    """Return the rows of the shown models, in their order and with their fields, and credit their labels."""
    columns = ["experiment", "model", "target", "targets", "networks", SIZE, *_MEASURE_COLUMNS, "labels"]
    table = read_one_csv(metrics).reindex(columns=columns).astype({SIZE: "Int64"})
    rows = pd.DataFrame(list(shown)).merge(table.astype({"experiment": str, "model": str}))
    canvas.labels = all_sources(rows["labels"])
    return rows


def measures_of(rows: pd.DataFrame, settings: ScoresFigure) -> list[Measure]:
    """Return the chosen measures that some row has, and the MAE if one is a score of the loss."""
    is_narrow = settings.width_in and settings.width_in < 2 * LEAST_PANEL_IN
    panels = settings.panels or (["mape"] if is_narrow else ["mdape", "mape"])
    return [MEASURES[name] for name in (*panels, "mae") if rows[MEASURES[name].column].notna().any()]


def drawn_numbers(rows: pd.DataFrame, measures: Sequence[Measure], *more: str) -> pd.DataFrame:
    columns = [column for measure in measures for column in measure.columns]
    return rows[["experiment", "model", *more, "target", *columns]]


def draw_no_scores(canvas: Canvas) -> pd.DataFrame:
    (axes,) = canvas.panels(1)
    axes.set_title("No held-out flow has a label for this figure")
    axes.axis("off")
    return pd.DataFrame(columns=["experiment", "model", "target"])
