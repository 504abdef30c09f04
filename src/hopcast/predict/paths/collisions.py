"""Which hashed flows may collide, where, and whom that concerns."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate
from operator import mul

import numpy as np

from hopcast.base.arrays import Flags, Ints
from hopcast.network.cones import reached
from hopcast.network.model import Network
from hopcast.network.periods import transfer_schedule
from hopcast.network.routing import Route, Router, Ways
from hopcast.queueing.formulas import Formulas

# All placements around a flow are tried if there are no more than these.
MOST_TRIED_IN_FULL = 8
# More of a flow's paths are not looked at.
MOST_PATHS = 256


@dataclass(frozen=True)
class Placements:
    networks: list[Network]
    covered: set[int]
    """The flows for which these hold the worst on each of their paths."""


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
        self.network = network
        self._shares_nodes = shares_nodes
        self._router = Router(network.links)
        self._ways: dict[int, Ways] = {}
        formulas = Formulas(network)
        load = formulas.intact
        offered = load.offered
        self.crowded_loads = offered.crowded_bps.sum(axis=1) / formulas.links.rates_bps
        self.mean_loads = offered.mean_bps.sum(axis=1) / formulas.links.rates_bps
        visits = load.visits
        table = visits.table
        is_open = visits.is_left_to_hash & (formulas.flows.streams[visits.flows] < 0)  # see `trees.py`
        self.candidates: dict[int, list[int]] = defaultdict(list)
        """By link, the hashed flows that may come or not."""
        for link, flow in zip(table.links[is_open].tolist(), table.rows[is_open].tolist(), strict=True):
            self.candidates[link].append(flow)
        self._visitors: dict[int, set[int]] = defaultdict(set)
        for link, flow in zip(table.links.tolist(), table.rows.tolist(), strict=True):
            self._visitors[link].add(flow)
        self.transfer_links = load.transfers.links if load.transfers else {}
        """By flow. Each transfer has a hash of its own, and the simulation draws those."""
        for flow, links in self.transfer_links.items():
            for link in links.tolist():
                self._visitors[link].add(flow)
        self._link_signature = cache(self._find_link_signature)
        self.pools = formulas.links.pools
        self._pool_signatures = {
            network.links[pool[0]].source: self._pool_signature(pool) for pool in self.pools
        }
        self.feeders, self.fed = load.turns()
        if shares_nodes:
            self.feeders, self.fed = np.hstack([[self.feeders, self.fed], _turns_through_nodes(network)])
        self.is_affected: Flags = load.crossing(
            table, reached(self.candidates, len(network.links), self.feeders, self.fed)
        )
        """Whether a hash decides on anything in each flow's cone."""
        gated = np.flatnonzero(formulas.links.is_gated)
        self._meets_gates = load.crossing(table, reached(gated, len(network.links), self.feeders, self.fed))

    def _pool_signature(self, pool: Ints) -> Hashable:
        """Return the size of a shared buffer, with all that its ports are offered."""
        (node,) = (node for node in self.network.nodes if node.name == self.network.links[pool[0]].source)
        ports = Counter(map(self._link_signature, pool.tolist()))
        return node.shared_buffer_bits, node.buffer_alpha, frozenset(ports.items())

    def _find_link_signature(self, index: int) -> Hashable:
        network = self.network
        link = network.links[index]
        return (
            replace(link, source="", target="", number=1, groups=()),
            network.node_delays_s[link.target],
            network.kinds[link.target],
            frozenset(self._visitors[index]),
            round(self.mean_loads[index], 9),
        )

    def ways_of(self, flow: int) -> Ways:
        if flow not in self._ways:
            self._ways[flow] = self._router.ways(self.network.flows[flow])
        return self._ways[flow]

    def links_of(self, flow: int) -> set[int]:
        """Return all that it may take."""
        if flow in self.transfer_links:
            return set(self.transfer_links[flow].tolist())
        return {step.link for step in self.ways_of(flow).steps}

    def routes_of(self, flow: int) -> list[Route]:
        return [route for route, _ in self.ways_of(flow).routes()]

    def signature(self, route: Route) -> Hashable:
        """Return a key that is equal for paths that differ only in their names, as over two spines."""
        network = self.network
        if self._shares_nodes or network.return_routes:  # more than the links' own flows tell them apart
            return route
        return tuple(
            (self._link_signature(link), self._pool_signatures.get(network.links[link].source))
            for link in route
        )

    def contested_around(self, flow: int) -> list[int]:
        """Return the links of its cone to which a hash may send a flow or not."""
        own = self.links_of(flow)
        cone = np.flatnonzero(reached(own, len(self.network.links), self.fed, self.feeders)).tolist()
        return [link for link in cone if self.candidates.get(link)]

    def hashed_on(self, links: list[int]) -> list[int]:
        return sorted({flow for link in links for flow in self.candidates[link]})

    def are_few(self, hashed: list[int]) -> bool:
        counts = accumulate((self.ways_of(each).count for each in hashed), mul)
        return all(count <= MOST_TRIED_IN_FULL for count in counts)

    @cached_property
    def _timed(self) -> set[int]:
        """The flows whose hash can move them into another's slot. Crowding is not their worst."""
        network = self.network
        scheduled = [index for index, flow in enumerate(network.flows) if flow.is_scheduled]
        has_timed_transfers = any(map(transfer_schedule, network.flows))
        if len({network.flows[flow].offset_s or 0 for flow in scheduled}) > 1 or has_timed_transfers:
            return set(scheduled)

        def has_unequal_paths(flow: int) -> bool:
            bits = network.flows[flow].packet_size_bits

            def taken_s(link: int) -> float:
                return network.links[link].passing_s(bits) + network.node_delays_s[network.links[link].target]

            ways = self.ways_of(flow)
            routes = ways.cheapest(taken_s), ways.cheapest(lambda link: -taken_s(link))
            return not math.isclose(*(sum(map(taken_s, route)) for route in routes))

        return set(filter(has_unequal_paths, scheduled)) if len(scheduled) > 1 else set()

    def can_cover(self, flow: int) -> bool:
        if flow not in self.transfer_links and self.ways_of(flow).count > MOST_PATHS:
            return False
        if self._meets_gates[flow]:  # the fullest link need not fill its windows
            return self.are_few(self.hashed_on(self.contested_around(flow)))
        hashed = self.hashed_on(self.contested_around(flow)) if self._timed else []
        return self._timed.isdisjoint(hashed) or self.are_few(hashed)

    def placed(self, moved: dict[int, Route]) -> Network:
        flows = (
            self._router.on_route(flow, moved[index]) if index in moved else flow
            for index, flow in enumerate(self.network.flows)
        )
        return replace(self.network, flows=tuple(flows))
