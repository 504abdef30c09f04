"""What the disciplines share: queues with a buffer, and sending by the lowest tag."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NEVER, NONE, Engine, Row

DROPPED = 0
QUEUED = 1
STRAIGHT = 2
BOOKED = 3


@inlined
def queue_of(engine: Engine, row: Row) -> np.uint64:
    return np.uint64(engine.hops[engine.pool[row]["hop"]]["queue"])


@inlined
def wire_bits(engine: Engine, port: np.void, row: Row) -> int:
    """A packet's frame, with the gap after it."""
    return np.int64(engine.pool[row]["frame_bits"]) + port["gap_bits"]


@inlined
def sending_ps(port: np.void, frame_bits: int) -> int:
    return int(frame_bits * port["ps_per_bit"] + 0.5)


@inlined
def is_sending(now: np.void, queue: np.uint64, time: int) -> bool:
    return (now["sending_queue"] == queue) & (time < now["free_ps"])


@inlined
def is_overfull(engine: Engine, now: np.void, queue: np.uint64, time: int, packets: int, bits: int) -> bool:
    """Whether the queue would exceed its buffer with this many more packets and bits."""
    limits = engine.queues[queue]
    state = engine.queue_states[queue]
    sending = is_sending(now, queue, time)
    has_too_many = state["packets"] + sending + packets > limits["max_packets"]
    held_bits = state["bits"] + sending * now["sending_bits"]
    return has_too_many | (held_bits + min(np.int64(bits), limits["counted_bits"]) > limits["max_bits"])


@inlined
def append(engine: Engine, now: np.void, state: np.void, row: Row) -> None:
    pool = engine.pool
    pool[state["tail"]]["next"] = row
    pool[row]["next"] = NONE
    state["head"] |= row * np.uint32(state["packets"] == 0)
    state["tail"] = row
    state["packets"] += 1
    state["bits"] += pool[row]["bits"]
    now["waiting"] += 1


@inlined
def pop(engine: Engine, now: np.void, state: np.void) -> Row:
    row = state["head"]
    state["head"] = engine.pool[row]["next"]
    state["tail"] *= np.uint32(state["packets"] > 1)
    state["packets"] -= 1
    state["bits"] -= engine.pool[row]["bits"]
    now["waiting"] -= 1
    return row


@inlined
def enqueue_with_tag(engine: Engine, now: np.void, row: Row, time: int, tag: float) -> int:
    if (now["free_ps"] > time) | (now["waiting"] > 0):
        engine.pool[row]["tag"] = tag
        append(engine, now, engine.queue_states[queue_of(engine, row)], row)
        return QUEUED
    now["virtual"] = tag
    return STRAIGHT


@inlined
def finish_tag(engine: Engine, port: np.void, row: Row, clock: float) -> float:
    """When the packet would be sent at its queue's share of the link, by this clock."""
    queue = queue_of(engine, row)
    state = engine.queue_states[queue]
    start = state["last_tag"] if state["last_tag"] > clock else clock
    state["last_tag"] = start + wire_bits(engine, port, row) * engine.queues[queue]["ps_per_bit"]
    return state["last_tag"]


@inlined
def select_lowest_tag(engine: Engine, port: np.void, now: np.void, time: int) -> Row:
    """Of equal tags, that of the first queue wins."""
    states = engine.queue_states
    chosen = port["first_queue"]
    lowest = engine.pool[states[chosen]["head"]]["tag"]
    for queue in range(chosen + np.uint64(1), port["end_queue"]):
        tag = engine.pool[states[queue]["head"]]["tag"]
        chosen += (np.uint64(queue) - chosen) * np.uint64(tag < lowest)
        lowest = tag if tag < lowest else lowest
    now["virtual"] = lowest
    return pop(engine, now, states[chosen])


@inlined
def wake_when_free(engine: Engine, port: np.void, now: np.void) -> int:
    """Of a port that never idles while a packet waits."""
    return now["free_ps"] | (NEVER * (now["waiting"] == 0))
