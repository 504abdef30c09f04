"""The distribution of the relative error: per target, and beside the baselines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hopcast.config.figures import ErrorCdfFigure
from hopcast.figures.errors import Errors
from hopcast.figures.style import figure, line, target_colours
from hopcast.files import StrPath
from hopcast.statistics import short_name

SHARES = np.linspace(0, 1, 501)


def _cdf(axes: Axes, rows: pd.DataFrame, label: str, color: object, linestyle: str, **_: object) -> None:
    errors = np.quantile(rows["error_percent"], SHARES)
    axes.plot(errors, 100 * SHARES, label=label, color=color, linestyle=linestyle)


def plot_error_cdf(errors: Errors, settings: ErrorCdfFigure, paths: Sequence[StrPath]) -> None:
    targets = settings.targets or errors.targets
    colours = target_colours(targets)
    with figure(settings, paths, errors.labels) as canvas:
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
