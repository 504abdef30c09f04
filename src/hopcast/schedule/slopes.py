"""Idle slopes, in rounds with the bounds. A draft that is returned is no worse than the first."""

import math
from collections.abc import Sequence

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.scheduling import Place
from hopcast.schedule.proofs import Proof, Prover
from hopcast.schedule.reservations import Reservations
from hopcast.schedule.slope_model import modelled_shares
from hopcast.schedule.streams import places_of

_TUNING_ROUNDS = 12
# Tuning ends after so many rounds without a gain.
_TUNING_MISSES = 3
# A round has gained much if it leaves this share of the distance from a proof, or of the shortfall.
_MUCH = 0.8
_LOWERING_ROUNDS = 3
_WIDENING_ROUNDS = 10
# The model aims at bounds of these shares of the deadlines.
_TUNING_AIM = 0.95
_LOWERING_AIM = 0.9


def bursty_places(proof: Proof, late: Sequence[int]) -> set[Place]:
    """Return the bursty queues that hold up a late flow, or that fill a buffer in which it may be lost."""
    network = proof.network
    lowest_late: dict[int, int] = {}
    overflowing = set()
    for index in late:
        for link, queue in places_of(network, index):
            lowest_late[link] = max(lowest_late.get(link, 0), queue)
            if proof.may_lose[index]:
                overflowing.add((link, queue))
    found = set()
    for index, flow in enumerate(network.flows):
        own = [] if flow.is_periodic else places_of(network, index)
        found |= {(link, queue) for link, queue in own if queue < lowest_late.get(link, 0)}
        if overflowing.intersection(own):
            found.update(own)
    return found


def tuned(proof: Proof, reservations: Reservations, prover: Prover, is_brief: bool) -> Proof:
    """Return the draft that proves most, with the ports divided among their shaped queues.

    Brief tuning ends with the first round that does not gain much, since other means may gain more.
    """
    places = set(reservations.places)
    if places and prover.left_s and np.isinf(proof.lateness[prover.open_flows(proof)]).any():
        filled = reservations.applied(reservations.filling())  # the model knows nothing of a missing bound
        if filled.links != proof.network.links:
            proof = prover.closer(proof, prover.prove(filled, "choosing idle slopes"))
    aims = np.full(len(proof.lateness), _TUNING_AIM)
    reach = 0.85
    misses = 0
    for _ in range(_TUNING_ROUNDS):
        helped = [
            index
            for index in prover.open_flows(proof)
            if np.isfinite(proof.lateness[index]) and places.intersection(places_of(proof.network, index))
        ]
        if not helped or not prover.left_s:
            break
        only_buffers_lack = bool((proof.lateness[helped] <= 1).all())
        shares = modelled_shares(proof, reservations, aims, prover.importance(proof), only_buffers_lack)
        shares = reach * shares + (1 - reach) * reservations.shares_in(proof.network)
        draft = prover.prove(reservations.applied(shares), "choosing idle slopes")
        share = _MUCH if is_brief else 1.0
        is_better = prover.shortfall(draft)[0] < share * prover.shortfall(proof)[0]
        is_nearer = prover.distance(draft) < _MUCH * prover.distance(proof)
        proof = prover.closer(proof, draft)
        if proof is not draft:
            reach /= 2
        misses += proof is not draft or not (is_better or is_nearer)
        if misses == (1 if is_brief else _TUNING_MISSES):
            break
    return proof


def _towards(
    target: Floats, proof: Proof, reservations: Reservations, prover: Prover, rounds: int, doing: str
) -> Proof:
    """Move the shares as near to the target as costs no deadline, by bisection at the ports that do."""
    safe = reservations.shares_in(proof.network)
    shares = target
    last_distance = math.inf
    for _ in range(rounds):
        if not prover.left_s or np.allclose(shares, safe, rtol=0.01):
            break
        draft = prover.prove(reservations.applied(shares), doing)
        if prover.better(draft, proof) is draft:
            proof = draft
            safe = shares
            shares = (safe + target) / 2
        else:
            spoilt = {
                link for index in set(draft.late) - set(proof.late) for link in draft.network.routes[index]
            }
            is_blamed = np.array([link in spoilt for link, _ in reservations.places]) & (shares != safe)
            if not is_blamed.any() or math.isclose(prover.distance(draft), last_distance, rel_tol=0.05):
                is_blamed = shares != safe  # the cause lies off their paths
            last_distance = prover.distance(draft)
            target = np.where(is_blamed, shares, target)
            shares = np.where(is_blamed, (safe + target) / 2, shares)
    return proof


def lowered(proof: Proof, reservations: Reservations, prover: Prover) -> Proof:
    """Return a draft that reserves little more than its deadlines need."""
    if not reservations.has_deadlines.any():
        return proof
    aims = np.where(proof.excess > 1, np.inf, np.maximum(proof.lateness, _LOWERING_AIM))
    least = modelled_shares(proof, reservations, aims, prover.importance(proof), is_sparing=True)
    least = np.minimum(least, reservations.shares_in(proof.network))
    return _towards(least, proof, reservations, prover, _LOWERING_ROUNDS, "lowering idle slopes")


def widened(proof: Proof, reservations: Reservations, prover: Prover) -> Proof:
    """Return a draft whose shaped queues without deadlines have all that can be spared."""
    widest = reservations.widest(reservations.shares_in(proof.network))
    return _towards(widest, proof, reservations, prover, _WIDENING_ROUNDS, "raising idle slopes")
