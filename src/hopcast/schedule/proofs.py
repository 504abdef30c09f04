"""What the bounds prove of a draft, and which of two drafts is the better. This is no verdict."""

import math
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.bounds.guarantees import guarantees
from hopcast.network.equal_paths import in_parts
from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.schedule.request import Request, Setback
from hopcast.schedule.room import overloads
from hopcast.schedule.streams import has_deadline, stream_of
from hopcast.tables.statistics import VARIATION

# The excess of a flow that is in time, but may lose a packet.
_LOSING = 1.2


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

    @classmethod
    def of(cls, network: Network) -> "Proof":
        found = guarantees([network])
        bounds_s = found.flows["bound_s"].fillna(math.inf).to_numpy()
        least_s = found.flows["least_s"].fillna(0).to_numpy() if "least_s" in found.flows else 0
        slos = [dict(flow.slo) for flow in network.flows]
        limits_s = np.array([[slo.get(name, math.inf) for slo in slos] for name in ("max_s", VARIATION)])
        proved_s = np.array([bounds_s, bounds_s - least_s])
        ratios = np.divide(proved_s, limits_s, out=np.zeros_like(limits_s), where=np.isfinite(limits_s))
        delays_s = {
            (network.link_index[row.source, row.target], row.queue): row.delay_s
            for row in found.queues.itertuples()
        }
        return cls(
            network,
            ratios.max(axis=0),
            np.where(ratios[0] >= ratios[1], *limits_s),
            found.flows["may_lose"].notna().to_numpy() & np.isfinite(limits_s).any(axis=0),
            delays_s,
        )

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

    def importance(self, proof: Proof) -> Floats:
        """Return what each flow's deadline is worth. In a repair, that halves with each class."""
        ranks = np.array([self.ranks[flow.name] for flow in proof.network.flows])
        return (0.5 if self._request.failed_links else 0.999) ** ranks

    def shortfall(self, proof: Proof) -> tuple[float, int]:
        """Return the worth of the unproved deadlines, and then the number of overloaded flows."""
        overloaded = {name for each in proof.overloads for name in each.streams}
        return math.fsum(self.importance(proof)[proof.late]), len(overloaded)

    def better(self, known: Proof, *others: Proof) -> Proof:
        """Return the draft that falls least short; ties go to the first."""
        return min(known, *others, key=self.shortfall)

    def closer(self, known: Proof, *others: Proof) -> Proof:
        """Like `better`, but ties go to the draft whose open deadlines are nearer to a proof."""

        def distance(proof: Proof) -> float:
            return float(np.log(np.minimum(proof.excess[self.open_flows(proof)], 1e3)).sum())

        return min(known, *others, key=lambda proof: (self.shortfall(proof), distance(proof)))
