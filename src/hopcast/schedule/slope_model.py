"""A quick model of how the bounds change with the idle slopes, near those of a draft.

A shaped queue's delay is a constant, plus the time that its slope needs for a burst. A part of each delay
comes back as a larger burst in the queues after it.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from hopcast.base.arrays import Floats
from hopcast.schedule.proofs import Proof
from hopcast.schedule.reservations import Reservations, needed_share
from hopcast.schedule.streams import places_of

_STEPS = 200
# A burst has grown to about this many times its streams' own by the time it reaches a queue.
_GATHERED = 2.0
# A burst accounts for at most this share of a queue's delay.
_BURST_SHARE = 0.8
# The share of a stream's gathered jitter that counts, since the link before limits its bursts.
_JITTER_SHARE = 0.5
# A flow that is later than its aim by this share counts half.
_PATIENCE = 0.15
_LEAST_WEIGHT = 0.03
# No flow is let go if the model brings all to within this many times their aims.
_WITHIN_REACH = 1.3


def _sensitivities(proof: Proof, reservations: Reservations, shares: Floats) -> csr_array:
    """Return [flows, queues]: what a second more in the queue adds to the flow's lateness."""
    network = proof.network
    columns = {place: column for column, place in enumerate(reservations.places)}
    direct = []
    onward = []
    for index, flow in enumerate(network.flows):
        own = [(place[0], columns[place]) for place in places_of(network, index) if place in columns]
        for hop, (link, column) in enumerate(own):
            direct.append((1 / proof.limits_s[index], index, column))
            if link in network.own_routes[index]:
                gain = _JITTER_SHARE * needed_share(network.links[link], flow) / shares[column]
                onward += [(gain, column, before) for _, before in own[:hop]]

    def matrix(entries: list[tuple[float, int, int]], rows: int) -> csr_array:
        values, *indices = np.array(entries).reshape(-1, 3).T
        return csr_array((values, np.array(indices, np.int64)), shape=(rows, len(columns)))

    first = matrix(direct, len(network.flows))
    gains = matrix(onward, len(columns))
    return first + (first + first @ gains) @ gains


def modelled_shares(
    proof: Proof, reservations: Reservations, aims: Floats, importance: Floats, is_sparing: bool
) -> Floats:
    """Return the shares at which the model brings most flows' lateness down to its aim.

    They fill the ports, unless they are to be sparing. Each flow has a weight, which rises while it is late,
    up to a limit that falls the later it is. The weighted sum of the delays is least where each share goes by
    the root of its queue's weight and burst.
    """
    shares = reservations.shares_in(proof.network)
    delays_s = np.array([proof.delays_s[place] for place in reservations.places])
    bursts_s = np.minimum(_GATHERED * reservations.bursts_s, _BURST_SHARE * delays_s * shares)
    sensitivities = _sensitivities(proof, reservations, shares)
    by_queue = sensitivities.T.tocsr()
    counts = np.isfinite(proof.lateness) & np.isfinite(aims)

    def solved(patience: float) -> tuple[Floats, float]:
        """Return the shares, and the highest lateness over its aim."""
        weights = np.full(len(aims), 0.1)
        modelled = shares
        for _ in range(_STEPS):
            claims = np.sqrt(by_queue @ weights * bursts_s)
            modelled = 0.7 * modelled + 0.3 * reservations.divided(claims, 1.0 if is_sparing else math.inf)
            lateness = proof.lateness + sensitivities @ (bursts_s * (1 / modelled - 1 / shares))
            over = np.divide(lateness, aims, out=np.zeros(len(aims)), where=counts)
            weights *= np.clip(over, 0.8, 1.25)
            if patience < math.inf:
                most = importance / (1 + (np.maximum(over - 1, 0) / patience) ** 2)
                weights = np.clip(weights, _LEAST_WEIGHT * importance, most)
            elif not is_sparing:
                weights = np.maximum(weights / weights.max(), 0.1 * _LEAST_WEIGHT)
        return modelled, float(over.max())

    for_all, highest = solved(math.inf)
    return for_all if is_sparing or highest < _WITHIN_REACH else solved(_PATIENCE)[0]
