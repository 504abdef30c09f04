"""Predictions against labels in the held-out network with the lowest or the highest error."""

from typing import Literal

import pandas as pd

from hopcast.config.figure_settings import TargetsFigure
from hopcast.report.canvas import Canvas
from hopcast.report.prediction_errors import Errors
from hopcast.report.style import GREY, US_PER_S, Paths, target_colours
from hopcast.tables.statistics import short_name


def _first_seed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["seed"] == rows["seed"].iloc[0]]


def draw(
    canvas: Canvas, settings: TargetsFigure, predictions: Paths, which: Literal["best", "worst"]
) -> pd.DataFrame:
    errors = Errors.read(predictions)
    mape = {
        model: _first_seed(rows).groupby("network")["error_percent"].mean()
        for model, rows in errors.by_model.items()
    }
    network = str(mape[errors.model].idxmin() if which == "best" else mape[errors.model].idxmax())
    rows = _first_seed(errors.featured[errors.featured["network"] == network])
    targets = errors.targets(settings.targets)
    rows = rows[rows["target"].isin(targets)]
    latencies_us = rows[["actual", "predicted"]] * US_PER_S
    limits = (latencies_us.min().min() / 1.3, latencies_us.max().max() * 1.3)
    colours = target_colours(targets)
    canvas.labels = errors.labels
    (axes,) = canvas.panels(1)
    axes.loglog(limits, limits, color=GREY, linewidth=0.7)
    for target in targets:
        points = latencies_us[rows["target"] == target]
        style = {"s": 9, "color": colours[target], "alpha": 0.8, "linewidths": 0}
        axes.scatter(points["actual"], points["predicted"], label=short_name(target), zorder=3, **style)
    axes.set(xlim=limits, ylim=limits, xlabel="Actual latency (µs)", ylabel="Predicted latency (µs)")
    others = {model: own[network] for model, own in mape.items() if model != errors.model and network in own}
    title = f"{network}, the {which} network of {errors.model}: MAPE {mape[errors.model][network]:.1f}%"
    if others:
        rival = min(others, key=others.__getitem__)
        title += f"\n(best other model: {rival}, {others[rival]:.1f}%)"
    axes.set_title(title)
    canvas.add_key(axes)
    return rows[["model", "network", "flow", "target", "actual", "predicted"]]
