"""Service curves that are fitted to measurements, so that the bounds on them hold."""

from typing import Literal

from pydantic import Field

from hopcast.config.section import Settings
from hopcast.tables.statistics import Latency

Cause = Literal["node-load", "link-rate"]


class ServiceCurves(Settings):
    """The rate and the latency of every port."""

    spare_rate_share: float = Field(gt=0, le=1)
    """A port's rate is that of its flows, plus this share of the usable rate that they leave."""
    least_latency_s: float = Field(ge=0)
    """A port's latency is this times 1 + x ^ `exponent`."""
    cause: Cause
    """Under `node-load`, x is the load of the busier of the link's two nodes over `doubling_bps`. Under
    `link-rate`, it is `doubling_bps` over the link's usable rate.
    """
    doubling_bps: float = Field(gt=0)
    """The load or the rate at which the latency is twice the least."""
    exponent: float = Field(gt=0, le=16)
    """How steeply the latency grows."""


class FittedBounds(Settings):
    """Bounds that hold for most flows of unseen networks. They are statistical, and prove nothing."""

    statistic: Latency = "p99_9_s"
    """The label that they must not lie below. It need not be a target."""
    share: float = Field(0.95, gt=0, lt=1)
    """The share of the flows that they must hold for."""
    curves: ServiceCurves | None = None
    """Each training fits these on its own networks, unless they are given, and stores them in its file."""
