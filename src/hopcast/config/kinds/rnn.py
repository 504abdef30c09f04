"""The settings of model `rnn`."""

from typing import Literal

from hopcast.config.kinds.queue_settings import BalancedModel


class Rnn(BalancedModel):
    """The MHNet paper's RNN baseline: one walk along each path, and no message passing."""

    kind: Literal["rnn"]
