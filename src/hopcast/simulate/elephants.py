"""Large transfers that are so rare that a sample may lack them. They delay all that they meet, for long.

Their share of the bytes may be tiny, so the mean spell of `transfer_times.py` does not show them. A sample
has to allow for one more of each size, or for its expected number if that is less than one.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.network.model import Network
from hopcast.network.traffic import SizeDistribution

# Sizes count in steps of this factor, each as the largest of its step.
_SIZE_STEP = 2**0.5
# A full segment keeps a link busy for at most this many times its payload.
_WITH_FRAMING = 1.1
# A sample that is expected to meet this many of a size has met one, but for a chance of 0.25%.
SURELY_MET = 6


class Unmet(NamedTuple):
    """What one more episode adds to a sample, for each packet or transfer a second that passes."""

    late_s: Floats
    """To the count of the late ones. So it is the episode's length."""
    delays_s2: Floats
    """To the sum of their delays. This and the next are 0 for the sizes that the sample has surely met."""
    squares_s3: Floats
    """To the sum of the delays' squares."""
    dropping_s: Floats
    """To the count of those that find a full buffer."""


def _marked_s(network: Network) -> Floats:
    """For each link, return the backlog above which it marks every segment."""
    packet_bits = max(flow.largest_bits for flow in network.flows)
    return np.array(
        [link.ecn.high_bits(packet_bits) / link.rate_bps if link.ecn else np.inf for link in network.links]
    )


@dataclass(frozen=True)
class Elephants:
    """The arrays are [links, sizes]."""

    per_s: Floats
    """How many transfers of at least that size cross the link."""
    spells_s: Floats
    waits_s: Floats
    """The longest that another packet waits behind one."""
    overflows: Flags
    """By link: whether one can fill a buffer. Slow start overshoots the marks by up to a factor of two."""

    @classmethod
    def of(cls, network: Network, spares: Floats) -> "Elephants":
        """`spares` are by link."""
        drawn = {index: flow.transfers.sizes for index, flow in enumerate(network.flows) if flow.transfers}
        largest_bits = max((sizes.largest_bits for sizes in drawn.values() if sizes), default=1.0)
        steps_bits = largest_bits / _SIZE_STEP ** np.arange(np.log(largest_bits) / np.log(_SIZE_STEP) + 1)

        @cache
        def shares_in_reach(sizes: SizeDistribution) -> Floats:
            return np.array([max(1 - sizes.share_up_to(bits / _SIZE_STEP), 0) for bits in steps_bits])

        per_s = np.zeros((len(network.links), len(steps_bits)))
        for index, sizes in drawn.items():
            if sizes:
                spread = network.transfer_routes.spreads[index]
                per_s[spread.links] += network.transfers_per_s(index) * np.outer(
                    spread.shares, shares_in_reach(sizes)
                )
        busy_s = np.outer([_WITH_FRAMING / link.rate_bps for link in network.links], steps_bits)
        buffers_s = network.buffers_s()
        # Behind another queue, a packet may wait for the whole transfer, and its own queue fills meanwhile.
        is_one_queue = np.array([len(link.queues) == 1 for link in network.links])
        waits_s = np.minimum(busy_s, np.where(is_one_queue, buffers_s, np.inf)[:, None])
        is_kept_short = is_one_queue & (_marked_s(network) < buffers_s / 2)
        return cls(per_s, busy_s / spares[:, None], waits_s, np.isfinite(buffers_s) & ~is_kept_short)

    def unmet(self, duration_s: float) -> Unmet:
        """Return it by link, for a sample of this length."""
        expected = self.per_s * duration_s
        late_s = self.spells_s * np.minimum(expected, 1)
        unseen_s = np.where(expected < SURELY_MET, late_s, 0)
        return Unmet(
            late_s.max(axis=1),
            (unseen_s * self.waits_s).max(axis=1),
            (unseen_s * self.waits_s**2).max(axis=1),
            np.where(self.overflows, unseen_s.max(axis=1), 0),
        )
