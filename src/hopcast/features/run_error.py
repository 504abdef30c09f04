"""How far a simulation's figures may lie from their long-run values, judged from that one run."""

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.features.hops import Hops

# A busy queue moves like a reflected Brownian motion. Its waits then stay correlated for this many packets,
# times the variance of its length, over the dispersion of its arrivals.
_MEMORY_PER_VARIANCE = 8


def _dispersion(hops: Hops) -> Floats:
    """The variance over the mean of each queue's long counts of arrivals. It counts only on-off bursts."""
    on_s, off_s, packets_per_s = map(hops.of_flows, ("on_s", "off_s", "packets_per_s"))
    bursts = np.nan_to_num(2 * packets_per_s * off_s**2 / (on_s + off_s))
    return 1 + hops.per_queue(packets_per_s * bursts) / hops.per_queue(packets_per_s)


def wait_errors_s(hops: Hops) -> Floats:
    """The standard error of each queue's simulated mean wait. Few of its packets are independent."""
    sent = hops.of_queues("sim_packets")
    dropped = hops.of_queues("sim_dropped")
    variance_s2 = hops.of_queues("sim_wait_variance_s2")
    sent_per_s = hops.per_queue(hops.of_flows("packets_per_s")) * (1 + sent) / (1 + sent + dropped)
    dispersion = _dispersion(hops)
    memory_packets = dispersion + _MEMORY_PER_VARIANCE * sent_per_s**2 * variance_s2 / dispersion
    return np.sqrt(variance_s2 * np.minimum(memory_packets / (1 + sent), 1))


def relative_delay_errors(hops: Hops) -> Floats:
    """The standard error that its queues' waits give each flow's mean delay, as a share of that delay."""
    delay_s = hops.idle_s() + hops.per_flow(hops.of_queues("sim_wait_s"))
    return np.sqrt(hops.per_flow(wait_errors_s(hops) ** 2)) / delay_s
