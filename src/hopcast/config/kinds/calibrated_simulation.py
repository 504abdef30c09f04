"""The settings of model `calibrated-simulation`."""

from typing import Literal

from hopcast.config.kinds.shared import ModelSettings
from hopcast.tables.statistics import TARGETS


class CalibratedSimulation(ModelSettings):
    """Baseline: the simulator on [equipment](../docs/calibrate.md) fitted to the training networks."""

    predicts = TARGETS
    detail = None
    has_intervals = True
    fits_equipment = True
    kind: Literal["calibrated-simulation"]
