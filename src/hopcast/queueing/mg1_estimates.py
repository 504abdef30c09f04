"""Likely values for flows on single paths: each port as an M/G/1 queue, and all ports independent.

Their distributions are multiplied as Fourier transforms, on a grid that suits the path. Traffic that has left
a queue is not Poisson, so these values can be far too low. They decide no verdict.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.tables.statistics import QUANTILES

GRID_POINTS = 4096
# The grid reaches this many of the path's scales into the tail.
_SCALES = 18
FULL_LOAD = 0.95
_HIGHEST_LOAD = 0.9999
Transform = NDArray[np.complex128]


@dataclass
class _Queue:
    packets_per_s: dict[float, float] = field(default_factory=lambda: defaultdict(float))
    """By the time for which such a packet keeps the link busy."""
    fed_loads: dict[int | None, float] = field(default_factory=lambda: defaultdict(float))
    """By the link that the traffic comes from."""


def _on_grid(times_s: Floats, weights: Floats, step_s: float) -> Floats:
    """Each weight is divided between its two nearest points, which keeps the mean."""
    points = np.minimum(times_s / step_s, GRID_POINTS - 2)
    below = points.astype(np.int64)
    above = (points - below) * weights
    both = np.bincount(below, weights - above, GRID_POINTS) + np.bincount(below + 1, above, GRID_POINTS)
    return both.astype(np.float64)


def _busy_s(link: Link, bits: float) -> float:
    return (link.frame_bits(bits) + link.gap_bits) / link.rate_bps


def _ranks(link: Link, loads: list[float]) -> list[int]:
    """The priority that each queue counts with. Weighted queues count as one, unless their port is full.

    Then those that are furthest under their shares get through first.
    """
    if link.scheduler == "sp":
        return list(range(len(loads)))
    if sum(loads) < FULL_LOAD:
        return [0] * len(loads)
    order = np.argsort([load / queue.weight for load, queue in zip(loads, link.queues, strict=True)])
    return [int(rank) for rank in np.argsort(order)]


class MG1Estimates:
    def __init__(self, network: Network) -> None:
        if network.transfer_flows:
            raise HopcastError(
                f"queueing theory has no estimate beside the transfers of network {network.name}"
            )
        self._network = network
        loads = [[0.0] * len(link.queues) for link in network.links]
        for flow, route in zip(network.flows, network.own_routes, strict=True):
            for index in route:
                link = network.links[index]
                loads[index][link.queue_of(flow.traffic_class) or 0] += link.utilisation_by(flow)
        self._ranks = list(map(_ranks, network.links, loads))
        self._queues: dict[Place, _Queue] = defaultdict(_Queue)
        for flow, route, own in zip(network.flows, network.routes, network.own_routes, strict=True):
            for feeder, index in list(zip((None, *route), route, strict=False))[len(route) - len(own) :]:
                link = network.links[index]
                queue = self._queues[self._place(flow, index)]
                queue.fed_loads[feeder] += link.utilisation_by(flow)
                for bits, share in flow.sizes:
                    queue.packets_per_s[_busy_s(link, bits)] += share * flow.shaped_packets_per_s
        self._wait = cache(self._find_wait)
        self._moments = cache(self._find_moments)

    def _place(self, flow: Flow, index: int) -> Place:
        link = self._network.links[index]
        return index, self._ranks[index][link.queue_of(flow.traffic_class) or 0]

    def _packets(self, link: int, queues: range) -> tuple[Floats, Floats]:
        """The times and the rates of the packets of these queues."""
        pairs = [pair for queue in queues for pair in self._queues[link, queue].packets_per_s.items()]
        times_s, per_s = np.array(pairs).reshape(-1, 2).T
        return times_s, per_s

    def _find_moments(self, place: Place) -> tuple[float, float, float, float]:
        """Return the higher queues' load, that with its own, its mean wait, and how even its sizes are."""
        link, queue = place
        higher, own, every = (
            self._packets(link, range(end))
            for end in (queue, queue + 1, len(self._network.links[link].queues))
        )
        higher_load = min(float(higher[0] @ higher[1]), _HIGHEST_LOAD)
        load = min(float(own[0] @ own[1]), _HIGHEST_LOAD)
        residual_s = float(every[0] ** 2 @ every[1]) / 2
        evenness = load**2 / float(own[1].sum() * (own[0] ** 2 @ own[1]))
        return higher_load, load, residual_s / (1 - higher_load) / (1 - load), evenness

    def _find_wait(self, place: Place, step_s: float) -> Transform:
        """By Pollaczek and Khinchine. Packets that pass it stretch a wait by 1 / (1 - their load)."""
        link, queue = place
        higher_load, _, _, _ = self._moments(place)

        def residual(queues: range) -> tuple[float, Transform]:
            times_s, per_s = self._packets(link, queues)
            stretched_s = times_s / (1 - higher_load)
            at_least = np.cumsum(_on_grid(stretched_s, per_s, step_s)[::-1])[::-1]
            density = np.append(at_least[1:], 0)
            density[1:] += at_least[1:]
            load = float(times_s @ per_s)
            return load, np.fft.rfft(density) * load / max(density.sum(), 1e-300)

        load, own = residual(range(queue + 1))
        lower_load, lower = residual(range(queue + 1, len(self._network.links[link].queues)))
        blocking = min(lower_load, 1 - load)  # the lower queues get no more than what is left
        return (1 - load - blocking + blocking * lower / max(lower_load, 1e-300)) / (1 - own)

    def _waiting_share(self, place: Place, feeder: int | None) -> float:
        """Packets of one size that have come over one link no faster than this do not wait for each other."""
        if feeder is None:
            return 1.0
        *_, evenness = self._moments(place)
        links = self._network.links
        spacing = min(links[place[0]].rate_bps / links[feeder].rate_bps, 1)
        spaced = self._queues[place].fed_loads[feeder] * spacing * evenness**2
        every = sum(
            sum(self._queues[place[0], queue].fed_loads.values())
            for queue in range(len(links[place[0]].queues))
        )
        return max(1 - spaced / every, 0) / (1 - spaced) if spaced < 1 else 0.0

    def _stops(self, index: int) -> list[tuple[Place, float]]:
        flow = self._network.flows[index]
        route = self._network.routes[index]
        places = [self._place(flow, link) for link in route]
        return [
            (place, self._waiting_share(place, feeder))
            for place, feeder in zip(places, (None, *route), strict=False)
        ]

    def waits_s(self, index: int) -> Floats:
        """A flow's mean wait at each of its ports."""
        return np.array([share * self._moments(place)[2] for place, share in self._stops(index)])

    def _tail_scale_s(self, place: Place) -> float:
        """Return about how long a packet waits, if it waits at all."""
        _, load, wait_s, _ = self._moments(place)
        times_s, _ = self._packets(place[0], range(len(self._network.links[place[0]].queues)))
        return wait_s + float(times_s.max()) / (1 - load) / 2

    def statistics(self, index: int) -> dict[str, float]:
        """Return the statistics of a flow's latency, and its loss."""
        network = self._network
        flow = network.flows[index]
        links = [network.links[link] for link in network.routes[index]]
        nodes_s = sum(network.node_delays_s[node] for node in flow.path)
        idle_s = np.array(
            [nodes_s + sum(link.passing_s(link.frame_bits(bits)) for link in links) for bits, _ in flow.sizes]
        )
        shares = np.array([share for _, share in flow.sizes])
        least_s = float(idle_s.min())
        busy_s = sum(
            max(self._packets(link, range(len(network.links[link].queues)))[0])
            for link in network.routes[index]
        )
        scale_s = sum(self._tail_scale_s(place) for place, _ in self._stops(index))
        step_s = 2.0 ** math.ceil(math.log2((np.ptp(idle_s) + 4 * busy_s + _SCALES * scale_s) / GRID_POINTS))

        transform = np.fft.rfft(_on_grid(idle_s - least_s, shares, step_s))
        for place, share in self._stops(index):
            transform *= 1 - share + share * self._wait(place, step_s)
        chances = np.fft.irfft(transform).clip(min=0)
        beyond_s = np.arange(GRID_POINTS) * step_s
        points = np.searchsorted(np.cumsum(chances), list(QUANTILES.values())).clip(max=GRID_POINTS - 1)
        return dict(zip(QUANTILES, least_s + beyond_s[points], strict=True)) | {
            "min_s": least_s,
            "mean_s": float(shares @ idle_s + self.waits_s(index).sum()),
            "variance_s2": max(float(chances @ beyond_s**2 - (chances @ beyond_s) ** 2), 0),
            "loss": 1 - math.prod(1 - link.loss for link in links),
        }
