"""One target's error, for each model in each experiment: the MHNet paper's Figures 3 to 5."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from hopcast.config.figure_settings import WideFigure
from hopcast.evaluation.evaluate import measure_of
from hopcast.report.model_colours import model_style
from hopcast.report.style import Paths, credit_labels, grouped_bars, log_if_wide
from hopcast.tables.table import all_sources, read_one_csv

AXES = {
    "mean_s": "Delay MAPE (%)",
    "variance_s2": "MAPE of the delay's variance (%)",
    "loss": "Loss MAE (points)",
}


def draw(canvas: Figure, settings: WideFigure, metrics: Paths, models: Sequence[str], target: str) -> None:
    table = read_one_csv(metrics)
    rows = table[table["target"] == target]
    axes = canvas.subplots()
    axes.set_ylabel(AXES[target])
    if rows.empty:
        axes.set_title("No held-out flow has this label")
        return
    credit_labels(canvas, all_sources(rows["labels"]))
    measure, unit = measure_of(target)
    columns = [f"{measure}{end}_{unit}" for end in ("", "_low", "_high")]
    scores = rows.set_index(["experiment", "model"]).reindex(columns=columns)
    errors, low, high = (scores[column].unstack(sort=False) for column in columns)
    grouped_bars(axes, errors, [model_style(str(model), models)["color"] for model in errors], (low, high))
    log_if_wide(axes, "y", errors)
    canvas.legend(loc="outside upper center", ncols=min(6, errors.shape[1]))
