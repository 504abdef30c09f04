"""The distribution of the relative error: per target, and beside the baselines."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopcast.config.figure_settings import ErrorCdfFigure
from hopcast.report.prediction_errors import Errors
from hopcast.report.style import Paths, credit_labels, line, target_colours
from hopcast.tables.statistics import short_name

SHARES = np.linspace(0, 1, 501)


def _cdf(axes: Axes, rows: pd.DataFrame, label: str, color: object, linestyle: str, **_: object) -> None:
    errors = np.quantile(rows["error_percent"], SHARES)
    axes.plot(errors, 100 * SHARES, label=label, color=color, linestyle=linestyle)


def draw(canvas: Figure, settings: ErrorCdfFigure, predictions: Paths) -> None:
    errors = Errors.read(predictions)
    targets = settings.targets or errors.targets
    colours = target_colours(targets)
    credit_labels(canvas, errors.labels)
    left, right = canvas.subplots(1, 2, sharex=True, sharey=True)
    for target in targets:
        rows = errors.featured[errors.featured["target"] == target]
        _cdf(left, rows, short_name(target), colours[target], "--" if target == "mean_s" else "-")
    for index, (model, rows) in enumerate(errors.by_model.items()):
        _cdf(right, rows, model, **line(index))
    left.set(title=f"{errors.model}, by target", ylabel="Share of predictions (%)", ylim=(0, 101))
    right.set(title="All targets, by model", xlim=(0, settings.max_error_percent))
    for axes, columns in ((left, 2), (right, 1)):
        axes.set_xlabel("Relative error (%)")
        axes.legend(loc="lower right", ncols=columns)
