"""The trials of searches."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hopcast.config.figure_settings import WideFigure
from hopcast.report.model_colours import model_style
from hopcast.report.style import Paths, credit_labels
from hopcast.tables.table import read_csv


def draw(
    canvas: Figure,
    settings: WideFigure,
    trials: Paths,
    search_names: Sequence[str],
    searched: Sequence[str],
    models: Sequence[str],
) -> None:
    searches = dict(zip(search_names, map(read_csv, trials), strict=True))
    errors = pd.concat(searches.values())["validation_error"].dropna()
    credit_labels(canvas, next(iter(searches.values()))["labels"].iloc[0])
    axes = canvas.subplots()
    axes.set(xlabel="Trial", ylabel="Validation error (%)")
    if errors.empty:
        axes.set_title("The search was skipped")
        return
    top = min(errors.max(), 2 * errors.min())
    for model, (name, rows) in zip(searched, searches.items(), strict=True):
        style = model_style(model, models)
        shown = rows["validation_error"].clip(upper=top)
        faces = rows["random"].map({True: "white", False: style["color"]})
        axes.scatter(
            rows["trial"], shown, 14, faces.tolist(), marker=style["marker"], edgecolors=style["color"]
        )
        best = shown.cummin().ffill()
        axes.step(rows["trial"], best, where="post", color=style["color"], label=f"{name}: best so far")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.legend(loc="outside upper center", ncols=2)
