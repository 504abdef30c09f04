"""The median relative error over all targets, against a count that describes the flow or its network."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from hopcast.config.figure_settings import ModelsFigure
from hopcast.features.shards import Shards
from hopcast.report.canvas import Canvas
from hopcast.report.general.dataset_summary import egress_interfaces
from hopcast.report.model_colours import model_style
from hopcast.report.prediction_errors import BAND, Errors, interval
from hopcast.report.style import Paths, banded_line, fit_to_lines
from hopcast.report.ticks import number_ticks
from hopcast.tables.latency_tables import FLOW_KEY

Count = Literal["nodes", "flows", "interfaces"]
AXES = {
    "nodes": "Flow length (nodes on its path)",
    "flows": "Flows in the network",
    "interfaces": "Egress interfaces in the network",
}


def draw(
    canvas: Canvas,
    settings: ModelsFigure,
    predictions: Paths,
    features: Paths,
    models: Sequence[str],
    count: Count,
) -> pd.DataFrame:
    errors = Errors.read(predictions)
    networks = Shards.at(features).joined()
    flows = networks.flows[[*FLOW_KEY, "hops"]]
    flows = flows.assign(
        nodes=flows["hops"] + 1,
        flows=flows.groupby("network")["flow"].transform("size"),
        interfaces=flows["network"].map(egress_interfaces(networks)),
    )
    canvas.labels = errors.labels
    (axes,) = canvas.panels(1)
    drawn = []
    for model, rows in errors.by_model.items():
        groups = rows.merge(flows, validate="many_to_one").groupby(count)
        medians = [(size, own["error_percent"].median(), *interval(own, np.median)) for size, own in groups]
        points = pd.DataFrame(medians, columns=[count, *BAND])
        banded_line(axes, points[count], points[BAND], label=model, **model_style(model, models))
        drawn.append(points.assign(model=model))
    table = pd.concat(drawn)
    axes.set(xlabel=AXES[count], ylabel="Median relative error (%)")
    fit_to_lines(axes, table["error_percent"])
    number_ticks(axes.xaxis, are_whole=True)
    canvas.add_key()
    return table[["model", count, *BAND]]
