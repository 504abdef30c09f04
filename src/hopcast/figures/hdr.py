"""One network's latency distribution, as labelled and as simulated, with the tail stretched."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.figures import HdrFigure
from hopcast.errors import HopcastError, some
from hopcast.figures.style import US_PER_S, figure, line, percentile_ticks, plain_log_ticks
from hopcast.files import StrPath


def plot_hdr(
    labels: pd.DataFrame, simulation: pd.DataFrame, settings: HdrFigure, paths: Sequence[StrPath]
) -> None:
    simulated = set(simulation["network"])
    both = [name for name in labels["network"].unique() if name in simulated]
    if not both:
        raise HopcastError("no network has both a labelled and a simulated distribution")
    network = settings.network or both[0]
    if network not in both:
        raise HopcastError(
            f"figures.hdr.network: there is a distribution for {some(both)}, but not for {network}"
        )
    with figure(settings, paths, labels.attrs["source"]) as canvas:
        axes = canvas.subplots()
        curves = {"labels": labels, f"simulation: {simulation.attrs['source']}": simulation}
        for index, (name, table) in enumerate(curves.items()):
            points = table[(table["network"] == network) & (table["quantile"] <= 0.999995)]
            style = line(index) | {"marker": None}
            axes.loglog(1 / (1 - points["quantile"]), points["latency_s"] * US_PER_S, label=name, **style)
        percentile_ticks(axes.xaxis)
        axes.set_ylim(bottom=axes.get_ylim()[0] / 1.8)
        plain_log_ticks(axes.yaxis)
        axes.set(xlabel=f"Percentile of all packets in {network}", ylabel="Latency (µs)")
        axes.legend(loc="lower right")
