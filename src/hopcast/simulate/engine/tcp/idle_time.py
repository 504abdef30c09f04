"""How long a transfer takes alone on its path, if nothing drops, marks or shapes its segments.

It follows the sender's slow start and the receiver's acknowledgements segment by segment. Each link is a FIFO
queue then, so no events are needed. A transfer that the engine carries alone takes the same picoseconds.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS, SEGMENTS_PER_ACKNOWLEDGEMENT
from hopcast.network.schedulers.engine_state import Engine
from hopcast.network.schedulers.queues import sending_ps
from hopcast.simulate.engine.state import frame_bits_at
from hopcast.simulate.engine.tcp.connection import TcpState, segment_bits


@inlined
def _arrival_ps(engine: Engine, tcp: TcpState, own: np.void, first_hop: int, bits: int, time: int) -> int:
    """Carry one packet from this hop to its end."""
    free_ps = tcp.pool.idle_free_ps
    for number in range(first_hop, first_hop + own["hops"]):
        hop = engine.hops[number]
        port = engine.ports[hop["port"]]
        place = number - own["data_hop"]
        done_ps = max(time, free_ps[place]) + sending_ps(port, frame_bits_at(port, hop, bits))
        free_ps[place] = done_ps + port["gap_ps"]
        time = done_ps + port["onward_ps"]
    return time


@inlined
def idle_times_ps(engine: Engine, tcp: TcpState, own: np.void) -> tuple[int, int]:
    """Return when its first and its last acknowledgement arrive. Its connection must not have sent yet."""
    tcp.pool.idle_free_ps[:] = 0
    answered_ps = tcp.sacks[own["ring_start"] :]  # by segment. The ring is not in use yet
    acknowledged = 0
    time = 0
    first_ps = 0
    last_ps = 0
    for number in range(own["segments"]):
        while number - acknowledged >= min(own["window"] + acknowledged, own["max_window"]):
            acknowledged += SEGMENTS_PER_ACKNOWLEDGEMENT
            time = answered_ps[(acknowledged - 1) & own["ring_mask"]]
        bits = segment_bits(own, number)
        there_ps = _arrival_ps(engine, tcp, own, own["data_hop"], bits, time + own["sender_delay_ps"])
        if (number + 1) % SEGMENTS_PER_ACKNOWLEDGEMENT == 0 or number + 1 == own["segments"]:
            leaves_ps = there_ps + own["receiver_delay_ps"]
            last_ps = _arrival_ps(engine, tcp, own, own["return_hop"], ACKNOWLEDGEMENT_BITS, leaves_ps)
            answered_ps[number & own["ring_mask"]] = last_ps
            first_ps = first_ps or last_ps
    return first_ps, last_ps
