"""The settings of model `gat`."""

from typing import Literal

from pydantic import Field

from hopcast.config.kinds.queue_settings import BalancedModel


class Gat(BalancedModel):
    """The MHNet paper's GAT baseline."""

    kind: Literal["gat"]
    iterations: int = Field(4, ge=1)
    """The number of attention layers."""
