"""The packets of a split flow come from one source, and are dealt at random to its parts.

So its bursts and its shaper are those of the whole flow, on every link that several parts share.
"""

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.base.seeds import stream
from hopcast.network.equal_paths import wholes
from hopcast.network.model import Network
from hopcast.simulate.engine.layout import Records


class Dealer:
    """A flow's first part sends all its packets."""

    def __init__(self, network: Network, first_hops: Ints, seed: int) -> None:
        self._rng = stream(seed, "split", network.name)
        self._first_hops = first_hops
        places = np.array(wholes(network)[1])
        self.is_silent = np.diff(places, prepend=-1) == 0
        rates_bps = np.array([flow.rate_bps for flow in network.flows])
        # Flow k's parts divide the stretch from k to k + 1 among them.
        self._ends = np.cumsum(rates_bps / np.bincount(places, rates_bps)[places])
        self._flow_at = np.zeros(first_hops.max() + 1, np.int64)
        self._flow_at[first_hops] = np.arange(len(first_hops))
        self._places = places
        self._lasts = np.cumsum(np.bincount(places)) - 1

    def deal(self, packets: Records, sent: Ints) -> None:
        senders = self._flow_at[packets["hop"]]
        places = self._places[senders]
        parts = np.searchsorted(self._ends, places + self._rng.random(len(packets)))
        parts = parts.clip(senders, self._lasts[places])
        packets["hop"] = self._first_hops[parts]
        sent += np.bincount(parts, minlength=len(sent)) - np.bincount(senders, minlength=len(sent))
