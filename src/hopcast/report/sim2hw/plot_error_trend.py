"""The relative error against a property of the flows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hopcast.config.figure_settings import ErrorTrendFigure
from hopcast.features.shards import Shards
from hopcast.report.model_colours import model_style
from hopcast.report.prediction_errors import Errors, interval
from hopcast.report.style import WIDE_RATIO, Paths, credit_labels, log_if_wide, plain_log_ticks
from hopcast.tables.latency_tables import FLOW_KEY
from hopcast.tables.statistics import LATENCIES, short_name

# A column of the flow features: its axis label, and its factor from SI units.
PROPERTIES = {
    "rate_bps": ("Flow rate (Mbit/s)", 1e-6),
    "max_link_utilisation": ("Highest link utilisation (%)", 100.0),
}


def binned(rows: pd.DataFrame, column: str, bins: int) -> pd.DataFrame:
    """In groups of about equally many flows: the mean of `column`, and the mean error with its two ends.

    Flows with equal values stay together: half of HVNet's have the same rate.
    """
    flows = rows.groupby(list(FLOW_KEY), as_index=False)[[column, "error_percent"]].mean()
    groups = flows.groupby((flows[column].rank(method="min") - 1) * bins // len(flows))
    points = [(own[column].mean(), own["error_percent"].mean(), *interval(own, np.mean)) for _, own in groups]
    return pd.DataFrame(points, columns=[column, "error_percent", "low", "high"])


def tail_targets(targets: Sequence[str]) -> list[str]:
    """The median, p99 and the highest quantile, filled up to three from the tail down."""
    rising: list[str] = [name for name in LATENCIES if name in targets and name != "max_s"] or list(targets)
    chosen = list(dict.fromkeys(name for name in ("p50_s", "p99_s", *reversed(rising)) if name in targets))[
        :3
    ]
    return sorted(chosen, key=rising.index)


def draw(
    canvas: Figure,
    settings: ErrorTrendFigure,
    predictions: Paths,
    features: Paths,
    models: Sequence[str],
    column: str,
) -> None:
    errors = Errors.read(predictions)
    flows = Shards.at(features).flows()
    name, factor = PROPERTIES[column]
    targets = settings.targets or tail_targets(errors.targets)
    credit_labels(canvas, errors.labels)
    panels = canvas.subplots(1, len(targets), sharey=True, squeeze=False)[0]
    drawn: list[float] = []
    lines = {}
    for axes, target in zip(panels, targets, strict=True):
        for model, rows in errors.by_model.items():
            joined = rows[rows["target"] == target].merge(flows[[*FLOW_KEY, column]], validate="many_to_one")
            if joined.empty:
                continue
            points = binned(joined, column, settings.bins)
            style = model_style(model, models)
            across = points[column] * factor
            (lines[model],) = axes.plot(across, points["error_percent"], label=model, **style)
            axes.fill_between(
                across, points["low"], points["high"], color=style["color"], alpha=0.1, linewidth=0
            )
            drawn += [*points["error_percent"], *points["high"]]
        axes.set(title=short_name(target), xlabel=name)
        if column == "rate_bps" and flows[column].max() > WIDE_RATIO * flows[column].min():
            axes.set_xscale("log")
            plain_log_ticks(axes.xaxis, most=4)
    panels[0].set_ylabel("Mean relative error (%)")
    log_if_wide(panels[0], "y", drawn)
    canvas.legend(handles=list(lines.values()), loc="outside upper center", ncols=4)
