"""The relative error against a property of the flows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.config.figure_settings import ErrorTrendFigure
from hopcast.features.shards import Shards
from hopcast.report.canvas import Canvas
from hopcast.report.model_colours import model_style
from hopcast.report.prediction_errors import BAND, Errors, interval
from hopcast.report.style import WIDE_RATIO, Paths, banded_line, fit_to_lines
from hopcast.tables.latency_tables import FLOW_KEY
from hopcast.tables.statistics import LATENCIES, level_of, short_name
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS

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
    return pd.DataFrame(points, columns=[column, *BAND])


def usual_targets(targets: Sequence[str]) -> list[str]:
    """The minimum, the median, p99 and the highest quantile, filled up to four from the tail down.

    Of transfers, the means and the p99s come first.
    """
    if of_transfers := [name for name in TRANSFER_STATISTICS if name in targets]:
        usual_first = sorted(of_transfers, key=lambda name: level_of(name) not in (None, 0.99))
        return sorted(usual_first[:4], key=of_transfers.index)
    rising: list[str] = [name for name in LATENCIES if name in targets and name != "max_s"] or list(targets)
    wanted = dict.fromkeys(("min_s", "p50_s", "p99_s", *reversed(rising)))
    return sorted([name for name in wanted if name in targets][:4], key=rising.index)


def draw(
    canvas: Canvas,
    settings: ErrorTrendFigure,
    predictions: Paths,
    paper_predictions: Paths,
    features: Paths,
    models: Sequence[str],
    column: str,
) -> pd.DataFrame:
    errors = Errors.read(predictions, paper_predictions if settings.paper else ())
    flows = Shards.at(features).flows()[[*FLOW_KEY, column]]
    name, factor = PROPERTIES[column]
    targets = errors.targets(settings.targets or usual_targets(errors.targets()))
    canvas.labels = errors.labels
    panels = canvas.panels(len(targets), 1.6, sharex=True, sharey=True)
    drawn = []
    for axes, target in zip(panels, targets, strict=True):
        for model, rows in errors.by_model.items():
            joined = rows[rows["target"] == target].merge(flows, validate="many_to_one")
            if joined.empty:
                continue
            points = binned(joined, column, settings.bins)
            banded_line(
                axes, points[column] * factor, points[BAND], label=model, **model_style(model, models)
            )
            drawn.append(points.assign(target=target, model=model))
        axes.set(title=short_name(target), xlabel=name, ylabel="Mean relative error (%)")
    table = pd.concat(drawn)
    if column == "rate_bps" and table[column].max() > WIDE_RATIO * table[column].min():
        panels[0].set_xscale("log")
    fit_to_lines(panels[0], table["error_percent"])
    canvas.add_key()
    return table[["target", "model", column, *BAND]]
