"""When a flow sends its packets. The mean packet rate comes from the flow."""

import math
from dataclasses import dataclass
from typing import ClassVar, get_args


@dataclass(frozen=True)
class Burstiness:
    """How far a flow is from an even one."""

    dispersion: float
    """The variance of the number of packets in a long time, over its mean."""
    memory_s: float = 0.0
    """For how long its packet rate stays high or low."""
    duty: float = 1.0
    """The share of the time in which it sends."""


@dataclass(frozen=True)
class Poisson:
    """Exponential gaps."""

    kind: ClassVar[str] = "poisson"

    def burstiness(self, packets_per_s: float) -> Burstiness:
        return Burstiness(1.0)


@dataclass(frozen=True)
class Cbr:
    """Equal gaps, by a clock that runs free: in time it takes every phase against the other flows' clocks."""

    kind: ClassVar[str] = "cbr"
    fixed_phase: bool = False
    """Whether it keeps one random phase for a whole run, as BNNetSimulator's flows do."""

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


def _packets_alike(correlation: float) -> float:
    """How many steps of a series with this lag-1 correlation are worth one independent draw."""
    return max((1 + correlation) / (1 - correlation), 1)


Traffic = Poisson | Cbr | Gamma | OnOff | Autocorrelated | Modulated
TRAFFIC_MODELS: dict[str, type[Traffic]] = {model.kind: model for model in get_args(Traffic)}
