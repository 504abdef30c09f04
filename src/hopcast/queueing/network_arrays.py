"""A network's links and flows as arrays, and each step of a route table with its packets' sizes."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.base.errors import HopcastError
from hopcast.network.flow import Flow
from hopcast.network.framing import FRAMES
from hopcast.network.model import Network
from hopcast.network.traffic import Tcp
from hopcast.queueing.route_table import RouteTable, stream_numbers

_CERTAIN = 1 - 1e-9
_ANY_NUMBER = 1e12


def _packets_per_s(flow: Flow) -> float:
    """TCP counts with what its application offers. Without such a limit it only takes what is left.

    `TransferCase` has the loads of transfers.
    """
    if flow.transfers:
        return 0.0
    if isinstance(flow.traffic, Tcp):
        return (flow.traffic.limit_bps or 0) / flow.packet_size_bits
    return flow.shaped_packets_per_s


def _padded_moments(flow: Flow) -> list[tuple[float, ...]]:
    """For each framing, return the smallest size, the mean, the mean square and the largest."""
    rows: list[tuple[float, ...]] = []
    for frames in FRAMES.values():
        header_bits = frames.segment_header if flow.is_tcp else 0
        sizes = [(max(bits + header_bits, frames.least), share) for bits, share in flow.sizes]
        mean, square = (sum(share * bits**power for bits, share in sizes) for power in (1, 2))
        rows.append((min(sizes)[0], mean, square, max(sizes)[0]))
    return rows


def first_nodes_s(network: Network) -> Floats:
    """For each flow, return the least delay of a node that sends it."""
    return np.array([min(network.node_delays_s[node] for node in flow.senders) for flow in network.flows])


class FlowArrays:
    def __init__(self, network: Network) -> None:
        flows = network.flows
        self.packets_per_s = np.array([_packets_per_s(flow) for flow in flows])
        self.is_split = np.array([flow.is_split for flow in flows])
        self.is_tcp = np.array([flow.is_tcp for flow in flows])
        self.has_transfers = np.array([bool(flow.transfers) for flow in flows])
        self.is_bursty = np.array(
            [flow.traffic.burstiness(flow.packets_per_s).memory_s > 0 for flow in flows]
        )
        self.classes: Ints = np.array([flow.traffic_class for flow in flows])
        self.streams = stream_numbers(network)
        self.has_multicast = bool((self.streams >= 0).any())
        self.first_node_s = first_nodes_s(network)
        examples = {(flow.sizes, flow.is_tcp): flow for flow in flows}
        numbers = {key: number for number, key in enumerate(examples)}
        self.size_kinds: Ints = np.array([numbers[flow.sizes, flow.is_tcp] for flow in flows])
        self.least_unpadded_bits = np.array([min(sizes)[0] for sizes, _ in examples])[self.size_kinds]
        moments = np.array([_padded_moments(flow) for flow in examples.values()], np.float64)
        # Of the padded packets, by size kind times the number of framings plus the framing.
        self.smallest_bits, self.mean_bits, self.square_bits2, self.largest_bits = moments.reshape(-1, 4).T


class LinkArrays:
    """Those with two axes are [links, queues]."""

    def __init__(self, network: Network) -> None:
        links = network.links
        self.queue_count = max(len(link.queues) for link in links)
        self.shape = len(links), self.queue_count
        self.rates_bps = np.array([link.rate_bps for link in links])
        self.framings: Ints = np.array([list(FRAMES).index(link.framing) for link in links])
        self.overhead_bits = np.array([link.overhead_bits for link in links], np.float64)
        self.gap_bits = np.array([link.gap_bits for link in links], np.float64)
        self.acknowledgement_bits = (
            np.array([link.acknowledgement_frame_bits for link in links]) + self.gap_bits
        )
        self.delays_s = np.array([link.delay_s + network.node_delays_s[link.target] for link in links])
        """With that of the next node."""
        self.is_ideal = np.array([link.is_ideal for link in links])
        self.is_cut_through = np.array([link.forwarding.cut_through for link in links])
        self.delays_s_per_bit = np.array([link.forwarding.delay_s_per_bit for link in links])
        self.losses = np.array([link.loss for link in links])
        self.is_fifo = np.array([link.scheduler == "fifo" for link in links])
        self.is_priority = np.array([link.scheduler == "sp" for link in links])
        self.is_gated = np.array([bool(link.gates) for link in links])
        self.is_fair_to_flows = np.array([link.scheduling.is_fair_to_flows for link in links])
        self.round_bits = np.array([link.quantum_bits if link.scheduler == "drr" else 0.0 for link in links])
        cables = {link.key: index for index, link in enumerate(links)}
        self.reverses: Ints = np.array(
            [cables.get((link.target, link.source, link.number), index) for index, link in enumerate(links)]
        )

        self.shares = np.zeros(self.shape)
        self.buffer_packets = np.full(self.shape, np.inf)
        self.buffer_bits = np.full(self.shape, np.inf)
        for index, link in enumerate(links):
            for number, queue in enumerate(link.queues):
                self.shares[index, number] = queue.weight / sum(each.weight for each in link.queues)
                self.buffer_packets[index, number] = queue.buffer_packets or np.inf
                self.buffer_bits[index, number] = queue.buffer_bits or np.inf
        self.is_unlimited = np.isinf(self.buffer_packets) & np.isinf(self.buffer_bits)
        self.pools: list[Ints] = [np.array(own) for own in network.shared_buffer_links]
        """The links of each shared buffer."""
        self.counts_bytes = np.isfinite(self.buffer_bits)
        for pool in self.pools:
            self.counts_bytes[pool] = True
        self.may_hold_more = np.zeros(self.shape, bool)
        """Whether a buffer is only known to be at least that large."""
        classes = range(1 + max(flow.traffic_class for flow in network.flows))
        queues = [[link.queue_of(each) for each in classes] for link in links]
        self.lacks_queue = np.array([[queue is None for queue in own] for own in queues])
        """[links, classes]."""
        self.queues: Ints = np.array([[queue or 0 for queue in own] for own in queues])
        """[links, classes]."""


class Visits:
    """The steps of a route table, each with what its flow's packets are on its link."""

    def __init__(self, table: RouteTable, flows: FlowArrays, links: LinkArrays) -> None:
        self.table = table
        self.flows: Ints = table.flows[table.rows]
        self.of_flows = flows
        self.of_links = links
        self.places = self.places_at(table.links, self.flows)
        """Each step's queue."""

    def places_at(self, links: Ints, flows: Ints) -> Ints:
        """Return each flow's queue at a link, as the link times the number of queues plus its own number."""
        count = self.of_links.queue_count
        if count == 1:
            return links
        return links * count + self.of_links.queues[links, self.of_flows.classes[flows]]

    def check_queues(self, network: Network) -> None:
        lacking = self.of_links.lacks_queue[self.table.links, self.of_flows.classes[self.flows]]
        for step in np.flatnonzero(lacking)[:1]:
            flow = network.flows[self.flows[step]]
            link = network.links[self.table.links[step]]
            raise HopcastError(
                f"{network.name}: flow {flow.name} may take link {link.name}, "
                f"which has no queue for its class {flow.traffic_class} (classes count from 0)"
            )

    @cached_property
    def _sizes(self) -> Ints:
        return self.of_flows.size_kinds[self.flows] * len(FRAMES) + self.of_links.framings[self.table.links]

    def frame_bits(self, padded_bits: Floats) -> Floats:
        """Return the frame of one of the sizes in `FlowArrays`."""
        return padded_bits[self._sizes] + self.of_links.overhead_bits[self.table.links]

    def wire_bits(self, padded_bits: Floats) -> Floats:
        """Return that frame with the gap after it."""
        return self.frame_bits(padded_bits) + self.of_links.gap_bits[self.table.links]

    @property
    def size_variances_bits2(self) -> Floats:
        return (self.of_flows.square_bits2 - self.of_flows.mean_bits**2).clip(min=0)[self._sizes]

    @cached_property
    def is_left_to_hash(self) -> Flags:
        return ~self.of_flows.is_split[self.flows] & (self.table.shares < _CERTAIN)

    @cached_property
    def carriers(self) -> Ints:
        """For each step, the one that counts its packets: itself, or another receiver's of its multicast.

        A stream's paths form a tree. Of its steps on one link, the likeliest counts.
        """
        table = self.table
        carriers = np.arange(len(table.links))
        steps = np.flatnonzero(self.of_flows.streams[self.flows] >= 0)
        if not len(steps):
            return carriers
        steps = steps[np.lexsort((self.flows[steps], -table.shares[steps]))]
        keys = self.of_flows.streams[self.flows[steps]] * self.of_links.shape[0] + table.links[steps]
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        carriers[steps] = steps[firsts[groups]]
        return carriers

    def once(self, of_steps: Floats, of_copies: float = 0.0) -> Floats:
        """Return amounts of traffic in which a multicast counts only once on a shared link."""
        if not self.of_flows.has_multicast:
            return of_steps
        return np.where(self.carriers == np.arange(len(of_steps)), of_steps, of_copies * of_steps)

    def in_step(self, of_hashed: Floats) -> Floats:
        """Return the largest amounts that one choice of path can move.

        No hash picks a multicast's tree, so all trees may choose alike.
        """
        if not self.of_flows.has_multicast:
            return of_hashed
        is_tree = self.is_left_to_hash & (self.of_flows.streams[self.flows] >= 0)
        return np.where(is_tree, _ANY_NUMBER * of_hashed, of_hashed)

    def summed(self, of_steps: Floats) -> Floats:
        """Return the sum at each queue."""
        links, queues = self.of_links.shape
        return np.bincount(self.places, of_steps, links * queues).reshape(links, queues).astype(np.float64)

    def largest(self, of_steps: Floats) -> Floats:
        """Return the largest at each queue, or 0."""
        found = np.zeros(self.of_links.shape)
        np.maximum.at(found.ravel(), self.places, of_steps)
        return found

    def at_steps(self, of_queues: NDArray[Any]) -> NDArray[Any]:
        return of_queues.ravel()[self.places]

    def surely(self, of_steps: Floats) -> Floats:
        """Return the sum for a split flow's average packet, and for any other flow on its best path."""
        is_split = self.of_flows.is_split[self.table.flows]
        return np.where(is_split, self.table.mean(of_steps), self.table.least(of_steps))
