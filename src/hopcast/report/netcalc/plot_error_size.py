"""The median relative error over all targets, against a count that describes the flow or its network."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hopcast.config.figure_settings import FigureSettings
from hopcast.features.shards import Shards
from hopcast.report.general.dataset_summary import egress_interfaces
from hopcast.report.model_colours import model_style
from hopcast.report.prediction_errors import Errors, interval
from hopcast.report.style import Paths, credit_labels, log_if_wide
from hopcast.tables.latency_tables import FLOW_KEY

Count = Literal["hops", "flows", "interfaces"]
AXES = {
    "hops": "Flow length (hops)",
    "flows": "Flows in the network",
    "interfaces": "Egress interfaces in the network",
}


def draw(
    canvas: Figure,
    settings: FigureSettings,
    predictions: Paths,
    features: Paths,
    models: Sequence[str],
    count: Count,
) -> None:
    errors = Errors.read(predictions)
    networks = Shards.at(features).joined()
    flows = networks.flows[[*FLOW_KEY, "hops"]]
    flows = flows.assign(
        flows=flows.groupby("network")["flow"].transform("size"),
        interfaces=flows["network"].map(egress_interfaces(networks)),
    )
    credit_labels(canvas, errors.labels)
    axes = canvas.subplots()
    medians: list[float] = []
    for model, rows in errors.by_model.items():
        groups = rows.merge(flows, validate="many_to_one").groupby(count)
        median = groups["error_percent"].median()
        style = model_style(model, models)
        axes.plot(median, label=model, **style)
        low, high = np.transpose([interval(own, np.median) for _, own in groups])
        axes.fill_between(median.index, low, high, color=style["color"], alpha=0.1, linewidth=0)
        medians += list(median)
    axes.set(xlabel=AXES[count], ylabel="Median relative error (%)")
    log_if_wide(axes, "y", medians)
    # The band of a count with few networks can be wide enough to flatten all the lines.
    axes.set_ylim(top=min(axes.get_ylim()[1], 1.5 * max(medians)))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.legend(loc="outside upper center", ncols=2)
