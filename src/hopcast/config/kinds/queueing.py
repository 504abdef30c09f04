"""The settings of model `queueing`."""

from typing import Literal

from hopcast.config.kinds.shared import ModelSettings
from hopcast.statistics import BNNET_TARGETS


class Queueing(ModelSettings):
    """Baseline: each queue as an M/M/1/K queue."""

    predicts, needs_queues, needs_simulation = BNNET_TARGETS, True, False
    kind: Literal["queueing"]
