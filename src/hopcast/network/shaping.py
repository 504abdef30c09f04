"""The longest wait in a flow's own shaper.

A token bucket of rate r and burst b lets packet j leave once it has had the tokens for each run of packets
i to j. So that packet waits for the largest, over i, of (the bits of i to j - b) / r - (t_j - t_i).
A clock that runs slow only shortens this.
"""

import math

import numpy as np

from hopcast.network.flow import Flow, Shaper
from hopcast.network.scheduling import TOLERANCE
from hopcast.network.traffic import Bursts, Cbr, Trace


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
    match flow.traffic:
        case Cbr():
            return 0.0
        case Bursts() as bursts:
            return max(_of_bursts_s(bursts, flow, shaper), 0.0)
        case Trace() as trace:
            return max(_of_trace_s(trace, flow, shaper), 0.0)
    return math.inf


def _of_bursts_s(bursts: Bursts, flow: Flow, shaper: Shaper) -> float:
    """Exact if each burst has the same number of packets."""
    packets = flow.packets_per_s * (bursts.on_s + bursts.off_s)
    gap_s = bursts.on_s / packets

    def wait_s(gaps: float, silences: int) -> float:
        lacking_bits = (gaps + 1) * flow.largest_bits - shaper.burst_bits
        return lacking_bits / shaper.rate_bps - gaps * gap_s - silences * bursts.off_s

    if math.isclose(packets, round(packets), rel_tol=TOLERANCE):
        return wait_s(round(packets) - 1, silences=0)
    # Some bursts have one packet more, so the next may find a backlog. This limit falls with each silence.
    return max(wait_s(math.floor(packets), silences=0), wait_s(2 * packets, silences=1))


def _of_trace_s(trace: Trace, flow: Flow, shaper: Shaper) -> float:
    """Exact. The shaper keeps up with a whole recording, so two of them hold the worst run of packets."""
    recording = trace.recording
    gaps_s = np.tile(recording.gaps_s, 2) * recording.packets_per_s / flow.packets_per_s
    tokens_s = np.tile(recording.bits, 2) / shaper.rate_bps
    behind_s = np.cumsum(tokens_s - gaps_s) - (tokens_s - gaps_s)  # before each packet
    backlog_s = behind_s - np.minimum.accumulate(behind_s) + tokens_s
    return float(backlog_s.max()) - shaper.burst_bits / shaper.rate_bps
