"""A TCP connection that always has data. It has no source: `simulate/engine/tcp/` sends its segments."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from hopcast.network.keys import Key, Word
from hopcast.network.traffic.source import LONGEST_GAP_PS, Start
from hopcast.network.traffic.traffic_model import Burstiness, Traffic

CongestionControl = Literal["reno", "cubic", "dctcp"]
CONGESTION_CONTROL = Key(
    "congestion_control",
    "congestion_control",
    Word(get_args(CongestionControl)),
    "cubic, unless given.",
    default="cubic",
)
# A time-out is at least this much longer than a round trip.
LINUX_MIN_RTO_S = 0.2


@dataclass(frozen=True)
class Tcp(Traffic):
    """A transfer that always has data. Its flow's rate is an estimate, which its network keeps up to date."""

    kind = "tcp"
    keys = (CONGESTION_CONTROL,)
    next_packet = None

    congestion_control: CongestionControl = "cubic"
    limit_bps: float | None = None
    """The most payload that its application offers."""

    def burstiness(self, packets_per_s: float) -> Burstiness:
        """Each acknowledgement frees two segments. `simulate/cycles.py` has its sawtooth."""
        return Burstiness(2.0)

    def start(self, source: np.void, start: Start) -> None:
        source["next_ps"] = LONGEST_GAP_PS

    def scaled(self, factor: float) -> Self:
        """A transfer without a limit takes what is left, at any scale."""
        return replace(self, limit_bps=self.limit_bps * factor) if self.limit_bps else self
