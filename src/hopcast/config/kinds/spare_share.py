"""The settings of model `spare-share`."""

from typing import Literal

from hopcast.config.kinds.shared import ModelSettings
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS


class SpareShare(ModelSettings):
    """Baseline for transfers: their idle time over the spare share of their busiest link, times a factor."""

    predicts = TRANSFER_STATISTICS
    detail = "description"
    has_intervals = True
    kind: Literal["spare-share"]
