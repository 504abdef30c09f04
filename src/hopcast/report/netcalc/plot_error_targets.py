"""The relative error of each target, model beside model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from hopcast.config.figure_settings import WideFigure
from hopcast.report.model_colours import model_style
from hopcast.report.prediction_errors import Errors
from hopcast.report.style import Paths, credit_labels, plain_log_ticks
from hopcast.tables.statistics import short_name

LOWEST_PERCENT = 1.0


def draw(canvas: Figure, settings: WideFigure, predictions: Paths, models: Sequence[str]) -> None:
    errors = Errors.read(predictions)
    width = 0.8 / len(errors.by_model)
    credit_labels(canvas, errors.labels)
    axes = canvas.subplots()
    for index, (model, rows) in enumerate(errors.by_model.items()):
        colour = model_style(model, models)["color"]
        axes.boxplot(
            [rows.loc[rows["target"] == target, "error_percent"] for target in errors.targets],
            positions=np.arange(len(errors.targets)) - 0.4 + (index + 0.5) * width,
            widths=0.8 * width,
            whis=(5, 95),
            showfliers=False,
            label=model,
            patch_artist=True,
            boxprops={"facecolor": (colour, 0.35), "edgecolor": colour},
            medianprops={"color": "black"},
            whiskerprops={"color": colour},
            capprops={"color": colour},
        )
    axes.set_xticks(range(len(errors.targets)), map(short_name, errors.targets))
    axes.set(yscale="log", ylabel="Relative error (%)")
    axes.set_ylim(bottom=LOWEST_PERCENT)
    axes.grid(False, axis="x")
    plain_log_ticks(axes.yaxis)
    canvas.legend(loc="outside upper center", ncols=4)
