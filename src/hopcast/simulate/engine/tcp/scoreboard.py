"""What a sender knows of each segment that it has sent (RFC 6675), and how many are in the network.

As in RACK (RFC 8985), a segment is lost if one that was sent after it has arrived.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.simulate.engine.tcp.connection import TcpState, ring_slot

IN_FLIGHT = 0
LOST = 1
RESENT = 2
SACKED = 3
NO_SEGMENT = -1


@inlined
def _settle(tcp: TcpState, own: np.void, number: int, new_state: int) -> int:
    """Note that a segment has arrived. Returns 1 if that is news."""
    state = tcp.scoreboard[ring_slot(own, number)]
    tcp.scoreboard[ring_slot(own, number)] = new_state
    if state in (IN_FLIGHT, RESENT):
        own["pipe"] -= 1
    return 0 if state == SACKED else 1


@inlined
def note_sending(tcp: TcpState, own: np.void, number: int) -> int:
    own["sendings"] += 1
    tcp.sendings[ring_slot(own, number)] = own["sendings"]
    return own["sendings"]


@inlined
def update(tcp: TcpState, own: np.void, header: np.void) -> int:
    """Take an acknowledgement in. Returns how many more segments it shows to have arrived."""
    delivered = 0
    for position in range(own["sacks_read"], header["sacks"]):
        number = tcp.sacks[ring_slot(own, position)]
        delivered += _settle(tcp, own, number, SACKED)
    own["sacks_read"] = header["sacks"]
    for number in range(own["oldest"], header["number"]):
        delivered += _settle(tcp, own, number, IN_FLIGHT)  # which its slot's next segment will be
    own["oldest"] = header["number"]
    own["next_lost"] = max(own["next_lost"], own["oldest"])
    own["judged"] = max(own["judged"], own["oldest"])
    own["arrived_sending"] = header["sending"]
    return delivered


@inlined
def out_of_flight(own: np.void) -> int:
    """Return how many segments have arrived beyond a hole, or wait for their retransmission."""
    return own["next_new"] - own["oldest"] - own["pipe"]


@inlined
def _is_overtaken(tcp: TcpState, own: np.void, number: int) -> bool:
    return tcp.sendings[ring_slot(own, number)] < own["arrived_sending"]


@inlined
def _lose_if_overtaken(tcp: TcpState, own: np.void, number: int) -> None:
    if tcp.scoreboard[ring_slot(own, number)] in (IN_FLIGHT, RESENT) and _is_overtaken(tcp, own, number):
        tcp.scoreboard[ring_slot(own, number)] = LOST
        own["pipe"] -= 1


@inlined
def lose_overtaken(tcp: TcpState, own: np.void) -> None:
    """The retransmissions are searched only once the oldest is lost, so about once in a round trip."""
    if tcp.scoreboard[ring_slot(own, own["oldest"])] == RESENT and _is_overtaken(tcp, own, own["oldest"]):
        for number in range(own["oldest"], own["judged"]):
            _lose_if_overtaken(tcp, own, number)
        own["next_lost"] = own["oldest"]
    while own["judged"] < own["next_new"] and _is_overtaken(tcp, own, own["judged"]):
        _lose_if_overtaken(tcp, own, own["judged"])
        own["judged"] += 1


@inlined
def is_oldest_lost(own: np.void) -> bool:
    return own["oldest"] < own["judged"]


@inlined
def lose_all(tcp: TcpState, own: np.void) -> None:
    """After a time-out, all that has not arrived counts as lost."""
    for number in range(own["oldest"], own["next_new"]):
        if tcp.scoreboard[ring_slot(own, number)] != SACKED:
            tcp.scoreboard[ring_slot(own, number)] = LOST
    own["pipe"] = 0
    own["next_lost"] = own["oldest"]
    own["judged"] = own["next_new"]


@inlined
def take_lost(tcp: TcpState, own: np.void) -> int:
    """The first segment that waits for its retransmission, or `NO_SEGMENT`."""
    while own["next_lost"] < own["judged"]:
        number = own["next_lost"]
        own["next_lost"] += 1
        if tcp.scoreboard[ring_slot(own, number)] == LOST:
            tcp.scoreboard[ring_slot(own, number)] = RESENT
            return number
    return NO_SEGMENT
