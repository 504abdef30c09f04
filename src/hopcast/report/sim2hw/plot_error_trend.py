"""The relative error against a property of the flows."""

import pandas as pd
from matplotlib.figure import Figure

from hopcast.config.figure_settings import ErrorTrendFigure
from hopcast.features.shards import Shards
from hopcast.report.prediction_errors import Errors
from hopcast.report.style import Paths, credit_labels, line, plain_log_ticks
from hopcast.tables.latency_tables import FLOW_KEY
from hopcast.tables.statistics import short_name

# A column of the flow features: its axis label, its factor from SI units, and its scale.
PROPERTIES = {
    "rate_bps": ("Flow rate (Mbit/s)", 1e-6, "log"),
    "max_link_utilisation": ("Highest link utilisation (%)", 100.0, "linear"),
}
PAPER_TARGETS = ["min_s", "p50_s", "p99_999_s"]


def binned(rows: pd.DataFrame, column: str, bins: int) -> pd.DataFrame:
    """The mean of `column` and of the error in groups of about equally many flows.

    Flows with equal values stay together: half of HVNet's have the same rate.
    """
    flows = rows.groupby(list(FLOW_KEY))[[column, "error_percent"]].mean()
    return flows.groupby((flows[column].rank(method="min") - 1) * bins // len(flows)).mean()


def draw(
    canvas: Figure, settings: ErrorTrendFigure, predictions: Paths, features: Paths, column: str
) -> None:
    errors = Errors.read(predictions)
    flows = Shards.at(features).flows()
    name, factor, scale = PROPERTIES[column]
    usual = PAPER_TARGETS if set(PAPER_TARGETS) <= set(errors.targets) else errors.targets[:3]
    targets = settings.targets or usual
    credit_labels(canvas, errors.labels)
    panels = canvas.subplots(1, len(targets), sharey=True, squeeze=False)[0]
    for axes, target in zip(panels, targets, strict=True):
        for index, (model, rows) in enumerate(errors.by_model.items()):
            joined = rows[rows["target"] == target].merge(flows[[*FLOW_KEY, column]], validate="many_to_one")
            points = binned(joined, column, settings.bins)
            axes.plot(points[column] * factor, points["error_percent"], label=model, **line(index))
        axes.set(title=short_name(target), xlabel=name, xscale=scale)
        if scale == "log":
            plain_log_ticks(axes.xaxis, most=4)
    panels[0].set(ylabel="Mean relative error (%)", ylim=(0, None))
    canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
