"""Predictions against labels in the held-out network with the lowest or the highest error."""

from typing import Literal

import pandas as pd
from matplotlib.figure import Figure

from hopcast.config.figure_settings import FigureSettings
from hopcast.report.prediction_errors import Errors
from hopcast.report.style import GREY, US_PER_S, Paths, credit_labels, plain_log_ticks, target_colours
from hopcast.tables.statistics import short_name


def _first_seed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["seed"] == rows["seed"].iloc[0]]


def draw(
    canvas: Figure, settings: FigureSettings, predictions: Paths, which: Literal["best", "worst"]
) -> None:
    errors = Errors.read(predictions)
    mape = {
        model: _first_seed(rows).groupby("network")["error_percent"].mean()
        for model, rows in errors.by_model.items()
    }
    network = str(mape[errors.model].idxmin() if which == "best" else mape[errors.model].idxmax())
    rows = _first_seed(errors.featured[errors.featured["network"] == network])
    latencies_us = rows[["actual", "predicted"]] * US_PER_S
    limits = (latencies_us.min().min() / 1.3, latencies_us.max().max() * 1.3)
    colours = target_colours(errors.targets)
    credit_labels(canvas, errors.labels)
    axes = canvas.subplots()
    axes.loglog(limits, limits, color=GREY, linewidth=0.7)
    for target in errors.targets:
        points = latencies_us[rows["target"] == target]
        style = {"s": 9, "color": colours[target], "alpha": 0.8, "linewidths": 0}
        axes.scatter(points["actual"], points["predicted"], label=short_name(target), zorder=3, **style)
    axes.set(xlim=limits, ylim=limits, xlabel="Actual latency (µs)", ylabel="Predicted latency (µs)")
    plain_log_ticks(axes.xaxis)
    plain_log_ticks(axes.yaxis)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0, markerscale=1.6)
    others = {model: by_network[network] for model, by_network in mape.items() if model != errors.model}
    title = f"{network}, the {which} network of {errors.model}: MAPE {mape[errors.model][network]:.1f}%"
    if others:
        rival = min(others, key=others.__getitem__)
        title += f"\n(best other model: {rival}, {others[rival]:.1f}%)"
    axes.set_title(title)
