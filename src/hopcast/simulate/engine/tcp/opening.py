"""TCP's state at the start of a run: a connection for each bulk flow, and a pool for the transfers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.base.seeds import stream
from hopcast.network.model import Network
from hopcast.network.schedulers.engine_state import NEVER
from hopcast.network.tcp_load import (
    most_segments_per_s,
    payload_bits,
    round_trip_s,
    slowest_segment_s,
    stops_of,
)
from hopcast.network.traffic import Tcp, Transfers
from hopcast.network.traffic.tcp import LINUX_MIN_RTO_S
from hopcast.simulate.engine.layout import Layout, Records
from hopcast.simulate.engine.tcp import rings
from hopcast.simulate.engine.tcp.connection import (
    CONGESTION_CONTROLS,
    CONNECTION,
    ENDED,
    HEADER,
    LINK,
    NO_SLOT,
    POOL_TOTALS,
    START,
    ConnectionPool,
    TcpState,
)
from hopcast.tables.histogram import PS_PER_S

INITIAL_WINDOW = 10
FIRST_TIME_OUT_PS = 10**12
# A connection's receive window is this many times all that its path can hold.
_RING_PER_PATH = 4
_LARGEST_RING_BITS = 22
# A bulk flow's rings start at as many times its fair share of that, but with at least this many slots.
_LEAST_RING_SLOTS = 64


def _ring_slots_for(segments: float) -> int:
    """Return the size of the rings for a path that can hold this many segments."""
    wanted = min(_RING_PER_PATH * (segments + 256), 1 << _LARGEST_RING_BITS)
    return 1 << min(int(wanted).bit_length(), _LARGEST_RING_BITS)


def _first_ring_slots_for(segments: float) -> int:
    return max(1 << int(_RING_PER_PATH * segments).bit_length(), _LEAST_RING_SLOTS)


def _full_round_trip_s(network: Network, index: int) -> float:
    """Return a bulk flow's round trip when all its buffers are full."""
    longest_s = round_trip_s(network, index)
    for (link, queue), busy_s, is_data in stops_of(network, index):
        buffer = network.links[link].queues[queue]
        rate_bps = network.links[link].rate_bps
        # A packet on the way back may be as large as a segment.
        packet_s = busy_s if is_data else network.flows[index].packet_size_bits / rate_bps
        longest_s += (buffer.buffer_packets or 0) * packet_s + (buffer.buffer_bits or 0) / rate_bps
    return longest_s


def _new_connections(network: Network, flows: list[int]) -> Records:
    """Return what bulk flows and transfers have in common."""
    connections = np.zeros(len(flows), CONNECTION)
    for own, index in zip(connections, flows, strict=True):
        flow = network.flows[index]
        assert isinstance(flow.traffic, Tcp | Transfers)
        own["flow"] = index
        own["segment_bits"] = flow.largest_bits
        own["headers_bits"] = flow.largest_bits - payload_bits(network, index)
        own["congestion_control"] = CONGESTION_CONTROLS.index(flow.traffic.congestion_control)
    connections["segments"] = NEVER
    connections["reorder_ps"] = NEVER
    connections["window"] = INITIAL_WINDOW
    connections["threshold"] = np.inf
    connections["least_rtt_ps"] = np.inf
    connections["min_rto_ps"] = LINUX_MIN_RTO_S * PS_PER_S
    connections["rto_ps"] = FIRST_TIME_OUT_PS
    connections["time_out_ps"] = NEVER
    connections["epoch_ps"] = NEVER
    connections["marked_share"] = 1.0
    return connections


def _bulk_connections(
    network: Network, layout: Layout, seed: int, latest_starts_s: Mapping[int, float]
) -> Records:
    connections = _new_connections(network, list(network.return_routes))
    node_delay_s = network.node_delays_s
    slots = 0
    for number, (own, index) in enumerate(zip(connections, network.return_routes, strict=True)):
        flow = network.flows[index]
        rng = stream(seed, "traffic", network.name, flow.name)
        own["data_hop"] = layout.first_hops[index]
        own["return_hop"] = layout.first_return_hops[number]
        own["sender_leaf"] = len(layout.ports) + 2 * number
        own["receiver_leaf"] = own["sender_leaf"] + 1
        own["sender_delay_ps"] = round(node_delay_s[flow.path[0]] * PS_PER_S)
        own["receiver_delay_ps"] = round(node_delay_s[flow.path[-1]] * PS_PER_S)
        own["ring_start"] = slots
        segment_s = slowest_segment_s(network, index)
        full_s = _full_round_trip_s(network, index)
        own["max_window"] = (
            _ring_slots_for(full_s * min(most_segments_per_s(network, index), 1 / segment_s)) - 1
        )
        own["ring_mask"] = min(_first_ring_slots_for(full_s * flow.packets_per_s) - 1, int(own["max_window"]))
        slots += own["ring_mask"] + 1
        own["application_gap_ps"] = PS_PER_S / most_segments_per_s(network, index)
        own["application_due_ps"] = (
            rng.uniform(0, max(latest_starts_s[index], round_trip_s(network, index))) * PS_PER_S
        )
        own["random"] = rng.integers(2**63)
        own["jitter_ps"] = segment_s * PS_PER_S
    return connections


@dataclass(frozen=True)
class TransferTables:
    """What the transfers of all runs of a network are opened from. `ConnectionPool` explains the arrays."""

    templates: Records
    links: Records
    queues: Ints
    most_hops: int

    @classmethod
    def of(cls, network: Network, layout: Layout) -> "TransferTables":
        flows = network.transfer_flows
        if not flows:
            return cls(np.zeros(0, CONNECTION), np.zeros(0, LINK), np.zeros((0, 0), np.int64), 0)
        routes = network.transfer_routes
        of_classes = {flow.traffic_class: flow for flow in flows.values()}
        queues = [
            layout.ports["first_queue"].astype(np.int64) + routes.queues(each) for each in of_classes.values()
        ]
        links = [
            (
                reverse,
                link.frames.segment_header,
                link.frames.acknowledgement_header,
                round(network.node_delays_s[link.source] * PS_PER_S),
            )
            for link, reverse in zip(network.links, routes.reverses, strict=True)
        ]
        held_s = network.buffers_s() + [
            link.delay_s + network.node_delays_s[link.target] for link in network.links
        ]
        rates_bps = np.array([link.rate_bps for link in network.links])
        templates = _new_connections(network, list(flows))
        templates["is_under_way"] = True
        for own, (index, flow) in zip(templates, flows.items(), strict=True):
            assert flow.transfers
            own["flows_first_hop"] = layout.first_hops[index]
            own["queue_row"] = list(of_classes).index(flow.traffic_class)
            own["min_rto_ps"] = flow.transfers.min_rto_s * PS_PER_S
            taken = routes.links_of(index)
            on_path_bits = 2 * routes.most_hops * held_s[taken].max() * rates_bps[taken].max()
            own["max_window"] = _ring_slots_for(on_path_bits / flow.packet_size_bits) - 1
            if bits := flow.transfers.max_window_bits:
                own["max_window"] = min(own["max_window"], math.ceil(bits / payload_bits(network, index)))
            if bits := flow.transfers.initial_window_bits:
                own["window"] = math.ceil(bits / payload_bits(network, index))
            own["window"] = min(own["window"], own["max_window"])
        return cls(templates, np.array(links, LINK), np.array(queues), routes.most_hops)

    def empty_pool(self) -> ConnectionPool:
        totals = np.zeros(1, POOL_TOTALS)
        totals["free_slot"] = NO_SLOT
        return ConnectionPool(
            templates=self.templates,
            links=self.links,
            queues=self.queues,
            starts=np.zeros(0, START),
            paths=np.zeros((0, self.most_hops), np.int64),
            ended=np.zeros(0, ENDED),
            free_rings=np.full(_LARGEST_RING_BITS + 1, NO_SLOT),
            idle_free_ps=np.zeros(2 * (self.most_hops + 1), np.int64),
            totals=totals,
        )


def new_tcp_state(
    network: Network, layout: Layout, tables: TransferTables, seed: int, latest_starts_s: Mapping[int, float]
) -> TcpState:
    """Each bulk flow starts at a random time: within its first round trip, or up to its latest start."""
    connections = _bulk_connections(network, layout, seed, latest_starts_s)
    tcp = TcpState(
        connections=connections,
        headers=np.zeros(0, HEADER),
        scoreboard=np.zeros(0, np.uint8),
        sendings=np.zeros(0, np.int64),
        arrived=np.zeros(0, np.bool_),
        sacks=np.zeros(0, np.int64),
        sent=np.zeros(len(network.flows), np.int64),
        received_bits=np.zeros(len(network.flows), np.int64),
        pool=tables.empty_pool(),
    )
    slots = int((connections["ring_mask"] + 1).sum())
    rings.make_room(tcp, slots)
    tcp.pool.totals["ring_slots"] = slots
    return tcp
