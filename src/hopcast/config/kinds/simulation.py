"""The settings of model `simulation`."""

from typing import Literal

from hopcast.config.kinds.shared import ModelSettings
from hopcast.statistics import TARGETS


class PlainSimulation(ModelSettings):
    """Baseline: the simulation's own statistics."""

    predicts, needs_queues = TARGETS, None
    kind: Literal["simulation"]
