"""The settings of model `queueing`."""

from typing import Literal

from hopcast.config.kinds.shared import ModelSettings
from hopcast.tables.statistics import BNNET_TARGETS


class Queueing(ModelSettings):
    """Baseline: each queue as an M/M/1/K queue."""

    predicts = BNNET_TARGETS
    detail = "description"
    knows_queues = True
    kind: Literal["queueing"]
