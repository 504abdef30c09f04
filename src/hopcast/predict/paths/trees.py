"""A model's answers beside multicast streams that have several equal trees.

The values are for the tree in each flow's `path`. Where few trees are possible, the intervals span them all.
Otherwise only a bound, which holds for every tree, can confirm a flow that another tree would affect.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice, product

import numpy as np

from hopcast.answers.answer import Answer, text_where
from hopcast.base.arrays import Flags
from hopcast.network.cones import reached
from hopcast.network.model import Network
from hopcast.network.multicast import equal_trees, streams_of
from hopcast.network.routing import Route, Router
from hopcast.predict.paths.collisions import MOST_TRIED_IN_FULL
from hopcast.predict.prediction import Prediction, Predictor
from hopcast.queueing.formulas import Formulas

_REMEDY = "give each multicast its paths, or the links metrics"
BY_TREE = f"it depends on which of its equal trees a multicast takes: {_REMEDY}"
TOO_MANY = f"the multicasts around it have more equal trees than were simulated: {_REMEDY}"
ONE_TREE = "its values are for one of a multicast's equal trees"


def _on_routes(network: Network, router: Router, routes: Mapping[int, Route]) -> Network:
    """Return the network in which no multicast has a choice, and these flows take these routes."""
    flows = list(network.flows)
    for index, flow in enumerate(flows):
        if flow.multicast:
            stated = replace(flow, is_routed=False, has_choice=False)
            flows[index] = router.on_route(stated, routes.get(index, network.routes[index]))
    return replace(network, flows=tuple(flows))


def _other_placements(network: Network, router: Router, streams: list[list[int]]) -> list[Network] | None:
    """Return the network on all other trees of these streams, or None if those are too many."""
    trees: list[list[list[Route]]] = []
    for stream in streams:
        own = equal_trees(router, [network.flows[index] for index in stream])
        trees.append(list(islice(own, MOST_TRIED_IN_FULL + 1)))
        if math.prod(map(len, trees)) > MOST_TRIED_IN_FULL:
            return None
    flows = [index for stream in streams for index in stream]
    present = [network.routes[index] for index in flows]
    placements = ([route for tree in chosen for route in tree] for chosen in product(*trees))
    return [
        _on_routes(network, router, dict(zip(flows, routes, strict=True)))
        for routes in placements
        if routes != present
    ]


def over_trees(network: Network, is_wanted: Flags, predictor: Predictor, is_bounded: Flags) -> Prediction:
    """The flows that are `is_bounded` well enough need no other tree."""
    if not any(flow.multicast and flow.has_choice for flow in network.flows):
        return predictor(network, is_wanted)
    router = Router(network.links)
    prediction = predictor(_on_routes(network, router, {}), is_wanted)

    formulas = Formulas(network)
    load = formulas.intact
    table = load.visits.table
    feeders, fed = load.turns()
    is_choice = load.visits.is_left_to_hash & (formulas.flows.streams[load.visits.flows] >= 0)
    is_behind = reached(table.links[is_choice], len(network.links), feeders, fed)
    is_affected = is_wanted & load.crossing(table, is_behind)
    is_open = is_affected & ~is_bounded
    is_around = reached(load.links_of(is_open), len(network.links), fed, feeders)
    matters = table.having(is_choice & is_around[table.links])
    streams = [flows for flows in streams_of(network.flows).values() if matters[flows].any()]

    answer = prediction.answer
    placements = _other_placements(network, router, streams)
    for placed in placements or ():
        answer = answer.spanning_for(is_open, predictor(placed, is_open).answer, BY_TREE)
    is_uncovered = is_affected if placements is None else is_affected & is_bounded
    answer = answer.spanning_for(is_uncovered, Answer.of(answer.basis, len(answer)), TOO_MANY)
    answer = answer.doubting(text_where(is_uncovered & is_open, TOO_MANY))
    by_hash = prediction.details.reindex(columns=["is_left_to_hash"])["is_left_to_hash"].eq(True)
    details = prediction.details.assign(is_left_to_hash=np.logical_or(is_affected, by_hash))
    return replace(prediction, answer=answer, details=details).remarking(is_affected, ONE_TREE)
