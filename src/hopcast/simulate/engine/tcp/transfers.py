"""A finite transfer's connection, from its start to its last acknowledgement.

It takes a free slot of the pool and a ring, and writes its path into that slot's hops. It gives both back
once none of its packets is left in the network. So the memory follows the transfers that are under way.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers import fq_codel
from hopcast.network.schedulers.engine_state import NEVER, Engine, Row, release
from hopcast.network.transfer_routes import NO_LINK
from hopcast.simulate.engine.layout import TCP_RECEIVER, TCP_SENDER
from hopcast.simulate.engine.tcp import sender
from hopcast.simulate.engine.tcp.connection import NO_SLOT, TcpState
from hopcast.simulate.engine.tcp.idle_time import idle_times_ps


@inlined
def has_room_for(tcp: TcpState, start: np.void) -> bool:
    pool = tcp.pool
    has_ring = pool.free_rings[start["ring_bits"]] != NO_SLOT
    has_ring |= pool.totals[0]["ring_slots"] + (1 << start["ring_bits"]) <= len(tcp.scoreboard)
    return has_ring and pool.totals[0]["free_slot"] != NO_SLOT


@inlined
def _take_ring(tcp: TcpState, own: np.void, ring_bits: int) -> None:
    """The free rings of one size form a list, through the first entry of each one's `sacks`."""
    pool = tcp.pool
    own["ring_bits"] = ring_bits
    own["ring_mask"] = (1 << ring_bits) - 1
    own["ring_start"] = pool.free_rings[ring_bits]
    if own["ring_start"] == NO_SLOT:
        own["ring_start"] = pool.totals[0]["ring_slots"]
        pool.totals[0]["ring_slots"] += 1 << ring_bits
    else:
        pool.free_rings[ring_bits] = tcp.sacks[own["ring_start"]]


@inlined
def _write_hop(engine: Engine, number: int, port: int, queue: int, flow: int, header_bits: int) -> None:
    hop = engine.hops[number]
    hop["port"] = port
    hop["queue"] = queue
    hop["flow"] = flow
    hop["header_bits"] = header_bits


@inlined
def _write_path(engine: Engine, tcp: TcpState, own: np.void, slot: int, start: int) -> None:
    pool = tcp.pool
    path = pool.paths[start]
    queues = pool.queues[own["queue_row"]]
    hops = 0
    while hops < len(path) and path[hops] != NO_LINK:
        hops += 1
    own["hops"] = hops
    own["data_hop"] = len(engine.hops) - (len(tcp.connections) - slot) * len(pool.idle_free_ps)
    own["return_hop"] = own["data_hop"] + hops + 1
    no_flow = len(tcp.sent)
    for hop in range(hops):
        link = pool.links[path[hop]]
        _write_hop(
            engine, own["data_hop"] + hop, path[hop], queues[path[hop]], own["flow"], link["segment_header"]
        )
        back = link["reverse"]
        header_bits = pool.links[back]["acknowledgement_header"]
        _write_hop(engine, own["return_hop"] + hops - 1 - hop, back, queues[back], no_flow, header_bits)
        own["jitter_ps"] = max(own["jitter_ps"], own["segment_bits"] * engine.ports[path[hop]]["ps_per_bit"])
    _write_hop(engine, own["data_hop"] + hops, len(engine.ports) + TCP_RECEIVER, slot, own["flow"], 0)
    _write_hop(engine, own["return_hop"] + hops, len(engine.ports) + TCP_SENDER, slot, no_flow, 0)
    own["sender_delay_ps"] = pool.links[path[0]]["source_delay_ps"]
    own["receiver_delay_ps"] = pool.links[pool.links[path[hops - 1]]["reverse"]]["source_delay_ps"]


@inlined
def open_connection(engine: Engine, tcp: TcpState, row: Row, time: int) -> int:
    """`row` stands for a start, whose number is its `sent_ps`. Returns the sender's leaf, which is due."""
    pool = tcp.pool
    number = engine.pool[row]["sent_ps"]
    release(engine, row)
    start = pool.starts[number]
    slot = pool.totals[0]["free_slot"]
    pool.totals[0]["free_slot"] = tcp.connections[slot]["next_free"]
    tcp.connections[slot] = pool.templates[start["template"]]
    own = tcp.connections[slot]
    own["sender_leaf"] = len(engine.ports) + 2 * slot
    own["receiver_leaf"] = own["sender_leaf"] + 1
    own["random"] = start["random"]
    own["start_ps"] = time
    own["size_bits"] = start["size_bits"]
    own["segments"] = start["segments"]
    payload_bits = own["segment_bits"] - own["headers_bits"]
    own["last_segment_bits"] = start["size_bits"] - (own["segments"] - 1) * payload_bits + own["headers_bits"]
    _take_ring(tcp, own, start["ring_bits"])
    _write_path(engine, tcp, own, slot, number)
    round_trip_ps, own["idle_ps"] = idle_times_ps(engine, tcp, own)
    sender.time_round_trip(own, float(round_trip_ps))  # its connection is open already
    engine.port_states[own["sender_leaf"]]["free_ps"] = time
    return own["sender_leaf"]


@inlined
def _note(engine: Engine, tcp: TcpState, own: np.void, time: int) -> None:
    """Write a transfer into the list of those that have ended."""
    totals = tcp.pool.totals[0]
    ended = tcp.pool.ended[totals["ended"]]
    totals["ended"] += 1
    ended["flow"] = own["flow"]
    ended["start_ps"] = own["start_ps"]
    ended["size_bits"] = own["size_bits"]
    ended["completion_ps"] = time - own["start_ps"]
    ended["idle_ps"] = own["idle_ps"]
    ended["first_link"] = engine.hops[own["data_hop"]]["port"]
    ended["last_link"] = engine.hops[own["data_hop"] + own["hops"] - 1]["port"]
    own["is_under_way"] = False


@inlined
def finish(engine: Engine, tcp: TcpState, own: np.void, time: int) -> None:
    """All its segments are acknowledged. Close its connection, or look again after a round trip."""
    if own["is_under_way"]:
        _note(engine, tcp, own, time)
    now = engine.port_states[own["sender_leaf"]]
    end_hop = own["return_hop"] + own["hops"]
    dropped = 0
    for hop in range(own["data_hop"], end_hop):
        dropped += engine.dropped[hop]
    if own["unreceived_packets"] > dropped:
        now["free_ps"] = time + int(own["smoothed_rtt_ps"]) + 1
        return
    now["free_ps"] = NEVER
    for hop in range(own["data_hop"], end_hop):
        if hop < own["return_hop"]:
            engine.dropped[own["flows_first_hop"]] += engine.dropped[hop]
        engine.dropped[hop] = 0
        if len(engine.flow_queues):
            fq_codel.forget(engine, hop)
    pool = tcp.pool
    tcp.sacks[own["ring_start"]] = pool.free_rings[own["ring_bits"]]
    pool.free_rings[own["ring_bits"]] = own["ring_start"]
    own["next_free"] = pool.totals[0]["free_slot"]
    pool.totals[0]["free_slot"] = (own["sender_leaf"] - len(engine.ports)) // 2
