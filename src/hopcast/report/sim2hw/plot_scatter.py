"""Predictions against labels in the held-out network with the lowest or the highest error."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
from matplotlib.axes import Axes

from hopcast.config.figure_settings import TargetsFigure
from hopcast.report.canvas import Canvas
from hopcast.report.prediction_errors import Errors
from hopcast.report.style import GREY, US_PER_S, Paths, target_colours
from hopcast.tables.statistics import LATENCIES, is_slowdown, short_name


def _first_seed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["seed"] == rows["seed"].iloc[0]]


def _quantity(target: str) -> str:
    if is_slowdown(target):
        return "slowdown"
    return "latency (µs)" if target in LATENCIES else "completion time (µs)"


def _scatter(axes: Axes, rows: pd.DataFrame, targets: Sequence[str]) -> None:
    """The rows are of one quantity."""
    first = rows["target"].iloc[0]
    values = rows[["actual", "predicted"]] * (1 if is_slowdown(first) else US_PER_S)
    limits = (values.min().min() / 1.3, values.max().max() * 1.3)
    own = [target for target in targets if _quantity(target) == _quantity(first)]
    colours = target_colours(own)
    axes.loglog(limits, limits, color=GREY, linewidth=0.7)
    for target in own:
        points = values[rows["target"] == target]
        style = {"s": 9, "color": colours[target], "alpha": 0.8, "linewidths": 0}
        axes.scatter(points["actual"], points["predicted"], label=short_name(target), zorder=3, **style)
    axes.set(xlim=limits, xlabel=f"Actual {_quantity(first)}")
    axes.set(ylim=limits, ylabel=f"Predicted {_quantity(first)}")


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
    canvas.labels = errors.labels
    quantities = rows.groupby(rows["target"].map(_quantity), sort=False)
    panels = canvas.panels(quantities.ngroups)
    for axes, (_, own) in zip(panels, quantities, strict=True):
        _scatter(axes, own, targets)
    others = {model: own[network] for model, own in mape.items() if model != errors.model and network in own}
    lines = [f"{network}, the {which} network of {errors.model}: MAPE {mape[errors.model][network]:.1f}%"]
    if others:
        rival = min(others, key=others.__getitem__)
        lines.append(f"(best other model: {rival}, {others[rival]:.1f}%)")
    for axes, title in zip(panels, lines if len(panels) > 1 else ["\n".join(lines)], strict=False):
        axes.set_title(title)
    for axes in panels:
        canvas.add_key(axes)
    return rows[["model", "network", "flow", "target", "actual", "predicted"]]
