"""The settings of model `routenet-fermi`."""

from typing import Literal

from pydantic import Field

from hopcast.config.kinds.queue_settings import QueueModel


class RouteNetFermi(QueueModel):
    """RouteNet-Fermi: a model of its own for each of delay, jitter and loss."""

    kind: Literal["routenet-fermi"]
    iterations: int = Field(8, ge=1)
    """Rounds of message passing."""
