"""Likely values for flows on single paths: each port as an M/G/1 queue, and all ports independent.

Their distributions are multiplied as Fourier transforms, on a grid that suits the path. Traffic that has left
a queue is not Poisson, so these values can be far too low. They decide no verdict.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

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
Packets = tuple[tuple[float, float], ...]
"""Each time for which a packet keeps a link busy, with the rate of such packets."""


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


def _arrays(packets: Packets) -> tuple[Floats, Floats]:
    times_s, per_s = np.array(packets).reshape(-1, 2).T
    return times_s, per_s


class _Waiting:
    """The wait in one queue, from the packets of the higher queues, its own, and those of the lower ones."""

    def __init__(self, higher: Packets, own: Packets, lower: Packets) -> None:
        higher_s, higher_per_s = _arrays(higher)
        self._ahead = ahead_s, ahead_per_s = _arrays(higher + own)
        self._lower = _arrays(lower)
        every_s, every_per_s = _arrays(higher + own + lower)
        self._higher_load = min(float(higher_s @ higher_per_s), _HIGHEST_LOAD)
        load = min(float(ahead_s @ ahead_per_s), _HIGHEST_LOAD)
        residual_s = float(every_s**2 @ every_per_s) / 2
        self.mean_s = residual_s / (1 - self._higher_load) / (1 - load)
        self.evenness = load**2 / float(ahead_per_s.sum() * (ahead_s**2 @ ahead_per_s))
        """It is 1 if the packets that go first have one size, and less the more they differ."""
        self.longest_packet_s = float(every_s.max())
        self.tail_scale_s = self.mean_s + self.longest_packet_s / (1 - load) / 2
        """About how long a packet waits, if it waits at all."""
        self.transform = cache(self._find_transform)

    def _find_transform(self, step_s: float) -> Transform:
        """By Pollaczek and Khinchine. Packets that pass it stretch a wait by 1 / (1 - their load)."""

        def residual(times_s: Floats, per_s: Floats) -> tuple[float, Transform]:
            stretched_s = times_s / (1 - self._higher_load)
            at_least = np.cumsum(_on_grid(stretched_s, per_s, step_s)[::-1])[::-1]
            density = np.append(at_least[1:], 0)
            density[1:] += at_least[1:]
            load = float(times_s @ per_s)
            return load, np.fft.rfft(density) * load / max(density.sum(), 1e-300)

        load, own = residual(*self._ahead)
        lower_load, lower = residual(*self._lower)
        blocking = min(lower_load, 1 - load)  # the lower queues get no more than what is left
        return (1 - load - blocking + blocking * lower / max(lower_load, 1e-300)) / (1 - own)


class _Stop(NamedTuple):
    """A flow at one port."""

    waiting: _Waiting
    share: float
    """Of its packets, those that have this wait. The others have none."""


def _beyond_least(
    stops: tuple[_Stop, ...], extras_s: tuple[float, ...], shares: tuple[float, ...]
) -> tuple[list[float], float]:
    """Return the quantiles and the variance of what a flow takes beyond its least latency.

    Each of its sizes has a share of the packets, and takes an extra time in the idle network.
    """
    busy_s = sum(stop.waiting.longest_packet_s for stop in stops)
    scale_s = sum(stop.waiting.tail_scale_s for stop in stops)
    step_s = 2.0 ** math.ceil(math.log2((max(extras_s) + 4 * busy_s + _SCALES * scale_s) / GRID_POINTS))
    if len(shares) > 1:
        transform = np.fft.rfft(_on_grid(np.array(extras_s), np.array(shares), step_s))
    else:
        transform = np.ones(GRID_POINTS // 2 + 1, complex)
    for waiting, share in stops:
        transform *= 1 - share + share * waiting.transform(step_s)
    chances = np.maximum(np.fft.irfft(transform), 0)
    beyond_s = np.arange(GRID_POINTS) * step_s
    points = np.minimum(chances.cumsum().searchsorted(list(QUANTILES.values())), GRID_POINTS - 1)
    return beyond_s[points].tolist(), max(float(chances @ beyond_s**2 - (chances @ beyond_s) ** 2), 0)


class MG1Estimates:
    """Queues with the same traffic, and flows that meet the same, are worked out once."""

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
        self._waiting = cache(_Waiting)
        self._stop = cache(self._find_stop)
        self._waiting_at = cache(self._find_waiting)
        self._beyond_least = cache(_beyond_least)

    def _place(self, flow: Flow, index: int) -> Place:
        link = self._network.links[index]
        return index, self._ranks[index][link.queue_of(flow.traffic_class) or 0]

    def _packets(self, link: int, queues: range) -> Packets:
        return tuple(pair for queue in queues for pair in self._queues[link, queue].packets_per_s.items())

    def _find_waiting(self, place: Place) -> _Waiting:
        link, queue = place
        count = len(self._network.links[link].queues)
        groups = range(queue), range(queue, queue + 1), range(queue + 1, count)
        return self._waiting(*(self._packets(link, queues) for queues in groups))

    def _find_stop(self, place: Place, feeder: int | None) -> _Stop:
        """Packets of one size that have come over one link no faster than this do not wait for each other."""
        waiting = self._waiting_at(place)
        if feeder is None:
            return _Stop(waiting, 1.0)
        links = self._network.links
        spacing = min(links[place[0]].rate_bps / links[feeder].rate_bps, 1)
        spaced = self._queues[place].fed_loads[feeder] * spacing * waiting.evenness**2
        every = sum(
            sum(self._queues[place[0], queue].fed_loads.values())
            for queue in range(len(links[place[0]].queues))
        )
        return _Stop(waiting, max(1 - spaced / every, 0) / (1 - spaced) if spaced < 1 else 0.0)

    def _stops(self, index: int) -> tuple[_Stop, ...]:
        flow = self._network.flows[index]
        route = self._network.routes[index]
        return tuple(map(self._stop, [self._place(flow, link) for link in route], (None, *route)))

    def waits_s(self, index: int) -> list[float]:
        """A flow's mean wait at each of its ports."""
        return [share * waiting.mean_s for waiting, share in self._stops(index)]

    def statistics(self, index: int) -> dict[str, float]:
        """Return the statistics of a flow's latency, and its loss."""
        network = self._network
        flow = network.flows[index]
        links = [network.links[link] for link in network.routes[index]]
        nodes_s = sum(network.node_delays_s[node] for node in flow.path)
        sizes_bits, shares = zip(*flow.sizes, strict=True)
        idle_s = [
            nodes_s + sum(link.passing_s(link.frame_bits(bits)) for link in links) for bits in sizes_bits
        ]
        least_s = min(idle_s)
        stops = self._stops(index)
        beyond_s, variance_s2 = self._beyond_least(stops, tuple(own_s - least_s for own_s in idle_s), shares)
        waits_s = sum(share * waiting.mean_s for waiting, share in stops)
        return {name: least_s + own_s for name, own_s in zip(QUANTILES, beyond_s, strict=True)} | {
            "min_s": least_s,
            "mean_s": sum(share * own_s for share, own_s in zip(shares, idle_s, strict=True)) + waits_s,
            "variance_s2": variance_s2,
            "loss": 1 - math.prod(1 - link.loss for link in links),
        }
