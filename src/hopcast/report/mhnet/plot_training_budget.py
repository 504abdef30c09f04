"""How the validation scores improve over a training's budget, beside the MHNet paper's."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from hopcast.config.figure_settings import BudgetFigure
from hopcast.report.canvas import Canvas
from hopcast.report.mhnet.mhnet_tables import PAPER_R2
from hopcast.report.model_colours import model_style
from hopcast.report.shown_scores import Shown, draw_no_scores
from hopcast.report.style import GREY, Paths, log_if_wide
from hopcast.report.ticks import number_ticks
from hopcast.tables.statistics import MHNET_TARGETS
from hopcast.tables.table import all_sources
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.training_curve import curve_table

TARGETS = dict(zip(("delay", "jitter", "loss"), MHNET_TARGETS, strict=True))


def _paper_r2(experiment: str, target: str) -> float | None:
    by_target: dict[str, float] = dict(zip(MHNET_TARGETS, PAPER_R2.get(experiment, ()), strict=False))
    return by_target.get(target)


def _draw_curves(axes: Axes, rows: pd.DataFrame, models: Sequence[str]) -> None:
    for model, own in rows.groupby("model", sort=False):
        style = model_style(str(model), models)
        axes.plot(own["networks_shown"], 1 - own["r2"], label=model, markevery=max(1, len(own) // 8), **style)
    paper_r2 = rows["r2_paper"].iloc[0]
    if pd.notna(paper_r2):
        axes.axhline(1 - paper_r2, color=GREY, linestyle="--", linewidth=0.8, label="MHNet in its paper")
    axes.set(xlabel="Networks shown", ylabel="1 \N{MINUS SIGN} R²", yscale="log")
    log_if_wide(axes, "x", rows["networks_shown"])
    number_ticks(axes.xaxis, are_whole=True)


def draw(
    canvas: Canvas, settings: BudgetFigure, first_trainings: Paths, shown: Shown, models: Sequence[str]
) -> pd.DataFrame:
    headers = [TrainedModel.load(path).header for path in first_trainings]
    canvas.labels = all_sources(header.sources["labels"] for header in headers)
    curves = [curve_table(header.validation.curve if header.validation else []) for header in headers]
    table = pd.concat(
        curve.assign(experiment=each["experiment"], model=each["model"])
        for curve, each in zip(curves, shown, strict=True)
    ).dropna(subset="r2")
    if not settings.experiments:
        table = table[table["experiment"] == shown[0]["experiment"]]
    table["r2_paper"] = list(map(_paper_r2, table["experiment"], table["target"]))
    contents = {
        f"{experiment}: {name}": own[own["target"] == TARGETS[name]]
        for experiment, own in table.groupby("experiment", sort=False)
        for name in settings.panels
        if (own["target"] == TARGETS[name]).any()
    }
    if not contents:
        return draw_no_scores(canvas)
    for axes, (title, rows) in zip(canvas.panels(len(contents)), contents.items(), strict=True):
        _draw_curves(axes, rows, models)
        axes.set_title(title)
    canvas.add_key()
    columns = ["experiment", "model", "target", "epoch", "networks_shown", "r2", "r2_paper"]
    return pd.concat(contents.values())[columns]
