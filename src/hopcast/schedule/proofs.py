"""What the bounds prove of a draft, and which of two drafts is the better. This is no verdict."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.bounds.bounds_table import GUARANTEED
from hopcast.bounds.guarantees import guarantees
from hopcast.bounds.worst_case.latencies import WorstCase
from hopcast.network.equal_paths import in_parts, on_all_paths
from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.network.shaping import longest_shaper_wait_s
from hopcast.schedule.request import Request, Setback
from hopcast.schedule.room import overloads
from hopcast.schedule.streams import has_deadline, places_of, stream_of
from hopcast.tables.statistics import VARIATION

# The excess of a flow that is in time, but may lose a packet.
_LOSING = 1.2
# No other analysis is taken to gain more than this factor.
_NEAR = 2.0
# A limit of 0 counts as this.
_LEAST_LIMIT_S = 1e-15
# A step that tries small changes one by one may bound so many hops, if that makes a useful number of drafts.
_SPARE_HOPS = 4000
_FEWEST_SPARE_DRAFTS = 8


@dataclass(frozen=True)
class Proof:
    network: Network
    lateness: Floats
    """By flow, its bound over its limit, for the limit where that is highest. It is 0 without a deadline."""
    limits_s: Floats
    """That limit."""
    may_lose: Flags
    """Whether a flow has a deadline, and may lose a packet."""
    delays_s: dict[Place, float]
    worst_case: WorstCase
    """Of the network with a copy of each flow on each of its paths."""
    slowest_copies: Ints

    @classmethod
    def of(cls, network: Network) -> "Proof":
        copied, owners = network, list(range(len(network.flows)))
        if any(flow.has_choice for flow in network.flows):
            copied, owners = on_all_paths(network)
        found = WorstCase(copied)
        longest_s = np.zeros(len(network.flows))
        shortest_s = np.full(len(network.flows), math.inf)
        np.maximum.at(longest_s, owners, found.longest_s)
        np.minimum.at(shortest_s, owners, found.shortest_s)
        slowest_copies = np.zeros(len(network.flows), np.int64)
        may_lose = np.zeros(len(network.flows), bool)
        for copy, index in enumerate(owners):
            may_lose[index] |= has_deadline(network.flows[index]) and bool(found.may_lose(copy))
            if found.longest_s[copy] == longest_s[index]:
                slowest_copies[index] = copy
        longest_s += [longest_shaper_wait_s(flow) for flow in network.flows]

        slos = [dict(flow.slo) for flow in network.flows]
        limits_s = np.array([[slo.get(name, math.inf) for slo in slos] for name in ("max_s", VARIATION)])
        limits_s = np.maximum(limits_s, _LEAST_LIMIT_S)
        proved_s = np.array([longest_s, longest_s - shortest_s])
        ratios = np.divide(proved_s, limits_s, out=np.zeros_like(limits_s), where=np.isfinite(limits_s))
        binding_s = np.where(ratios[0] >= ratios[1], limits_s[0], limits_s[1])
        return cls(
            network, ratios.max(axis=0), binding_s, may_lose, found.queue_delays_s, found, slowest_copies
        )

    @property
    def is_far_off(self) -> bool:
        """Whether a deadline is further from a proof than another analysis or a small change would gain."""
        return bool((self.lateness >= _NEAR).any())

    @cached_property
    def with_all_analyses(self) -> "Proof":
        """It, with the deadlines that only token buckets prove. Gates and shapers rule those out."""
        is_near = (self.lateness > 1) & (self.lateness < _NEAR)
        if not is_near.any() or any(link.gates or link.idle_slopes_bps for link in self.network.links):
            return self
        is_proved = (guarantees([self.network]).flows["verdict"] == GUARANTEED).to_numpy(bool, na_value=False)
        return replace(self, lateness=np.where(is_proved, np.minimum(self.lateness, 1), self.lateness))

    def slowest_link(self, index: int) -> int:
        """Return the link whose queue has the longest delay on a flow's path; ties go to the first."""
        return max(places_of(self.network, index), key=self.delays_s.__getitem__)[0]

    @cached_property
    def excess(self) -> Floats:
        """By flow, a number that is above 1 if its deadline is not proved, and the higher the further off."""
        return np.maximum(self.lateness, _LOSING * self.may_lose)

    @cached_property
    def late(self) -> list[int]:
        """The flows whose deadline is not proved."""
        return np.flatnonzero(self.excess > 1).tolist()

    @cached_property
    def overloads(self) -> list[Setback]:
        return overloads(
            in_parts(self.network), {place for place, delay_s in self.delays_s.items() if delay_s < math.inf}
        )


class Prover:
    """It bounds drafts and compares them, while it keeps the time and tells of the progress."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._end_s = time.monotonic() + request.time_limit_s
        self._status = ""
        self.ranks = {flow.name: flow.traffic_class for flow in request.network.flows}
        """By flow, the class that the request gave it."""
        self.hopeless: set[str] = set()
        """The flows whose deadline no schedule can prove."""

    @property
    def left_s(self) -> float:
        return max(self._end_s - time.monotonic(), 0.0)

    def spare_drafts(self, network: Network) -> Iterator[int]:
        """Yield once for each draft that a step of small changes may bound, while time is left."""
        count = _SPARE_HOPS // sum(map(len, network.routes))
        return takewhile(lambda _: self.left_s, range(count if count >= _FEWEST_SPARE_DRAFTS else 0))

    def report(self, doing: str) -> None:
        self._request.on_progress(f"{doing}{self._status}")

    def prove(self, network: Network, doing: str) -> Proof:
        self.report(doing)
        proof = Proof.of(network)
        deadlines = sum(map(has_deadline, network.flows))
        self._status = f"; the last draft held {deadlines - len(proof.late):,} of {deadlines:,} deadlines"
        return proof

    def open_flows(self, proof: Proof) -> list[int]:
        """Return the flows whose deadline is not proved, but might be."""
        return [index for index in proof.late if proof.network.flows[index].name not in self.hopeless]

    def open_streams(self, proof: Proof) -> set[str]:
        return {stream_of(proof.network.flows[index]) for index in self.open_flows(proof)}

    def goes_on(self, proof: Proof) -> bool:
        """Return whether deadlines are open, and time is left for them."""
        return bool(self.open_flows(proof) and self.left_s)

    def can_gain(self, proof: Proof) -> bool:
        """Like `goes_on`, but an overload of flows without a deadline counts too."""
        return bool((self.open_flows(proof) or proof.overloads) and self.left_s)

    def worth(self, name: str) -> float:
        """Return what a flow's deadline is worth. In a repair, that halves with each class."""
        return (0.5 if self._request.failed_links else 0.999) ** self.ranks[name]

    def importance(self, proof: Proof) -> Floats:
        return np.array([self.worth(flow.name) for flow in proof.network.flows])

    def shortfall(self, proof: Proof) -> tuple[float, int]:
        """Return the worth of the unproved deadlines, and then the number of overloaded flows."""
        overloaded = {name for each in proof.overloads for name in each.streams}
        return math.fsum(self.importance(proof)[proof.late]), len(overloaded)

    def better(self, known: Proof, *others: Proof) -> Proof:
        """Return the draft that falls least short; ties go to the first."""
        return min(known, *others, key=self.shortfall)

    def distance(self, proof: Proof) -> float:
        """Return how far the open deadlines are from a proof, all together."""
        return float(np.log(np.minimum(proof.excess[self.open_flows(proof)], 1e3)).sum())

    def closer(self, known: Proof, *others: Proof) -> Proof:
        """Like `better`, but ties go to the draft whose open deadlines are nearer to a proof."""
        return min(known, *others, key=lambda proof: (self.shortfall(proof), self.distance(proof)))
