"""The median relative error over all targets, against a count that describes the flow or its network."""

from typing import Literal

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hopcast.config.figure_settings import FigureSettings
from hopcast.features.shards import Shards
from hopcast.report.general.dataset_summary import egress_interfaces
from hopcast.report.prediction_errors import Errors
from hopcast.report.style import Paths, credit_labels, line
from hopcast.tables.latency_tables import FLOW_KEY

Count = Literal["hops", "flows", "interfaces"]
AXES = {
    "hops": "Flow length (hops)",
    "flows": "Flows in the network",
    "interfaces": "Egress interfaces in the network",
}


def draw(canvas: Figure, settings: FigureSettings, predictions: Paths, features: Paths, count: Count) -> None:
    errors = Errors.read(predictions)
    networks = Shards.at(features).joined()
    flows = networks.flows[[*FLOW_KEY, "hops"]]
    flows = flows.assign(
        flows=flows.groupby("network")["flow"].transform("size"),
        interfaces=flows["network"].map(egress_interfaces(networks)),
    )
    credit_labels(canvas, errors.labels)
    axes = canvas.subplots()
    for index, (model, rows) in enumerate(errors.by_model.items()):
        groups = rows.merge(flows, validate="many_to_one").groupby(count)["error_percent"]
        axes.plot(groups.median(), label=model, **line(index))
        if index == 0:
            low = groups.quantile(0.25)
            high = groups.quantile(0.75)
            axes.fill_between(low.index, low, high, color=line(0)["color"], alpha=0.12, linewidth=0)
    axes.set(xlabel=AXES[count], ylabel="Median relative error (%)", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.legend(loc="outside upper center", ncols=2)
