"""A network's map for a page: where its nodes lie, and its links coloured by load."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.link import Link
from hopcast.report.tiers import tiers_of

MAX_DRAWN_NODES = 300
MAX_NAMED_NODES = 80
# A fabric is drawn in rows, which takes no search, so it may be larger.
MAX_FABRIC_CABLES = 5000
MAP_SIZE = np.array([820, 440])
# Parallel links lie this far apart.
_SPACING = 7
_LETTER_WIDTH = 7
_NODE_RADIUS = 5
_NAME_ABOVE = -10
_NAME_BELOW = 20
MAX_LABELLED_CABLES = 40
_LABEL_SIZE = (6 * _LETTER_WIDTH, 14)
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


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    name_y: float | None
    """None if there is no room for its name."""


@dataclass(frozen=True)
class Line:
    name: str
    ends: list[list[float]]
    load: float | None
    """None if it has failed."""

    @property
    def colour(self) -> str:
        return [colour for least, colour in LOAD_COLOURS.items() if (self.load or 0) >= least][-1]

    @property
    def middle(self) -> Floats:
        middle: Floats = np.mean(self.ends, axis=0)
        return middle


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


def _by_tiers(tiers: Sequence[Sequence[str]]) -> dict[str, Dot]:
    """A crowded row has smaller dots, and only as many names as fit. The hosts' names stand below them."""
    width, height = MAP_SIZE.tolist()
    dots = {}
    for level, tier in enumerate(tiers):
        room = width / len(tier)
        letters = max(map(len, tier)) + 1
        named_step = 2 ** max(math.ceil(math.log2(letters * _LETTER_WIDTH / room)), 0)
        radius = round(min(_NODE_RADIUS, room / 2.5), 1)
        y = round(height * (1 - level / (len(tiers) - 1)), 1)
        for place, node in enumerate(tier):
            name_y = None if place % named_step else y + (_NAME_ABOVE if level else _NAME_BELOW)
            dots[node] = Dot(round(room * (place + 0.5), 1), y, radius, name_y)
    return dots


def _of_busiest(links: Sequence[Link], loads: Sequence[float], known: Mapping[str, Place]) -> dict[str, Dot]:
    """Return the dots of the nodes of the busiest links."""
    graph = nx.Graph()
    for _, link in sorted(zip(loads, links, strict=True), key=lambda pair: -pair[0]):
        ends = _cable(link)[:2]
        if len(graph) + sum(end not in graph for end in ends) <= MAX_DRAWN_NODES:
            graph.add_edge(*ends)
    has_coordinates = len({known[node] for node in graph if node in known}) > 1
    points = _by_coordinates(graph, known) if has_coordinates else _by_shape(graph)
    is_crowded = len(graph) > MAX_NAMED_NODES
    return {
        node: Dot(x, y, _NODE_RADIUS / 2, None) if is_crowded else Dot(x, y, _NODE_RADIUS, y + _NAME_ABOVE)
        for node, (x, y) in zip(graph, points.round(1).tolist(), strict=True)
    }


class NetworkMap:
    def __init__(self, links: Sequence[Link], loads: Sequence[float], known: Mapping[str, Place]) -> None:
        """A fabric lies in rows. Of any other large network, it has the nodes of the busiest links."""
        self._links = links
        graph = nx.Graph(link.key[:2] for link in links)
        tiers = None if known or len(graph.edges) > MAX_FABRIC_CABLES else tiers_of(graph)
        self.is_fabric = bool(tiers)
        self.dots = _by_tiers(tiers) if tiers else _of_busiest(links, loads, known)
        self.nodes = len(graph)

    def lines(self, working: Sequence[Link], loads: Sequence[float]) -> list[Line]:
        """Each has the load of its busier direction. The busiest come last, and so lie on top."""
        of_cables: dict[tuple[str, str, int], float] = {}
        for link, load in zip(working, loads, strict=True):
            of_cables[_cable(link)] = max(load, of_cables.get(_cable(link), 0))
        lines = []
        for cable, link in {_cable(link): link for link in reversed(self._links)}.items():
            if self.dots.keys() >= set(cable[:2]):
                ends = np.array([self.dots[end][:2] for end in cable[:2]])
                east, south = ends[1] - ends[0]
                aside = (
                    np.array([-south, east]) / (math.hypot(east, south) or 1) * _SPACING * (link.number - 1)
                )
                lines.append(Line(link.cable_name, (ends + aside).round(1).tolist(), of_cables.get(cable)))
        return sorted(lines, key=lambda line: line.load or 0)

    @staticmethod
    def labelled(lines: Sequence[Line]) -> list[Line]:
        """Return the lines that have room for their load as text. Failed and busy ones get it first."""
        kept: list[Line] = []
        if len(lines) <= MAX_LABELLED_CABLES:
            for line in sorted(lines, key=lambda line: -math.inf if line.load is None else -line.load):
                has_room = all((np.abs(line.middle - other.middle) >= _LABEL_SIZE).any() for other in kept)
                if line.load != 0 and has_room:
                    kept.append(line)
        return kept
