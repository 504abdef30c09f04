"""What flows offer to each queue. It adds up over flows, so a failure only redoes those that it moves."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.queueing.network_arrays import Visits

# Collisions of hashed flows on a link are covered unless they are rarer than this.
RAREST_COLLISION = 1e-4


@dataclass(frozen=True)
class Offered:
    """By queue, in bits with framing. A hashed flow counts with its chance, unless a field says otherwise."""

    mean_bps: Floats
    certain_bps: Floats
    """Without the flows that a hash may send elsewhere."""
    absent_bps: Floats
    """The rise in `mean_bps` if all hashed flows came here."""
    hash_variance_bps2: Floats
    largest_hashed_bps: Floats

    @classmethod
    def of(cls, visits: Visits, rates_bps: Floats) -> "Offered":
        """`rates_bps` has the whole rate of each step's flow on that step's link."""
        shares = visits.table.shares
        rates_bps = visits.once(rates_bps)
        hashed_bps = np.where(visits.is_left_to_hash, rates_bps, 0)
        mean_bps = visits.summed(shares * rates_bps)
        if not hashed_bps.any():
            nothing = np.zeros(mean_bps.shape)
            return cls(mean_bps, mean_bps, nothing, nothing, nothing)
        return cls(
            mean_bps=mean_bps,
            certain_bps=visits.summed(shares * (rates_bps - hashed_bps)),
            absent_bps=visits.summed((1 - shares) * hashed_bps),
            hash_variance_bps2=visits.summed(shares * (1 - shares) * hashed_bps**2),
            largest_hashed_bps=visits.largest(visits.in_step(hashed_bps)),
        )

    def with_moved(self, before: "Offered", after: "Offered") -> "Offered":
        """Return it after some flows have moved. The largest rate does not shrink, which is the safe side."""
        values = {}
        for name in (field.name for field in fields(self)):
            own, old, new = (getattr(each, name) for each in (self, before, after))
            left = np.where(own - old > 1e-12 * own, own - old, 0)  # rounding must leave nothing behind
            values[name] = np.maximum(own, new) if name == "largest_hashed_bps" else left + new
        return Offered(**values)

    def plus(self, certain_bps: Floats) -> "Offered":
        """Return it with more traffic, which no hash can move as a whole."""
        return replace(self, mean_bps=self.mean_bps + certain_bps, certain_bps=self.certain_bps + certain_bps)

    @cached_property
    def _hash_margin_bps(self) -> Floats:
        """How far the hashes move a queue's traffic from its mean, by Bernstein's inequality."""
        rarity = -math.log(RAREST_COLLISION)
        return np.sqrt(2 * rarity * self.hash_variance_bps2) + 2 / 3 * rarity * self.largest_hashed_bps

    @property
    def crowded_bps(self) -> Floats:
        """What it is offered if the hashes collide."""
        return self.mean_bps + np.minimum(self._hash_margin_bps, self.absent_bps)

    @property
    def least_bps(self) -> Floats:
        """What it is offered if the hashes avoid it."""
        return np.maximum(self.certain_bps, self.mean_bps - self._hash_margin_bps)
