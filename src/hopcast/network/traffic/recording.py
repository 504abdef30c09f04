"""The packets of a trace."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.network.traffic.by_content import ByContent
from hopcast.network.traffic.traffic_model import Burstiness

# So many packets in a row show the peak rate.
_FEW_PACKETS = 8


@dataclass(frozen=True, eq=False)
class Recording(ByContent):
    """Packets in the order of time, each with the gap after it. The last gap leads back to the first."""

    gaps_s: Floats
    bits: Ints
    notes: tuple[str, ...] = ()
    """What a user should know of how its file was read."""

    def _arrays(self) -> tuple[Floats, Ints]:
        return self.gaps_s, self.bits

    @cached_property
    def ends_s(self) -> Floats:
        """When each gap ends, from the first packet."""
        return np.cumsum(self.gaps_s)

    @property
    def length_s(self) -> float:
        return float(self.ends_s[-1])

    @property
    def packets_per_s(self) -> float:
        return len(self.bits) / self.length_s

    @cached_property
    def size_mix(self) -> tuple[tuple[int, float], ...]:
        sizes, counts = np.unique(self.bits, return_counts=True)
        return tuple(zip(sizes.tolist(), (counts / len(self.bits)).tolist(), strict=True))

    @property
    def least_silence_s(self) -> float:
        """A gap of at least this length, which is about the mean, ends a burst."""
        return 0.999 / self.packets_per_s

    @cached_property
    def silent_share(self) -> float:
        return float(self.gaps_s[self.gaps_s >= self.least_silence_s].sum()) / self.length_s

    @cached_property
    def burstiness(self) -> Burstiness:
        """Its burst is the one that a random packet lies in."""
        is_silence = self.gaps_s >= self.least_silence_s
        packets = np.bincount(np.cumsum(is_silence) - is_silence).astype(np.float64)
        duty = max(1 - self.silent_share, 1e-6)
        memory_s = duty * float(packets @ packets) / len(self.bits) / self.packets_per_s
        ahead_s = np.cumsum(self.bits) / self.bits.sum() * self.length_s - self.ends_s
        few = min(_FEW_PACKETS, len(self.gaps_s))
        briefest_s = np.convolve(self.gaps_s, np.ones(few), "valid").min()
        peak_factor = few / self.packets_per_s / max(float(briefest_s), 1e-12)
        return Burstiness(0.0, memory_s, duty, self.length_s, float(np.ptp(ahead_s)), peak_factor)
