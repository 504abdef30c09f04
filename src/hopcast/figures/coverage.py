"""How often a model's intervals hold: by target, and by network."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.config.figures import WideFigure
from hopcast.figures.style import BLUE, GREY, figure
from hopcast.files import StrPath
from hopcast.statistics import short_name


def plot_coverage(
    tables: Sequence[pd.DataFrame],
    experiment: str,
    model: str,
    settings: WideFigure,
    paths: Sequence[StrPath],
) -> None:
    targets, networks = (
        each[(each["experiment"] == experiment) & (each["model"] == model)] for each in tables
    )
    with figure(settings, paths, targets["labels"].iloc[0]) as canvas:
        left, right = canvas.subplots(1, 2)
        places = range(len(targets))
        left.vlines(places, targets["coverage_low_percent"], targets["coverage_high_percent"], color=BLUE)
        left.plot(places, targets["coverage_percent"], "o", color=BLUE)
        left.set_xticks(places, map(short_name, targets["target"]), rotation=45)
        left.set(title=f"{model} in {experiment}, by target", ylabel="True values inside the interval (%)")
        right.bar(np.arange(len(networks)) + 1, networks["coverage_percent"].sort_values(), color=BLUE)
        right.set(
            title="By network, all targets", xlabel="Held-out networks, in order of coverage", ylim=(0, 100)
        )
        for axes in (left, right):
            axes.axhline(90, color=GREY, linestyle="--", linewidth=0.8)
            axes.grid(False, axis="x")
