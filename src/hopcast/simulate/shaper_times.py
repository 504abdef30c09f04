"""How long the queue in a flow's own shaper remembers, where its wait counts in the latency."""

import math
from dataclasses import replace

from hopcast.network.flow import Flow
from hopcast.simulate.queue_times import MEMORIES_TO_SETTLE, QueueTimes


def size_variance_bits2(flow: Flow) -> float:
    """Of sizes that are drawn at random."""
    sizes = flow.sizes if flow.has_random_sizes else ()
    return sum(share * (bits - flow.packet_size_bits) ** 2 for bits, share in sizes)


def shaper_times(flow: Flow) -> QueueTimes | None:
    """The shaper as a queue that is served at its rate. None if it has no counted wait with a long run."""
    flow = flow.whole or flow
    if flow.shaper is None or not flow.can_wait_at_shaper or flow.has_endless_wait:
        return None
    rate_bps = flow.shaper.rate_bps
    bursts = flow.traffic.burstiness(flow.packets_per_s)
    load = flow.packets_per_s * flow.packet_size_bits / rate_bps
    spare = max(1 - load, 0.0)
    variance_bits2 = bursts.dispersion * flow.packet_size_bits**2 + size_variance_bits2(flow)
    burst_wait_s = draining_s = overloaded_share = 0.0
    if variance_bits2 and load > bursts.duty:  # a burst comes faster than the shaper serves it
        burst_wait_s = bursts.memory_s * load / bursts.duty
        draining_s = burst_wait_s / max(spare, 0.1)
        overloaded_share = min(bursts.duty * (1 + draining_s / bursts.memory_s), 1)
    return QueueTimes(
        spare=spare,
        variance_s=flow.packets_per_s * variance_bits2 / rate_bps**2,
        buffer_s=math.inf,
        service_s=flow.largest_bits / rate_bps,
        surplus_s=(flow.largest_bits - flow.packet_size_bits) / rate_bps,
        burst_s=bursts.memory_s + draining_s,
        burst_wait_s=burst_wait_s,
        overloaded_share=overloaded_share,
        phase_s=0.0,
        is_regular=not variance_bits2,
        cycle_s=bursts.cycle_s,
        lead_s=2 * bursts.cycle_s,
    )


def behind_shaper(port: QueueTimes, shaper: QueueTimes) -> QueueTimes:
    """The times of a flow's first queue, whose traffic is in its long run only once the shaper is."""
    lead_s = shaper.settling_s + max(MEMORIES_TO_SETTLE * shaper.burst_s, shaper.lead_s)
    return replace(port, lead_s=max(port.lead_s, lead_s), cycle_s=max(port.cycle_s, shaper.cycle_s))
