"""The placements of hashed flows that stand for all that a flow can meet.

Where few are possible in its cone, they are all tried. Otherwise each of its paths is crowded as far as the
hashes can, once by itself and once with the links upstream, whose queues bunch the traffic that it meets.
A link that the others leave too few flows for is crowded first in a placement of its own.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from hopcast.network.equal_paths import is_hashed
from hopcast.network.flow import Flow
from hopcast.network.routing import Route
from hopcast.predict.paths.collisions import Collisions, Placements
from hopcast.queueing.offered import RAREST_COLLISION

MOST_PLACEMENTS = 16
# More flows than this take one of two paths together more rarely than a collision that counts.
_MOST_AT_ONCE = math.ceil(-math.log2(RAREST_COLLISION))
Moves = frozenset[tuple[int, Route]]
"""The flows that leave their paths in the even spread, each with its new route."""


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


@dataclass(frozen=True)
class _Contest:
    """The hashed flows that may take one link."""

    loads: dict[int, float]
    """By flow, the fastest first."""
    most_harmful: set[int]
    room: float
    """The load that they bring when the link is crowded."""


class Crowder:
    def __init__(self, collisions: Collisions) -> None:
        self._collisions = collisions
        self._network = collisions.network
        self._crowdings: dict[Hashable, list[_Crowding]] = defaultdict(list)
        self._contest = cache(self._find_contest)

    def _find_contest(self, link: int) -> _Contest:
        collisions = self._collisions
        network = self._network
        flows = sorted(collisions.candidates[link], key=lambda flow: -network.flows[flow].rate_bps)
        loads = {flow: network.links[link].utilisation_by(network.flows[flow]) for flow in flows}
        expected = sum(
            step.share * load
            for flow, load in loads.items()
            for step in collisions.ways_of(flow).steps
            if step.link == link
        )
        room = collisions.crowded_loads[link] - (collisions.mean_loads[link] - expected)
        return _Contest(loads, self._most_harmful(flows), float(room))

    def _most_harmful(self, flows: list[int]) -> set[int]:
        """Return the flows that delay others by more than their load shows: by bursts, frames or priority."""
        harms = np.array([_harms(self._network.flows[flow]) for flow in flows]).reshape(-1, 3)
        found = set()
        for harm in harms.T if flows else ():
            worst = np.argsort(-harm, kind="stable")[:_MOST_AT_ONCE]
            found |= {flows[place] for place in worst[harm[worst] > harm.min()]}
        return found

    def _crowded(self, route: Route, first: int, ahead: tuple[int, ...]) -> _Crowding:
        """Return the flows to move, so that `first` takes the route and each link is as full as may be.

        The links `ahead` come first.
        """
        network = self._network
        moved = {first: route} if is_hashed(network.flows[first]) else {}

        def fullest_first(chosen: Iterable[int]) -> list[int]:
            return sorted(chosen, key=lambda link: -self._collisions.crowded_loads[link])

        short = []
        for link in fullest_first(ahead) + fullest_first(route):
            # A flow that is moved takes this link, and as much of the route as it can.
            costs = defaultdict(float, dict.fromkeys(route, -1.0) | {link: -1000.0})
            contest = self._contest(link)
            lacking = contest.room - sum(
                load for flow, load in contest.loads.items() if link in moved.get(flow, network.routes[flow])
            )
            for flow in contest.most_harmful.difference(moved):
                moved[flow] = self._collisions.ways_of(flow).cheapest(costs.__getitem__)
            for flow, load in contest.loads.items():
                is_there = link in network.routes[flow]
                if flow not in moved and (is_there or lacking > 1e-9 or network.flows[flow].is_tcp):
                    moved[flow] = self._collisions.ways_of(flow).cheapest(costs.__getitem__)
                    lacking -= 0 if is_there else load
            if lacking > 1e-9 and link in route:
                short.append(link)
        return _Crowding(route, moved, short)

    def _moves_for(self, flow: int) -> Iterator[dict[int, Route]]:
        contested = self._collisions.contested_around(flow)
        hashed = self._collisions.hashed_on(contested)
        if self._collisions.are_few(hashed):
            for routes in product(*map(self._collisions.routes_of, hashed)):
                yield dict(zip(hashed, routes, strict=True))
            return
        if flow in self._collisions.transfer_links:
            yield from self._moves_for_transfers(flow, tuple(contested))
            return
        own_links = self._collisions.links_of(flow)
        upstream = tuple(link for link in contested if link not in own_links)
        own_routes = self._collisions.routes_of(flow)
        if is_hashed(self._network.flows[flow]):  # of alike paths, its present one stands for all
            alike = {
                self._collisions.signature(route): route
                for route in (*own_routes, self._network.routes[flow])
            }
            own_routes = list(alike.values())
        for route in own_routes:
            plain = self._crowded_once(route, flow, ())
            yield plain.moved
            for link in plain.short:
                yield self._crowded_once(route, flow, (link,)).moved
            if upstream:
                yield self._crowded_once(route, flow, upstream).moved

    def _moves_for_transfers(self, flow: int, contested: Route) -> Iterator[dict[int, Route]]:
        """Transfers take all their links at once. One link stands for those that are alike."""
        plain = self._crowded(contested, flow, ())
        yield plain.moved
        signatures = {link: self._collisions.signature((link,)) for link in contested}
        served = {signatures[link] for link in contested if link not in plain.short}
        for link in plain.short:
            if signatures[link] not in served:
                crowding = self._crowded(contested, flow, (link,))
                served |= {
                    signatures[each] for each in contested if each == link or each not in crowding.short
                }
                yield crowding.moved

    def _crowded_once(self, route: Route, flow: int, ahead: tuple[int, ...]) -> _Crowding:
        """A placement that crowds a path serves every flow that it has on that path."""
        known = self._crowdings[self._collisions.signature(route), ahead]
        for crowding in known:
            if crowding.moved.get(flow, self._network.routes[flow]) == crowding.route:
                return crowding
        known.append(self._crowded(route, flow, ahead))
        return known[-1]

    def _changes(self, moved: dict[int, Route]) -> Moves:
        return frozenset(
            (flow, route) for flow, route in moved.items() if route != self._network.routes[flow]
        )

    def worst_for(self, flows: list[int]) -> Placements:
        """Return placements for as many of these flows as `MOST_PLACEMENTS` allow, the first ones first."""
        placements: dict[Moves, None] = {}
        covered = set()
        for flow in filter(self._collisions.can_cover, flows):
            own: dict[Moves, None] = {}
            for changes in filter(None, map(self._changes, self._moves_for(flow))):
                own[changes] = None
                if len(own) > MOST_PLACEMENTS:
                    break
            if len(placements | own) <= MOST_PLACEMENTS:
                placements |= own
                covered.add(flow)
            elif len(placements) == MOST_PLACEMENTS:
                break
        return Placements([self._collisions.placed(dict(changes)) for changes in placements], covered)
