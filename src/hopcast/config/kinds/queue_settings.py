"""What the neural models of queues have in common."""

from typing import ClassVar

from pydantic import Field

from hopcast.config.kinds.shared import NeuralSettings, Schedule
from hopcast.config.recipe import Detail
from hopcast.tables.statistics import MHNET_TARGETS


class QueueModel(NeuralSettings):
    predicts = MHNET_TARGETS
    detail: ClassVar[Detail | None] = "description"
    knows_queues = True
    shape_keys = ("hidden_size", "readout_size")
    epochs: int = Field(100, ge=1)
    networks_per_epoch: int | None = Field(2000, ge=1)
    batch_size: int = Field(2, ge=1)
    learning_rate: float = Field(0.005, gt=0)
    schedule: Schedule = "one-cycle"
    max_gradient_norm: float | None = Field(100, gt=0)
    validation_share: float = Field(0.1, gt=0, lt=1)
    validation_networks: int | None = Field(200, ge=1)
    hidden_size: int = Field(32, ge=1)
    """The width of a state."""
    readout_size: int = Field(16, ge=1)
    """The width of a readout's two hidden layers."""


class BalancedModel(QueueModel):
    balance_gradients: bool = True
    """The paper's Algorithm 1. Without it the losses are simply added, as in its MHNet-U."""
