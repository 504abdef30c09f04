"""The paths that routers give a flow: those with the least sum of metrics."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from heapq import heappop, heappush
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.flow import Flow
from hopcast.network.link import Link

# Sums of metrics that differ by less than this share are equal.
METRIC_TOLERANCE = 1e-9
_REMEMBERED_TARGETS = 1000
Route = tuple[int, ...]
"""The indices of a path's links."""


class Step(NamedTuple):
    """A link that a flow may take, from one of its stops to another."""

    start: int
    link: int
    end: int
    share: float
    """Of a split flow's packets. For any other flow it is the chance that the hash picks this link."""


@dataclass(frozen=True)
class Ways:
    """All equal paths of one flow. It starts at stop 0, and each step follows those that lead to it."""

    steps: tuple[Step, ...]

    @cached_property
    def _onward(self) -> dict[int, list[Step]]:
        onward = defaultdict(list)
        for step in self.steps:
            onward[step.start].append(step)
        return dict(onward)

    @cached_property
    def count(self) -> int:
        counts = defaultdict(int, {0: 1})
        for step in self.steps:
            counts[step.end] += counts[step.start]
        return counts[self.steps[-1].end]

    def routes(self) -> Iterator[tuple[Route, float]]:
        """Each with its share."""
        unfinished: list[tuple[int, Route, float]] = [(0, (), 1.0)]
        while unfinished:
            stop, route, share = unfinished.pop()
            steps = self._onward.get(stop, [])
            if not steps:
                yield route, share
            unfinished += [(step.end, (*route, step.link), share / len(steps)) for step in reversed(steps)]

    def cheapest(self, cost: Callable[[int], float]) -> Route:
        """The route with the least sum of its links' costs."""
        best: dict[int, tuple[float, Route]] = {0: (0.0, ())}
        for step in self.steps:
            so_far, route = best[step.start]
            total = so_far + cost(step.link)
            if step.end not in best or total < best[step.end][0]:
                best[step.end] = total, (*route, step.link)
        return best[self.steps[-1].end][1]


class Distances:
    """The least sums of metrics. Of parallel links, the one with the least metric counts."""

    def __init__(self, node_count: int, sources: Ints, targets: Ints, metrics: Floats) -> None:
        """The arrays are by link. A failed link has an infinite metric."""
        from scipy.sparse import csr_array  # slow to load, and flows with stated paths do not need it

        order = np.argsort(metrics, kind="stable")[: np.isfinite(metrics).sum()]
        _, firsts = np.unique(targets[order] * node_count + sources[order], return_index=True)
        links = order[firsts]
        reversed_ends = targets[links].astype(np.int32), sources[links].astype(np.int32)
        self._backwards = csr_array((metrics[links], reversed_ends), (node_count, node_count))

    def to(self, targets: int | Ints) -> Floats:
        """Return those from each node: [nodes] for one target, and [targets, nodes] for several."""
        from scipy.sparse.csgraph import dijkstra

        distances: Floats = dijkstra(self._backwards, indices=targets)
        return distances


class _Towards(NamedTuple):
    """The least paths to one target."""

    distances: Floats
    """By node."""
    is_taken: Flags
    """By link."""
    next_links: dict[str, list[int]]
    """By node, once they have been asked for."""


class Router:
    def __init__(self, links: Sequence[Link]) -> None:
        self.links = links
        ends = dict.fromkeys(end for link in links for end in (link.source, link.target))
        self.nodes = {name: number for number, name in enumerate(ends)}
        self._leaving: dict[str, list[int]] = defaultdict(list)
        for index, link in enumerate(links):
            self._leaving[link.source].append(index)
        self._towards = lru_cache(_REMEMBERED_TARGETS)(self._find_towards)

    @cached_property
    def _distances(self) -> Distances:
        return Distances(len(self.nodes), *self.link_ends, self._metrics)

    def _find_towards(self, target: str) -> _Towards:
        distances = self._distances.to(self.nodes[target])
        own, rest = (distances[ends] for ends in self.link_ends)
        # A link is on a least path if it leads closer, by its own metric.
        return _Towards(distances, (rest < own) & (rest + self._metrics <= own * (1 + METRIC_TOLERANCE)), {})

    def distance(self, source: str, target: str) -> float:
        if source not in self.nodes or target not in self.nodes:
            return math.inf
        return self._towards(target).distances.item(self.nodes[source])

    def _next_links(self, node: str, target: str) -> list[int]:
        _, is_taken, known = self._towards(target)
        if node not in known:
            leaving = self._leaving_arrays[node]
            known[node] = leaving[is_taken[leaving]].tolist()
        return known[node]

    @cached_property
    def _leaving_arrays(self) -> dict[str, Ints]:
        return {node: np.array(self._leaving[node], np.int64) for node in self.nodes}

    @cached_property
    def _metrics(self) -> Floats:
        return np.array([link.metric for link in self.links])

    @cached_property
    def link_ends(self) -> tuple[Ints, Ints]:
        """The numbers of each link's source and target."""
        ends = [(self.nodes[link.source], self.nodes[link.target]) for link in self.links]
        sources, targets = np.array(ends, np.int64).T
        return sources, targets

    def leads_towards(self, targets: Sequence[str]) -> Flags:
        """Return [targets, links]: whether the link's source sends on it what is meant for that target."""
        unreached = np.zeros(len(self.links), bool)
        return np.array(
            [self._towards(each).is_taken if each in self.nodes else unreached for each in targets]
        )

    def links_between(self, source: str, target: str) -> list[int]:
        """Of parallel links, those with the least metric."""
        direct = [index for index in self._leaving[source] if self.links[index].target == target]
        least = min((self.links[index].metric for index in direct), default=0)
        return [index for index in direct if self.links[index].metric == least]

    def first_choices(self, path: Sequence[str], is_routed: bool) -> list[list[int]]:
        """For each hop of one of the equal paths, the links to choose from. The path takes the first.

        It is empty if no path is left. Of a routed flow's `path`, only the ends count.
        """
        if not is_routed:
            choices = [self.links_between(*hop) for hop in pairwise(path)]
            return choices if all(choices) else []
        node = path[0]
        choices = []
        while node != path[-1] and (choices or self.distance(node, path[-1]) < math.inf):
            choices.append(self._next_links(node, path[-1]))
            node = self.links[choices[-1][0]].target
        return choices

    def ways(self, flow: Flow) -> Ways:
        if not flow.is_routed:
            choices = self.first_choices(flow.path, is_routed=False)
            return Ways(
                tuple(
                    Step(hop, link, hop + 1, 1 / len(own)) for hop, own in enumerate(choices) for link in own
                )
            )
        target = flow.path[-1]
        distances = self._towards(target).distances
        stops = {flow.path[0]: 0}
        waiting = [(0.0, 0, flow.path[0])]
        """The stops that are still to be left: the farthest from the target first, and then the oldest."""
        shares = {flow.path[0]: 1.0}
        steps = []
        while (node := heappop(waiting)[-1]) != target:
            links = self._next_links(node, target)
            share = shares[node] / len(links)
            for link in links:
                following = self.links[link].target
                if following not in stops:
                    stops[following] = len(stops)
                    heappush(waiting, (-distances.item(self.nodes[following]), stops[following], following))
                shares[following] = shares.get(following, 0) + share
                steps.append(Step(stops[node], link, stops[following], share))
        return Ways(tuple(steps))

    def on_route(self, flow: Flow, route: Route, **changes: Any) -> Flow:
        """Return the flow on this route, with any `changes` to its other fields."""
        links = [self.links[index] for index in route]
        path = (links[0].source, *(link.target for link in links))
        parallel_links = tuple(link.key for link in links if link.number > 1)
        return replace(flow, path=path, parallel_links=parallel_links, **changes)
