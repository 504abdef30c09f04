"""The labelled latency of every network, with the tail stretched."""

from typing import Any

import pandas as pd

from hopcast.config.figure_settings import FigureSettings
from hopcast.features.shards import Shards
from hopcast.report.canvas import Canvas
from hopcast.report.style import (
    BLUE,
    ORANGE,
    US_PER_S,
    Paths,
)
from hopcast.report.ticks import percentile_ticks
from hopcast.tables.statistics import QUANTILES, is_supported


def draw(canvas: Canvas, settings: FigureSettings, features: Paths) -> pd.DataFrame:
    networks = Shards.at(features).joined()
    flows = networks.flows
    usual_packets = flows["packets"].astype(float).median()
    levels = {
        name: level
        for name, level in ({"min_s": 0.0} | QUANTILES).items()
        if flows[name].notna().any() and is_supported(name, usual_packets)
    }
    positions = [1 / (1 - level) for level in levels.values()]
    latencies_s = flows[list(levels)]
    by_network = latencies_s.groupby(flows["network"]).median()
    overall = pd.DataFrame({"overall median": latencies_s.median(), "slowest flow": latencies_s.max()})
    canvas.labels = networks.sources["labels"]
    (axes,) = canvas.panels(1)
    lines = axes.loglog(positions, by_network.T * US_PER_S, color=BLUE, alpha=0.3, linewidth=0.6)
    lines[0].set_label("a network's median")
    styles: list[dict[str, Any]] = [{"color": ORANGE, "marker": "o"}, {"color": "black", "linestyle": ":"}]
    for (name, values_s), style in zip(overall.items(), styles, strict=True):
        axes.loglog(positions, values_s * US_PER_S, label=name, **style)
    percentile_ticks(axes.xaxis)
    axes.set(xlabel="Percentile of a flow's packets", ylabel="Latency (µs)")
    canvas.add_key()
    return pd.concat([overall.T, by_network]).reset_index(names="curve")
