"""The distribution of the relative error: per target, and for all models."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from hopcast.base.arrays import Floats
from hopcast.config.figure_settings import ErrorCdfFigure
from hopcast.report.model_colours import model_style
from hopcast.report.prediction_errors import Errors, interval
from hopcast.report.style import Paths, credit_labels, plain_log_ticks, target_colours
from hopcast.tables.statistics import short_name

POINTS = 200
LEAST_PERCENT = 0.3
# A logarithmic axis shows this share of every model's errors.
SHOWN_SHARE = 0.95


def draw(canvas: Figure, settings: ErrorCdfFigure, predictions: Paths, models: Sequence[str]) -> None:
    errors = Errors.read(predictions)
    if settings.max_error_percent:
        limits = np.linspace(0, settings.max_error_percent, POINTS)
    else:
        most = max(float(rows["error_percent"].quantile(SHOWN_SHARE)) for rows in errors.by_model.values())
        limits = np.geomspace(LEAST_PERCENT, max(most, 100), POINTS)

    def shares_within(errors_percent: Floats) -> Floats:
        return 100 * np.searchsorted(np.sort(errors_percent), limits, side="right") / len(errors_percent)

    targets = settings.targets or errors.targets
    colours = target_colours(targets)
    credit_labels(canvas, errors.labels)
    left, right = canvas.subplots(1, 2, sharey=True)
    for target in targets:
        own = errors.featured.loc[errors.featured["target"] == target, "error_percent"].to_numpy()
        dashes = "--" if target == "mean_s" else "-"
        left.plot(limits, shares_within(own), dashes, label=short_name(target), color=colours[target])
    for model, rows in errors.by_model.items():
        style = model_style(model, models)
        right.plot(
            limits, shares_within(rows["error_percent"].to_numpy()), label=model, markevery=0.15, **style
        )
        right.fill_between(
            limits, *interval(rows, shares_within), color=style["color"], alpha=0.13, linewidth=0
        )
    left.set(title=f"{errors.model}, by target", ylabel="Predictions within that error (%)", ylim=(0, 101))
    right.set_title("All targets, by model")
    for axes in (left, right):
        axes.set(xlabel="Relative error (%)", xscale="linear" if settings.max_error_percent else "log")
        axes.set_xlim(limits[0], limits[-1] if axes is right or settings.max_error_percent else 300)
        if not settings.max_error_percent:
            plain_log_ticks(axes.xaxis)
    left.legend(loc="lower right", fontsize=6.5, labelspacing=0.25)
    right.legend(loc="center left", bbox_to_anchor=(1, 0.5))
