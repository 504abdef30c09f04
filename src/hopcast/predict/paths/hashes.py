"""A model's answers for hashed flows. Their values are for an even spread, and their intervals span the
placements that the hashes can make.
"""

from dataclasses import replace

import numpy as np

from hopcast.answers.answer import Answer, text_where
from hopcast.answers.judge import judge
from hopcast.answers.slos import Slos
from hopcast.base.arrays import Flags
from hopcast.network.equal_paths import is_hashed
from hopcast.network.model import Network
from hopcast.predict.paths.collisions import Collisions, Placements
from hopcast.predict.paths.crowding import Crowder
from hopcast.predict.paths.splits import over_splits
from hopcast.predict.paths.stacking import stacked_for
from hopcast.predict.prediction import Prediction, Predictor

BY_HASH = "it depends on the hashes that pick among equal paths"
SPREAD = "its values are for hashes that spread the flows evenly, and its intervals cover collisions"
ONLY_SPREAD = "its values are for hashes that spread the flows evenly, and collisions can make them worse"
TOO_MANY = "the hashes can place the flows around it in more ways than were simulated"


def _says_nothing(answer: Answer) -> bool:
    has_values = any(np.isfinite(estimate.value).any() for estimate in answer.statistics.values())
    return not (has_values or answer.faults.astype(bool).any())


def _over(placements: Placements, answer: Answer, predictor: Predictor) -> tuple[Answer, Flags]:
    """Return the answer widened for the flows that the placements cover, and those flows."""
    is_covered = np.isin(np.arange(len(answer)), list(placements.covered))
    for placed in placements.networks if placements.covered else ():
        answer = answer.spanning_for(is_covered, over_splits(placed, is_covered, predictor).answer, BY_HASH)
    return answer, is_covered


def _over_collisions(
    network: Network, collisions: Collisions, is_open: Flags, answer: Answer, predictor: Predictor
) -> tuple[Answer, Flags]:
    slos = Slos.of(network.flows)
    crowder = Crowder(collisions)
    is_confirmed = np.zeros(len(answer), bool)

    def placements_for(is_meant: Flags) -> Placements:
        flows = np.flatnonzero(is_meant).tolist()
        return crowder.worst_for(sorted(flows, key=lambda flow: not slos.has_slo[flow]))

    placements = placements_for(is_open)
    judged = np.flatnonzero(is_open & slos.has_slo).tolist()
    if not placements.covered.issuperset(judged):
        stacked, is_stacked = _over(stacked_for(collisions, judged), answer, predictor)
        is_confirmed = is_stacked & judge(slos, [stacked]).meets
        flows = np.flatnonzero(is_confirmed)
        answer = answer.with_flows(flows, stacked, flows)
        placements = placements_for(is_open & slos.has_slo & ~is_confirmed)
    answer, is_covered = _over(placements, answer, predictor)
    return answer, is_covered | is_confirmed


def over_equal_paths(
    network: Network, is_wanted: Flags, predictor: Predictor, is_bounded: Flags, shares_nodes: bool
) -> Prediction:
    """Return the prediction over all parts of each split, and over the hashes.

    A bound holds for every hash, so the flows that one `is_bounded` well enough need no other placement.
    """
    prediction = over_splits(network, is_wanted, predictor)
    if not any(map(is_hashed, network.flows)) or _says_nothing(prediction.answer):
        return prediction
    collisions = Collisions(network, shares_nodes)
    is_affected = collisions.is_affected & is_wanted
    answer, is_covered = _over_collisions(
        network, collisions, is_affected & ~is_bounded, prediction.answer, predictor
    )
    answer = answer.spanning_for(is_affected & is_bounded, Answer.of(answer.basis, len(answer)), BY_HASH)
    is_uncovered = is_affected & ~is_bounded & ~is_covered
    answer = answer.doubting(text_where(is_uncovered, TOO_MANY))
    prediction = replace(
        prediction, answer=answer, details=prediction.details.assign(is_left_to_hash=is_affected)
    )
    return prediction.remarking(is_affected & ~is_uncovered, SPREAD).remarking(is_uncovered, ONLY_SPREAD)
