"""When a flow sends its packets. The mean packet rate comes from the flow."""

from dataclasses import dataclass
from typing import ClassVar, get_args


@dataclass(frozen=True)
class Poisson:
    """Exponential gaps."""

    kind: ClassVar[str] = "poisson"


@dataclass(frozen=True)
class Cbr:
    """Equal gaps, from a random phase."""

    kind: ClassVar[str] = "cbr"


@dataclass(frozen=True)
class Gamma:
    """Gamma-distributed gaps. A fitted `scale_s` sets the packet rate, in place of the flow's own rate."""

    kind: ClassVar[str] = "gamma"
    shape: float
    scale_s: float | None = None


@dataclass(frozen=True)
class OnOff:
    """Exponential periods of silence and of Poisson traffic, with these means."""

    kind: ClassVar[str] = "on-off"
    on_s: float
    off_s: float
    opening_packet: bool = False
    """Whether each ON period starts with a packet, as BNNetSimulator's do. It counts towards the rate."""

    def on_packets_per_s(self, mean_packets_per_s: float) -> float:
        return max(0.0, mean_packets_per_s * (self.on_s + self.off_s) - self.opening_packet) / self.on_s


@dataclass(frozen=True)
class Autocorrelated:
    """Exponential gaps, each the quantile of a Gaussian series with this lag-1 correlation."""

    kind: ClassVar[str] = "autocorrelated"
    correlation: float


@dataclass(frozen=True)
class Modulated:
    """Exponential gaps whose rate is multiplied by exp(z), for a Gaussian series z of deviation `sigma`."""

    kind: ClassVar[str] = "modulated"
    correlation: float
    sigma: float


Traffic = Poisson | Cbr | Gamma | OnOff | Autocorrelated | Modulated
TRAFFIC_MODELS: dict[str, type[Traffic]] = {model.kind: model for model in get_args(Traffic)}
