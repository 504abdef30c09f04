"""A network's map for a page: where its nodes lie, and its links coloured by load."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.link import Link
from hopcast.report.tiers import tiers_of

MAX_DRAWN_NODES = 300
MAX_NAMED_NODES = 80
# A fabric is drawn in rows, which takes no search, so it may be larger.
MAX_FABRIC_CABLES = 5000
# Of a longer row, only the first and the last node are named.
MAX_NAMED_IN_ROW = 18
MAP_SIZE = np.array([820, 440])
# Parallel links lie this far apart.
_SPACING = 7
# From viridis, reversed, so that a busier link is darker in grey print too.
LOAD_COLOURS = {
    0.0: "#d0d0d0",
    1e-9: "#a0da39",
    0.25: "#1fa187",
    0.5: "#31688e",
    0.75: "#46327e",
    0.9: "#d62728",
}
Place = tuple[float, float]


@dataclass(frozen=True)
class Line:
    name: str
    ends: list[list[float]]
    load: float | None
    """None if it has failed."""

    @property
    def colour(self) -> str:
        return [colour for least, colour in LOAD_COLOURS.items() if (self.load or 0) >= least][-1]


def _cable(link: Link) -> tuple[str, str, int]:
    return min(link.source, link.target), max(link.source, link.target), link.number


def _by_shape(graph: nx.Graph) -> Floats:
    layout = nx.kamada_kawai_layout(graph) if nx.is_connected(graph) else nx.spring_layout(graph, seed=0)
    points = np.array(list(layout.values()))
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long side lies flat
    return (0.5 + 0.5 * points / np.abs(points).max(axis=0).clip(min=0.3 * np.abs(points).max())) * MAP_SIZE


def _by_coordinates(graph: nx.Graph, known: Mapping[str, Place]) -> Floats:
    """A node without any lies amid its neighbours."""
    places = {node: np.array(known[node]) for node in graph if node in known}
    given = np.array(list(places.values()))
    for number, node in enumerate(node for node in graph if node not in known):
        near = [known[other] for other in graph[node] if other in known] or given
        aside = (
            np.array([math.cos(2.4 * number), math.sin(2.4 * number)]) * 0.03 * np.ptp(given, axis=0).max()
        )
        places[node] = np.mean(near, axis=0) + aside
    points = np.array([places[node] for node in graph]) * [1, -1]
    if (np.abs(given) <= [360, 90]).all():  # degrees of longitude narrow towards the poles
        points[:, 0] *= max(math.cos(math.radians(given[:, 1].mean())), 0.2)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return MAP_SIZE / 2 + points / (np.ptp(points, axis=0) / MAP_SIZE).max()


def _by_tiers(tiers: Sequence[Sequence[str]]) -> dict[str, list[float]]:
    width, height = MAP_SIZE.tolist()
    return {
        node: [round(width * (place + 0.5) / len(tier), 1), round(height * (1 - level / (len(tiers) - 1)), 1)]
        for level, tier in enumerate(tiers)
        for place, node in enumerate(tier)
    }


def _of_busiest(
    links: Sequence[Link], loads: Sequence[float], known: Mapping[str, Place]
) -> dict[str, list[float]]:
    """Return the places of the nodes of the busiest links."""
    graph = nx.Graph()
    for _, link in sorted(zip(loads, links, strict=True), key=lambda pair: -pair[0]):
        ends = _cable(link)[:2]
        if len(graph) + sum(end not in graph for end in ends) <= MAX_DRAWN_NODES:
            graph.add_edge(*ends)
    has_coordinates = len({known[node] for node in graph if node in known}) > 1
    points = _by_coordinates(graph, known) if has_coordinates else _by_shape(graph)
    return dict(zip(graph, points.round(1).tolist(), strict=True))


class NetworkMap:
    def __init__(self, links: Sequence[Link], loads: Sequence[float], known: Mapping[str, Place]) -> None:
        """A fabric lies in rows. Of any other large network, it has the nodes of the busiest links."""
        self._links = links
        graph = nx.Graph(link.key[:2] for link in links)
        self.nodes = len(graph)
        self.tiers = None if known or len(graph.edges) > MAX_FABRIC_CABLES else tiers_of(graph)
        if self.tiers:
            self.places = _by_tiers(self.tiers)
            rows = (tier if len(tier) <= MAX_NAMED_IN_ROW else (tier[0], tier[-1]) for tier in self.tiers)
            self.named = {node for row in rows for node in row}
        else:
            self.places = _of_busiest(links, loads, known)
            self.named = set(self.places) if len(self.places) <= MAX_NAMED_NODES else set()

    def name_offset(self, node: str) -> int:
        """Return how far below its node a name stands. Those of a fabric's hosts keep clear of the links."""
        return 20 if self.tiers and node in self.tiers[0] else -10

    def lines(self, working: Sequence[Link], loads: Sequence[float]) -> list[Line]:
        """Each has the load of its busier direction. The busiest come last, and so lie on top."""
        of_cables: dict[tuple[str, str, int], float] = {}
        for link, load in zip(working, loads, strict=True):
            of_cables[_cable(link)] = max(load, of_cables.get(_cable(link), 0))
        lines = []
        for cable, link in {_cable(link): link for link in reversed(self._links)}.items():
            if self.places.keys() >= set(cable[:2]):
                ends = np.array([self.places[end] for end in cable[:2]])
                east, south = ends[1] - ends[0]
                aside = (
                    np.array([-south, east]) / (math.hypot(east, south) or 1) * _SPACING * (link.number - 1)
                )
                lines.append(Line(link.cable_name, (ends + aside).round(1).tolist(), of_cables.get(cable)))
        return sorted(lines, key=lambda line: line.load or 0)
