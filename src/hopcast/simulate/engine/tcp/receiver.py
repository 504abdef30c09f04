"""The receiving end. It acknowledges every second segment.

It does so at once around a hole, when the marks begin or end, and if the sender asks: for a transfer's last
segment, and after a cut of the window, which might leave a single segment waiting for its second.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS, SEGMENTS_PER_ACKNOWLEDGEMENT
from hopcast.network.random_numbers import uniform
from hopcast.network.schedulers.engine_state import NEVER, Engine, Row
from hopcast.simulate.engine.ahead import leave_end
from hopcast.simulate.engine.state import deliver, new_row
from hopcast.simulate.engine.tcp.connection import TcpState, ring_slot

ACKNOWLEDGEMENT_DELAY_PS = 40 * 10**9


@inlined
def _has_met_full_port(engine: Engine, own: np.void) -> bool:
    last_full_ps = 0
    for hop in range(own["data_hop"], own["data_hop"] + own["hops"]):
        last_full_ps = max(last_full_ps, engine.port_states[engine.hops[hop]["port"]]["last_full_ps"])
    return last_full_ps > own["start_ps"]


@inlined
def acknowledge(engine: Engine, tcp: TcpState, own: np.void, time: int) -> None:
    """It leaves a little late, at random.

    Exact timing would lock a flow to one phase of a full buffer, and decide by luck which flow loses its
    packets (Floyd and Jacobson, 1992). A finite transfer keeps exact time until a port on its path is full,
    so that alone it has a slowdown of exactly 1.
    """
    leaves_ps = time + own["receiver_delay_ps"]
    if own["segments"] == NEVER or _has_met_full_port(engine, own):
        u, own["random"] = uniform(own["random"])
        leaves_ps += int(u * own["jitter_ps"])
    own["last_acknowledgement_ps"] = max(own["last_acknowledgement_ps"], leaves_ps)
    row = new_row(engine, own["return_hop"], ACKNOWLEDGEMENT_BITS, time, own["last_acknowledgement_ps"])
    header = tcp.headers[row]
    header["number"] = own["expected"]
    header["sending"] = own["echoed_sending"]
    header["sacks"] = own["sacks_written"]
    header["echo_ps"] = own["echo_ps"]
    header["echoes_mark"] = own["sees_marks"]
    own["unreceived_packets"] += 1
    own["unacknowledged"] = 0
    now = engine.port_states[own["receiver_leaf"]]
    now["free_ps"] = NEVER
    leave_end(engine, now, row)


@inlined
def take_segment(engine: Engine, tcp: TcpState, own: np.void, row: Row, time: int) -> None:
    header = tcp.headers[row]
    number = header["number"]
    sending = header["sending"]
    is_marked = header["is_marked"]
    has_mark_changed = is_marked != own["sees_marks"]
    is_in_order = number == own["expected"] and own["received"] == own["expected"]
    may_wait = is_in_order and not (has_mark_changed or header["is_urgent"])
    sent_ps = engine.pool[row]["sent_ps"]
    payload_bits = engine.pool[row]["bits"] - own["headers_bits"]
    deliver(engine, row)
    own["unreceived_packets"] -= 1
    if has_mark_changed and own["unacknowledged"]:  # the segment before it keeps its own mark
        acknowledge(engine, tcp, own, time)
    own["sees_marks"] = is_marked
    own["echoed_sending"] = sending
    if own["unacknowledged"] == 0:
        own["echo_ps"] = sent_ps
    if number == own["expected"]:
        own["received"] += 1
        tcp.received_bits[own["flow"]] += payload_bits
        own["expected"] += 1
        while tcp.arrived[ring_slot(own, own["expected"])]:
            tcp.arrived[ring_slot(own, own["expected"])] = False
            own["expected"] += 1
    elif number > own["expected"] and not tcp.arrived[ring_slot(own, number)]:
        own["received"] += 1
        tcp.received_bits[own["flow"]] += payload_bits
        tcp.arrived[ring_slot(own, number)] = True
        tcp.sacks[ring_slot(own, own["sacks_written"])] = number
        own["sacks_written"] += 1
    own["unacknowledged"] += 1
    if may_wait and own["unacknowledged"] < SEGMENTS_PER_ACKNOWLEDGEMENT:
        engine.port_states[own["receiver_leaf"]]["free_ps"] = time + ACKNOWLEDGEMENT_DELAY_PS
    else:
        acknowledge(engine, tcp, own, time)
