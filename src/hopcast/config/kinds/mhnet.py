"""The settings of model `mhnet`."""

from typing import Literal

from pydantic import Field

from hopcast.config.kinds.queue_settings import BalancedModel


class MhNet(BalancedModel):
    """MHNet. The sizes are the paper's; docs/mhnet.md says which training settings are not."""

    can_be_exported = True
    kind: Literal["mhnet"]
    iterations: int = Field(8, ge=1)
    """Rounds of message passing."""
    readout: Literal["exp", "relu"] = "exp"
    """The last activation for delay and jitter. The paper has `relu`."""
