"""The equal paths of all flows as arrays, intact or after a failure. `network/routing.py` says how."""

from collections.abc import Set
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.base.inlined import inlined
from hopcast.network.model import Network
from hopcast.network.multicast import streams_of
from hopcast.network.routing import METRIC_TOLERANCE, Distances
from hopcast.simulate.compiled import kernel

# The fields of `routing.Step`.
STEP = np.dtype([("start", "i2"), ("end", "i2"), ("link", "i4"), ("share", "f8")])
Steps = NDArray[np.void]
_TARGETS_AT_ONCE = 500


class _Graph(NamedTuple):
    first_leaving: Ints
    """Where each node's links start in `leaving`."""
    leaving: Ints
    targets: Ints
    metrics: Floats
    """Infinite for a failed link."""


@inlined
def _along_path(graph: _Graph, path: Ints, out: Steps) -> int:
    """Fill `out` with the steps of a stated path. Returns their number, which is 0 if a hop has failed."""
    count = 0
    for hop in range(len(path) - 1):
        links = graph.leaving[graph.first_leaving[path[hop]] : graph.first_leaving[path[hop] + 1]]
        first = count
        least = np.inf
        for link in links:
            if graph.targets[link] == path[hop + 1]:
                least = min(least, graph.metrics[link])
        if least == np.inf:
            return 0
        for link in links:
            if graph.targets[link] == path[hop + 1] and graph.metrics[link] == least:
                out[count]["start"] = hop
                out[count]["end"] = hop + 1
                out[count]["link"] = link
                count += 1
        for step in range(first, count):
            out[step]["share"] = 1 / (count - first)
    return count


@inlined
def _routed(graph: _Graph, source: int, distances: Floats, scratch: tuple[Ints, Floats], out: Steps) -> int:
    """Fill `out` with the steps of the paths with the least metric, from the farthest stop to the nearest."""
    if distances[source] == np.inf:
        return 0
    nodes, shares = scratch
    nodes[0] = source
    shares[0] = 1.0
    stops = 1
    count = 0
    oldest = 0
    while True:
        while shares[oldest] < 0:
            oldest += 1
        stop = oldest
        for other in range(oldest, stops):
            if shares[other] >= 0 and distances[nodes[other]] > distances[nodes[stop]]:
                stop = other
        own = distances[nodes[stop]]
        if own == 0:
            return count
        first = count
        for link in graph.leaving[graph.first_leaving[nodes[stop]] : graph.first_leaving[nodes[stop] + 1]]:
            rest = distances[graph.targets[link]]
            if rest < own and rest + graph.metrics[link] <= own * (1 + METRIC_TOLERANCE):
                end = oldest
                while end < stops and nodes[end] != graph.targets[link]:
                    end += 1
                if end == stops:
                    nodes[end] = graph.targets[link]
                    shares[end] = 0.0
                    stops += 1
                out[count]["start"] = stop
                out[count]["end"] = end
                out[count]["link"] = link
                count += 1
        for step in range(first, count):
            out[step]["share"] = shares[stop] / (count - first)
            shares[out[step]["end"]] += out[step]["share"]
        shares[stop] = -1.0


@kernel
def _trace_while_room(
    graph: _Graph,
    paths: tuple[Ints, Ints, Flags],
    asked: tuple[Ints, Ints],
    distances: Floats | None,
    scratch: tuple[Ints, Floats],
    out: tuple[Ints, Steps],
    room: int,
    place: int,
    filled: int,
) -> tuple[int, int]:
    """Go on from this flow and this step, while there is `room` for any flow. Returns where it stopped.

    Where `distances` is None, numba compiles a version for stated paths alone.
    """
    path_starts, path_nodes, is_routed = paths
    flows, rows = asked
    counts, steps = out
    while place < len(flows) and filled + room <= len(steps):
        flow = flows[place]
        path = path_nodes[path_starts[flow] : path_starts[flow + 1]]
        if not is_routed[flow]:
            counts[place] = _along_path(graph, path, steps[filled:])
        if distances is not None and not counts[place]:
            counts[place] = _routed(graph, path[0], distances[rows[place]], scratch, steps[filled:])
        filled += counts[place]
        place += 1
    return place, filled


def _trace(
    graph: _Graph, paths: tuple[Ints, Ints, Flags], flows: Ints, distances: Floats | None, rows: Ints
) -> tuple[Ints, Steps]:
    """How many steps each of these flows has, and all their steps. `rows` has each one's row of distances."""
    room = len(graph.leaving) * 2 + 2000
    scratch = np.empty(len(graph.first_leaving), np.int64), np.empty(len(graph.first_leaving))
    counts = np.zeros(len(flows), np.int64)
    steps = np.empty(room, STEP)
    place = filled = 0
    while place < len(flows):
        steps.resize(2 * len(steps), refcheck=False)
        place, filled = _trace_while_room(
            graph, paths, (flows, rows), distances, scratch, (counts, steps), room, place, filled
        )
    return counts, steps[:filled]


@kernel
def _gather(steps: Steps, firsts: Ints, counts: Ints, out: Steps) -> None:
    filled = 0
    for flow in range(len(counts)):
        for step in range(firsts[flow], firsts[flow] + counts[flow]):
            out[filled] = steps[step]
            filled += 1


def _largest_sums(starts: Ints, steps: Steps, values: Floats) -> tuple[Floats, Floats, Floats]:
    """For each flow the largest sum and its path's share, and for each step the largest sum before it."""
    found = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1), np.empty(len(steps))
    _find_largest_sums(starts, steps, values, np.empty((1 << 15, 3)), found)
    return found


@kernel
def _find_largest_sums(
    starts: Ints, steps: Steps, values: Floats, at_stops: Floats, out: tuple[Floats, Floats, Floats]
) -> None:
    """`at_stops` is scratch: the largest sum up to a stop, its path's share, and all that arrives there."""
    sums, shares, befores = out
    for flow in range(len(sums)):
        at_stops[0, 0] = 0.0
        at_stops[0, 1] = at_stops[0, 2] = 1.0
        known = 0
        for index in range(starts[flow], starts[flow + 1]):
            start, end, share = steps[index]["start"], steps[index]["end"], steps[index]["share"]
            befores[index] = at_stops[start, 0]
            total = befores[index] + values[index]
            if end > known:
                at_stops[end, 2] = 0.0
            if end > known or total > at_stops[end, 0]:
                at_stops[end, 0] = total
                at_stops[end, 1] = at_stops[start, 1] * share / at_stops[start, 2]
            at_stops[end, 2] += share
            known = max(known, end)
            sums[flow] = at_stops[end, 0]
            shares[flow] = at_stops[end, 1]


class RouteTable:
    """Some flows' steps, one flow after the other. A flow that is cut off, or has transfers, has none."""

    def __init__(self, flows: Ints, counts: Ints, steps: Steps) -> None:
        """`flows` are their indices in the network."""
        self.flows = flows
        self.counts = counts
        self.steps = steps
        self.starts = np.concatenate([[0], np.cumsum(counts)])

    @cached_property
    def rows(self) -> Ints:
        """For each step, the place of its flow in this table."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def links(self) -> Ints:
        return self.steps["link"].astype(np.int64)

    @cached_property
    def shares(self) -> Floats:
        return self.steps["share"].copy()

    @cached_property
    def _first_stops(self) -> Ints:
        """For each flow, the number that `stops` gives to its source. At the end, that of all stops."""
        has_steps = self.counts > 0
        last_stops = np.zeros(len(self.counts), np.int64)
        last_stops[has_steps] = np.maximum.reduceat(self.steps["end"], self.starts[:-1][has_steps])
        return np.concatenate([[0], np.cumsum(last_stops + 1)])

    @property
    def stop_count(self) -> int:
        return int(self._first_stops[-1])

    def stops(self, side: str) -> Ints:
        """Return each step's `start` or `end`, as a number that no other flow's stops have."""
        return self._first_stops[self.rows] + self.steps[side]

    def turns(self, link_count: int) -> tuple[Ints, Ints]:
        """Return each two links that a flow may take in a row."""
        from scipy.sparse import csr_array  # slow to load

        shape = self.stop_count, link_count
        arriving, leaving = (
            csr_array((np.ones(len(self.links)), (self.stops(side), self.links)), shape)
            for side in ("end", "start")
        )
        pairs = (arriving.T @ leaving).tocoo()
        return pairs.row.astype(np.int64), pairs.col.astype(np.int64)

    @cached_property
    def feeders(self) -> Ints:
        """For each step, the one link over which its flow gets there, or -1 if there is none or several."""
        ends = self.stops("end")
        arriving = np.full(self.stop_count, -1)
        arriving[ends] = self.links
        arriving[ends[arriving[ends] != self.links]] = -1
        return arriving[self.stops("start")]

    def steps_of(self, rows: Ints) -> Ints:
        """Return the places of these rows' steps."""
        counts = self.counts[rows]
        return np.repeat(self.starts[rows + 1] - np.cumsum(counts), counts) + np.arange(counts.sum())

    def with_steps(self, is_kept: Flags) -> "RouteTable":
        """With a step, all that lead to it must be kept."""
        counts = np.bincount(self.rows[is_kept], minlength=len(self.counts))
        return RouteTable(self.flows, counts, self.steps.compress(is_kept))

    def only(self, rows: Ints) -> "RouteTable":
        counts = self.counts[rows]
        steps = np.empty(counts.sum(), STEP)
        _gather(self.steps, self.starts[rows], counts, steps)
        return RouteTable(self.flows[rows], counts, steps)

    def joined(self, other: "RouteTable") -> "RouteTable":
        """The steps are copied as bytes, which numpy does several times as fast as records."""
        return RouteTable(
            np.concatenate([self.flows, other.flows]),
            np.concatenate([self.counts, other.counts]),
            np.concatenate([self.steps.view(np.uint8), other.steps.view(np.uint8)]).view(STEP),
        )

    def largest(self, values: Floats) -> Floats:
        """For each flow, the largest sum of its steps' values along any one path."""
        return _largest_sums(self.starts, self.steps, values)[0]

    def largest_with_share(self, values: Floats) -> tuple[Floats, Floats]:
        """Also the share of that path."""
        return _largest_sums(self.starts, self.steps, values)[:2]

    def largest_before(self, values: Floats) -> Floats:
        """For each step, the largest sum on the way to it."""
        return _largest_sums(self.starts, self.steps, values)[2]

    def least(self, values: Floats) -> Floats:
        return -self.largest(-values)

    def mean(self, values: Floats) -> Floats:
        return np.bincount(self.rows, self.shares * values, len(self.counts)).astype(np.float64)

    def having(self, is_chosen: Flags) -> Flags:
        """For each flow, whether it has one of these steps."""
        return np.bincount(self.rows[is_chosen], minlength=len(self.counts)) > 0

    def crossing(self, is_chosen: Flags) -> Flags:
        """For each flow, whether it may take one of these links."""
        return self.having(is_chosen[self.links])

    def links_of_largest(self, values: Floats) -> Ints:
        """For each flow, the link of its first step with the largest value, or -1 if it is cut off."""
        largest = np.full(len(self.counts), -np.inf)
        np.maximum.at(largest, self.rows, values)
        steps = np.flatnonzero(values == largest[self.rows])[::-1]
        links = np.full(len(self.counts), -1)
        links[self.rows[steps]] = self.links[steps]
        return links


def stream_numbers(network: Network) -> Ints:
    """For each flow, return a number for its multicast stream, or -1."""
    numbers = np.full(len(network.flows), -1)
    for number, flows in enumerate(streams_of(network.flows).values()):
        numbers[flows] = number
    return numbers


class Routes:
    def __init__(self, network: Network) -> None:
        nodes = {node.name: number for number, node in enumerate(network.nodes)}
        self._sources = np.array([nodes[link.source] for link in network.links])
        targets = np.array([nodes[link.target] for link in network.links])
        leaving = np.argsort(self._sources, kind="stable")
        firsts = np.searchsorted(self._sources[leaving], np.arange(len(nodes) + 1))
        self._graph = _Graph(firsts, leaving, targets, np.array([link.metric for link in network.links]))
        path_nodes = np.array([nodes[node] for flow in network.flows for node in flow.path])
        path_starts = np.cumsum([0, *(len(flow.path) for flow in network.flows)])
        self._paths = path_starts, path_nodes
        self._is_routed = np.array([flow.is_routed for flow in network.flows])
        self._streams = stream_numbers(network)
        self.ends = path_nodes[path_starts[:-1]], path_nodes[path_starts[1:] - 1]
        """Each flow's first and last node, by index."""
        self.targets = targets
        """The node at the end of each link."""
        self._has_transfers = np.array([bool(flow.transfers) for flow in network.flows])
        self.intact = self._traced(np.arange(len(network.flows)), self._graph, self._is_routed)

    @cached_property
    def _flows_of_links(self) -> list[Ints]:
        order = np.argsort(self.intact.links, kind="stable")
        return np.split(self.intact.rows[order], np.cumsum(self.flow_counts)[:-1])

    def _distances_to(self, targets: Ints, graph: _Graph) -> Floats:
        node_count = len(graph.first_leaving) - 1
        return Distances(node_count, self._sources, graph.targets, graph.metrics).to(targets)

    def _traced(self, flows: Ints, graph: _Graph, is_routed: Flags) -> RouteTable:
        needs_routing = is_routed[flows].any() or np.isinf(graph.metrics).any()
        of_transfers = flows[self._has_transfers[flows]]
        table = RouteTable(of_transfers, np.zeros_like(of_transfers), np.empty(0, STEP))
        flows = flows[~self._has_transfers[flows]]
        targets, rows = np.unique(self.ends[1][flows], return_inverse=True)
        for first in range(0, len(targets), _TARGETS_AT_ONCE):
            own = (first <= rows) & (rows < first + _TARGETS_AT_ONCE)
            some = targets[first : first + _TARGETS_AT_ONCE]
            distances = self._distances_to(some, graph) if needs_routing else None
            traced = _trace(graph, (*self._paths, is_routed), flows[own], distances, rows[own] - first)
            table = table.joined(RouteTable(flows[own], *traced))
        return table.only(np.argsort(table.flows))

    @cached_property
    def flow_counts(self) -> Ints:
        """For each link, how many flows may take it while nothing has failed."""
        return np.bincount(self.intact.links, minlength=len(self.targets))

    def flows_over(self, links: Ints) -> Ints:
        """Those that may take one of these links while nothing has failed."""
        is_over = np.zeros(len(self.intact.flows), bool)
        for link in links:
            is_over[self._flows_of_links[link]] = True
        return np.flatnonzero(is_over)

    def rerouted(self, failed: Set[int]) -> RouteTable:
        """Of the flows that may have taken one of these links, with all receivers of their multicasts.

        No other flow's paths change.
        """
        links = np.array(list(failed), np.int64)
        metrics = self._graph.metrics.copy()
        metrics[links] = np.inf
        graph = self._graph._replace(metrics=metrics)
        flows = self.flows_over(links)
        if (self._streams[flows] < 0).all():
            return self._traced(flows, graph, self._is_routed)
        flows = np.union1d(flows, np.flatnonzero(self._with_their_streams(flows)))
        table = self._traced(flows, graph, self._is_routed)
        # One detour from a stream's stated paths routes its whole tree anew.
        hops = self._sources * len(graph.first_leaving) + self.targets
        gone = links[~np.isin(hops[links], hops[np.isfinite(metrics)])]
        detoured = np.intersect1d(self.flows_over(gone), table.flows[table.counts > 0])
        is_routed = self._is_routed | self._with_their_streams(detoured)
        return table if (is_routed == self._is_routed).all() else self._traced(flows, graph, is_routed)

    def _with_their_streams(self, flows: Ints) -> Flags:
        """Return all receivers of those of the flows that are multicast."""
        return (self._streams >= 0) & np.isin(self._streams, self._streams[flows])
