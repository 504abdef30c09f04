"""One network's latency distribution, as labelled and as simulated, with the tail stretched."""

from matplotlib.figure import Figure

from hopcast.base.errors import HopcastError, some
from hopcast.config.figure_settings import HdrFigure
from hopcast.report.style import US_PER_S, Paths, credit_labels, line, percentile_ticks, plain_log_ticks
from hopcast.tables.latency_tables import DISTRIBUTION
from hopcast.tables.statistics import MIN_PACKETS_BEYOND


def draw(
    canvas: Figure, settings: HdrFigure, labelled_distribution: Paths, simulated_distribution: Paths
) -> None:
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
    credit_labels(canvas, labels.attrs["source"])
    axes = canvas.subplots()
    curves = {"labels": labels, f"simulation: {simulation.attrs['source']}": simulation}
    for index, (name, table) in enumerate(curves.items()):
        points = table[table["network"] == network]
        # A stored curve ends where one packet lies beyond it.
        least_beyond = MIN_PACKETS_BEYOND * (1 - points["quantile"].max())
        points = points[1 - points["quantile"] >= min(0.999 * max(least_beyond, 1e-5), 0.1)]
        style = line(index) | {"marker": None}
        axes.loglog(1 / (1 - points["quantile"]), points["latency_s"] * US_PER_S, label=name, **style)
    percentile_ticks(axes.xaxis)
    axes.set_ylim(bottom=axes.get_ylim()[0] / 1.8)
    plain_log_ticks(axes.yaxis)
    axes.set(xlabel=f"Percentile of all packets in {network}", ylabel="Latency (µs)")
    axes.legend(loc="lower right")
