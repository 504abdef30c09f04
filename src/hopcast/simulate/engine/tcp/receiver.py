"""The receiving end. It acknowledges every second segment, and at once around a hole."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS, SEGMENTS_PER_ACKNOWLEDGEMENT
from hopcast.network.random_numbers import uniform
from hopcast.network.schedulers.engine_state import NEVER, Engine, Row
from hopcast.simulate.engine.state import deliver, new_row, put_on_wire
from hopcast.simulate.engine.tcp.connection import Transfers

ACKNOWLEDGEMENT_DELAY_PS = 40 * 10**9


@inlined
def acknowledge(engine: Engine, transfers: Transfers, own: np.void, time: int) -> None:
    """It leaves a little late, at random.

    Exact timing would lock a flow to one phase of a full buffer, and decide by luck which flow loses its
    packets (Floyd and Jacobson, 1992).
    """
    u, own["random"] = uniform(own["random"])
    leaves_ps = time + own["receiver_delay_ps"] + int(u * own["jitter_ps"])
    own["last_acknowledgement_ps"] = max(own["last_acknowledgement_ps"], leaves_ps)
    row = new_row(engine, own["return_hop"], ACKNOWLEDGEMENT_BITS, time, own["last_acknowledgement_ps"])
    header = transfers.headers[row]
    header["number"] = own["expected"]
    header["sacks"] = own["sacks_written"]
    header["echo_ps"] = own["echo_ps"]
    own["unacknowledged"] = 0
    now = engine.port_states[own["receiver_leaf"]]
    now["free_ps"] = NEVER
    put_on_wire(engine, now, row)


@inlined
def take_segment(engine: Engine, transfers: Transfers, own: np.void, row: Row, time: int) -> None:
    number = transfers.headers[row]["number"]
    if own["unacknowledged"] == 0:
        own["echo_ps"] = engine.pool[row]["sent_ps"]
    deliver(engine, row)
    start = own["ring_start"]
    mask = own["ring_mask"]
    is_in_order = number == own["expected"] and own["received"] == own["expected"]
    if number == own["expected"]:
        own["received"] += 1
        own["expected"] += 1
        while transfers.arrived[start + (own["expected"] & mask)]:
            transfers.arrived[start + (own["expected"] & mask)] = False
            own["expected"] += 1
    elif number > own["expected"] and not transfers.arrived[start + (number & mask)]:
        own["received"] += 1
        transfers.arrived[start + (number & mask)] = True
        transfers.sacks[start + (own["sacks_written"] & mask)] = number
        own["sacks_written"] += 1
    own["unacknowledged"] += 1
    if is_in_order and own["unacknowledged"] < SEGMENTS_PER_ACKNOWLEDGEMENT:
        engine.port_states[own["receiver_leaf"]]["free_ps"] = time + ACKNOWLEDGEMENT_DELAY_PS
    else:
        acknowledge(engine, transfers, own, time)
