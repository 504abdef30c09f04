"""Finite TCP transfers. `simulate/traffic/transfer_starts.py` starts them, and the engine sends them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopcast.base import units
from hopcast.network.keys import Key, Number, Sizes, Text
from hopcast.network.traffic.source import Start
from hopcast.network.traffic.tcp import CONGESTION_CONTROL, LINUX_MIN_RTO_S, CongestionControl
from hopcast.network.traffic.traffic_model import Burstiness, Traffic
from hopcast.network.traffic.transfer_sizes import SizeDistribution, TransferList

_WINDOW = Number(units.size_bits, "1 B", "1 GB")


@dataclass(frozen=True)
class Transfers(Traffic):
    """They start as a Poisson process, once each period, or as listed. Their connections are open already.

    Each is hashed onto one of its equal paths by itself, so its flow's `path` only stands for them all:
    `network/transfer_routes.py` has the links that they take. Its network works out the flow's rate.
    """

    kind = "transfers"
    keys = (
        Key(
            "sizes",
            None,
            Sizes(),
            "the payload of a transfer: one size, a list with shares, or the path of a CDF file.",
            default=None,
        ),
        Key(
            "file",
            None,
            Text(),
            "in place of sizes, a CSV file with time and size to play once.",
            default=None,
        ),
        CONGESTION_CONTROL,
        Key("initial_window", "initial_window_bits", _WINDOW, "10 segments, unless given.", default=None),
        Key("max_window", "max_window_bits", _WINDOW, "the most that is unacknowledged.", default=None),
        Key(
            "min_rto",
            "min_rto_s",
            Number(units.time_s, "1 us", "60 s"),
            "the least by which a time-out exceeds the round trip. 200 ms, unless given.",
            default=LINUX_MIN_RTO_S,
        ),
    )
    next_packet = None

    sizes: SizeDistribution | None = None
    offered_bps: float | None = None
    """The payload of all senders together, if they start at random."""
    period_s: float | None = None
    """In place of that: once each period, every sender starts a transfer to the same receiver."""
    offset_s: float | None = None
    listed: TransferList | None = None
    """In place of all the above."""
    senders: tuple[str, ...] = ()
    receivers: tuple[str, ...] = ()
    """Both or neither. Each pair of two different nodes is as likely. Without them, the path's ends count."""
    congestion_control: CongestionControl = "cubic"
    initial_window_bits: float | None = None
    max_window_bits: float | None = None
    min_rto_s: float = LINUX_MIN_RTO_S

    @property
    def distribution(self) -> SizeDistribution:
        sizes = self.listed.sizes if self.listed else self.sizes
        assert sizes
        return sizes

    @property
    def pairs(self) -> int:
        """Of a sender and another node that receives."""
        if not self.senders:
            return 1
        return len(self.senders) * len(self.receivers) - len(set(self.senders).intersection(self.receivers))

    @property
    def at_once(self) -> float:
        """How many start together, on average."""
        return self.pairs / max(len(self.receivers), 1) if self.period_s else 1.0

    def per_s(self, rate_bps: float) -> float:
        """Return how many start in a second. A list counts over the time that a link of this rate needs."""
        if self.listed:
            return len(self.listed.bits) / self.listed.span_s(rate_bps)
        if self.period_s:
            return self.at_once / self.period_s
        assert self.offered_bps
        return self.offered_bps / self.distribution.mean_bits

    def burstiness(self, packets_per_s: float) -> Burstiness:
        """Each acknowledgement frees two segments. `simulate/transfer_times.py` has their long episodes."""
        return Burstiness(2.0)

    def start(self, source: np.void, start: Start) -> None:
        raise TypeError("a source gets the flow's starts in place of its transfers")

    def scaled(self, factor: float) -> Self:
        """They start this many times as often."""
        return replace(
            self,
            offered_bps=self.offered_bps and self.offered_bps * factor,
            period_s=self.period_s and self.period_s / factor,
            listed=self.listed and TransferList(self.listed.times_s / factor, self.listed.bits),
        )
