"""Each flow's SFA bound against its TFA bound."""

import numpy as np
from matplotlib.figure import Figure

from hopcast.config.figure_settings import FigureSettings
from hopcast.features.shards import Shards
from hopcast.report.netcalc.claims import EQUAL_WITHIN
from hopcast.report.style import BLUE, GREY, ORANGE, US_PER_S, Paths, credit_labels, plain_log_ticks


def draw(canvas: Figure, settings: FigureSettings, features: Paths) -> None:
    networks = Shards.at(features).joined()
    bounds_us = networks.flows[["tfa_s", "sfa_s"]] * US_PER_S
    bounds_us = bounds_us.replace(np.inf, np.nan).dropna()
    above = bounds_us["sfa_s"] > bounds_us["tfa_s"] * (1 + EQUAL_WITHIN)
    limits = (bounds_us.min().min() / 1.3, bounds_us.max().max() * 1.3) if len(bounds_us) else (1, 10)
    credit_labels(canvas, networks.sources["labels"])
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
    axes.set(xlim=limits, ylim=limits, xlabel="TFA bound (µs)", ylabel="SFA bound (µs)", title="Fluid model")
    plain_log_ticks(axes.xaxis)
    plain_log_ticks(axes.yaxis)
    axes.legend(loc="lower right", markerscale=2)
