"""The distribution of the relative error: per target, and for all models."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hopcast.base.arrays import Floats
from hopcast.config.figure_settings import ErrorCdfFigure
from hopcast.evaluation.evaluate import ALL_TARGETS
from hopcast.report.canvas import Canvas
from hopcast.report.model_colours import model_style
from hopcast.report.prediction_errors import Errors, interval
from hopcast.report.style import Paths, banded_line, target_colours
from hopcast.tables.statistics import short_name

POINTS = 200
LEAST_PERCENT = 0.3
# A logarithmic axis shows this share of the errors of every model in its panel.
SHOWN_SHARE = 0.95


def _limits_percent(settings: ErrorCdfFigure, models: Sequence[pd.DataFrame]) -> Floats:
    if settings.max_error_percent:
        return np.linspace(0, settings.max_error_percent, POINTS)
    most = max(float(rows["error_percent"].quantile(SHOWN_SHARE)) for rows in models)
    return np.geomspace(LEAST_PERCENT, max(most, 300), POINTS)


def _shares_within(limits_percent: Floats, errors_percent: Floats) -> Floats:
    return 100 * np.searchsorted(np.sort(errors_percent), limits_percent, side="right") / len(errors_percent)


def _by_target(axes: Axes, settings: ErrorCdfFigure, errors: Errors) -> pd.DataFrame:
    limits = _limits_percent(settings, [errors.featured])
    targets = errors.targets(settings.targets)
    colours = target_colours(targets)
    curves = []
    for target in targets:
        own = errors.featured.loc[errors.featured["target"] == target, "error_percent"].to_numpy()
        shares = _shares_within(limits, own)
        dashes = "--" if target == "mean_s" else "-"
        axes.plot(limits, shares, dashes, label=short_name(target), color=colours[target])
        curve = {"model": errors.model, "target": target, "error_percent": limits, "within_percent": shares}
        curves.append(pd.DataFrame(curve))
    axes.set_title(f"{errors.model}, by target")
    return pd.concat(curves)


def _by_model(axes: Axes, settings: ErrorCdfFigure, errors: Errors, models: Sequence[str]) -> pd.DataFrame:
    limits = _limits_percent(settings, list(errors.by_model.values()))
    curves = []
    for model, rows in errors.by_model.items():
        low, high = interval(rows, partial(_shares_within, limits))
        shares = _shares_within(limits, rows["error_percent"].to_numpy())
        band = pd.DataFrame(
            {"within_percent": shares, "within_low_percent": low, "within_high_percent": high}
        )
        banded_line(axes, limits, band, label=model, markevery=0.15, **model_style(model, models))
        curves.append(
            pd.DataFrame({"model": model, "target": ALL_TARGETS, "error_percent": limits}).join(band)
        )
    axes.set_title("All targets, by model")
    return pd.concat(curves)


def draw(
    canvas: Canvas,
    settings: ErrorCdfFigure,
    predictions: Paths,
    paper_predictions: Paths,
    models: Sequence[str],
) -> pd.DataFrame:
    errors = Errors.read(predictions, paper_predictions if settings.paper else ())
    canvas.labels = errors.labels
    drawn = []
    for axes, panel in zip(canvas.panels(len(settings.panels)), settings.panels, strict=True):
        if panel == "targets":
            drawn.append(_by_target(axes, settings, errors))
        else:
            drawn.append(_by_model(axes, settings, errors, models))
        axes.set(xlabel="Relative error (%)", ylabel="Predictions within that error (%)", ylim=(0, 101))
        axes.set_xscale("linear" if settings.max_error_percent else "log")
        axes.margins(x=0)
        canvas.add_key(axes)
    return pd.concat(drawn)
