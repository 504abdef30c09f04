"""What the short cut needs of a network's links and flows, as arrays."""

import math

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.flow import Flow
from hopcast.network.framing import FRAMES
from hopcast.network.model import Network
from hopcast.network.scheduling import SCHEDULERS
from hopcast.network.traffic import Bursts, Cbr, Gamma, OnOff, Poisson, Tcp


def peak_factor(flow: Flow) -> float:
    """Poisson traffic at this many times its rate queues no less than it does. NaN if no factor is known."""
    traffic = flow.traffic
    if flow.outruns_shaper or flow.offset_s is not None or (isinstance(traffic, Cbr) and traffic.fixed_phase):
        return math.nan
    if isinstance(traffic, Poisson | Cbr) or (isinstance(traffic, Gamma) and traffic.shape >= 1):
        return 1.0
    if isinstance(traffic, Bursts) or (isinstance(traffic, OnOff) and not traffic.opening_packet):
        return 1 + traffic.off_s / traffic.on_s
    return math.nan


def _packets_per_s(flow: Flow) -> float:
    """TCP counts with what its application offers. Without such a limit it only takes what is left."""
    if isinstance(flow.traffic, Tcp):
        return (flow.traffic.limit_bps or 0) / flow.packet_size_bits
    return flow.shaped_packets_per_s


def _padded_moments(flow: Flow) -> list[tuple[float, ...]]:
    rows: list[tuple[float, ...]] = []
    for frames in FRAMES.values():
        header_bits = frames.segment_header if flow.is_tcp else 0
        sizes = [(max(bits + header_bits, frames.least), share) for bits, share in flow.sizes]
        mean, square = (sum(share * bits**power for bits, share in sizes) for power in (1, 2))
        rows.append((min(sizes)[0], mean, square, max(sizes)[0]))
    return rows


class FlowArrays:
    def __init__(self, network: Network) -> None:
        flows = network.flows
        self.packets_per_s = np.array([_packets_per_s(flow) for flow in flows])
        peaks = np.array([peak_factor(flow) for flow in flows])
        self.is_covered: Flags = ~np.isnan(peaks)
        self.peak_factors: Floats = np.nan_to_num(peaks, nan=1)
        self.is_split = np.array([flow.is_split for flow in flows])
        self.is_tcp = np.array([flow.is_tcp for flow in flows])
        self.classes: Ints = np.array([flow.traffic_class for flow in flows])
        self.first_node_s = np.array([network.node_delays_s[flow.path[0]] for flow in flows])
        examples = {(flow.sizes, flow.is_tcp): flow for flow in flows}
        numbers = {key: number for number, key in enumerate(examples)}
        self.size_kinds: Ints = np.array([numbers[flow.sizes, flow.is_tcp] for flow in flows])
        moments = np.array([_padded_moments(flow) for flow in examples.values()], np.float64)
        # Of the padded packets, by size kind times the number of framings plus the framing.
        self.smallest_bits, self.mean_bits, self.square_bits2, self.largest_bits = moments.reshape(-1, 4).T


class LinkArrays:
    """Those with two axes are [links, queues]."""

    def __init__(self, network: Network) -> None:
        links = network.links
        self.queue_count = max(len(link.queues) for link in links)
        self.rates_bps = np.array([link.rate_bps for link in links])
        self.framings: Ints = np.array([list(FRAMES).index(link.framing) for link in links])
        self.overhead_bits = np.array([link.overhead_bits for link in links], np.float64)
        self.gap_bits = np.array([link.gap_bits for link in links], np.float64)
        self.delays_s = np.array([link.delay_s + network.node_delays_s[link.target] for link in links])
        """With that of the next node."""
        self.is_cut_through = np.array([link.forwarding.cut_through for link in links])
        self.delays_s_per_bit = np.array([link.forwarding.delay_s_per_bit for link in links])
        self.losses = np.array([link.loss for link in links])
        self.is_priority = np.array([link.scheduler == "sp" for link in links])
        self.is_weighted = np.array([SCHEDULERS[link.scheduler].is_weighted for link in links])
        self.round_bits = np.array([link.quantum_bits if link.scheduler == "drr" else 0.0 for link in links])
        self.is_covered = np.array(
            [
                not (link.scheduler == "fq-codel" or any(link.idle_slopes_bps) or link.processing)
                for link in links
            ]
        )
        self.is_fifo = np.array([link.scheduler == "fifo" for link in links])
        cables = {link.key: index for index, link in enumerate(links)}
        self.reverses: Ints = np.array(
            [cables.get((link.target, link.source, link.number), index) for index, link in enumerate(links)]
        )

        self.shares = np.zeros((len(links), self.queue_count))
        self.buffer_packets = np.full(self.shares.shape, np.inf)
        self.buffer_bits = np.full(self.shares.shape, np.inf)
        for index, link in enumerate(links):
            for number, queue in enumerate(link.queues):
                self.shares[index, number] = queue.weight / sum(each.weight for each in link.queues)
                self.buffer_packets[index, number] = queue.buffer_packets or np.inf
                self.buffer_bits[index, number] = queue.buffer_bits or np.inf
        classes = range(1 + max(flow.traffic_class for flow in network.flows))
        queues = [[link.queue_of(each) for each in classes] for link in links]
        self.lacks_queue = np.array([[queue is None for queue in own] for own in queues])
        """[links, classes]."""
        self.queues: Ints = np.array([[queue or 0 for queue in own] for own in queues])
