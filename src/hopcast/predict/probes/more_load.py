"""What more load can make of the waits that a measurement showed and the file does not explain.

They may come from a queue that the file lacks: a node that is slow at packets, a link that is slower than
stated, or traffic that nobody wrote down. Each guess is sized to the measured wait as an M/D/1 queue, and
the worst one counts. Such a node may also have cores, of which the measured packets took an idler one.
"""

import math
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.model import Network
from hopcast.tables.statistics import QUANTILES, TARGETS

# A load is the measured one up to the first factor, and near it up to the second.
SAME_LOAD = 1.02
NEAR_LOAD = 1.25
# Unknown traffic is taken to have full frames, and to use at most this share of what the file leaves free.
FULL_FRAME_BITS = 1538 * 8
MOST_UNKNOWN_SHARE = 0.6
# A nearly saturated node could explain any wait, if by chance. So it is guessed to be no busier than this.
MOST_NODE_LOAD = 0.85
# The core of the measured packets is guessed to have each of these shares of its node's packets, and the one
# that the floor suggests. All packets together keep at most so many cores busy.
SHARES_OF_MEASURED_CORE = (1 / 3, 1 / 5)
MOST_BUSY_CORES = 1.8
# If the measured floor leaves room for it, a link may take this many times its stated sending time.
MOST_SLOWNESS = 4.0
_BEYOND = np.array([1 - QUANTILES.get(name, math.nan) for name in TARGETS])


@dataclass(frozen=True)
class PortLoad:
    share: float
    """Of the link's rate."""
    packets_per_s: float
    """Of the busier of its two nodes."""

    def is_within(self, measured: "PortLoad", factor: float) -> bool:
        """Return whether it has grown by no more than this factor, and what is free has shrunk no more."""
        is_as_free = factor * (1 - self.share) >= 1 - measured.share or self.share <= 1.001 * measured.share
        has_grown = (
            self.share > factor * measured.share or self.packets_per_s > factor * measured.packets_per_s
        )
        return is_as_free and not has_grown


@dataclass(frozen=True)
class Port:
    load: PortLoad
    rate_bps: float
    sending_s: float
    """The mean of its packets."""


def ports_of(network: Network) -> list[Port]:
    link_packets_per_s = np.zeros(len(network.links))
    for flow, route in zip(network.flows, network.routes, strict=True):
        link_packets_per_s[list(route)] += flow.shaped_packets_per_s
    nodes = network.node_packets_per_s()
    return [
        Port(
            PortLoad(share, max(nodes[link.source], nodes[link.target])),
            link.rate_bps,
            share / max(per_s, 1e-300),
        )
        for link, share, per_s in zip(
            network.links, network.link_utilisations(), link_packets_per_s, strict=True
        )
    ]


def _mean_wait_s(service_s: float, load: float) -> float:
    return service_s * load / (2 * (1 - load)) if load < 1 else math.inf


def _waits(service_s: float, load: float) -> Floats:
    """By target. The packets that wait do so for an exponential time. An overload loses packets."""
    if load >= 1:
        return np.full(len(TARGETS), math.inf)
    if load <= 0:
        return np.zeros(len(TARGETS))
    if_waiting_s = _mean_wait_s(service_s, load) / load
    waits = np.nan_to_num(if_waiting_s * np.log(load / _BEYOND)).clip(min=0)
    waits[TARGETS.index("mean_s")] = load * if_waiting_s
    waits[TARGETS.index("variance_s2")] = load * (2 - load) * if_waiting_s**2
    return waits


def _service_s(packets_per_s: float, wait_s: float) -> float:
    """Return the service time that gives this mean wait."""
    return math.sqrt(wait_s**2 + 2 * wait_s / packets_per_s) - wait_s


def most_slowness(wait_s: float, measured: PortLoad, now: Port) -> float:
    """Return how many times as long the port may take to send, if its packets waited this much longer."""
    if not (0 < measured.share < 1 and now.sending_s and wait_s < math.inf):
        return MOST_SLOWNESS
    whole_wait_s = wait_s + _mean_wait_s(now.sending_s, measured.share)
    return min(_service_s(measured.share / now.sending_s, whole_wait_s) / now.sending_s, MOST_SLOWNESS)


def _added(service_s: float, before: float, after: float) -> Floats:
    return _waits(service_s, after) - _waits(service_s, min(before, 0.999))


def added_by_other_core(wait_s: float, spare_s: float, nodes: int, measured: PortLoad, now: Port) -> Floats:
    """By target, return what a flow waits longer if a node's hash gives it the busier of two cores.

    The measured packets waited this long at each pass of that node. They passed so many nodes, and spent at
    most `spare_s` in the service of all.
    """
    added = [np.zeros(len(TARGETS))]
    if not (wait_s and measured.packets_per_s):
        return added[0]
    by_shares_s = [_service_s(share * measured.packets_per_s, wait_s) for share in SHARES_OF_MEASURED_CORE]
    for service_s in [*np.minimum(by_shares_s, spare_s / 2), spare_s / nodes]:
        own_load = 2 * wait_s / (service_s + 2 * wait_s)
        busy_cores = service_s * measured.packets_per_s
        if 2 * own_load < busy_cores < MOST_BUSY_CORES:
            growth = now.load.packets_per_s / measured.packets_per_s
            added.append(_added(service_s, own_load, (busy_cores - own_load) * growth))
    return np.max(added, axis=0)


def added_by_load(wait_s: float, spare_s: float, size_ratio: float, measured: PortLoad, now: Port) -> Floats:
    """By target, return what a hidden queue with this mean wait adds at the port's present load.

    The measured packets spent at most `spare_s` in its service. The port's are `size_ratio` times as large.
    """
    added = [np.zeros(len(TARGETS))]
    if not wait_s:
        return added[0]
    if 0 < measured.packets_per_s < now.load.packets_per_s:
        node_s = min(_service_s(measured.packets_per_s, wait_s), spare_s / 2)
        if node_s * measured.packets_per_s <= MOST_NODE_LOAD:
            added.append(_added(node_s, node_s * measured.packets_per_s, node_s * now.load.packets_per_s))
    before = measured.share
    after = now.load.share
    if 0 < before < after < 1:
        known = _added(now.sending_s, before, after)
        whole_wait_s = wait_s + _mean_wait_s(now.sending_s, before)
        slowness = min(most_slowness(wait_s, measured, now), 1 + spare_s * size_ratio / now.sending_s)
        if slowness < MOST_SLOWNESS:  # or else a slower link cannot be the cause
            added.append(_added(slowness * now.sending_s, slowness * before, slowness * after) - known)
        frame_s = FULL_FRAME_BITS / now.rate_bps
        unknown = min(
            2 * whole_wait_s / (frame_s + 2 * whole_wait_s), before + MOST_UNKNOWN_SHARE * (1 - before)
        )
        unknown = max(unknown, before + 1e-9)
        burst_s = 2 * whole_wait_s * (1 - unknown) / unknown
        added.append(_added(burst_s, unknown, unknown + after - before) - known)
    return np.max(added, axis=0)
