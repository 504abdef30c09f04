"""What becomes of a test packet at a FIFO or strict-priority port, given what the port has sent."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.inlined import inlined
from hopcast.network.random_numbers import uniform
from hopcast.simulate.compiled import allocating_kernel, kernel
from hopcast.simulate.engine.layout import SEND, Records

# The disciplines whose choices `_start_ps` repeats.
KNOWN_DISCIPLINES = ("fifo", "sp")


class Log(NamedTuple):
    sends: Records
    """Queue after queue, each queue's in the order of time."""
    starts: Ints
    """Where each queue's sends start, and then where the last one's end."""
    bits_before: Ints
    """The sum of the bits of all the sends before each place."""


class Ports(NamedTuple):
    ports: Records
    queues: Records
    hops: Records
    held_ps: Ints
    """By port: until when it sends nothing."""
    wins_ties: NDArray[np.bool_]
    """By hop: whether a packet that arrives just as the port gets free is there when the port chooses."""


class Tally(NamedTuple):
    dropped: Ints
    waits: Records
    random: NDArray[np.uint64]
    """One state, for the links' loss."""


@allocating_kernel
def merged(hops: Records, old: Records, new: Records, needed_from_ps: Ints) -> tuple[Records, Ints, Ints]:
    """Return the fields of a `Log` of these sends, less those that end before their queue's time."""
    starts = np.zeros(len(needed_from_ps) + 1, np.int64)
    for part in (old, new):
        for send in part:
            queue = hops[send["hop"]]["queue"]
            if send["free_ps"] >= needed_from_ps[queue]:
                starts[queue + 1] += 1
    starts = np.cumsum(starts)
    ends = starts.copy()
    sends = np.empty(starts[-1], SEND)
    for part in (old, new):
        for send in part:
            queue = hops[send["hop"]]["queue"]
            if send["free_ps"] >= needed_from_ps[queue]:
                sends[ends[queue]] = send
                ends[queue] += 1
    bits_before = np.zeros(len(sends) + 1, np.int64)
    for place in range(len(sends)):
        bits_before[place + 1] = bits_before[place] + sends[place]["bits"]
    return sends, starts, bits_before


@inlined
def _first_unfinished(log: Log, queue: int, time: int) -> int:
    """Return the place of the queue's first send that ends after this time."""
    low = log.starts[queue]
    high = log.starts[queue + 1]
    while low < high:
        middle = (low + high) // 2
        if log.sends[middle]["free_ps"] > time:
            high = middle
        else:
            low = middle + 1
    return int(low)


@inlined
def _found_in_queue(log: Log, queue: int, time: int) -> tuple[int, int]:
    """Return the range of the sends that hold room in the queue at this time.

    One that arrives at the same instant is left out: as a rule it followed the test packet over one link.
    """
    first = _first_unfinished(log, queue, time)
    low = first
    high = log.starts[queue + 1]
    # Most queues are short, so the search starts with small steps.
    step = 1
    while low < high:
        middle = min(low + step - 1, (low + high) // 2)
        if log.sends[middle]["arrival_ps"] >= time:
            high = middle
        else:
            low = middle + 1
            step = min(2 * step, high)
    return first, low


@inlined
def _start_ps(log: Log, at: Ports, hop: int, time: int, ready_ps: int) -> int:
    """Return when a packet that arrives at `time`, and heads its queue from `ready_ps`, gets the link."""
    port = at.ports[at.hops[hop]["port"]]
    own_queue = np.int64(at.hops[hop]["queue"])
    # A packet of a lower priority is not interrupted.
    for queue in range(own_queue + 1, np.int64(port["end_queue"])):
        place = _first_unfinished(log, queue, time)
        if place < log.starts[queue + 1]:
            send = log.sends[place]
            is_just_chosen = send["start_ps"] == time and send["arrival_ps"] < time and not at.wins_ties[hop]
            if send["start_ps"] < time or is_just_chosen:
                ready_ps = max(ready_ps, send["free_ps"])
    # The higher priorities go first, until all their queues are empty at once.
    before_ps = -1
    while before_ps < ready_ps:
        before_ps = ready_ps
        for queue in range(np.int64(port["first_queue"]), own_queue):
            for place in range(_first_unfinished(log, queue, ready_ps), log.starts[queue + 1]):
                send = log.sends[place]
                is_just_in_time = ready_ps > time and at.wins_ties[send["hop"]]
                if send["start_ps"] > ready_ps or (send["arrival_ps"] == ready_ps and not is_just_in_time):
                    break
                ready_ps = send["free_ps"]
    return ready_ps


@inlined
def _pass_port(log: Log, at: Ports, tally: Tally, packet: np.void, end_ps: int) -> bool:
    """Move a packet to its next hop. Return False if it is dropped, or still waits at `end_ps`."""
    hop = packet["hop"]
    time = packet["time_ps"]
    bits = np.int64(packet["bits"])
    port = at.ports[at.hops[hop]["port"]]
    queue = at.hops[hop]["queue"]
    first, end = _found_in_queue(log, queue, time)
    ready_ps = max(time, at.held_ps[at.hops[hop]["port"]])
    if end > first:
        ready_ps = max(ready_ps, log.sends[end - 1]["free_ps"])
    start_ps = _start_ps(log, at, hop, time, ready_ps)
    if start_ps >= end_ps:  # the log may still lack packets that are ahead of it
        return False

    limits = at.queues[queue]
    held_bits = log.bits_before[end] - log.bits_before[first]
    is_dropped = end - first >= limits["max_packets"] or held_bits + bits > limits["max_bits"]
    if not is_dropped:
        wait_ps = float(start_ps - time)
        waits = tally.waits[hop]
        waits["packets"] += 1
        waits["sum_ps"] += wait_ps
        waits["squares_ps2"] += wait_ps * wait_ps
        chance, tally.random[0] = uniform(tally.random[0])
        is_dropped = chance < port["loss"]
    if is_dropped:
        tally.dropped[hop] += 1
        packet["bits"] = 0
        return False
    frame_bits = max(bits, port["least_bits"]) + port["overhead_bits"]
    packet["time_ps"] = start_ps + int(frame_bits * port["ps_per_bit"] + 0.5) + port["onward_ps"]
    packet["hop"] += 1
    return True


@kernel
def pass_ports(log: Log, at: Ports, tally: Tally, packets: Records, end_ps: int) -> None:
    """Move each packet as far as it gets before `end_ps`. A dropped one is left with 0 `bits`."""
    for packet in packets:
        while packet["time_ps"] < end_ps and at.hops[packet["hop"]]["port"] < len(at.ports):
            if not _pass_port(log, at, tally, packet, end_ps):
                break
