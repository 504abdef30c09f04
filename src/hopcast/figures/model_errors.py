"""One target's error, for each model in each experiment: the MHNet paper's Figures 3 to 5."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.figures import WideFigure
from hopcast.figures.style import figure, grouped_bars, plain_log_ticks
from hopcast.files import StrPath
from hopcast.learning.evaluate import measure_of

AXES = {"mean_s": "Delay MAPE (%)", "variance_s2": "Jitter MAPE (%)", "loss": "Loss MAE (points)"}


def plot_model_errors(
    metrics: pd.DataFrame, target: str, settings: WideFigure, paths: Sequence[StrPath]
) -> None:
    rows = metrics[metrics["target"] == target]
    with figure(settings, paths, rows["labels"].iloc[0] if len(rows) else None) as canvas:
        axes = canvas.subplots()
        axes.set_ylabel(AXES[target])
        if rows.empty:
            axes.set_title("No held-out flow has this label")
            return
        errors = rows.set_index(["experiment", "model"])["_".join(measure_of(target))].unstack(sort=False)
        if 0 < 20 * errors.min().min() < errors.max().max():
            axes.set_yscale("log")
        grouped_bars(axes, errors)
        if axes.get_yscale() == "log":
            plain_log_ticks(axes.yaxis)
        canvas.legend(loc="outside upper center", ncols=min(6, errors.shape[1]))
