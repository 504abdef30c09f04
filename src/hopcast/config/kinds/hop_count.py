"""The settings of model `hop-count`."""

from typing import Literal

from hopcast.config.kinds.shared import ModelSettings


class HopCount(ModelSettings):
    """Baseline: the training median of the flows with the same number of hops."""

    detail = "description"
    has_intervals = True
    kind: Literal["hop-count"]
