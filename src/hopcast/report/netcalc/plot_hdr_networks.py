"""The labelled latency of every network, with the tail stretched."""

from matplotlib.figure import Figure

from hopcast.config.figure_settings import FigureSettings
from hopcast.features.shards import Shards
from hopcast.report.style import (
    BLUE,
    ORANGE,
    US_PER_S,
    Paths,
    credit_labels,
    percentile_ticks,
    plain_log_ticks,
)
from hopcast.tables.statistics import QUANTILES, is_supported


def draw(canvas: Figure, settings: FigureSettings, features: Paths) -> None:
    networks = Shards.at(features).joined()
    flows = networks.flows
    usual_packets = flows["packets"].astype(float).median()
    levels = {
        name: level
        for name, level in ({"min_s": 0.0} | QUANTILES).items()
        if flows[name].notna().any() and is_supported(name, usual_packets)
    }
    positions = [1 / (1 - level) for level in levels.values()]
    latencies_us = flows[list(levels)] * US_PER_S
    credit_labels(canvas, networks.sources["labels"])
    axes = canvas.subplots()
    lines = axes.loglog(
        positions, latencies_us.groupby(flows["network"]).median().T, color=BLUE, alpha=0.3, linewidth=0.6
    )
    lines[0].set_label("a network's median")
    axes.loglog(positions, latencies_us.median(), color=ORANGE, marker="o", label="overall median")
    axes.loglog(positions, latencies_us.max(), color="black", linestyle=":", label="slowest flow")
    percentile_ticks(axes.xaxis)
    plain_log_ticks(axes.yaxis)
    axes.set(xlabel="Percentile of a flow's packets", ylabel="Latency (µs)")
    canvas.legend(loc="outside upper center", ncols=3, columnspacing=1, handlelength=1.5)
