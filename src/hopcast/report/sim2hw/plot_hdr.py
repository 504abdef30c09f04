"""One network's latency distribution, as labelled and as simulated, with the tail stretched."""

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.config.figure_settings import HdrFigure
from hopcast.report.canvas import Canvas
from hopcast.report.style import US_PER_S, Paths, line
from hopcast.report.ticks import percentile_ticks
from hopcast.tables.latency_tables import DISTRIBUTION
from hopcast.tables.statistics import MIN_PACKETS_BEYOND


def draw(
    canvas: Canvas, settings: HdrFigure, labelled_distribution: Paths, simulated_distribution: Paths
) -> pd.DataFrame:
    (labels,) = map(DISTRIBUTION.read, labelled_distribution)
    (simulation,) = map(DISTRIBUTION.read, simulated_distribution)
    simulated = set(simulation["network"])
    both = [name for name in labels["network"].unique() if name in simulated]
    if not both:
        raise HopcastError("no network has both a labelled and a simulated distribution")
    network = settings.network or both[0]
    if network not in both:
        raise HopcastError(
            f"figures.hdr.network: there is a distribution for {some(both)}, but not for {network}"
        )
    canvas.labels = labels.attrs["source"]
    (axes,) = canvas.panels(1)
    curves = {"labels": labels, f"simulation: {simulation.attrs['source']}": simulation}
    drawn = []
    for index, (name, table) in enumerate(curves.items()):
        points = table[table["network"] == network]
        # A stored curve ends where one packet lies beyond it.
        least_beyond = MIN_PACKETS_BEYOND * (1 - points["quantile"].max())
        points = points[1 - points["quantile"] >= min(0.999 * max(least_beyond, 1e-5), 0.1)]
        style = line(index) | {"marker": None}
        axes.loglog(1 / (1 - points["quantile"]), points["latency_s"] * US_PER_S, label=name, **style)
        drawn.append(points.assign(curve=name))
    percentile_ticks(axes.xaxis)
    axes.set(xlabel=f"Percentile of all packets in {network}", ylabel="Latency (µs)")
    canvas.add_key()
    return pd.concat(drawn)[["curve", "network", "quantile", "latency_s"]]
