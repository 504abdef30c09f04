"""The mean load of every queue, found by treating the traffic as a fluid. Loads are shares of a link."""

import math
from collections import defaultdict
from dataclasses import dataclass

from hopcast.network.model import Link, Network

TOLERANCE = 1e-9
# A queue, by the index of its link and its number there.
Place = tuple[int, int]


def _served(link: Link, offered: list[float]) -> list[float]:
    """The share of the link that each queue gets, when it asks for the shares `offered`."""
    served = [0.0] * len(offered)
    left = 1.0
    if link.scheduler in ("fifo", "sp"):
        for queue, asked in enumerate(offered):
            served[queue] = min(asked, left)
            left -= served[queue]
        return served
    weights = [queue.weight for queue in link.queues]
    waiting = sorted(range(len(offered)), key=lambda queue: offered[queue] / weights[queue])
    for place, queue in enumerate(waiting):
        served[queue] = min(offered[queue], left * weights[queue] / sum(weights[q] for q in waiting[place:]))
        left -= served[queue]
    return served


@dataclass(frozen=True)
class Fluid:
    network: Network
    places: list[list[Place]]
    """For each flow, the queues of its path."""
    surviving: list[list[float]]
    """For each flow, the share of its packets that reaches each of those."""
    offered: list[list[float]]
    """By link and queue."""

    @classmethod
    def of(cls, network: Network) -> "Fluid":
        """A full link passes on only its own rate, so loads are worked out again until they settle."""
        links = network.links
        places = []
        loads = []
        for flow, route in zip(network.flows, network.routes, strict=True):
            places.append([(link, links[link].queue_of(flow.traffic_class) or 0) for link in route])
            loads.append([links[link].utilisation_by(flow) for link in route])
        passed: dict[Place, float] = defaultdict(lambda: 1.0)
        for attempt in range(500):
            offered = [[0.0] * len(link.queues) for link in links]
            surviving: list[list[float]] = [[] for _ in network.flows]
            for flow_places, flow_loads, shares in zip(places, loads, surviving, strict=True):
                share = 1.0
                for (index, queue), load in zip(flow_places, flow_loads, strict=True):
                    shares.append(share)
                    offered[index][queue] += share * load
                    share *= passed[index, queue]
            change = 0.0
            for index, link in enumerate(links):
                served = _served(link, offered[index])
                for queue, (asked, got) in enumerate(zip(offered[index], served, strict=True)):
                    step = (got / asked if asked else 1.0) - passed[index, queue]
                    passed[index, queue] += step if attempt < 20 else step / 2  # a cycle could swing for ever
                    change = max(change, abs(step))
            if change < TOLERANCE / 100:
                break
        return cls(network, places, surviving, offered)

    def spare(self, place: Place) -> float:
        """How much more the queue could send than it is offered: 0 if it is just full, less if overloaded."""
        index, queue = place
        greedy = list(self.offered[index])
        greedy[queue] = math.inf
        spare = _served(self.network.links[index], greedy)[queue] - self.offered[index][queue]
        return spare if abs(spare) > TOLERANCE else 0.0

    def visitors(self) -> dict[Place, list[tuple[int, int]]]:
        """For each queue that is used: its flows, each with the number of that hop on its path."""
        visitors = defaultdict(list)
        for flow, places in enumerate(self.places):
            for hop, place in enumerate(places):
                visitors[place].append((flow, hop))
        return dict(sorted(visitors.items()))
