"""One target's error, for each model in each experiment: the MHNet paper's Figures 3 to 5."""

from matplotlib.figure import Figure

from hopcast.config.figure_settings import WideFigure
from hopcast.evaluation.evaluate import measure_of
from hopcast.report.style import Paths, credit_labels, grouped_bars, plain_log_ticks
from hopcast.tables.table import all_sources, read_one_csv

AXES = {"mean_s": "Delay MAPE (%)", "variance_s2": "Jitter MAPE (%)", "loss": "Loss MAE (points)"}


def draw(canvas: Figure, settings: WideFigure, metrics: Paths, target: str) -> None:
    table = read_one_csv(metrics)
    rows = table[table["target"] == target]
    axes = canvas.subplots()
    axes.set_ylabel(AXES[target])
    if rows.empty:
        axes.set_title("No held-out flow has this label")
        return
    credit_labels(canvas, all_sources(rows["labels"]))
    errors = rows.set_index(["experiment", "model"])["_".join(measure_of(target))].unstack(sort=False)
    if 0 < 20 * errors.min().min() < errors.max().max():
        axes.set_yscale("log")
    grouped_bars(axes, errors)
    if axes.get_yscale() == "log":
        plain_log_ticks(axes.yaxis)
    canvas.legend(loc="outside upper center", ncols=min(6, errors.shape[1]))
