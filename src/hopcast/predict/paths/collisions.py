"""The placements of hashed flows that stand for all that a flow can meet.

Where few are possible in its cone, they are all tried. Otherwise each of its paths is crowded as far as the
hashes can, once by itself and once with the links upstream, whose queues bunch the traffic that it meets.
A link that the others leave too few flows for is crowded first in a placement of its own.

For more flows than that can serve, all hashed flows are stacked on as few links as they can take. That may be
worse than any collision that counts, but one such placement serves most flows of a regular fabric.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from hopcast.base.arrays import Flags, Ints
from hopcast.network.cones import carried
from hopcast.network.equal_paths import is_hashed
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.routing import Route, Router, Ways
from hopcast.queueing.formulas import Formulas
from hopcast.queueing.offered import RAREST_COLLISION

MOST_PLACEMENTS = 16
MOST_STACKED = 4
# All placements around a flow are tried if there are no more than these.
MOST_TRIED_IN_FULL = 8
# More of a flow's paths are not looked at.
MOST_PATHS = 256
# More flows than this take one of two paths together more rarely than a collision that counts.
_MOST_AT_ONCE = math.ceil(-math.log2(RAREST_COLLISION))
Moves = frozenset[tuple[int, Route]]
"""The flows that leave their paths in the even spread, each with its new route."""


@dataclass(frozen=True)
class Placements:
    networks: list[Network]
    covered: set[int]
    """The flows for which these hold the worst on each of their paths."""


def _harms(flow: Flow) -> tuple[float, float, float]:
    """Return the bits of one of its bursts, its largest packet, and its priority."""
    bursts = flow.traffic.burstiness(flow.packets_per_s)
    burst_packets = max(bursts.dispersion, 1) + flow.packets_per_s * (
        bursts.memory_s / bursts.duty + bursts.backlog_s
    )
    return burst_packets * flow.packet_size_bits, flow.largest_bits, -flow.traffic_class


@dataclass(frozen=True)
class _Crowding:
    route: Route
    moved: dict[int, Route]
    short: list[int]
    """The links of the route that could be fuller, had other links not taken their flows."""


def _turns_through_nodes(network: Network) -> Ints:
    """Return each link into a node beside each link of that node, as [(feeder, fed), turns]."""
    touching = defaultdict(list)
    for index, link in enumerate(network.links):
        touching[link.source].append(index)
        touching[link.target].append(index)
    turns = [(index, other) for index, link in enumerate(network.links) for other in touching[link.target]]
    return np.array(turns, np.int64).T


class Collisions:
    def __init__(self, network: Network, shares_nodes: bool) -> None:
        """If it `shares_nodes`, as measured equipment may, flows meet at a node without a common link."""
        self._network = network
        self._shares_nodes = shares_nodes
        self._router = Router(network.links)
        self._ways: dict[int, Ways] = {}
        self._crowdings: dict[Hashable, list[_Crowding]] = defaultdict(list)
        formulas = Formulas(network)
        offered = formulas.intact.offered
        self._crowded_loads = offered.crowded_bps.sum(axis=1) / formulas.links.rates_bps
        self._mean_loads = offered.mean_bps.sum(axis=1) / formulas.links.rates_bps
        visits = formulas.intact.visits
        table = visits.table
        is_open = visits.is_left_to_hash
        self._candidates: dict[int, list[int]] = defaultdict(list)
        """By link, the hashed flows that may come or not."""
        for link, flow in zip(table.links[is_open].tolist(), table.rows[is_open].tolist(), strict=True):
            self._candidates[link].append(flow)
        self._visitors: dict[int, set[int]] = defaultdict(set)
        for link, flow in zip(table.links.tolist(), table.rows.tolist(), strict=True):
            self._visitors[link].add(flow)
        self._feeders, self._fed = formulas.turns(table)
        if shares_nodes:
            self._feeders, self._fed = np.hstack([[self._feeders, self._fed], _turns_through_nodes(network)])
        is_contested = np.bincount(table.links[is_open], minlength=len(network.links)).astype(np.float64)
        self.is_affected: Flags = table.crossing(carried(is_contested, self._feeders, self._fed) > 0)
        """Whether a hash decides on anything in each flow's cone."""

    def _ways_of(self, flow: int) -> Ways:
        if flow not in self._ways:
            self._ways[flow] = self._router.ways(self._network.flows[flow])
        return self._ways[flow]

    def _signature(self, route: Route) -> Hashable:
        """Return a key that is equal for paths that differ only in their names, as over two spines."""
        network = self._network
        if self._shares_nodes or network.return_routes:  # more than the links' own flows tell them apart
            return route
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

    def _most_harmful(self, flows: list[int]) -> set[int]:
        """Return the flows that delay others by more than their load shows: by bursts, frames or priority."""
        harms = np.array([_harms(self._network.flows[flow]) for flow in flows]).reshape(-1, 3)
        found = set()
        for harm in harms.T:
            worst = np.argsort(-harm, kind="stable")[:_MOST_AT_ONCE]
            found |= {flows[place] for place in worst if harm[place] > harm.min()}
        return found

    def _crowded(self, route: Route, first: int, ahead: tuple[int, ...]) -> _Crowding:
        """Return the flows to move, so that `first` takes the route and each link is as full as may be.

        The links `ahead` come first.
        """
        network = self._network
        links = network.links
        moved = {first: route} if is_hashed(network.flows[first]) else {}

        def hashed_load(link: int) -> float:
            return sum(
                links[link].utilisation_by(network.flows[flow])
                for flow in self._candidates[link]
                if link in moved.get(flow, network.routes[flow])
            )

        def fullest_first(chosen: Iterable[int]) -> list[int]:
            return sorted(chosen, key=lambda link: -self._crowded_loads[link])

        short = []
        for link in fullest_first(ahead) + fullest_first(route):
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
            for flow in self._most_harmful(flows) - moved.keys():
                moved[flow] = self._ways_of(flow).cheapest(costs.__getitem__)
            for flow in (flow for flow in flows if flow not in moved):
                is_there = link in network.routes[flow]
                if is_there or lacking > 1e-9 or network.flows[flow].is_tcp:
                    moved[flow] = self._ways_of(flow).cheapest(costs.__getitem__)
                    lacking -= 0 if is_there else links[link].utilisation_by(network.flows[flow])
            if lacking > 1e-9 and link in route:
                short.append(link)
        return _Crowding(route, moved, short)

    def _contested_around(self, flow: int) -> list[int]:
        """Return the links of its cone to which a hash may send a flow or not."""
        is_own = np.zeros(len(self._network.links))
        is_own[[step.link for step in self._ways_of(flow).steps]] = 1
        cone = np.flatnonzero(carried(is_own, self._fed, self._feeders)).tolist()
        return [link for link in cone if self._candidates.get(link)]

    def _routes_of(self, flow: int) -> list[Route]:
        return [route for route, _ in self._ways_of(flow).routes()]

    def _hashed_around(self, flow: int) -> list[int]:
        return sorted({each for link in self._contested_around(flow) for each in self._candidates[link]})

    def _are_few(self, hashed: list[int]) -> bool:
        return math.prod(self._ways_of(each).count for each in hashed) <= MOST_TRIED_IN_FULL

    @cached_property
    def _timed(self) -> set[int]:
        """The flows whose hash can move them into another's slot. Crowding is not their worst."""
        network = self._network
        scheduled = [index for index, flow in enumerate(network.flows) if flow.is_scheduled]
        if len({network.flows[flow].offset_s or 0 for flow in scheduled}) > 1:
            return set(scheduled)

        def has_unequal_paths(flow: int) -> bool:
            bits = network.flows[flow].packet_size_bits

            def taken_s(link: int) -> float:
                return network.links[link].passing_s(bits) + network.node_delays_s[network.links[link].target]

            ways = self._ways_of(flow)
            routes = ways.cheapest(taken_s), ways.cheapest(lambda link: -taken_s(link))
            return not math.isclose(*(sum(map(taken_s, route)) for route in routes))

        return set(filter(has_unequal_paths, scheduled)) if len(scheduled) > 1 else set()

    def _can_cover(self, flow: int) -> bool:
        if self._ways_of(flow).count > MOST_PATHS:
            return False
        hashed = self._hashed_around(flow) if self._timed else []
        return self._timed.isdisjoint(hashed) or self._are_few(hashed)

    def _moves_for(self, flow: int) -> Iterator[dict[int, Route]]:
        contested = self._contested_around(flow)
        hashed = self._hashed_around(flow)
        if self._are_few(hashed):
            for routes in product(*map(self._routes_of, hashed)):
                yield dict(zip(hashed, routes, strict=True))
            return
        own_links = {step.link for step in self._ways_of(flow).steps}
        upstream = [link for link in contested if link not in own_links]
        own_routes = self._routes_of(flow)
        if is_hashed(self._network.flows[flow]):  # of alike paths, its present one stands for all
            alike = {self._signature(route): route for route in (*own_routes, self._network.routes[flow])}
            own_routes = list(alike.values())
        for route in own_routes:
            plain = self._crowded_once(route, flow, ())
            yield plain.moved
            for link in plain.short:
                yield self._crowded_once(route, flow, (link,)).moved
            if upstream:
                yield self._crowded_once(route, flow, tuple(upstream)).moved

    def _crowded_once(self, route: Route, flow: int, ahead: tuple[int, ...]) -> _Crowding:
        """A placement that crowds a path serves every flow that it has on that path."""
        known = self._crowdings[self._signature(route), ahead]
        for crowding in known:
            if crowding.moved.get(flow, self._network.routes[flow]) == crowding.route:
                return crowding
        known.append(self._crowded(route, flow, ahead))
        return known[-1]

    def worst_for(self, flows: list[int]) -> Placements:
        """Return placements for as many of these flows as `MOST_PLACEMENTS` allow, the first ones first."""
        placements: dict[Moves, None] = {}
        covered = set()
        for flow in filter(self._can_cover, flows):
            own = dict.fromkeys(map(self._changes, self._moves_for(flow)))
            own.pop(frozenset(), None)
            if len(placements | own) <= MOST_PLACEMENTS:
                placements |= own
                covered.add(flow)
            elif len(placements) == MOST_PLACEMENTS:
                break
        return Placements([self._placed(dict(changes)) for changes in placements], covered)

    def _stacked(self, route: Route) -> tuple[dict[int, Route], Flags]:
        """Move all hashed flows onto the route or its nodes. Also return the links at their worst."""
        network = self._network
        nodes = {network.links[link].target for link in route[:-1]}
        costs = [-float(link.source in nodes or link.target in nodes) for link in network.links]
        for link in route:
            costs[link] = -1000.0
        hashed = {flow for flows in self._candidates.values() for flow in flows}
        moved = {flow: self._ways_of(flow).cheapest(costs.__getitem__) for flow in hashed}
        is_used = np.zeros(len(costs))
        is_used[[link for flow, own in enumerate(network.routes) for link in moved.get(flow, own)]] = 1
        is_short = np.zeros(len(costs))
        for link, flows in self._candidates.items():
            is_short[link] = any(link not in moved[flow] for flow in flows)
        return moved, carried(is_short * is_used, self._feeders, self._fed) == 0

    def stacked_for(self, flows: list[int]) -> Placements:
        """Return a few placements. They cover a flow if no hash could add to any of its paths."""
        network = self._network
        unserved = {
            flow: {self._signature(route): route for route in self._routes_of(flow)}
            for flow in flows
            if self._can_cover(flow) and (is_hashed(network.flows[flow]) or self._ways_of(flow).count == 1)
        }
        networks: list[Network] = []
        for _ in range(MOST_STACKED):
            routes = [route for own in unserved.values() for route in own.values()]
            if not routes:
                break
            moved, is_worst = self._stacked(routes[0])
            for flow, own in unserved.items():
                route = moved.get(flow, network.routes[flow])
                if is_worst[list(route)].all():
                    own.pop(self._signature(route), None)
            if sum(map(len, unserved.values())) == len(routes):
                break
            networks.append(self._placed(moved))
        return Placements(networks, {flow for flow, own in unserved.items() if not own})

    def _changes(self, moved: dict[int, Route]) -> Moves:
        return frozenset(
            (flow, route) for flow, route in moved.items() if route != self._network.routes[flow]
        )

    def _placed(self, moved: dict[int, Route]) -> Network:
        flows = (
            self._router.on_route(flow, moved[index]) if index in moved else flow
            for index, flow in enumerate(self._network.flows)
        )
        return replace(self._network, flows=tuple(flows))
