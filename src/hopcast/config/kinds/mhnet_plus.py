"""The settings of model `mhnet-plus`."""

from typing import Literal

from pydantic import Field

from hopcast.config.kinds.queue_family import QueueModel
from hopcast.statistics import BNNET_TARGETS


class MhNetPlus(QueueModel):
    """MHNet's backbone, correcting a short simulation. It predicts p50 and p90 too."""

    predicts, needs_simulation = BNNET_TARGETS, True
    kind: Literal["mhnet-plus"]
    iterations: int = Field(3, ge=1)
    """Rounds of message passing."""
    bounded: bool = True
    """Keep each correction within a few standard errors of the simulation, and under theory's ceiling."""
