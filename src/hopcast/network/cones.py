"""Each flow's cone: its ports, the flows that cross them, and all that those met before.

Nothing outside its cone can change what happens to a flow. Every flow must have one path here, but for
those of transfers.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import Place


def carried(values: Floats, origins: Ints, targets: Ints) -> Floats:
    """Raise each value to the largest of those that lead to it, directly or not."""
    values = values.copy()
    while (values[origins] > values[targets]).any():
        np.maximum.at(values, targets, values[origins])
    return values


def reached(links: Iterable[int], link_count: int, origins: Ints, targets: Ints) -> Flags:
    """Return which links are among these, or are led to by one of them, directly or not."""
    values = np.zeros(link_count)
    values[list(links)] = 1
    return carried(values, origins, targets) > 0


def delayed_queues(link: Link, queue: int) -> Sequence[int]:
    """Return the queues of a port that this one's traffic can delay by more than the packet being sent."""
    if link.gates:
        with_it = {other for entry in link.gates if queue in entry.open_queues for other in entry.open_queues}
        return [other for other in range(queue, len(link.queues)) if other in with_it or other == queue]
    return range(queue if link.scheduling.has_priorities else 0, len(link.queues))


class Cones:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._turns = set(self._find_turns())
        pairs = [(before[0], after[0]) for before, after in self._turns]
        self._feeders, self._fed = np.array(pairs, np.int64).reshape(-1, 2).T

    def _places(self, flow: int, route: Iterable[int]) -> list[Place]:
        traffic_class = self._network.flows[flow].traffic_class
        return [(link, self._network.links[link].queue_of(traffic_class) or 0) for link in route]

    def _find_turns(self) -> Iterator[tuple[Place, Place]]:
        """Yield each two queues that some traffic passes in a row. TCP goes round: there, back and on."""
        for flow, route in enumerate(self._network.routes):
            if back := self._network.return_routes.get(flow):
                route = (*route, *back, route[0])
            yield from pairwise(self._places(flow, route))
        for hub, *others in self._coupled():
            for place in others:
                yield hub, place
                yield place, hub

    def _coupled(self) -> Iterator[list[Place]]:
        """Yield the queues that can all affect each other: those of one flow's transfers, or of one pool."""
        network = self._network
        for flow in network.transfer_flows:
            yield network.transfer_routes.places_of(flow)
        for links in network.shared_buffer_links:
            yield [(link, queue) for link in links for queue in range(len(network.links[link].queues))]

    def links_around(self, flows: Iterable[int]) -> Flags:
        """Return which links lie in the cone of any of these flows."""
        own = (link for flow in flows for link in self._network.routes[flow])
        return reached(own, len(self._network.links), self._fed, self._feeders)

    def behind(self, links: Iterable[int]) -> Flags:
        """Return which links can be affected by any of these."""
        return reached(links, len(self._network.links), self._feeders, self._fed)

    def hold_any(self, links: Iterable[int]) -> Flags:
        """For each flow, return whether its cone holds any of these links."""
        return self.behind(links)[[route[-1] for route in self._network.routes]]

    def largest_of_links(self, values: Floats) -> Floats:
        """For each flow, return the largest value of any link in its cone."""
        largest = carried(values, self._feeders, self._fed)
        return largest[[route[-1] for route in self._network.routes]]

    @cached_property
    def _firsts(self) -> list[int]:
        """For each link, the number of its first queue among those of all links."""
        return [0, *accumulate(len(link.queues) for link in self._network.links)]

    @cached_property
    def _delays(self) -> Ints:
        """[(feeding, delayed), pairs]: the queues whose traffic can delay that of a later one."""
        links = self._network.links
        firsts = self._firsts
        delayed = {
            place: delayed_queues(links[place[0]], place[1]) for place in {to for _, to in self._turns}
        }
        pairs = [
            (firsts[feeder] + its_queue, firsts[place[0]] + other)
            for (feeder, its_queue), place in self._turns
            for other in delayed[place]
        ]
        return np.array(pairs, np.int64).reshape(-1, 2).T

    @cached_property
    def _lasts(self) -> list[int]:
        """The last queue of each flow."""
        lasts = [self._places(flow, route[-1:])[0] for flow, route in enumerate(self._network.routes)]
        return [self._firsts[link] + queue for link, queue in lasts]

    def largest_of_queues(self, values: Mapping[Place, float]) -> Floats:
        """For each flow, return the largest value of its queues and of those whose traffic can delay it.

        Under strict priority, a class is not delayed by what the lower classes met before, nor by what the
        classes met whose gates are never open with its own.
        """
        flat = np.zeros(self._firsts[-1])
        for (link, queue), value in values.items():
            flat[self._firsts[link] + queue] = value
        return carried(flat, *self._delays)[self._lasts]

    def largest_of_rivals(self, values: Mapping[Place, float]) -> Floats:
        """Return the same for values that also count for the queues that one delays at its own port."""
        spread: dict[Place, float] = {}
        for (link, queue), value in values.items():
            for other in delayed_queues(self._network.links[link], queue):
                spread[link, other] = max(spread.get((link, other), 0.0), value)
        return self.largest_of_queues(spread)

    def behind_gates(self) -> Flags:
        """For each flow, return whether its cone holds a gated port."""
        return self.hold_any(index for index, link in enumerate(self._network.links) if link.gates)
