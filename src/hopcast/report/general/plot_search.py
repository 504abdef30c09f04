"""The trials of searches."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.figure_settings import ModelsFigure
from hopcast.report.canvas import Canvas
from hopcast.report.model_colours import model_style
from hopcast.report.shown_scores import Shown
from hopcast.report.style import GREY, Paths
from hopcast.report.ticks import number_ticks
from hopcast.tables.table import read_csv


def draw(
    canvas: Canvas,
    settings: ModelsFigure,
    trials: Paths,
    search_names: Sequence[str],
    searched: Sequence[str],
    shown: Shown,
    models: Sequence[str],
) -> pd.DataFrame:
    table = pd.concat(
        read_csv(path).assign(search=name, model=model)
        for path, name, model in zip(trials, search_names, searched, strict=True)
        if model in {each["model"] for each in shown}
    )
    canvas.labels = table["labels"].iloc[0]
    table = table[["search", "model", "trial", "random", "validation_error"]]
    errors = table["validation_error"].dropna()
    (axes,) = canvas.panels(1)
    if errors.empty:
        axes.set_title("The search was skipped")
        axes.axis("off")
        return table
    for (_, model), rows in table.groupby(["search", "model"], sort=False):
        style = model_style(str(model), models)
        # Searches on other networks have other errors, so each has a limit of its own.
        limit = 2 * rows["validation_error"].min()
        clipped = rows["validation_error"].clip(upper=limit)
        if (rows["validation_error"] > limit).any():
            axes.axhline(limit, color=GREY, linestyle=":", linewidth=0.8, label="this error or more")
        for is_random, own in clipped.groupby(rows["random"]):
            face = "white" if is_random else style["color"]
            trial = rows["trial"][own.index]
            axes.plot(trial, own, style["marker"], color=style["color"], markerfacecolor=face, mew=0.7)
        best = clipped.cummin().ffill()
        axes.step(rows["trial"], best, where="post", color=style["color"], label=f"{model}: best so far")
    axes.plot([], [], "o", color=GREY, markerfacecolor="white", mew=0.7, label="hollow: drawn at random")
    axes.set(xlabel="Trial", ylabel="Validation error (%)")
    number_ticks(axes.xaxis, are_whole=True)
    canvas.add_key()
    return table
