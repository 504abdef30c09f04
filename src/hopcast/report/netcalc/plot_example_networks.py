"""A few networks, with a line for each flow."""

from collections import Counter
from itertools import pairwise

import matplotlib as mpl
import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopcast.base.errors import HopcastError, some
from hopcast.config.figure_settings import ExampleNetworksFigure
from hopcast.features.feature_tables import Features
from hopcast.features.shards import Shards
from hopcast.report.style import GREY, Paths, credit_labels

LANE_WIDTH = 0.011


def _draw(axes: Axes, network: Features) -> None:
    graph = nx.Graph(list(zip(network.links["source"], network.links["target"], strict=True)))
    places = nx.kamada_kawai_layout(graph)
    lanes = Counter(hop for path in network.flows["path"] for hop in pairwise(path))
    taken: Counter[tuple[str, str]] = Counter()
    for number, path in enumerate(network.flows["path"]):
        for hop in pairwise(path):
            ends = np.array([places[node] for node in hop])
            along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
            aside = along[::-1] * [-1, 1] * LANE_WIDTH * (taken[hop] - (lanes[hop] - 1) / 2)
            taken[hop] += 1
            axes.plot(*(ends + aside).T, color=mpl.colormaps["tab20"](number % 20), linewidth=0.6)
    x, y = np.array(list(places.values())).T
    axes.scatter(x, y, s=120, color="white", edgecolors=GREY, zorder=3)
    for node, place in places.items():
        axes.annotate(node, place, ha="center", va="center", fontsize=6.5)
    axes.set(
        aspect="equal",
        title=f"{network.networks[0]}: {len(network.flows)} flows",
        xlim=(-1.15, 1.15),
        ylim=(-1.15, 1.15),
    )
    axes.axis("off")


def draw(canvas: Figure, settings: ExampleNetworksFigure, features: Paths) -> None:
    networks = Shards.at(features).joined()
    names = settings.networks or networks.networks[:3]
    if unknown := [name for name in names if name not in networks.networks]:
        raise HopcastError(f"figures.example_networks.networks: the study has no {some(unknown)}")
    credit_labels(canvas, networks.sources["labels"])
    for axes, name in zip(canvas.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        _draw(axes, networks.select([name]))
