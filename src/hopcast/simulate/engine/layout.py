"""A network as the flat arrays that the compiled loops read."""

import platform
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import llvmlite.binding
import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.network.model import Network
from hopcast.tables.histogram import PS_PER_S

Records = NDArray[np.void]

# `time_ps` is when the packet reaches the port of its `hop`.
PACKET = np.dtype([("time_ps", "i8"), ("sent_ps", "i8"), ("hop", "u4"), ("bits", "u4")])
# A flow has a hop for each link of its path, then one more whose port is the number of ports: the sink.
HOP = np.dtype([("port", "u4"), ("queue", "u4"), ("flow", "u4")])
PORT = np.dtype(
    [
        ("ps_per_bit", "f8"),
        ("least_bits", "i8"),  # a smaller packet is padded
        ("overhead_bits", "i8"),
        ("gap_bits", "i8"),
        ("gap_ps", "i8"),
        ("onward_ps", "i8"),  # propagation, and the delay of the next node
        ("scheduler", "i8"),
        ("first_queue", "u8"),
        ("end_queue", "u8"),
    ]
)
# A queue's `ps_per_bit` is at its share of the link.
QUEUE = np.dtype([("ps_per_bit", "f8"), ("quantum_bits", "f8"), ("max_packets", "i8"), ("max_bits", "i8")])
SCHEDULERS = ("fifo", "sp", "drr", "wfq", "virtual-clock")
UNLIMITED = 2**62


@dataclass(frozen=True)
class Layout:
    ports: Records
    queues: Records
    hops: Records
    first_hops: Ints

    @classmethod
    def of(cls, network: Network) -> "Layout":
        node_delay_s = {node.name: node.delay_s for node in network.nodes}
        starts = [0, *accumulate(len(link.queues) for link in network.links)]
        ports = []
        queues = []
        hops = []
        for index, link in enumerate(network.links):
            ps_per_bit = PS_PER_S / link.rate_bps
            onward_ps = round((link.delay_s + node_delay_s[link.target]) * PS_PER_S)
            framing = (link.least_bits, link.overhead_bits, link.gap_bits, round(link.gap_bits * ps_per_bit))
            scheduler = SCHEDULERS.index(link.scheduler)
            ports.append((ps_per_bit, *framing, onward_ps, scheduler, starts[index], starts[index + 1]))
            total = sum(queue.weight for queue in link.queues)
            for queue in link.queues:
                share = queue.weight / total
                limits = (queue.buffer_packets or UNLIMITED, int(queue.buffer_bits or UNLIMITED))
                queues.append((ps_per_bit / share, share * link.quantum_bits, *limits))
        for index, (flow, route) in enumerate(zip(network.flows, network.routes, strict=True)):
            for port in route:
                hops.append(
                    (port, starts[port] + (network.links[port].queue_of(flow.traffic_class) or 0), index)
                )
            hops.append((len(ports), 0, index))
        first_hops = np.cumsum([0, *(flow.hops + 1 for flow in network.flows)])[:-1]
        return cls(np.array(ports, PORT), np.array(queues, QUEUE), np.array(hops, HOP), first_hops)


def at_least(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A scratch array of at least this length. Its content is not kept."""
    return array if len(array) >= size else np.empty(size * 5 // 4, array.dtype)


# LLVM turns a loop's max() into a branch, which queues make unpredictable. This keeps it a conditional move.
if platform.machine() in ("x86_64", "AMD64"):
    llvmlite.binding.set_option("hopcast", "-x86-cmov-converter=false")
