"""The delays that a network file states, kept apart from what a learnt model answers.

A model is shown delays within the range that it learnt from. The rest is a constant for each flow, which is
added to its answer. So a long cable moves an interval, and does not widen it.
"""

import math
from dataclasses import replace

import numpy as np

from hopcast.histogram import Floats
from hopcast.learning.card import Card
from hopcast.network.model import Network, Node

_ANY = (0.0, math.inf)


def as_model_sees(network: Network, card: Card) -> Network:
    link_range_s = card.link_delays_s or _ANY
    node_range_s = card.node_delays_s or (_ANY if card.has_node_delays else (0.0, 0.0))
    return replace(
        network,
        nodes=tuple(Node(node.name, float(np.clip(node.delay_s, *node_range_s))) for node in network.nodes),
        links=tuple(
            replace(link, delay_s=float(np.clip(link.delay_s, *link_range_s))) for link in network.links
        ),
    )


def stated_delays_s(network: Network) -> Floats:
    """For each flow, the delays of its nodes and links together."""
    nodes_s = {node.name: node.delay_s for node in network.nodes}
    return np.array(
        [
            sum(nodes_s[node] for node in flow.path) + sum(network.links[link].delay_s for link in route)
            for flow, route in zip(network.flows, network.routes, strict=True)
        ]
    )
