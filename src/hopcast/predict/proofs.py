"""The limits of an SLO that the worst case already keeps to. No sample is needed for those."""

import math
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.bounds.guarantees import guarantees
from hopcast.network.model import Network
from hopcast.simulate.timescales import idle_hops_s


@dataclass(frozen=True)
class Proofs:
    """For each flow."""

    bounds_s: Floats
    """On its delivered packets, or infinite."""
    least_s: Floats
    is_lossless: Flags
    obstacles: list[str | None]
    """Why it has no bound, or may lose packets."""

    @classmethod
    def of(cls, network: Network) -> "Proofs":
        flows = len(network.flows)
        is_ideal = all(link.is_ideal for link in network.links)
        if any(flow.whole and flow.whole.bucket for flow in network.flows):
            reason = "a shaped flow is split, which only hopcast bound covers"
            return cls(np.full(flows, math.inf), np.zeros(flows), np.zeros(flows, bool), [reason] * flows)
        if not (is_ideal and any(flow.bucket for flow in network.flows)):
            reason = "no flow has a shaper or a period" if is_ideal else "none covers measured equipment"
            return cls(np.full(flows, math.inf), np.zeros(flows), np.zeros(flows, bool), [reason] * flows)
        placed = tuple(replace(flow, has_choice=False) for flow in network.flows)
        table = guarantees([replace(network, flows=placed)]).flows
        bounds_s = table["bound_s"].fillna(math.inf).to_numpy()
        obstacles = table["note"].fillna(table["may_lose"])
        return cls(
            bounds_s,
            np.array([hops_s.sum() for hops_s in idle_hops_s(network, smallest=True)]),
            obstacles.isna().to_numpy(),
            [each if isinstance(each, str) else None for each in obstacles],
        )

    def holds(self, flow: int, statistic: str, limit: float) -> bool:
        if not self.is_lossless[flow]:
            return False
        if statistic == "loss":
            return True
        if statistic == "variance_s2":  # it is largest with half of the packets at either end
            return bool(((self.bounds_s[flow] - self.least_s[flow]) / 2) ** 2 <= limit)
        return bool(self.bounds_s[flow] <= limit)

    def why_no_maximum(self, flow: int) -> str:
        cause = self.obstacles[flow] or "its worst case may be above its limit"
        return f"only a bound can confirm a maximum, and {cause}"
