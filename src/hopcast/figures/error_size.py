"""The median relative error over all targets, against a count that describes the flow or its network."""

from collections.abc import Sequence
from typing import Literal

from matplotlib.ticker import MaxNLocator

from hopcast.config.figures import FigureSettings
from hopcast.features.summary import egress_interfaces
from hopcast.features.tables import Features
from hopcast.figures.errors import Errors
from hopcast.figures.style import figure, line
from hopcast.files import StrPath
from hopcast.latency_tables import FLOW_KEY

Count = Literal["hops", "flows", "interfaces"]
AXES = {
    "hops": "Flow length (hops)",
    "flows": "Flows in the network",
    "interfaces": "Egress interfaces in the network",
}


def plot_error_size(
    errors: Errors, features: Features, count: Count, settings: FigureSettings, paths: Sequence[StrPath]
) -> None:
    flows = features.flows[[*FLOW_KEY, "hops"]]
    flows = flows.assign(
        flows=flows.groupby("network")["flow"].transform("size"),
        interfaces=flows["network"].map(egress_interfaces(features)),
    )
    with figure(settings, paths, errors.labels) as canvas:
        axes = canvas.subplots()
        for index, (model, rows) in enumerate(errors.by_model.items()):
            groups = rows.merge(flows, validate="many_to_one").groupby(count)["error_percent"]
            axes.plot(groups.median(), label=model, **line(index))
            if index == 0:
                low, high = groups.quantile(0.25), groups.quantile(0.75)
                axes.fill_between(low.index, low, high, color=line(0)["color"], alpha=0.12, linewidth=0)
        axes.set(xlabel=AXES[count], ylabel="Median relative error (%)", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        canvas.legend(loc="outside upper center", ncols=2)
