"""The placements of hashed flows that are worst for each flow that they can meet."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Flags
from hopcast.network.equal_paths import is_hashed
from hopcast.network.model import Network
from hopcast.network.routing import Route, Router, Ways
from hopcast.predict.short_cut.quick_verdicts import ShortCut

MOST_PLACEMENTS = 8
# More of a flow's paths are not looked at.
MOST_PATHS = 256


@dataclass(frozen=True)
class Placements:
    networks: list[Network]
    covered: set[int]
    """The flows for which these hold the worst on each of their paths."""


class Collisions:
    def __init__(self, network: Network, short_cut: ShortCut) -> None:
        self._network = network
        self._router = Router(network.links)
        self._ways: dict[int, Ways] = {}
        offered = short_cut.intact.offered
        self._crowded_loads = offered.crowded_bps.sum(axis=1) / short_cut.links.rates_bps
        self._mean_loads = offered.mean_bps.sum(axis=1) / short_cut.links.rates_bps
        table = short_cut.table
        is_open = ~short_cut.flows.is_split[table.rows] & (table.shares < 1 - 1e-9)
        self._candidates: dict[int, list[int]] = defaultdict(list)
        """By link, the hashed flows that may come or not."""
        for link, flow in zip(table.links[is_open].tolist(), table.rows[is_open].tolist(), strict=True):
            self._candidates[link].append(flow)
        is_contested = np.bincount(table.links[is_open], minlength=len(network.links)) > 0
        tcp_links = table.links[is_open & short_cut.flows.is_tcp[table.rows]]
        is_contested[short_cut.links.reverses[tcp_links]] = True  # by their acknowledgements
        self.is_affected: Flags = table.crossing(is_contested)
        self._visitors: dict[int, set[int]] = defaultdict(set)
        for link, flow in zip(table.links.tolist(), table.rows.tolist(), strict=True):
            self._visitors[link].add(flow)

    def _ways_of(self, flow: int) -> Ways:
        if flow not in self._ways:
            self._ways[flow] = self._router.ways(self._network.flows[flow])
        return self._ways[flow]

    def _signature(self, route: Route) -> Hashable:
        """The same for paths that differ only in their names, such as those over two spines."""
        network = self._network
        return tuple(
            (
                replace(network.links[link], source="", target="", number=1, groups=()),
                network.node_delays_s[network.links[link].target],
                network.kinds[network.links[link].target],
                frozenset(self._visitors[link]),
                round(self._mean_loads[link], 9),
            )
            for link in route
        )

    def _crowded(self, route: Route, first: int) -> dict[int, Route]:
        """The flows to move, so that `first` takes the route and each of its links is as full as may be."""
        network = self._network
        links = network.links
        moved = {first: route} if is_hashed(network.flows[first]) else {}

        def hashed_load(link: int) -> float:
            return sum(
                links[link].utilisation_by(network.flows[flow])
                for flow in self._candidates[link]
                if link in moved.get(flow, network.routes[flow])
            )

        for link in sorted(route, key=lambda link: -self._crowded_loads[link]):
            # A flow that is moved takes this link, and as much of the route as it can.
            costs = defaultdict(float, dict.fromkeys(route, -1.0) | {link: -1000.0})
            flows = sorted(self._candidates[link], key=lambda flow: -network.flows[flow].rate_bps)
            expected = sum(
                step.share * links[link].utilisation_by(network.flows[flow])
                for flow in flows
                for step in self._ways_of(flow).steps
                if step.link == link
            )
            lacking = self._crowded_loads[link] - (self._mean_loads[link] - expected) - hashed_load(link)
            for flow in (flow for flow in flows if flow not in moved):
                is_there = link in network.routes[flow]
                if is_there or lacking > 1e-9 or network.flows[flow].is_tcp:
                    moved[flow] = self._ways_of(flow).cheapest(costs.__getitem__)
                    lacking -= 0 if is_there else links[link].utilisation_by(network.flows[flow])
        return moved

    def worst_for(self, flows: list[int]) -> Placements:
        """For as many of these flows as `MOST_PLACEMENTS` allow, the first ones first."""
        placements: dict[frozenset[tuple[int, Route]], None] = {}
        covered = set()
        for flow in flows:
            ways = self._ways_of(flow)
            if ways.count > MOST_PATHS:
                continue
            routes = [route for route, _ in ways.routes()]
            if is_hashed(self._network.flows[flow]):
                routes = list({self._signature(route): route for route in routes}.values())
            own = dict.fromkeys(self._changes(self._crowded(route, flow)) for route in routes)
            own.pop(frozenset(), None)
            if len(placements | own) <= MOST_PLACEMENTS:
                placements |= own
                covered.add(flow)
            elif len(placements) == MOST_PLACEMENTS:
                break
        return Placements([self._placed(dict(changes)) for changes in placements], covered)

    def _changes(self, moved: dict[int, Route]) -> frozenset[tuple[int, Route]]:
        return frozenset(
            (flow, route) for flow, route in moved.items() if route != self._network.routes[flow]
        )

    def _placed(self, moved: dict[int, Route]) -> Network:
        flows = (
            self._router.on_route(flow, moved[index]) if index in moved else flow
            for index, flow in enumerate(self._network.flows)
        )
        return replace(self._network, flows=tuple(flows))
