"""The MHNet paper's RNN baseline: U_f walks each path once, and MHNet's readouts follow."""

from collections.abc import Sequence

from hopcast.config.models import Rnn
from hopcast.models import mhnet
from hopcast.models.message_passing import Backbone
from hopcast.models.queue_graph import INPUTS

inputs, build_graph = mhnet.inputs, mhnet.build_graph


def build_module(settings: Rnn, inputs: int, targets: Sequence[str]) -> mhnet.MultiHead:
    return mhnet.MultiHead(
        Backbone(INPUTS, settings.hidden_size, 1, updates_ports=False), mhnet.Readouts(settings, targets)
    )
