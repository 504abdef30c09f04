"""A FIFO port that books each packet's sending as it arrives, and so needs no event for it.

The packet goes on at once. What stays is a booking, which holds its room in the buffer until it is sent.
The packet that was booked last counts as the one that the port is sending, and the others as waiting.
"""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NONE, Engine
from hopcast.network.schedulers.queues import is_sending

BOOKING = np.dtype([("free_ps", "i8"), ("bits", "u4"), ("next", "u4")])
_KEPT_TOO_LONG = 32


@inlined
def surely_has_room(engine: Engine, port: np.void, now: np.void, bits: int) -> bool:
    """Return whether a packet fits and gets no mark, even if no booked packet had been sent yet.

    The bookings can then wait, and be forgotten many at a time.
    """
    state = engine.queue_states[port["first_queue"]]
    limits = engine.queues[port["first_queue"]]
    has_place = state["packets"] + 2 <= limits["max_packets"]
    has_bits = state["bits"] + now["sending_bits"] + bits <= limits["max_bits"]
    is_time_to_forget = (state["packets"] + 1) & (_KEPT_TOO_LONG - 1) == 0
    return has_place & has_bits & (port["marks"] == 0) & (not is_time_to_forget)


@inlined
def forget_sent(engine: Engine, port: np.void, time: int) -> None:
    """Give back the room of the packets that have been sent by now."""
    totals = engine.totals[0]
    state = engine.queue_states[port["first_queue"]]
    while engine.bookings[state["head"]]["free_ps"] <= time:
        place = state["head"]
        booking = engine.bookings[place]
        state["head"] = booking["next"]
        state["packets"] -= 1
        state["bits"] -= booking["bits"]
        booking["next"] = totals["unused_booking"]
        totals["unused_booking"] = place
        totals["booked"] -= 1


@inlined
def book(engine: Engine, port: np.void, now: np.void, time: int) -> None:
    """Make way for a packet that arrives now. It is to be sent at `free_ps`."""
    if is_sending(now, port["first_queue"], time):
        totals = engine.totals[0]
        state = engine.queue_states[port["first_queue"]]
        place = totals["unused_booking"]
        booking = engine.bookings[place]
        totals["unused_booking"] = booking["next"]
        totals["booked"] += 1
        booking["free_ps"] = now["free_ps"]
        booking["bits"] = now["sending_bits"]
        booking["next"] = NONE
        if state["packets"]:
            engine.bookings[state["tail"]]["next"] = place
        else:
            state["head"] = place
        state["tail"] = place
        state["packets"] += 1
        state["bits"] += now["sending_bits"]
    now["free_ps"] = max(now["free_ps"], time)
