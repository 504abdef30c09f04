"""The MHNet paper's RNN baseline: U_f walks each path once, and MHNet's readouts follow."""

from collections.abc import Sequence

from hopcast.config.kinds.rnn import Rnn
from hopcast.models.graph import Input
from hopcast.models.queue.message_passing import Backbone
from hopcast.models.queue.mhnet import MultiHead, Readouts
from hopcast.models.queue.queue_family import BalancedFamily


class RnnModel(BalancedFamily):
    settings: Rnn

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> MultiHead:
        backbone = Backbone(inputs, self.settings.hidden_size, 1, updates_ports=False)
        return MultiHead(backbone, Readouts(self.settings, inputs, targets))
