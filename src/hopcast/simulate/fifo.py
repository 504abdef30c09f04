"""The built-in engine: store-and-forward FIFO ports with unlimited buffers, in whole picoseconds."""

import heapq

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hopcast.histogram import PS_PER_S, LatencyHistograms
from hopcast.network.model import Network
from hopcast.network.traffic import Gamma
from hopcast.seeds import stream

Ints = NDArray[np.int64]


@njit(cache=True)
def _run(sent_ps: Ints, first_hop: Ints, hops: Ints, ports: int) -> Ints:
    """Each packet's arrival time. A row of `hops` is port, busy time, time to the next port, is last."""
    free_ps = np.zeros(ports, np.int64)
    arrived_ps = np.empty_like(sent_ps)
    events = [(np.int64(0), 0, np.int64(0)) for _ in range(0)]
    packet = 0
    while packet < len(sent_ps) or events:
        if packet < len(sent_ps) and (not events or sent_ps[packet] < events[0][0]):
            now, current, hop = sent_ps[packet], packet, first_hop[packet]
            packet += 1
        else:
            now, current, hop = heapq.heappop(events)
        port, busy_ps, onward_ps, is_last = hops[hop]
        start = max(now, free_ps[port])
        free_ps[port] = start + busy_ps
        if is_last:
            arrived_ps[current] = start + onward_ps
        else:
            heapq.heappush(events, (start + onward_ps, current, hop + 1))
    return arrived_ps


def simulate(network: Network, duration_s: float, seed: int) -> LatencyHistograms:
    node_delay_s = {node.name: node.delay_s for node in network.nodes}
    hops: list[tuple[int, ...]] = []
    first_hop, sent_s = [], []
    for flow, route in zip(network.flows, network.routes, strict=True):
        first_hop.append(len(hops))
        for position, port in enumerate(route, 1):
            link = network.links[port]
            send_s = (flow.packet_size_bits + link.overhead_bits) / link.rate_bps
            busy_s = send_s + link.gap_bits / link.rate_bps
            onward_s = send_s + link.delay_s + node_delay_s[link.target]
            hops.append((port, round(busy_s * PS_PER_S), round(onward_s * PS_PER_S), position == len(route)))
        shape = flow.traffic.shape if isinstance(flow.traffic, Gamma) else 1.0
        gaps = int(flow.packets_per_s * duration_s * 1.2) + 200
        times = (
            stream(seed, network.name, flow.name).gamma(shape, 1 / shape / flow.packets_per_s, gaps).cumsum()
        )
        sent_s.append(times[times < duration_s])
    flows = np.repeat(np.arange(len(sent_s), dtype=np.int32), [len(times) for times in sent_s])
    source_delay_ps = np.array([round(node_delay_s[flow.path[0]] * PS_PER_S) for flow in network.flows])
    sent_ps = (np.concatenate(sent_s) * PS_PER_S).astype(np.int64)
    queued_ps = sent_ps + source_delay_ps[flows]
    order = np.argsort(queued_ps, kind="stable")
    arrived_ps = _run(queued_ps[order], np.array(first_hop)[flows[order]], np.array(hops), len(network.links))
    histograms = LatencyHistograms(len(network.flows))
    histograms.record(flows[order], arrived_ps - sent_ps[order])
    return histograms
