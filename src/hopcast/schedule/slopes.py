"""Idle slopes, in rounds with the bounds. Each function returns a draft that is no worse than its first."""

import numpy as np

from hopcast.schedule.proofs import Proof, Prover
from hopcast.schedule.reservations import Reservations
from hopcast.schedule.slope_model import modelled_shares
from hopcast.schedule.streams import places_of

_TUNING_ROUNDS = 12
# Tuning ends after so many rounds that prove no more.
_TUNING_MISSES = 2
_LOWERING_ROUNDS = 3
_WIDENING_ROUNDS = 10
# The model aims at bounds of these shares of the deadlines.
_TUNING_AIM = 0.95
_LOWERING_AIM = 0.9


def tuned(proof: Proof, reservations: Reservations, prover: Prover) -> Proof:
    """Return the draft that proves most, with the ports divided among their shaped queues."""
    places = set(reservations.places)
    if places and prover.left_s and np.isinf(proof.lateness[prover.open_flows(proof)]).any():
        filled = reservations.applied(reservations.filling())  # the model knows nothing of a missing bound
        if filled.links != proof.network.links:
            proof = prover.closer(proof, prover.prove(filled, "choosing idle slopes"))
    aims = np.full(len(proof.lateness), _TUNING_AIM)
    reach = 0.7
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
        is_nearer = prover.distance(draft) < 0.8 * prover.distance(proof)
        gains = prover.better(proof, draft) is draft or is_nearer
        proof = prover.closer(proof, draft)
        if proof is not draft:
            reach /= 2
        misses += not gains
        if misses == _TUNING_MISSES:
            break
    return proof


def lowered(proof: Proof, reservations: Reservations, prover: Prover) -> Proof:
    """Return a draft that reserves little more than its deadlines need."""
    reach = 1.0
    for _ in range(_LOWERING_ROUNDS):
        if not prover.left_s or not reservations.has_deadlines.any():
            break
        shares = reservations.shares_in(proof.network)
        aims = np.where(proof.excess > 1, np.inf, np.maximum(proof.lateness, _LOWERING_AIM))
        least = modelled_shares(proof, reservations, aims, prover.importance(proof), is_sparing=True)
        ratios = np.minimum(least / shares, 1.0) ** reach
        if ratios.min() > 0.9:
            break
        draft = prover.prove(reservations.applied(shares * ratios), "lowering idle slopes")
        if prover.better(draft, proof) is draft:
            proof = draft
        else:
            reach /= 2
    return proof


def widened(proof: Proof, reservations: Reservations, prover: Prover) -> Proof:
    """Return a draft whose shaped queues without deadlines have all that can be spared, by bisection."""
    low = reservations.shares_in(proof.network)
    high = reservations.widest(low)
    shares = high
    for _ in range(_WIDENING_ROUNDS):
        if not prover.left_s or (high <= 1.01 * low).all():
            break
        draft = prover.prove(reservations.applied(shares), "raising idle slopes")
        if prover.better(draft, proof) is draft:
            proof = draft
            low = shares
            shares = (low + high) / 2
        else:
            spoilt = {
                link for index in set(draft.late) - set(proof.late) for link in draft.network.routes[index]
            }
            is_blamed = np.array([link in spoilt for link, _ in reservations.places]) & (shares > low)
            if not is_blamed.any():
                is_blamed = shares > low
            high = np.where(is_blamed, shares, high)
            shares = np.where(is_blamed, (low + high) / 2, shares)
    return proof
