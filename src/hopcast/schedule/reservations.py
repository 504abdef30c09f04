"""What the credit-based shapers of each port must reserve and may reserve, as shares of its link."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.network.flow import Flow
from hopcast.network.gates import open_share
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, Place
from hopcast.schedule.request import Setback
from hopcast.schedule.room import mean_share
from hopcast.schedule.streams import burst_s, flows_by_place, frame_s, has_deadline, slope_bps, stream_of

# `tc cbs` takes whole kbit/s.
_STEP_BPS = 1000
# A slope is at least this many times the most that its streams send, or the mean of those without a limit.
_OVER_PEAK = 1.05
_OVER_MEAN = 1.25
# The share of a port's open time that its slopes may reserve.
_RESERVABLE = 0.99


def needed_share(link: Link, flow: Flow) -> float:
    bucket = flow.bucket
    if bucket is None:
        return _OVER_MEAN * mean_share(link, flow)
    if flow.is_periodic:
        return _OVER_PEAK * frame_s(link, flow) * flow.packets_per_s
    framing = max((link.frame_bits(bits) + link.gap_bits) / bits for bits, _ in flow.sizes)
    return _OVER_PEAK * bucket.rate_bps * framing / link.rate_bps


def against_slopes(network: Network, kept: Collection[Place], gated: Collection[str]) -> list[Setback]:
    """Return the gated streams at each port whose open time does not carry the idle slopes that it keeps."""
    found = []
    for index in sorted({link for link, _ in kept}):
        link = network.links[index]
        queues = [queue for queue in range(len(link.queues)) if slope_bps(link, queue)]
        if sum(link.idle_slopes_bps) > open_share(link.gates, *queues) * link.rate_bps * (1 + TOLERANCE):
            routes = zip(network.flows, network.routes, strict=True)
            names = tuple(flow.name for flow, route in routes if index in route and stream_of(flow) in gated)
            reason = "their windows would take time that its stated idle slopes reserve"
            found.append(Setback(names, link.name, reason, is_impossible=False))
    return found


@dataclass(frozen=True)
class _Claim:
    """A queue that gets a share: a shaped one, or one with deadlines that has what the slopes above leave."""

    place: Place
    is_shaped: bool
    has_deadlines: bool
    least: float
    most: float
    burst_s: float
    """What may wait ahead of a frame. A lone stream gathers a little of that on its way."""
    budget: float
    """What all claims of its port may add up to."""
    needed_below: float
    """The part of that which its port's other queues need, if the shaped ones use all that they have."""


def _claims(index: int, link: Link, shaped: Collection[int], flows: Mapping[int, list[Flow]]) -> list[_Claim]:
    """`flows` is by queue. Where the port cannot carry them all, the lowest queues go short."""
    needs = {queue: sum(needed_share(link, flow) for flow in own) for queue, own in flows.items()}
    kept = [queue for queue in range(len(link.queues)) if queue not in shaped and slope_bps(link, queue)]
    budget = _RESERVABLE * open_share(link.gates, *shaped, *kept)
    budget -= sum(slope_bps(link, queue) for queue in kept) / link.rate_bps
    beside = {
        queue for entry in link.gates if set(entry.open_queues) & set(shaped) for queue in entry.open_queues
    }
    unshaped = [
        queue for queue in flows if queue not in (*shaped, *kept) and (queue in beside or not link.gates)
    ]
    budget = max(budget - sum(needs[queue] for queue in unshaped if queue < min(shaped)), 0.0)
    below = [queue for queue in unshaped if queue > min(shaped)]
    urgent = [queue for queue in below if any(map(has_deadline, flows[queue]))]
    needed_below = sum(needs[queue] for queue in below if queue not in urgent)
    claims = []
    left = budget
    for queue in sorted((*shaped, *urgent)):
        own = flows[queue]
        least = max(min(needs[queue], left), TOLERANCE)
        left -= least
        ahead_s = sum(burst_s(link, flow) for flow in own) - 0.8 * min(frame_s(link, flow) for flow in own)
        claims.append(
            _Claim(
                place=(index, queue),
                is_shaped=queue in shaped,
                has_deadlines=any(map(has_deadline, own)),
                least=least,
                most=open_share(link.gates, queue),
                burst_s=ahead_s,
                budget=budget,
                needed_below=needed_below,
            )
        )
    return claims


class Reservations:
    """Shares are arrays, with an entry for each of `places`. The slopes of all other queues are kept."""

    def __init__(self, network: Network, shaped: Collection[Place]) -> None:
        self._network = network
        flows: dict[int, dict[int, list[Flow]]] = defaultdict(dict)
        for (index, queue), own in (flows_by_place(network) if shaped else {}).items():
            flows[index][queue] = own
        claims = []
        for index, at_port in flows.items():
            if own_queues := [queue for queue in at_port if (index, queue) in shaped]:
                claims += _claims(index, network.links[index], own_queues, at_port)
        self.places = [claim.place for claim in claims]
        self.has_deadlines: Flags = np.array([claim.has_deadlines for claim in claims], bool)
        self.bursts_s: Floats = np.array([claim.burst_s for claim in claims])
        self._is_shaped = np.array([claim.is_shaped for claim in claims], bool)
        self._least = np.array([claim.least for claim in claims])
        self._most = np.array([claim.most for claim in claims])
        self._budgets = np.array([claim.budget for claim in claims])
        self._needed_below = np.array([claim.needed_below for claim in claims])
        self._links = np.array([link for link, _ in self.places], np.int64)

    def _by_port(self, values: Floats | Flags) -> Floats:
        """Return for each queue the sum over its port."""
        return np.bincount(self._links, values).astype(float)[self._links]

    def divided(self, claims: Floats, highest_factor: float = math.inf) -> Floats:
        """Return shares in proportion to the claims that fill each port, with none below its least."""
        claims = np.maximum(claims, 1e-12)
        is_held = ~self.has_deadlines
        while True:
            left = self._budgets - self._by_port(self._least * is_held)
            factors = np.minimum(left / np.maximum(self._by_port(claims * ~is_held), 1e-30), highest_factor)
            is_low = ~is_held & (factors * claims < self._least)
            if not is_low.any():
                return np.where(is_held, self._least, factors * claims)
            is_held |= is_low

    def shares_in(self, network: Network) -> Floats:
        """Return the shares of the network's slopes. An unshaped queue counts with all that they leave."""
        links = network.links
        shares = np.array(
            [slope_bps(links[link], queue) / links[link].rate_bps for link, queue in self.places]
        )
        return np.where(
            self._is_shaped, shares, np.maximum(self._budgets - self._by_port(shares), self._least)
        )

    def widest(self, shares: Floats) -> Floats:
        """Return the shares with all that no other queue needs given to the shaped ones without deadlines."""
        taken = self._by_port(np.where(self._is_shaped, shares, self._least)) + self._needed_below
        is_free = ~self.has_deadlines
        return shares + is_free * np.maximum(self._budgets - taken, 0) / np.maximum(self._by_port(is_free), 1)

    def applied(self, shares: Floats) -> Network:
        if not self.places:
            return self._network
        links = list(self._network.links)
        for column in np.flatnonzero(self._is_shaped):
            index, queue = self.places[column]
            link = links[index]
            steps = min(shares[column], self._most[column]) * link.rate_bps / _STEP_BPS
            slopes_bps = list(link.idle_slopes_bps or [0.0] * len(link.queues))
            slopes_bps[queue] = float(max(math.floor(steps + 1e-6), 1) * _STEP_BPS)
            links[index] = replace(link, idle_slopes_bps=tuple(slopes_bps))
        return replace(self._network, links=tuple(links))

    def filling(self) -> Floats:
        """Return shares that fill the ports, by the bursts and the loads of their queues."""
        return self.divided(np.sqrt(self.bursts_s * self._least))

    def mended(self) -> Network:
        """Return the network with its own slopes, but for the ports where those do not fit the traffic."""
        shares = self.shares_in(self._network)
        lacks = self._by_port(shares < 0.99 * self._least) > 0
        exceeds = self._by_port(shares * self._is_shaped) > self._budgets / _RESERVABLE
        return self.applied(np.where(lacks | exceeds, self.filling(), shares))
