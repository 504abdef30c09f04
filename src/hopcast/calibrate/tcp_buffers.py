"""Networks in which TCP fills a buffer that the file does not state, so that the fit has to find it."""

from dataclasses import replace

import numpy as np

from hopcast.base.errors import HopcastError
from hopcast.calibrate.measured_networks import TIMES, Measurements
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.tcp_load import check_tcp_buffers

# A guessed buffer holds at least this many of the largest packets, so that TCP can work with it.
LEAST_GUESSED_PACKETS = 8


def needs_buffer(network: Network) -> bool:
    """Whether TCP could fill one of its unlimited buffers, so that it cannot be simulated as it is."""
    try:
        check_tcp_buffers(network)
    except HopcastError:
        return True
    return False


def with_guessed_buffers(measurements: Measurements, number: int) -> Network:
    """Return a measured network that can be simulated, to work out how long its runs must be.

    Where TCP needs a buffer, each port without one gets the longest wait that was measured through it.
    A buffer that no measured latency shows cannot be fitted, so that network is refused.
    """
    network = measurements.networks[number]
    if not needs_buffer(network):
        return network
    is_timed = (measurements.network_of == number) & measurements.weights[:, TIMES].any(axis=1)
    timed_flows = np.flatnonzero(is_timed[measurements.network_of == number])
    waits_s: dict[int, float] = {}
    for flow, wait_s in zip(timed_flows, measurements.variable_s(is_timed), strict=True):
        for index in network.routes[flow]:
            waits_s[index] = max(waits_s.get(index, 0.0), wait_s)
    least_bits = LEAST_GUESSED_PACKETS * max(flow.largest_bits for flow in network.flows)

    def guessed(index: int, link: Link) -> Link:
        if index not in waits_s or not link.lacks_buffer:
            return link
        buffer_bits = max(waits_s[index] * link.rate_bps, least_bits)
        return replace(link, queues=tuple(replace(queue, buffer_bits=buffer_bits) for queue in link.queues))

    network = replace(network, links=tuple(guessed(index, link) for index, link in enumerate(network.links)))
    check_tcp_buffers(network)
    return network
