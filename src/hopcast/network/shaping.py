"""The longest wait in a flow's own shaper.

A token bucket of rate r and burst b lets packet j leave once it has had the tokens for each run of packets
i to j. So that packet waits for the largest, over i, of (the bits of i to j - b) / r - (t_j - t_i).
A clock that runs slow only shortens this.
"""

import math

from hopcast.network.flow import Flow
from hopcast.network.scheduling import TOLERANCE
from hopcast.network.traffic import TokenBucket


def longest_shaper_wait_s(flow: Flow) -> float:
    """Return the worst case of the wait that counts in the flow's latency. Random traffic has no limit."""
    flow = flow.whole or flow
    shaper = flow.shaper
    if shaper is None or not flow.can_wait_at_shaper:
        return 0.0
    # Random sizes can all be the largest for any length of time.
    lasting_bits = flow.largest_bits if flow.has_random_sizes else flow.packet_size_bits
    if lasting_bits * flow.packets_per_s > shaper.rate_bps * (1 + TOLERANCE):
        return math.inf
    bucket = TokenBucket(shaper.rate_bps, shaper.burst_bits)
    return max(flow.traffic.longest_wait_s(flow.packets_per_s, flow.largest_bits, bucket), 0.0)
