"""Which flows get test packets, and how many. A light flow on a fat link has too few packets of its own."""

import numpy as np

from hopcast.base.arrays import Flags
from hopcast.predict.simulation.upstream import episodes_s
from hopcast.simulate.engine.test_packets import can_take_test_packets
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.timescales import Timescales

# Further test packets would mostly see the same episode again.
PER_EPISODE = 2
# All test packets together add at most this share to the work of a run.
SHARE_OF_WORK = 0.5
# They replace a flow's own packets only if they are this many times as many.
LEAST_GAIN = 3
MOST_TESTED_FLOWS = 200


def test_packet_rates(timescales: Timescales, is_light: Flags) -> dict[int, float]:
    """Return the test packets a second, by flow. The flows with an SLO come first."""
    if not is_light.any():
        return {}
    network = timescales.fluid.network
    flows = network.flows
    useful_per_s = PER_EPISODE / episodes_s(timescales)
    gaining = [
        index
        for index in np.flatnonzero(is_light).tolist()
        if useful_per_s[index] >= LEAST_GAIN * flows[index].packets_per_s
    ]
    gaining.sort(key=lambda index: (not flows[index].slo, flows[index].packets_per_s))
    chosen = [index for index in gaining[:MOST_TESTED_FLOWS] if can_take_test_packets(network, index)]
    affordable_per_s = (
        SHARE_OF_WORK * packet_hops(network, 1) / max(sum(flows[index].hops for index in chosen), 1)
    )
    rates = {index: min(float(useful_per_s[index]), affordable_per_s) for index in chosen}
    return {index: rate for index, rate in rates.items() if rate >= LEAST_GAIN * flows[index].packets_per_s}
