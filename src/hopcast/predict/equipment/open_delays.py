"""How far a flow's fixed delays may be from the fitted ones, where the measurements had them only in sums."""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from scipy.optimize import linprog

from hopcast.base.arrays import Floats
from hopcast.network.equipment import Equipment, cable_of
from hopcast.network.evidence import FitEvidence, Term, terms_of
from hopcast.network.model import Network


def delay_room_s(network: Network, equipment: Equipment, evidence: FitEvidence) -> Floats:
    """[flows, (less, more)]: what other delays could change that give the same measured sums.

    `network` names the kinds of `equipment`. A delay that no measured path had may be any, which makes
    `more` infinite. A link's estimate from its length counts as stated.
    """
    room_s = np.zeros((len(network.flows), 2))
    if not evidence.measured_sums:
        return room_s
    terms = list(dict.fromkeys(term for measured in evidence.measured_sums for term in measured))
    estimated = {cable_of(link) for link in network.links if link.delay_s} - set(equipment.cable_delays_s)

    def counts(of: Mapping[Term, int]) -> Floats:
        return np.array([of.get(term, 0) for term in terms], np.float64)

    def fitted_s(term: Term) -> float:
        if isinstance(term, str):
            return equipment.devices[term].delay_s if term in equipment.devices else 0.0
        return equipment.cable_delays_s.get(term, 0.0)

    sums = np.array([counts(measured) for measured in evidence.measured_sums])
    # In microseconds, which suit the solver's tolerances.
    fitted_us = 1e6 * np.array([fitted_s(term) for term in terms])

    @cache
    def room_of(path: frozenset[tuple[Term, int]]) -> tuple[float, float]:
        if any(term not in terms and term not in estimated for term, _ in path):
            return 0.0, math.inf
        own = counts(dict(path))
        least, most = (linprog(sign * own, A_eq=sums, b_eq=sums @ fitted_us) for sign in (1, -1))
        if not (least.success and most.success):
            return 0.0, math.inf
        return max(own @ fitted_us - least.fun, 0) / 1e6, max(-most.fun - own @ fitted_us, 0) / 1e6

    for flow in range(len(network.flows)):
        room_s[flow] = room_of(frozenset(terms_of(network, flow, evidence.has_open_cables).items()))
    return room_s
