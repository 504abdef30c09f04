"""The trials of searches."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.ticker import MaxNLocator

from hopcast.config.figures import WideFigure
from hopcast.figures.style import figure, line
from hopcast.files import StrPath


def plot_search(searches: Mapping[str, pd.DataFrame], settings: WideFigure, paths: Sequence[StrPath]) -> None:
    errors = pd.concat(searches.values())["validation_error"].dropna()
    with figure(settings, paths, next(iter(searches.values()))["labels"].iloc[0]) as canvas:
        axes = canvas.subplots()
        axes.set(xlabel="Trial", ylabel="Validation error (%)")
        if errors.empty:
            axes.set_title("The search was skipped")
            return
        top = min(errors.max(), 2 * errors.min())
        for index, (name, trials) in enumerate(searches.items()):
            style, shown = line(index), trials["validation_error"].clip(upper=top)
            faces = trials["random"].map({True: "white", False: style["color"]})
            axes.scatter(
                trials["trial"], shown, 14, faces.tolist(), marker=style["marker"], edgecolors=style["color"]
            )
            best = shown.cummin().ffill()
            axes.step(trials["trial"], best, where="post", color=style["color"], label=f"{name}: best so far")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        canvas.legend(loc="outside upper center", ncols=2)
