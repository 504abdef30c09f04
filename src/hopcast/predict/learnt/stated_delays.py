"""The delays that a network file states, kept apart from what a learnt model answers.

A model is shown delays within the range that it learnt from. The rest is a constant for each flow, which is
added to its answer. So a long cable moves an interval, and does not widen it.
"""

import math
from dataclasses import replace

import numpy as np

from hopcast.network.model import Network
from hopcast.trained.card import Card

_ANY = (0.0, math.inf)


def as_model_sees(network: Network, card: Card) -> Network:
    link_range_s = card.link_delays_s or _ANY
    node_range_s = card.node_delays_s or (_ANY if card.has_node_delays else (0.0, 0.0))
    return replace(
        network,
        nodes=tuple(
            replace(node, delay_s=float(np.clip(node.delay_s, *node_range_s))) for node in network.nodes
        ),
        links=tuple(
            replace(link, delay_s=float(np.clip(link.delay_s, *link_range_s))) for link in network.links
        ),
    )
