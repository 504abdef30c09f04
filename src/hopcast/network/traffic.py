"""When a flow sends its packets. The mean packet rate comes from the flow."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Poisson:
    """Exponential gaps."""

    kind: ClassVar[str] = "poisson"


@dataclass(frozen=True)
class Gamma:
    """Gamma-distributed gaps. A fitted `scale_s` sets the packet rate, in place of the flow's own rate."""

    kind: ClassVar[str] = "gamma"
    shape: float
    scale_s: float | None = None


Traffic = Poisson | Gamma
TRAFFIC_MODELS: dict[str, type[Traffic]] = {model.kind: model for model in (Poisson, Gamma)}
