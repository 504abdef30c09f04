"""Each flow's SFA bound against its TFA bound."""

from collections.abc import Sequence

import numpy as np

from hopcast.config.figures import FigureSettings
from hopcast.features.tables import Features
from hopcast.figures.style import BLUE, GREY, ORANGE, US_PER_S, figure, plain_log_ticks
from hopcast.files import StrPath
from hopcast.learning.claims import EQUAL_WITHIN


def plot_tfa_sfa(features: Features, settings: FigureSettings, paths: Sequence[StrPath]) -> None:
    bounds_us = features.flows[["tfa_s", "sfa_s"]] * US_PER_S
    bounds_us = bounds_us.replace(np.inf, np.nan).dropna()
    above = bounds_us["sfa_s"] > bounds_us["tfa_s"] * (1 + EQUAL_WITHIN)
    limits = (bounds_us.min().min() / 1.3, bounds_us.max().max() * 1.3) if len(bounds_us) else (1, 10)
    with figure(settings, paths, features.sources["labels"]) as canvas:
        axes = canvas.subplots()
        axes.loglog(limits, limits, color=GREY, linewidth=0.7)
        for name, points, colour in (
            ("SFA above TFA", bounds_us[above], ORANGE),
            ("at most TFA", bounds_us[~above], BLUE),
        ):
            label = f"{name}: {len(points):,} flows"
            axes.scatter(
                points["tfa_s"], points["sfa_s"], s=5, color=colour, alpha=0.6, linewidths=0, label=label
            )
        axes.set(
            xlim=limits, ylim=limits, xlabel="TFA bound (µs)", ylabel="SFA bound (µs)", title="Fluid model"
        )
        plain_log_ticks(axes.xaxis)
        plain_log_ticks(axes.yaxis)
        axes.legend(loc="lower right", markerscale=2)
