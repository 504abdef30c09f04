"""The size of each flow's episodes, with those that begin upstream.

A port upstream holds traffic back and lets it go in a bunch. So a flow is late in episodes as long and as
rare as those of any queue in its cone, although its own ports may forget at once.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.cones import Cones
from hopcast.simulate.timescales import Timescales


def episodes_s(timescales: Timescales) -> Floats:
    """For each flow, return how long one spell of congestion in its cone lasts."""
    lengths_s = {place: times.spell_s + times.memory_s for place, times in timescales.queues.items()}
    return Cones(timescales.fluid.network).largest_of_queues(lengths_s)


def with_upstream(timescales: Timescales, test_packets_per_s: Mapping[int, float]) -> Timescales:
    """Return the timescales over each flow's cone. An episode counts test packets where it has those."""
    fluid = timescales.fluid
    cones = Cones(fluid.network)

    def largest(name: str) -> Floats:
        return cones.largest_of_queues(
            {place: getattr(times, name) for place, times in timescales.queues.items()}
        )

    packets_per_s = np.array([flow.shaped_packets_per_s for flow in fluid.network.flows])
    is_tested = np.zeros(len(packets_per_s), bool)
    is_tested[list(test_packets_per_s)] = True
    packets_per_s[list(test_packets_per_s)] = list(test_packets_per_s.values())
    late_packets = np.maximum(timescales.late_packets, 1 + packets_per_s * episodes_s(timescales))
    has_buffer = [any(timescales.queues[place].buffer_s < np.inf for place in own) for own in fluid.places]
    lost_packets = np.where(is_tested, late_packets, packets_per_s * largest("spell_s"))
    return replace(
        timescales,
        late_packets=late_packets,
        lost_packets=np.maximum(timescales.lost_packets, np.where(has_buffer, lost_packets, 0)),
        **{
            name: np.maximum(getattr(timescales, name), largest(name))
            for name in ("surplus_s", "burst_wait_s", "overloaded_share")
        },
    )
