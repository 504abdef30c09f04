"""The settings of model `mhnet-plus`."""

from typing import Literal, Self

from pydantic import Field

from hopcast.config.kinds.queue_settings import QueueModel
from hopcast.config.recipe import Recipe
from hopcast.tables.statistics import BNNET_TARGETS


class MhNetPlus(QueueModel):
    """MHNet's backbone, correcting a short simulation. It predicts p50 and p90 too."""

    predicts = BNNET_TARGETS
    detail = "queues"
    can_be_exported = True
    kind: Literal["mhnet-plus"]
    iterations: int = Field(3, ge=1)
    """Rounds of message passing."""
    bounded: bool = True
    """Keep the answer near the simulation, and under what queueing theory allows. On measured labels this
    is off unless given.
    """

    def on_measured_labels(self) -> Self:
        return self if "bounded" in self.model_fields_set else self.model_copy(update={"bounded": False})

    def for_prediction(self, recipe: Recipe) -> Recipe:
        return recipe.model_copy(update={"lengthens_short_runs": self.bounded})
