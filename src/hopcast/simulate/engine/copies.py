"""Multicast in the layout. Each receiver has hops for its whole path, but no packet takes the shared ones."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.network.model import Network

# The first hop belongs to the first flow, so no packet is copied to it.
NO_COPY = 0


@dataclass(frozen=True)
class Copies:
    """Both arrays are by hop."""

    next_hops: Ints
    """A packet that arrives at a hop is copied to this one, where the copy arrives at once; or `NO_COPY`."""
    carrying_hops: Ints
    """The hop whose packets stand for this one's: an earlier receiver's on a shared link, or else itself."""

    @classmethod
    def of(cls, network: Network, first_hops: Ints, hops: int) -> "Copies":
        next_hops = np.full(hops, NO_COPY)
        carrying_hops = np.arange(hops)
        last_copies: dict[int, int] = {}
        for index, (trunk, shared_hops) in network.branches.items():
            own = slice(first_hops[index], first_hops[index] + shared_hops)
            trunks = slice(first_hops[trunk], first_hops[trunk] + shared_hops)
            carrying_hops[own] = carrying_hops[trunks]
            next_hops[last_copies.get(trunks.stop, trunks.stop)] = own.stop
            last_copies[trunks.stop] = own.stop
        return cls(next_hops, carrying_hops)

    def with_coming_copies(self, hops: Ints) -> Ints:
        """Return the hops that packets are about to arrive at, and those of the copies to be made there."""
        found = [hops]
        while len(hops := hops[hops < len(self.next_hops)]):  # the hops of transfers come later
            hops = self.next_hops[hops]
            hops = hops[hops != NO_COPY]
            found.append(hops)
        return np.concatenate(found)
