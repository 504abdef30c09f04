"""The mean load of every queue, found by treating the traffic as a fluid. Loads are shares of a link."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, Place, served_shares, spare_share
from hopcast.network.tcp_load import is_greedy

# The rates of TCP flows are estimates. A queue with less than this to spare may be their bottleneck.
TCP_MARGIN = 0.1


def fair_level(loads: list[float]) -> float:
    """The most that any one flow gets of a link that is fair to flows."""
    left = 1.0
    for smaller, load in enumerate(sorted(loads)):
        if load > (level := left / (len(loads) - smaller)):
            return level
        left -= load
    return 1.0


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
        levels = {index: 1.0 for index, link in enumerate(links) if link.scheduling.is_fair_to_flows}
        shared = [network.shared_hops(flow) for flow in range(len(network.flows))]
        acknowledgements = network.acknowledgement_loads()
        for attempt in range(500):
            offered = [[0.0] * len(link.queues) for link in links]
            for (index, queue), load in (*acknowledgements.items(), *network.transfer_loads.items()):
                offered[index][queue] += load
            of_flows: dict[int, list[float]] = defaultdict(list)
            surviving: list[list[float]] = [[] for _ in network.flows]
            for flow_places, flow_loads, shares, first in zip(places, loads, surviving, shared, strict=True):
                share = 1.0
                for (index, queue), load in zip(flow_places, flow_loads, strict=True):
                    is_own = len(shares) >= first
                    shares.append(share)
                    if is_own:
                        offered[index][queue] += share * load
                    if index in levels and load:
                        if is_own:
                            of_flows[index].append(share * load)
                        share = min(share, levels[index] / load)
                    else:
                        share *= passed[index, queue]
            change = 0.0
            for index, flow_loads in of_flows.items():
                level = fair_level(flow_loads)
                change = max(change, abs(level - levels[index]))
                levels[index] = level
            for index, link in enumerate(links):
                served = served_shares(link, offered[index])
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
        return spare_share(self.network.links[index], self.offered[index], queue)

    @cached_property
    def filled_by_tcp(self) -> set[Place]:
        """The queues whose load TCP holds at about 100%."""
        greedy = [index for index in self.network.return_routes if is_greedy(self.network, index)]
        places = {place for index in greedy for place in self.places[index]}
        return {
            (link, queue)
            for link, queue in places
            if self.spare((link, queue)) < TCP_MARGIN * self.network.links[link].most_share(queue)
        }

    def visitors(self) -> dict[Place, list[tuple[int, int]]]:
        """For each queue that is used: its flows, each with the number of that hop on its path.

        Of the receivers of a multicast that share a hop, only the first is listed.
        """
        visitors = defaultdict(list)
        for flow, places in enumerate(self.places):
            for hop in range(self.network.shared_hops(flow), len(places)):
                visitors[places[hop]].append((flow, hop))
        return dict(sorted(visitors.items()))
