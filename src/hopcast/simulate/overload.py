"""Unlimited queues that grow for ever, found by treating the traffic as a fluid."""

from collections import defaultdict
from dataclasses import dataclass, replace

from hopcast.network.model import Flow, Link, Network
from hopcast.network.traffic import Cbr

# An overloaded queue is simulated with this buffer. Other flows only see that its port is busy.
STAND_IN_BUFFER_PACKETS = 2000
_TOLERANCE = 1e-9


def _served(link: Link, offered: list[float]) -> list[float]:
    """The share of the link that each queue gets, when it asks for the shares `offered`."""
    served, left = [0.0] * len(offered), 1.0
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


def _is_random(flow: Flow) -> bool:
    return flow.shaper is None and not (isinstance(flow.traffic, Cbr) and len(flow.sizes) == 1)


@dataclass(frozen=True)
class Overload:
    queues: dict[tuple[int, int], str]
    """A description of each overloaded (link, queue)."""
    flows: dict[int, str]
    """The first of them on each flow's path."""

    @classmethod
    def of(cls, network: Network) -> "Overload":
        """A full link passes on only its own rate, so loads are worked out again until they settle.

        At exactly 100%, a queue is stable only if all that reaches it is paced: shaped, constant, or
        thinned by a full link.
        """
        links = network.links
        if not any(queue.unlimited for link in links for queue in link.queues):
            return cls({}, {})
        visits = [
            [
                ((link, links[link].queue_of(flow.traffic_class) or 0), links[link].utilisation_by(flow))
                for link in route
            ]
            for flow, route in zip(network.flows, network.routes, strict=True)
        ]
        passed: dict[tuple[int, int], float] = defaultdict(lambda: 1.0)
        for attempt in range(500):
            offered = [[0.0] * len(link.queues) for link in links]
            unpaced = set()
            for flow, places in zip(network.flows, visits, strict=True):
                share = 1.0
                for place, load in places:
                    offered[place[0]][place[1]] += share * load
                    if share > 1 - _TOLERANCE and _is_random(flow):
                        unpaced.add(place)
                    share *= passed[place]
            change = 0.0
            for index, link in enumerate(links):
                for queue, (asked, got) in enumerate(
                    zip(offered[index], _served(link, offered[index]), strict=True)
                ):
                    step = (got / asked if asked else 1.0) - passed[index, queue]
                    passed[index, queue] += step if attempt < 20 else step / 2  # a cycle could swing for ever
                    change = max(change, abs(step))
            if change < _TOLERANCE / 100:
                break

        queues = {}
        for index, link in enumerate(links):
            for number, settings in enumerate(link.queues):
                pushed = [asked + 2 * _TOLERANCE * (q == number) for q, asked in enumerate(offered[index])]
                full = _served(link, pushed)[number] < pushed[number] - _TOLERANCE / 10
                over = passed[index, number] < 1 - _TOLERANCE or (full and (index, number) in unpaced)
                if settings.unlimited and offered[index][number] and over:
                    which = f"queue {number} of port" if len(link.queues) > 1 else "port"
                    queues[index, number] = (
                        f"{which} {link.name} is overloaded ({sum(offered[index]):.1%} with framing) "
                        "and its buffer is unlimited"
                    )
        hit = ([queues[place] for place, _ in places if place in queues] for places in visits)
        return cls(queues, {flow: reasons[0] for flow, reasons in enumerate(hit) if reasons})

    def contained(self, network: Network) -> Network:
        """The network with a buffer on each overloaded queue, so that the other flows can be simulated."""
        if not self.queues:
            return network
        links = list(network.links)
        for index, number in self.queues:
            queues = list(links[index].queues)
            queues[number] = replace(queues[number], buffer_packets=STAND_IN_BUFFER_PACKETS)
            links[index] = replace(links[index], queues=tuple(queues))
        return replace(network, links=tuple(links))
