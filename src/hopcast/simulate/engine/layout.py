"""A network as the flat arrays that the compiled loops read."""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.errors import HopcastError
from hopcast.network.link import Link, Marking
from hopcast.network.mechanics import NO_HOLDING, WEIGHTLESS_CORE
from hopcast.network.model import Network
from hopcast.network.schedulers import SCHEDULERS
from hopcast.network.schedulers.engine_state import UNLIMITED, Gates
from hopcast.network.schedulers.gate_times import gate_tables
from hopcast.simulate.engine.copies import Copies
from hopcast.simulate.engine.disciplines import CODES, DISCIPLINES
from hopcast.simulate.engine.disciplines.core import WEIGHTLESS
from hopcast.tables.histogram import PS_PER_S

Records = NDArray[np.void]

# `time_ps` is when the packet reaches the port of its `hop`.
PACKET = np.dtype([("time_ps", "i8"), ("sent_ps", "i8"), ("hop", "u4"), ("bits", "u4")])
# A packet that a watched port has sent. It kept the link busy from `start_ps` until `free_ps`.
SEND = np.dtype([("arrival_ps", "i8"), ("start_ps", "i8"), ("free_ps", "i8"), ("hop", "u4"), ("bits", "u4")])
# A flow has a hop for each link of its path, then one more for its end. `header_bits` is what TCP adds to a
# packet there. The hops of the acknowledgements come after those of all flows, as if of further flows.
# `ahead.py` explains `is_direct`.
HOP = np.dtype([("port", "u4"), ("queue", "u4"), ("flow", "u4"), ("header_bits", "i2"), ("is_direct", "i2")])
# The `port` of a flow's end is the number of ports plus one of these. TCP's `queue` there is its connection.
SINK = 0
TCP_RECEIVER = 1
TCP_SENDER = 2
# A flow of transfers has its hops only so that it can be counted. Its first one starts a transfer.
TRANSFER_START = 3
NOT_SHARED = -1
SHARED_BUFFER = np.dtype([("free_bits", "i8"), ("alpha", "f8")])
# The schedulers' own settings, in SI units.
_SETTINGS = list(dict.fromkeys(key.field for each in SCHEDULERS.values() for key in each.keys if key.field))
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
        ("onward_ps_per_bit", "f8"),  # a delay for each bit; cut-through takes the sending time off here
        ("bucket_ps", "i8"),  # the depth of a token bucket
        ("interval_ps", "f8"),  # the median time between the pickups of a core, or of a link that holds
        ("spread", "f8"),
        ("holds", "i8"),  # whether the link holds packets back after they were sent
        ("pause_ps", "i8"),
        ("between_pauses_ps", "f8"),
        ("books", "i8"),  # whether it can do as in `bookings.py`
        ("admits_itself", "i8"),
        ("shared_buffer", "i8"),  # that of its node, or NOT_SHARED
        ("marks", "i8"),
        ("marks_by_packets", "i8"),
        *((name, "f8") for name in ("mark_low", "mark_high", "mark_probability")),
        *((name, "f8") for name in _SETTINGS),
    ]
)
QUEUE = np.dtype(
    [
        ("ps_per_bit", "f8"),  # at its share of the link, or at its idle slope; 0 beside a shaped queue
        ("quantum_bits", "f8"),
        ("max_packets", "i8"),
        ("max_bits", "i8"),
        ("counted_bits", "i8"),  # at most this much of a new packet has to fit
    ]
)


def discipline_of(link: Link) -> str:
    if link.processing:
        return "core"
    if link.forwarding.burst_s is not None:
        return "token-bucket"
    return link.scheduling.name


def _admission(link: Link, shared_buffer: int) -> tuple[float, ...]:
    admits_itself = DISCIPLINES[discipline_of(link)].admits_itself
    if admits_itself and (link.ecn or shared_buffer != NOT_SHARED):
        raise HopcastError(
            f"measured equipment has no model of ecn or of a shared_buffer, as at link {link.name}"
        )
    ecn = link.ecn or Marking(0, 0)
    return (
        discipline_of(link) == "fifo" and shared_buffer == NOT_SHARED,
        admits_itself,
        shared_buffer,
        bool(link.ecn),
        ecn.counts_packets,
        ecn.low,
        ecn.high,
        ecn.probability,
    )


def _port(
    link: Link, first_queue: int, next_node_delay_s: float, largest_bits: float, shared_buffer: int
) -> tuple[float, ...]:
    """`largest_bits` is the largest frame that it sends."""
    forwarding = link.forwarding
    ps_per_bit = PS_PER_S / link.rate_bps
    bucket_ps = 0
    if forwarding.burst_s is not None:  # it sends in no time, and its discipline keeps it to its rate
        bucket_ps = math.ceil(forwarding.burst_s * PS_PER_S + (largest_bits + link.gap_bits) * ps_per_bit)
        ps_per_bit = 0.0
    onward_ps_per_bit = forwarding.delay_s_per_bit * PS_PER_S - (ps_per_bit if forwarding.cut_through else 0)
    holding = forwarding.holding
    pickups = link.processing or holding
    mechanics = (
        onward_ps_per_bit,
        bucket_ps,
        pickups.median_interval_s * PS_PER_S,
        pickups.spread,
        holding != NO_HOLDING,
        round(holding.pause_s * PS_PER_S),
        holding.between_pauses_s * PS_PER_S,
    )
    framing = (link.least_bits, link.overhead_bits, link.gap_bits, round(link.gap_bits * ps_per_bit))
    onward_ps = round((link.delay_s + next_node_delay_s) * PS_PER_S)
    queues = (first_queue, first_queue + len(link.queues))
    discipline = CODES[discipline_of(link)]
    settings = dict.fromkeys(_SETTINGS, 0.0) | dict(link.scheduler_settings)
    usual = (ps_per_bit, *framing, onward_ps, discipline, *queues, link.loss)
    return *usual, *mechanics, *_admission(link, shared_buffer), *settings.values()


def _largest_frames_bits(network: Network) -> list[float]:
    """By link. Only a token bucket needs it, so the others have 0."""
    largest = [0.0] * len(network.links)
    buckets = {index for index, link in enumerate(network.links) if link.forwarding.burst_s is not None}
    for flow, route in zip(network.flows, network.routes, strict=True):
        for index in buckets.intersection(route):
            largest[index] = max(largest[index], network.links[index].largest_frame_bits(flow))
    for route in network.return_routes.values():
        for index in buckets.intersection(route):
            largest[index] = max(largest[index], network.links[index].acknowledgement_frame_bits)
    return largest


def _queues(link: Link) -> list[tuple[float, ...]]:
    total = sum(queue.weight for queue in link.queues)
    counted_bits = 1 if link.forwarding.takes_any_size else UNLIMITED
    rows: list[tuple[float, ...]] = []
    for number, queue in enumerate(link.queues):
        share = queue.weight / total
        ps_per_bit = PS_PER_S / link.rate_bps / share
        if link.gates or any(link.idle_slopes_bps):
            slope_bps = link.real_idle_slope_bps(number)
            ps_per_bit = PS_PER_S / slope_bps if slope_bps else 0.0
        limits = (queue.buffer_packets or UNLIMITED, int(queue.buffer_bits or UNLIMITED))
        rows.append((ps_per_bit, share * link.quantum_bits, *limits, counted_bits))
    return rows


def _direct_hops(
    hops: Records, ports: Records, first_hops: Ints, first_return_hops: Ints
) -> NDArray[np.bool_]:
    """Return whether each hop is at an end of TCP, or at a port that has one input and a buffer of its own.

    An input is a port, an end of TCP, or another flow's source.
    """
    places = hops["port"].astype(np.int64)
    inputs = np.roll(places, 1)
    starts = np.concatenate([first_hops, first_return_hops])
    inputs[starts] = len(ports) + starts
    pairs = np.unique(np.stack([places, inputs]), axis=1)
    has_one_input = np.bincount(pairs[0], minlength=len(ports))[: len(ports)] == 1
    is_direct = np.zeros(len(ports) + TRANSFER_START, np.bool_)
    is_direct[: len(ports)] = has_one_input & (ports["shared_buffer"] == NOT_SHARED)
    is_direct[[len(ports) + TCP_RECEIVER, len(ports) + TCP_SENDER]] = True
    return is_direct[places]


@dataclass(frozen=True)
class Layout:
    ports: Records
    queues: Records
    hops: Records
    first_hops: Ints
    """Of each flow."""
    first_return_hops: Ints
    """Of each TCP connection's acknowledgements."""
    shared_buffers: Records
    has_transfers: bool
    gates: Gates | None
    copies: Copies | None
    """A network with gates or multicast has both, so that one version of the event loop serves for them."""

    @classmethod
    def of(cls, network: Network) -> "Layout":
        links = network.links
        flows = network.flows
        node_delay_s = network.node_delays_s
        starts = [0, *accumulate(len(link.queues) for link in links)]
        pooling = [node for node in network.nodes if node.shared_buffer_bits]
        pools = {node.name: number for number, node in enumerate(pooling)}
        ports = [
            _port(link, start, node_delay_s[link.target], largest_bits, pools.get(link.source, NOT_SHARED))
            for link, start, largest_bits in zip(links, starts, _largest_frames_bits(network), strict=False)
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
                header_bits = links[port].frames.segment_header if is_tcp else 0
                if links[port].processing and flows[index].core == WEIGHTLESS_CORE:
                    header_bits = WEIGHTLESS
                hops.append((port, queue_at(port, index), index, header_bits))
            if flows[index].transfers:
                hops[firsts[-1]] = (len(ports) + TRANSFER_START, 0, index, 0)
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
        gates = None
        copies = None
        if network.has_gates or network.branches:
            gates = gate_tables(links)
            copies = Copies.of(network, first_hops, len(hops))
        hop_records = np.array([(*hop, False) for hop in hops], HOP)
        port_records = np.array(ports, PORT)
        if connections and not (copies or network.transfer_flows):
            hop_records["is_direct"] = _direct_hops(hop_records, port_records, first_hops, first_return_hops)
        return cls(
            port_records,
            np.array(queues, QUEUE),
            hop_records,
            first_hops,
            first_return_hops,
            np.array([(node.shared_buffer_bits, node.buffer_alpha) for node in pooling], SHARED_BUFFER),
            bool(network.transfer_flows),
            gates,
            copies,
        )

    @property
    def has_tcp(self) -> bool:
        return len(self.first_return_hops) > 0 or self.has_transfers

    @property
    def has_plain_wires(self) -> bool:
        """Whether each link delays all its packets alike, and loses none."""
        return not any(self.ports[field].any() for field in ("loss", "onward_ps_per_bit", "holds"))


def at_least(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A scratch array of at least this length. Its content is not kept."""
    return array if len(array) >= size else np.empty(size * 5 // 4, array.dtype)
