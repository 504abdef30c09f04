"""The limits of many flows, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.flow import Flow
from hopcast.network.traffic import Tcp
from hopcast.tables.statistics import VARIATION

GOODPUT = "goodput_bps"
# A TCP flow gets its rate if this share of it arrives.
SHARE_OF_RATE = 0.98
# A lost packet does not weigh against these.
_BLIND_TO_LOSS = {"mean_s", "min_s", "variance_s2", VARIATION}
# One packet can break a limit on these, so no sample confirms it.
NEEDS_PROOF = ("max_s", VARIATION)


def no_limit(statistic: str) -> float:
    """Return the limit that every flow keeps."""
    return 0.0 if statistic == GOODPUT else np.inf


@dataclass(frozen=True)
class Slos:
    has_slo: Flags
    counts_loss: Flags
    """Whether a lost packet weighs against any of its limits."""
    stated: Mapping[str, Floats]
    """By statistic, with `no_limit` for the flows that have none on it."""
    is_tcp: Flags
    offered_bps: Floats
    """What its application offers. That is 0 for a TCP flow without a rate."""
    size_ratios: Floats
    """[flows, (smallest, largest)]: its packet sizes over their mean."""

    @classmethod
    def of(cls, flows: Sequence[Flow]) -> "Slos":
        slos = [dict(flow.slo) for flow in flows]
        names = dict.fromkeys(name for slo in slos for name in slo)
        offered_bps = [
            flow.traffic.limit_bps or 0.0
            if isinstance(flow.traffic, Tcp)
            else flow.shaped_packets_per_s * flow.packet_size_bits
            for flow in flows
        ]
        sizes = [(min(flow.sizes)[0], flow.largest_bits, flow.packet_size_bits) for flow in flows]
        sizes_bits = np.array(sizes, np.float64).reshape(-1, 3)
        return cls(
            has_slo=np.array([bool(slo) for slo in slos], bool),
            counts_loss=np.array([not slo.keys() <= _BLIND_TO_LOSS for slo in slos], bool),
            stated={name: np.array([slo.get(name, no_limit(name)) for slo in slos]) for name in names},
            is_tcp=np.array([flow.is_tcp for flow in flows], bool),
            offered_bps=np.array(offered_bps, np.float64),
            size_ratios=sizes_bits[:, :2] / sizes_bits[:, 2:],
        )

    def __len__(self) -> int:
        return len(self.has_slo)

    @property
    def needed_bps(self) -> Floats:
        """The goodput below which a TCP flow is overloaded, or else 0."""
        return np.where(self.is_tcp, SHARE_OF_RATE * self.offered_bps, 0.0)

    @property
    def limits(self) -> dict[str, Floats]:
        """The stated limits, and that a TCP flow with an SLO must get its rate."""
        limits = dict(self.stated)
        needed_bps = np.where(self.has_slo, self.needed_bps, 0.0)
        if needed_bps.any():
            limits[GOODPUT] = np.maximum(limits.get(GOODPUT, 0.0), needed_bps)
        return limits

    def only(self, flows: Ints) -> "Slos":
        return Slos(
            self.has_slo[flows],
            self.counts_loss[flows],
            {name: limits[flows] for name, limits in self.stated.items()},
            self.is_tcp[flows],
            self.offered_bps[flows],
            self.size_ratios[flows],
        )

    def scaled(self, factor: float) -> "Slos":
        """Return the same limits for flows that send this many times as much."""
        return replace(self, offered_bps=factor * self.offered_bps)
