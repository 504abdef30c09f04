"""A few networks, with a line for each flow."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import matplotlib as mpl
import networkx as nx
import numpy as np
from matplotlib.axes import Axes

from hopcast.config.figures import ExampleNetworksFigure
from hopcast.errors import HopcastError, some
from hopcast.features.tables import Features
from hopcast.figures.style import GREY, figure
from hopcast.files import StrPath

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


def plot_example_networks(
    features: Features, settings: ExampleNetworksFigure, paths: Sequence[StrPath]
) -> None:
    names = settings.networks or features.networks[:3]
    if unknown := [name for name in names if name not in features.networks]:
        raise HopcastError(f"figures.example_networks.networks: the study has no {some(unknown)}")
    with figure(settings, paths, features.sources["labels"]) as canvas:
        for axes, name in zip(canvas.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            _draw(axes, features.select([name]))
