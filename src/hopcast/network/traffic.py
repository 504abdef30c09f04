"""When a flow sends its packets. The mean packet rate comes from the flow."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, get_args

import numpy as np

from hopcast.base.arrays import Floats, Ints

CongestionControl = Literal["reno", "cubic"]


@dataclass(frozen=True)
class Burstiness:
    """How far a flow is from an even one."""

    dispersion: float
    """The variance of the number of packets in a long time, over its mean."""
    memory_s: float = 0.0
    """For how long its packet rate stays high or low."""
    duty: float = 1.0
    """The share of the time in which it sends."""
    cycle_s: float = 0.0
    """After how long its bursts repeat, if they do."""
    backlog_s: float = 0.0
    """How far such a cycle gets ahead of an even flow."""


@dataclass(frozen=True)
class Poisson:
    """Exponential gaps."""

    kind: ClassVar[str] = "poisson"

    def burstiness(self, packets_per_s: float) -> Burstiness:
        return Burstiness(1.0)


@dataclass(frozen=True)
class Cbr:
    """Equal gaps. Without an offset its clock runs free, and in time takes every phase against the others."""

    kind: ClassVar[str] = "cbr"
    fixed_phase: bool = False
    """Whether it keeps one random phase for a whole run, as BNNetSimulator's flows do."""
    is_periodic: bool = False
    """Whether its gap was stated as a period. Bounds may then rely on it."""
    offset_s: float | None = None
    """When its first packet leaves, on the clock that all flows with an offset share."""

    def burstiness(self, packets_per_s: float) -> Burstiness:
        return Burstiness(0.0)


@dataclass(frozen=True)
class Gamma:
    """Gamma-distributed gaps. A fitted `scale_s` sets the packet rate, in place of the flow's own rate."""

    kind: ClassVar[str] = "gamma"
    shape: float
    scale_s: float | None = None

    def burstiness(self, packets_per_s: float) -> Burstiness:
        return Burstiness(1 / self.shape)


@dataclass(frozen=True)
class OnOff:
    """Exponential periods of silence and of Poisson traffic, with these means."""

    kind: ClassVar[str] = "on-off"
    on_s: float
    off_s: float
    opening_packet: bool = False
    """BNNetSimulator's kind: an ON period opens with a packet, and its gaps are constant, not Poisson."""

    def on_packets_per_s(self, mean_packets_per_s: float) -> float:
        return max(0.0, mean_packets_per_s * (self.on_s + self.off_s) - self.opening_packet) / self.on_s

    def constant_gap_s(self, mean_packets_per_s: float) -> float:
        """The gap after an opening packet that gives the flow its mean rate."""
        further_packets = self.on_packets_per_s(mean_packets_per_s) * self.on_s
        return self.on_s * math.log1p(1 / further_packets) if further_packets else math.inf

    def burstiness(self, packets_per_s: float) -> Burstiness:
        duty = self.on_s / (self.on_s + self.off_s)
        memory_s = 2 * self.on_s * (1 - duty)
        return Burstiness(1 + packets_per_s * memory_s * (1 - duty) / duty, memory_s, duty)


@dataclass(frozen=True)
class Autocorrelated:
    """Exponential gaps, each the quantile of a Gaussian series with this lag-1 correlation."""

    kind: ClassVar[str] = "autocorrelated"
    correlation: float

    def burstiness(self, packets_per_s: float) -> Burstiness:
        packets = _packets_alike(self.correlation)
        return Burstiness(packets, packets / packets_per_s)


@dataclass(frozen=True)
class Modulated:
    """Exponential gaps whose rate is multiplied by exp(z), for a Gaussian series z of deviation `sigma`."""

    kind: ClassVar[str] = "modulated"
    correlation: float
    sigma: float

    def burstiness(self, packets_per_s: float) -> Burstiness:
        """A little too much, as if the rates were as closely correlated as their logarithms."""
        packets = _packets_alike(self.correlation)
        spread = math.exp(self.sigma**2)
        return Burstiness(spread + (spread - 1) * packets, packets / packets_per_s)


@dataclass(frozen=True)
class Bursts:
    """Bursts and silences of exactly these lengths. Within a burst the gaps are equal."""

    kind: ClassVar[str] = "bursts"
    on_s: float
    off_s: float
    offset_s: float | None = None

    def burstiness(self, packets_per_s: float) -> Burstiness:
        cycle_s = self.on_s + self.off_s
        return Burstiness(0.0, self.on_s, self.on_s / cycle_s, cycle_s, self.off_s)


@dataclass(frozen=True, eq=False)
class Recording:
    """Packets in the order of time, each with the gap after it. The last gap leads back to the first."""

    gaps_s: Floats
    bits: Ints

    @cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(self.gaps_s.tobytes() + self.bits.tobytes()).digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recording) and self._digest == other._digest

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
        return Burstiness(0.0, memory_s, duty, self.length_s, float(np.ptp(ahead_s)))


@dataclass(frozen=True)
class Trace:
    """Recorded packets, again and again. A flow with a higher rate than theirs plays them faster."""

    kind: ClassVar[str] = "trace"
    recording: Recording
    offset_s: float | None = None

    def burstiness(self, packets_per_s: float) -> Burstiness:
        own = self.recording.burstiness
        slowness = self.recording.packets_per_s / packets_per_s
        return Burstiness(
            0.0, slowness * own.memory_s, own.duty, slowness * own.cycle_s, slowness * own.backlog_s
        )


@dataclass(frozen=True)
class Tcp:
    """A transfer that always has data. Its flow's rate is an estimate, which its network keeps up to date."""

    kind: ClassVar[str] = "tcp"
    congestion_control: CongestionControl = "cubic"
    limit_bps: float | None = None
    """The most payload that its application offers."""

    def burstiness(self, packets_per_s: float) -> Burstiness:
        """Each acknowledgement frees two segments. `simulate/cycles.py` has its sawtooth."""
        return Burstiness(2.0)


def _packets_alike(correlation: float) -> float:
    """How many steps of a series with this lag-1 correlation are worth one independent draw."""
    return max((1 + correlation) / (1 - correlation), 1)


Traffic = Poisson | Cbr | Gamma | OnOff | Autocorrelated | Modulated | Bursts | Trace | Tcp
TRAFFIC_MODELS: dict[str, type[Traffic]] = {model.kind: model for model in get_args(Traffic)}
