"""The settings of model `simulation`."""

from typing import Literal

from hopcast.config.kinds.shared import ModelSettings
from hopcast.tables.statistics import ANY_TARGETS


class PlainSimulation(ModelSettings):
    """Baseline: the simulation's own statistics."""

    predicts = ANY_TARGETS
    detail = None
    kind: Literal["simulation"]
