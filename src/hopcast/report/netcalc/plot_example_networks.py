"""A few networks, with a line for each flow."""

from collections import Counter
from itertools import pairwise

import matplotlib as mpl
import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from hopcast.base.errors import HopcastError, some
from hopcast.config.figure_settings import ExampleNetworksFigure
from hopcast.features.feature_tables import Features
from hopcast.features.shards import Shards
from hopcast.report.canvas import Canvas
from hopcast.report.style import GREY, Paths

LANE_WIDTH = 0.011


def _draw(canvas: Canvas, axes: Axes, network: Features) -> None:
    graph = nx.Graph(list(zip(network.links["source"], network.links["target"], strict=True)))
    places = nx.kamada_kawai_layout(graph)
    lanes = Counter(hop for path in network.flows["path"] for hop in pairwise(path))
    taken: Counter[tuple[str, str]] = Counter()
    segments = []
    colours = []
    for number, path in enumerate(network.flows["path"]):
        for hop in pairwise(path):
            ends = np.array([places[node] for node in hop])
            along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
            aside = along[::-1] * [-1, 1] * LANE_WIDTH * (taken[hop] - (lanes[hop] - 1) / 2)
            taken[hop] += 1
            segments.append(ends + aside)
            colours.append(mpl.colormaps["tab20"](number % 20))
    axes.add_collection(LineCollection(segments, colors=colours, linewidths=0.6))
    x, y = np.array(list(places.values())).T
    axes.scatter(x, y, s=150, color="white", edgecolors=GREY, zorder=3)
    canvas.show_if_room(
        [axes.annotate(node, place, ha="center", va="center_baseline") for node, place in places.items()]
    )
    axes.set(
        aspect="equal",
        title=f"{network.networks[0]}: {len(network.flows)} flows",
        xlim=(-1.2, 1.2),
        ylim=(-1.2, 1.2),
    )
    axes.axis("off")


def draw(canvas: Canvas, settings: ExampleNetworksFigure, features: Paths) -> pd.DataFrame:
    networks = Shards.at(features).joined()
    names = settings.networks or networks.networks[:3]
    if unknown := [name for name in names if name not in networks.networks]:
        raise HopcastError(f"figures.example_networks.networks: the study has no {some(unknown)}")
    canvas.labels = networks.sources["labels"]
    panels = canvas.panels(len(names), 1.6)
    canvas.panel_height_in = min(canvas.get_figwidth() / canvas.grid[1] - 0.1, 2.6)
    for axes, name in zip(panels, names, strict=True):
        _draw(canvas, axes, networks.select([name]))
    flows = networks.select(names).flows
    return flows[["network", "flow"]].assign(path=flows["path"].map(" > ".join))
