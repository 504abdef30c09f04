"""What a sender knows of each segment that it has sent (RFC 6675), and how many are in the network."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NEVER
from hopcast.simulate.engine.tcp.connection import TcpState

IN_FLIGHT = 0
LOST = 1
RESENT = 2
SACKED = 3
NO_SEGMENT = -1


@inlined
def _slot(own: np.void, number: int) -> int:
    return own["ring_start"] + (number & own["ring_mask"])


@inlined
def _settle(tcp: TcpState, own: np.void, number: int, new_state: int) -> int:
    """Note that a segment has arrived. Returns 1 if that is news."""
    state = tcp.scoreboard[_slot(own, number)]
    tcp.scoreboard[_slot(own, number)] = new_state
    if state in (IN_FLIGHT, RESENT):
        own["pipe"] -= 1
    return 0 if state == SACKED else 1


@inlined
def _rank_sack(own: np.void, number: int) -> None:
    highest = own["highest_sacked"]
    for place in range(len(highest)):
        if number > highest[place]:
            number, highest[place] = highest[place], number


@inlined
def _lose_resent(tcp: TcpState, own: np.void) -> None:
    """A later segment has overtaken all retransmissions, so those that have not arrived are lost again."""
    for number in range(own["oldest"], own["next_lost"]):
        if tcp.scoreboard[_slot(own, number)] == RESENT:
            tcp.scoreboard[_slot(own, number)] = LOST
            own["pipe"] -= 1
    own["next_lost"] = own["oldest"]
    own["after_resent"] = NEVER


@inlined
def update(tcp: TcpState, own: np.void, header: np.void) -> int:
    """Take an acknowledgement in. Returns how many more segments it shows to have arrived.

    A segment counts as lost once three later ones have arrived, and a retransmission once one has.
    """
    delivered = 0
    for position in range(own["sacks_read"], header["sacks"]):
        number = tcp.sacks[_slot(own, position)]
        delivered += _settle(tcp, own, number, SACKED)
        _rank_sack(own, number)
    own["sacks_read"] = header["sacks"]
    for number in range(own["oldest"], header["number"]):
        delivered += _settle(tcp, own, number, IN_FLIGHT)  # which its slot's next segment will be
    own["oldest"] = header["number"]
    own["next_lost"] = max(own["next_lost"], own["oldest"])
    own["judged"] = max(own["judged"], own["oldest"])
    while own["judged"] < own["highest_sacked"][2]:
        if tcp.scoreboard[_slot(own, own["judged"])] == IN_FLIGHT:
            tcp.scoreboard[_slot(own, own["judged"])] = LOST
            own["pipe"] -= 1
        own["judged"] += 1
    if own["highest_sacked"][0] >= own["after_resent"]:
        _lose_resent(tcp, own)
    return delivered


@inlined
def is_oldest_lost(own: np.void) -> bool:
    return own["oldest"] < own["judged"]


@inlined
def lose_all(tcp: TcpState, own: np.void) -> None:
    """After a time-out, all that has not arrived counts as lost."""
    for number in range(own["oldest"], own["next_new"]):
        if tcp.scoreboard[_slot(own, number)] != SACKED:
            tcp.scoreboard[_slot(own, number)] = LOST
    own["pipe"] = 0
    own["next_lost"] = own["oldest"]
    own["judged"] = own["next_new"]


@inlined
def take_lost(tcp: TcpState, own: np.void) -> int:
    """The first segment that waits for its retransmission, or `NO_SEGMENT`."""
    while own["next_lost"] < own["judged"]:
        number = own["next_lost"]
        own["next_lost"] += 1
        if tcp.scoreboard[_slot(own, number)] == LOST:
            tcp.scoreboard[_slot(own, number)] = RESENT
            own["after_resent"] = own["next_new"]
            return number
    return NO_SEGMENT
