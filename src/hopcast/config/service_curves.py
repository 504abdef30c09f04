"""Service curves that are fitted to measurements, so that the bounds on them hold."""

from pydantic import Field

from hopcast.config.section import Settings
from hopcast.tables.statistics import Latency


class ServiceCurves(Settings):
    """The rate and the latency of every port. The load is that of the busier of its link's two nodes."""

    spare_rate_share: float = Field(gt=0, le=1)
    """A port's rate is that of its flows, plus this share of the usable rate that they leave."""
    idle_latency_s: float = Field(ge=0)
    """A port's latency is this times 1 + (load / `doubling_load_bps`) ^ `exponent`."""
    doubling_load_bps: float = Field(gt=0)
    """The load at which the latency is twice the idle one."""
    exponent: float = Field(gt=0, le=16)
    """How steeply the latency grows with the load."""


class FittedBounds(Settings):
    """Bounds that hold for most flows of unseen networks. They are statistical, and prove nothing."""

    statistic: Latency = "p99_9_s"
    """The label that they must not lie below. It need not be a target."""
    share: float = Field(0.95, gt=0, lt=1)
    """The share of the flows that they must hold for."""
    curves: ServiceCurves | None = None
    """Each training fits these on its own networks, unless they are given, and stores them in its file."""
