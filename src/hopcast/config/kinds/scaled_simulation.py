"""The settings of model `scaled-simulation`."""

from typing import Literal

from hopcast.config.kinds.shared import ModelSettings
from hopcast.tables.statistics import DURATIONS


class ScaledSimulation(ModelSettings):
    """Baseline: each simulated statistic times the training median of label over simulation."""

    predicts = DURATIONS
    has_intervals = True
    kind: Literal["scaled-simulation"]
