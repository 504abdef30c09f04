"""A network as the flat arrays that the compiled loops read."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.network.model import Link, Network
from hopcast.tables.histogram import PS_PER_S

Records = NDArray[np.void]

# `time_ps` is when the packet reaches the port of its `hop`.
PACKET = np.dtype([("time_ps", "i8"), ("sent_ps", "i8"), ("hop", "u4"), ("bits", "u4")])
# A flow has a hop for each link of its path, then one more for its end. `header_bits` is what TCP adds to a
# packet there. The hops of the acknowledgements come after those of all flows, as if of further flows.
HOP = np.dtype([("port", "u4"), ("queue", "u4"), ("flow", "u4"), ("header_bits", "i4")])
# The `port` of a flow's end is the number of ports plus one of these. TCP's `queue` there is its connection.
SINK = 0
TCP_RECEIVER = 1
TCP_SENDER = 2
PORT = np.dtype(
    [
        ("ps_per_bit", "f8"),
        ("least_bits", "i8"),  # a smaller packet is padded
        ("overhead_bits", "i8"),
        ("gap_bits", "i8"),
        ("gap_ps", "i8"),
        ("onward_ps", "i8"),  # propagation, and the delay of the next node
        ("discipline", "i8"),
        ("first_queue", "u8"),
        ("end_queue", "u8"),
        ("loss", "f8"),
    ]
)
QUEUE = np.dtype(
    [
        ("ps_per_bit", "f8"),  # at its share of the link, or at its idle slope; 0 beside a shaped queue
        ("quantum_bits", "f8"),
        ("max_packets", "i8"),
        ("max_bits", "i8"),
    ]
)
# A discipline's code is its place here. `disciplines/__init__.py` has their modules.
DISCIPLINES = ("fifo", "sp", "drr", "wfq", "virtual-clock", "credit-based", "fq-codel")
UNLIMITED = 2**62


def discipline_of(link: Link) -> str:
    return "credit-based" if any(link.idle_slopes_bps) else link.scheduler


def _port(link: Link, first_queue: int, next_node_delay_s: float) -> tuple[float, ...]:
    ps_per_bit = PS_PER_S / link.rate_bps
    framing = (link.least_bits, link.overhead_bits, link.gap_bits, round(link.gap_bits * ps_per_bit))
    onward_ps = round((link.delay_s + next_node_delay_s) * PS_PER_S)
    queues = (first_queue, first_queue + len(link.queues))
    return ps_per_bit, *framing, onward_ps, DISCIPLINES.index(discipline_of(link)), *queues, link.loss


def _queues(link: Link) -> list[tuple[float, ...]]:
    total = sum(queue.weight for queue in link.queues)
    rows: list[tuple[float, ...]] = []
    for number, queue in enumerate(link.queues):
        share = queue.weight / total
        ps_per_bit = PS_PER_S / link.rate_bps / share
        if any(link.idle_slopes_bps):
            is_shaped = link.idle_slopes_bps[number] > 0
            ps_per_bit = PS_PER_S / link.rate_bps / link.most_share(number) if is_shaped else 0.0
        limits = (queue.buffer_packets or UNLIMITED, int(queue.buffer_bits or UNLIMITED))
        rows.append((ps_per_bit, share * link.quantum_bits, *limits))
    return rows


@dataclass(frozen=True)
class Layout:
    ports: Records
    queues: Records
    hops: Records
    first_hops: Ints
    """Of each flow."""
    first_return_hops: Ints
    """Of each TCP connection's acknowledgements."""

    @classmethod
    def of(cls, network: Network) -> "Layout":
        links = network.links
        flows = network.flows
        node_delay_s = network.node_delays_s
        starts = [0, *accumulate(len(link.queues) for link in links)]
        ports = [
            _port(link, start, node_delay_s[link.target]) for link, start in zip(links, starts, strict=False)
        ]
        queues = [row for link in links for row in _queues(link)]
        connections = {index: number for number, index in enumerate(network.return_routes)}

        def queue_at(port: int, index: int) -> int:
            return starts[port] + (links[port].queue_of(flows[index].traffic_class) or 0)

        hops: list[tuple[int, int, int, int]] = []
        firsts = []
        for index, route in enumerate(network.routes):
            firsts.append(len(hops))
            is_tcp = index in connections
            for port in route:
                hops.append(
                    (port, queue_at(port, index), index, links[port].frames.segment_header if is_tcp else 0)
                )
            hops.append(
                (len(ports) + (TCP_RECEIVER if is_tcp else SINK), connections.get(index, 0), index, 0)
            )
        for index, route in network.return_routes.items():
            number = len(firsts)
            firsts.append(len(hops))
            for port in route:
                hops.append((port, queue_at(port, index), number, links[port].frames.acknowledgement_header))
            hops.append((len(ports) + TCP_SENDER, connections[index], number, 0))
        first_hops, first_return_hops = np.split(np.array(firsts, np.int64), [len(flows)])
        return cls(
            np.array(ports, PORT), np.array(queues, QUEUE), np.array(hops, HOP), first_hops, first_return_hops
        )

    @property
    def has_tcp(self) -> bool:
        return len(self.first_return_hops) > 0


def at_least(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A scratch array of at least this length. Its content is not kept."""
    return array if len(array) >= size else np.empty(size * 5 // 4, array.dtype)
