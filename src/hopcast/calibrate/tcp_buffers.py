"""The buffers that TCP fills, which the fit has to find if the file states none, or one that is too small."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.base.errors import HopcastError
from hopcast.calibrate.measured_networks import MINIMUM, TIMES, VARIANCE, Measurements
from hopcast.network.equipment import Equipment, OwnLink, cable_of
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.tcp_load import check_tcp_buffers, is_greedy
from hopcast.simulate.timescales import idle_hops_s

# A guessed buffer holds at least this many of the largest packets, so that TCP can work with it.
LEAST_GUESSED_PACKETS = 8
FULL_LOAD = 0.97
# A stated buffer is outranked if the measured wait is this many times the simulated one.
CLEARLY_LARGER = 1.3
# A buffer is scaled at most this often, until the waits agree to this share.
MOST_SCALINGS = 4
CLOSE_ENOUGH = 0.01
MOST_FILLED_PORTS = 8
LONGEST_BUFFER_S = 60.0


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


def _filled_ports(network: Network) -> list[int]:
    """Return the first port on each greedy transfer's path that is fully used."""
    loads = network.link_utilisations()
    routes = (network.routes[index] for index in network.return_routes if is_greedy(network, index))
    firsts = (next((port for port in route if loads[port] > FULL_LOAD), None) for route in routes)
    return sorted({port for port in firsts if port is not None})


def _wait_ratio(measurements: Measurements, rows: Flags, simulated: Floats) -> float:
    """Return how many times as long as the simulated waits the measured ones are, at the median row.

    Where a link states no delay, the level of a latency shows no wait. There the ranges are compared.
    """
    (network,) = measurements.networks
    idle_s = idle_hops_s(network)
    ratios = []
    for row in np.flatnonzero(rows):
        columns = np.flatnonzero(measurements.weights[row, TIMES])
        if len(columns) > 1:  # a minimum depends on whether the queue ever drained
            columns = columns[columns != MINIMUM]
        both = np.array([measurements.values[row], simulated[row]])
        waits_s = both[:, columns].mean(axis=1) - idle_s[row].sum()
        ratio = waits_s[0] / max(waits_s[1], 1e-12)
        if any(network.links[index].lacks_delay for index in network.routes[row]):
            ranges_s = np.ptp(both[:, columns], axis=1) if len(columns) > 1 else np.sqrt(both[:, VARIANCE])
            ratio = np.fmin(ratio, ranges_s[0] / max(ranges_s[1], 1e-12))
        ratios.append(ratio)
    return float(np.median(ratios))


def _with_buffer(equipment: Equipment, network: Network, port: int, buffer_s: float) -> Equipment:
    """A port that states no buffer gives it to its kind, unless that has one already."""
    link = network.links[port]
    kind = network.kinds[link.source]
    if link.lacks_buffer and not equipment.devices[kind].buffer_bits:
        device = replace(equipment.devices[kind], buffer_bits=buffer_s * link.rate_bps)
        return equipment.with_device(kind, device)
    return replace(equipment, own_links={**equipment.own_links, cable_of(link): OwnLink(buffer_s=buffer_s)})


def with_measured_buffers(
    measurements: Measurements, equipment: Equipment, simulate: Callable[[Equipment], Floats]
) -> Equipment:
    """Return the equipment with the buffers that one network's latencies show at the ports which TCP fills.

    The wait there is in proportion to the buffer, so a few simulations find it.
    """
    (network,) = measurements.networks
    is_timed = measurements.weights[:, TIMES].any(axis=1)
    largest_bits = max(flow.largest_bits for flow in network.flows)
    for port in _filled_ports(network)[:MOST_FILLED_PORTS]:
        link = network.links[port]
        rows = is_timed & np.array([port in route for route in network.routes])
        if not rows.any():
            continue
        before = _wait_ratio(measurements, rows, simulate(equipment))
        is_open = link.lacks_buffer and not equipment.devices[network.kinds[link.source]].buffer_bits
        if not (is_open or before > CLEARLY_LARGER):
            continue
        least_s = LEAST_GUESSED_PACKETS * largest_bits / link.rate_bps
        buffer_s = float(np.nanmax(measurements.values[rows, TIMES].T - measurements.stated_s[rows]))
        tried = []
        for _ in range(MOST_SCALINGS):
            buffer_s = min(max(buffer_s, least_s), LONGEST_BUFFER_S)
            trial = _with_buffer(equipment, network, port, buffer_s)
            ratio = _wait_ratio(measurements, rows, simulate(trial))
            tried.append((abs(ratio - 1), trial))
            if not abs(ratio - 1) > CLOSE_ENOUGH:
                break
            buffer_s *= ratio
        gap, closest = min(tried, key=lambda each: each[0])
        if is_open or gap < CLEARLY_LARGER - 1:
            equipment = closest
    return equipment
