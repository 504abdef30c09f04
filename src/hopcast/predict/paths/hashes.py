"""A model's answers for hashed flows. Their values are for an even spread, and their intervals span the
placements that the hashes can make.
"""

from dataclasses import replace

import numpy as np

from hopcast.answers.answer import Answer, text_where, texts
from hopcast.base.arrays import Flags
from hopcast.network.equal_paths import is_hashed
from hopcast.network.model import Network
from hopcast.predict.paths.collisions import Collisions
from hopcast.predict.paths.splits import over_splits
from hopcast.predict.prediction import Prediction, Predictor

BY_HASH = "it depends on the hashes that pick among equal paths"
SPREAD = "its values are for hashes that spread the flows evenly, and its intervals cover collisions"
ONLY_SPREAD = "its values are for hashes that spread the flows evenly, and collisions can make them worse"
TOO_MANY = "the hashes can place the flows around it in more ways than were simulated"


def over_equal_paths(
    network: Network, is_wanted: Flags, predictor: Predictor, is_bounded: Flags, shares_nodes: bool
) -> Prediction:
    """Return the prediction over all parts of each split, and over the hashes.

    A bound holds for every hash, so the flows that one `is_bounded` well enough need no other placement.
    """
    prediction = over_splits(network, is_wanted, predictor)
    if not any(map(is_hashed, network.flows)):
        return prediction
    collisions = Collisions(network, shares_nodes)
    is_affected = collisions.is_affected & is_wanted
    open_flows = np.flatnonzero(is_affected & ~is_bounded).tolist()
    placements = collisions.worst_for(sorted(open_flows, key=lambda flow: not network.flows[flow].slo))

    answer = prediction.answer
    count = len(answer)
    is_covered = np.isin(np.arange(count), list(placements.covered))

    def spanning(other: Answer, is_meant: Flags, why: str) -> Answer:
        flows = np.flatnonzero(is_meant)
        return answer.with_flows(flows, answer.spanning(other, texts(count, why)), flows)

    for placed in placements.networks:
        answer = spanning(over_splits(placed, is_covered, predictor).answer, is_covered, BY_HASH)
    is_left_to_bound = is_affected & is_bounded
    answer = spanning(Answer.of(answer.basis, count), is_left_to_bound, BY_HASH)
    is_uncovered = is_affected & ~is_bounded & ~is_covered
    answer = answer.doubting(text_where(is_uncovered, TOO_MANY))
    prediction = replace(
        prediction, answer=answer, details=prediction.details.assign(is_left_to_hash=is_affected)
    )
    return prediction.remarking(is_affected & ~is_uncovered, SPREAD).remarking(is_uncovered, ONLY_SPREAD)
