"""What real equipment does beyond an ideal link, in the terms that the built-in engine simulates.

`equipment.py` puts these on a network's links. No input file states them.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist


@dataclass(frozen=True)
class Forwarding:
    """How a port passes a packet on."""

    extra_bits: int = 0
    """Sent with each packet, besides its framing."""
    delay_s_per_bit: float = 0.0
    """It delays a packet without keeping the link busy. Packets keep their order."""
    cut_through: bool = False
    """Whether the next node has a packet as soon as its sending starts."""
    burst_s: float | None = None
    """With this the port is a token bucket, which holds its largest packet and this much more."""
    takes_any_size: bool = False
    """Whether a buffer in bits takes every packet until it is full, and not only those that still fit.

    Real routers lose small packets as often as large ones, which shows that they work so.
    """


IDEAL = Forwarding()


@dataclass(frozen=True)
class Processing:
    """A link from a node to itself that stands for one of its cores. Its rate counts packets, not bits.

    After each batch of packets the core is away for a log-normal time.
    """

    wait_s: float = 0.0
    """The mean wait of a packet that meets no other."""
    spread: float = 0.0
    """The standard deviation of the logarithm of those times."""
    core: int = 0
    cores: int = 1

    @property
    def median_interval_s(self) -> float:
        return 2 * self.wait_s * math.exp(-1.5 * self.spread**2)

    @property
    def long_interval_s(self) -> float:
        """One packet in a thousand arrives within a longer one."""
        return self.median_interval_s * math.exp(self.spread**2 + NormalDist().inv_cdf(0.999) * self.spread)
