"""Idle slopes.

A shaped queue's delay is taken to be a constant, plus the time that its slope needs for a burst. The slopes
that suit that model best are bounded, and the bounds correct the model for the next round.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.flow import Flow
from hopcast.network.gates import cycle_ps, open_share
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.schedule.proofs import Proof, Prover
from hopcast.schedule.room import mean_share
from hopcast.schedule.streams import burst_s, flows_by_place, frame_s, has_deadline, places_of, slope_bps

# `tc cbs` takes whole kbit/s.
_STEP_BPS = 1000
# A slope is at least this many times the most that its streams send, or the mean of those without a limit.
_OVER_PEAK = 1.05
_OVER_MEAN = 1.25
# The share of a port's open time that its slopes may reserve.
_RESERVABLE = 0.99
_ROUNDS = 6
_MODEL_STEPS = 150
# Where slopes are lowered, the model aims at bounds of this share of the deadlines.
_AIM = 0.9


def _least_share(link: Link, flow: Flow) -> float:
    bucket = flow.bucket
    if bucket is None:
        return _OVER_MEAN * mean_share(link, flow)
    if flow.is_periodic:
        return _OVER_PEAK * frame_s(link, flow) * flow.packets_per_s
    framing = max((link.frame_bits(bits) + link.gap_bits) / bits for bits, _ in flow.sizes)
    return _OVER_PEAK * bucket.rate_bps * framing / link.rate_bps


def _joint_open_share(link: Link, queues: Collection[int]) -> float:
    if not link.gates:
        return 1.0
    open_ps = sum(entry.duration_ps for entry in link.gates if set(entry.open_queues).intersection(queues))
    return open_ps / cycle_ps(link.gates)


class Slopes:
    """The slopes of some queues, as shares of their links. Those of all other queues are kept.

    An unshaped queue with deadlines below a shaped one has a share too, which the slopes leave to it.
    """

    def __init__(self, network: Network, shaped: Collection[Place]) -> None:
        self._network = network
        flows = flows_by_place(network)
        self._shaped = {place for place in shaped if place in flows}
        ports: dict[int, list[int]] = defaultdict(list)
        for link, queue in sorted(self._shaped):
            ports[link].append(queue)
        self._places: list[Place] = []
        least: list[float] = []
        budgets = []
        spares = []
        for index, own in ports.items():
            link = network.links[index]
            needs = {
                queue: sum(_least_share(link, flow) for flow in flows[index, queue])
                for queue in range(len(link.queues))
                if (index, queue) in flows
            }
            kept = [queue for queue in range(len(link.queues)) if queue not in own and slope_bps(link, queue)]
            budget = _RESERVABLE * _joint_open_share(link, {*own, *kept})
            budget -= sum(slope_bps(link, queue) for queue in kept) / link.rate_bps
            unshaped = [
                queue
                for queue in needs
                if queue not in (*own, *kept)
                and _joint_open_share(link, {*own, queue})
                < _joint_open_share(link, own) + open_share(link.gates, queue) - 1e-9
            ]
            budget -= sum(needs[queue] for queue in unshaped if queue < own[0])
            below = [queue for queue in unshaped if queue > own[0]]
            urgent = [queue for queue in below if any(map(has_deadline, flows[index, queue]))]
            budgets.append(max(budget, 0.0))
            spares.append(budget - sum(needs[queue] for queue in below if queue not in urgent))
            for queue in sorted((*own, *urgent)):
                self._places.append((index, queue))
                least.append(max(min(needs[queue], budget), 1e-9))
                budget -= least[-1]
        numbers = {link: number for number, link in enumerate(ports)}
        self._ports = np.array([numbers[link] for link, _ in self._places], np.int64)
        self._budgets = np.array(budgets)
        self._spares = np.array(spares)
        """By port, its budget less what the unshaped queues without deadlines need."""
        self._least = np.array(least)
        self._most = np.array([open_share(network.links[link].gates, queue) for link, queue in self._places])
        self._has_deadlines = np.array([any(map(has_deadline, flows[place])) for place in self._places], bool)
        self._bursts_s = np.array([self._burst_s(place, flows[place]) for place in self._places])
        columns = {place: column for column, place in enumerate(self._places)}
        visits = [
            (index, columns[place])
            for index, flow in enumerate(network.flows)
            if has_deadline(flow)
            for place in places_of(network, index)
            if place in columns
        ]
        self._visitors, self._visited = np.array(visits, np.int64).reshape(-1, 2).T

    def _burst_s(self, place: Place, flows: list[Flow]) -> float:
        """Return what may wait ahead of a frame. A lone stream gathers a little of that on its way."""
        link = self._network.links[place[0]]
        return sum(burst_s(link, flow) for flow in flows) - 0.8 * min(frame_s(link, flow) for flow in flows)

    def _by_port(self, values: Floats) -> Floats:
        """Return for each queue the sum over its port."""
        return np.bincount(self._ports, values)[self._ports]

    def _divided(self, claims: Floats, highest_factor: float = math.inf) -> Floats:
        """Return shares in proportion to the claims, and none below its least, that fill each port."""
        claims = np.where(self._has_deadlines, np.maximum(claims, 1e-12), 0.0)
        is_held = ~self._has_deadlines
        while True:
            left = self._budgets[self._ports] - self._by_port(self._least * is_held)
            factors = np.minimum(left / np.maximum(self._by_port(claims * ~is_held), 1e-30), highest_factor)
            is_low = ~is_held & (factors * claims < self._least)
            if not is_low.any():
                return np.where(is_held, self._least, factors * claims)
            is_held |= is_low

    def _stated(self, network: Network) -> Floats:
        """Return the shares of the network's slopes. An unshaped queue counts with all that they leave."""
        links = network.links
        shares = np.array(
            [slope_bps(links[link], queue) / links[link].rate_bps for link, queue in self._places]
        )
        left = self._budgets[self._ports] - self._by_port(shares)
        is_shaped = np.array([place in self._shaped for place in self._places])
        return np.where(is_shaped, shares, np.maximum(left, self._least))

    def applied(self, shares: Floats) -> Network:
        links = list(self._network.links)
        for (index, queue), share in zip(self._places, np.minimum(shares, self._most), strict=True):
            link = links[index]
            if (index, queue) in self._shaped:
                slopes_bps = list(link.idle_slopes_bps or [0.0] * len(link.queues))
                slopes_bps[queue] = float(max(share * link.rate_bps // _STEP_BPS, 1) * _STEP_BPS)
                links[index] = replace(link, idle_slopes_bps=tuple(slopes_bps))
        return replace(self._network, links=tuple(links))

    def first(self) -> Network:
        """Return the network with slopes that fill the ports, by the bursts and the loads of the queues."""
        return self.applied(self._divided(np.sqrt(self._bursts_s * self._least)))

    def mended(self) -> Network:
        """Return the network with its own slopes, but for the ports where those do not fit the traffic."""
        shares = self._stated(self._network)
        is_low = shares < self._least / _OVER_PEAK
        is_wrong = (self._by_port(is_low.astype(float)) > 0) | (
            self._by_port(shares) > self._budgets[self._ports] / _RESERVABLE
        )
        fresh = self._divided(np.sqrt(self._bursts_s * self._least))
        return self.applied(np.where(is_wrong, fresh, shares + 0.5 * _STEP_BPS / self._rates_bps))

    @property
    def _rates_bps(self) -> Floats:
        return np.array([self._network.links[link].rate_bps for link, _ in self._places])

    def _modelled(self, proof: Proof, aims: Floats, is_sparing: bool) -> Floats:
        """Return the shares at which the model brings each flow's lateness down to its aim.

        They fill the ports, or else are the least that do. Each flow has a weight, which rises while it is
        late. The weighted sum of the delays is least where a share goes by the root of weight and burst.
        """
        shares = self._stated(proof.network)
        delays_s = np.array([proof.delays_s[place] for place in self._places])
        bursts_s = np.minimum(self._bursts_s, 0.8 * delays_s * shares)
        counts = np.isfinite(proof.lateness) & np.isfinite(aims) & (proof.lateness > 0)
        weights = np.where(counts, 0.1, 0.0)
        per_s = 1 / proof.limits_s[self._visitors]
        for _ in range(_MODEL_STEPS):
            pulls = np.bincount(self._visited, weights[self._visitors] * per_s, len(shares))
            modelled = self._divided(np.sqrt(pulls * bursts_s), 1.0 if is_sparing else math.inf)
            later_s = bursts_s * (1 / modelled - 1 / shares)
            lateness = proof.lateness + np.bincount(self._visitors, later_s[self._visited] * per_s, len(aims))
            over = np.divide(lateness, aims, out=np.ones(len(aims)), where=counts)
            weights *= np.clip(over, 0.8, 1.25)
        return modelled

    def tuned(self, proof: Proof, prover: Prover) -> Proof:
        """Return the best draft of a few rounds. If not all deadlines hold, the furthest off are let go."""
        best = proof
        aims = np.ones(len(proof.lateness))
        ranks = np.array([prover.ranks[flow.name] for flow in proof.network.flows])
        for number in range(_ROUNDS):
            helped = [
                index
                for index in set(prover.open_flows(proof)).intersection(self._visitors.tolist())
                if aims[index] < math.inf
            ]
            helped = [index for index in helped if proof.lateness[index] < math.inf]
            if not helped or not prover.left_s:
                break
            if number >= _ROUNDS // 2:
                helped.sort(key=lambda index: (ranks[index], proof.lateness[index]), reverse=True)
                aims[helped[: math.ceil(len(helped) / 2)]] = math.inf
            is_sparing = bool((proof.lateness[helped] <= 1).all())  # only buffers are in the way
            shares = self._modelled(proof, 0.97 * aims, is_sparing)
            proof = prover.prove(self.applied(shares), "choosing idle slopes")
            best = prover.closer(best, proof)
        return best

    def lowered(self, proof: Proof, prover: Prover) -> Proof:
        """Return a draft that proves as much, and reserves no more than its deadlines need."""
        if not self._has_deadlines.any():
            return proof
        reach = 1.0
        for _ in range(_ROUNDS // 2):
            if not prover.left_s:
                break
            shares = self._stated(proof.network)
            aims = np.where(proof.excess > 1, math.inf, np.maximum(proof.lateness, _AIM))
            modelled = np.minimum(self._modelled(proof, aims, is_sparing=True), shares)
            draft = prover.prove(self.applied(shares * (modelled / shares) ** reach), "lowering idle slopes")
            if prover.better(draft, proof) is draft:
                proof = draft
            else:
                reach /= 2
        return proof

    def widened(self, proof: Proof, prover: Prover) -> Proof:
        """Return a draft that proves as much, and gives shaped queues without deadlines all that it can."""
        is_free = ~self._has_deadlines
        if not is_free.any():
            return proof
        low = self._stated(proof.network)
        taken = self._by_port(np.where([place in self._shaped for place in self._places], low, self._least))
        room = np.maximum(self._spares[self._ports] - taken, 0.0)
        high = low + is_free * room / np.maximum(self._by_port(is_free.astype(float)), 1)
        shares = high
        for _ in range(2 * _ROUNDS):
            if not prover.left_s or (high <= 1.02 * low).all():
                break
            draft = prover.prove(self.applied(shares), "raising idle slopes")
            if prover.better(draft, proof) is draft:
                proof = draft
                low = shares
            else:
                spoilt = {
                    link
                    for index in set(draft.late) - set(proof.late)
                    for link in draft.network.routes[index]
                }
                is_blamed = np.array([link in spoilt for link, _ in self._places]) & (shares > low)
                high = np.where(is_blamed if is_blamed.any() else is_free, shares, high)
            shares = (
                np.where(high == shares, (low + high) / 2, shares) if proof is not draft else (low + high) / 2
            )
        return proof
