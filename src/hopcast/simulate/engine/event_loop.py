"""The compiled event loop, for any topology, discipline and buffer.

Each port has one next event: its wire delivers a packet, or it wakes to send the next. With TCP, `ahead.py`
and `bookings.py` spare most of these events. Where an argument
such as `extended` or `tcp` is None, numba compiles a version without the branches that need it.
"""

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.base.inlined import inlined
from hopcast.network.random_numbers import uniform
from hopcast.network.schedulers.engine_state import NEVER, NONE, UNLIMITED, Engine, Row, drop
from hopcast.network.schedulers.queues import BOOKED, DROPPED, QUEUED, sending_ps
from hopcast.simulate.compiled import kernel
from hopcast.simulate.engine import admission, ahead, bookings, disciplines
from hopcast.simulate.engine.copies import NO_COPY
from hopcast.simulate.engine.layout import SINK, TCP_RECEIVER, TRANSFER_START, Records
from hopcast.simulate.engine.pickups import release_ps
from hopcast.simulate.engine.state import (
    count_wait,
    deliver,
    frame_bits_at,
    log_send,
    new_row,
    next_event,
    put_on_wire,
    schedule,
    schedule_if_earlier,
    take_off_wire,
)
from hopcast.simulate.engine.tcp import receiver, sender, transfers
from hopcast.simulate.engine.tcp.connection import TcpState
from hopcast.simulate.references import by_reference


@inlined
def _send(
    extended: bool | None,
    copy_hops: Ints | None,
    engine: Engine,
    tcp: TcpState | None,
    port: np.void,
    now: np.void,
    row: Row,
    time: int,
) -> None:
    """Start to send a packet. On its last link it needs no more events, and is delivered at once."""
    packet = engine.pool[row]
    if time < engine.totals[0]["timed_ps"]:
        count_wait(engine.waits[packet["hop"]], time - packet["time_ps"])
    done_ps = time + sending_ps(port, packet["frame_bits"])
    if tcp is not None:  # bookings add up
        done_ps = min(done_ps, UNLIMITED)
    now["free_ps"] = done_ps + port["gap_ps"]
    now["sending_queue"] = engine.hops[packet["hop"]]["queue"]
    now["sending_bits"] = packet["bits"]
    if extended is not None:
        admission.free_shared_room(engine, port, row)
    if extended is not None and now["is_watched"]:
        log_send(engine, row, time, now["free_ps"])
    if extended is not None and port["loss"] > 0:
        chance, now["random"] = uniform(now["random"])
        if chance < port["loss"]:
            drop(engine, row)
            return
    if extended is not None and port["holds"]:
        done_ps = release_ps(port, now, done_ps)
    packet["time_ps"] = done_ps + port["onward_ps"]
    if extended is not None and port["onward_ps_per_bit"] != 0:
        own_ps = packet["time_ps"] + round(packet["frame_bits"] * port["onward_ps_per_bit"])
        now["last_out_ps"] = max(now["last_out_ps"], own_ps, time + port["onward_ps"])
        packet["time_ps"] = now["last_out_ps"]
    packet["hop"] += 1
    is_last = engine.hops[packet["hop"]]["port"] == len(engine.ports) + SINK
    if copy_hops is not None and copy_hops[packet["hop"]] != NO_COPY:
        is_last = False
    if is_last & (packet["time_ps"] < engine.totals[0]["last_ps"]):
        deliver(engine, row)
    elif tcp is not None:
        ahead.pass_on(engine, now, row)
    else:
        put_on_wire(engine, now, row)


@inlined
def _wake_port(extended: bool | None, engine: Engine, tcp: TcpState | None, index: int, time: int) -> int:
    """Returns when it next wakes."""
    port = engine.ports[np.uint64(index)]
    now = engine.port_states[np.uint64(index)]
    chosen = disciplines.select(extended, engine.gates, engine, port, now, time)
    if chosen != NONE:
        _send(extended, engine.copy_hops, engine, tcp, port, now, chosen, time)
    return disciplines.next_wake(extended, engine.gates, engine, port, now)


@inlined
def _lets_in(
    extended: bool | None,
    engine: Engine,
    tcp: TcpState | None,
    port: np.void,
    now: np.void,
    row: Row,
    time: int,
) -> bool:
    """Drop a packet that does not fit, and mark one that finds too long a queue."""
    if tcp is not None and port["books"]:
        if bookings.surely_has_room(engine, port, now, engine.pool[row]["bits"]):
            return True
        bookings.forget_sent(engine, port, time)
    if not admission.admit(extended, engine, port, now, row, time):
        now["last_full_ps"] = time
        drop(engine, row)
        return False
    # Only a receiver reads a mark, so any packet may get one.
    if tcp is not None and port["marks"] and admission.is_marked(engine, port, now, row, time):
        tcp.headers[row]["is_marked"] = True
    return True


@inlined
def _arrive_at_port(extended: bool | None, engine: Engine, tcp: TcpState | None, row: Row, time: int) -> None:
    packet = engine.pool[row]
    hop = engine.hops[packet["hop"]]
    port = engine.ports[hop["port"]]
    now = engine.port_states[hop["port"]]
    packet["frame_bits"] = frame_bits_at(port, hop, packet["bits"])
    if not _lets_in(extended, engine, tcp, port, now, row, time):
        return
    if tcp is not None and port["books"]:
        bookings.book(engine, port, now, time)
        _send(extended, engine.copy_hops, engine, tcp, port, now, row, now["free_ps"])
        if now["wire_head"] == row:
            schedule_if_earlier(engine, hop["port"], NEVER)
        return
    fate = disciplines.enqueue(extended, engine.gates, engine, port, now, row, time)
    if fate == DROPPED:
        return
    if fate == QUEUED:
        is_ready = (now["free_ps"] <= time) & (now["waiting"] > 0)
        row = disciplines.select(extended, engine.gates, engine, port, now, time) if is_ready else NONE
    if row != NONE:
        start_ps = now["free_ps"] if extended is not None and fate == BOOKED else time
        _send(extended, engine.copy_hops, engine, tcp, port, now, row, start_ps)
    schedule_if_earlier(engine, hop["port"], disciplines.next_wake(extended, engine.gates, engine, port, now))


@inlined
def _wake_end(engine: Engine, tcp: TcpState, leaf: int, time: int) -> int:
    """Wake an end of a TCP connection. Returns when it next wakes."""
    own = tcp.connections[(leaf - len(engine.ports)) // 2]
    if leaf == own["receiver_leaf"]:
        receiver.acknowledge(engine, tcp, own, time)
    elif own["oldest"] == own["segments"]:
        transfers.finish(engine, tcp, own, time)
    else:
        sender.wake(engine, tcp, own, time)
    return engine.port_states[np.uint64(leaf)]["free_ps"]


@inlined
def _arrive_at_end(engine: Engine, tcp: TcpState, row: Row, time: int) -> None:
    hop = engine.hops[engine.pool[row]["hop"]]
    if hop["port"] == len(engine.ports) + TRANSFER_START:
        leaf = transfers.open_connection(engine, tcp, row, time)
    elif hop["port"] == len(engine.ports) + TCP_RECEIVER:
        own = tcp.connections[hop["queue"]]
        receiver.take_segment(engine, tcp, own, row, time)
        leaf = own["receiver_leaf"]
    else:
        own = tcp.connections[hop["queue"]]
        sender.take_acknowledgement(engine, tcp, own, row, time)
        leaf = own["sender_leaf"]
        if own["oldest"] == own["segments"]:  # it wakes at once, and finishes
            engine.port_states[leaf]["free_ps"] = time
    schedule_if_earlier(engine, leaf, engine.port_states[np.uint64(leaf)]["free_ps"])


@inlined
def _lacks_connection(engine: Engine, tcp: TcpState, new: np.void) -> bool:
    if engine.hops[new["hop"]]["port"] != len(engine.ports) + TRANSFER_START:
        return False
    return not transfers.has_room_for(tcp, tcp.pool.starts[new["sent_ps"]])


@inlined
def _lacks_room_for_tcp(engine: Engine) -> bool:
    totals = engine.totals[0]
    is_full = (totals["unused_row"] == NONE) | (totals["unused_booking"] == NONE)
    is_full |= totals["leaf_with_full_ring"] > 0
    return is_full | (totals["arrived"] + 2 > len(engine.arrived_ps))


@inlined
def _lacks_room_for_copies(engine: Engine) -> bool:
    totals = engine.totals[0]
    rows = totals["most_copies"] + 2
    held = max(totals["pooled"], totals["booked"])
    return held + rows > len(engine.pool) or totals["arrived"] + rows > len(engine.arrived_ps)


@inlined
def _copy(copy_hops: Ints, engine: Engine, row: Row) -> Row:
    """Return the copy of a packet that arrives where a receiver's path parts from its own, or `NONE`."""
    packet = engine.pool[row]
    hop = copy_hops[packet["hop"]]
    if hop == NO_COPY:
        return NONE
    return new_row(engine, hop, packet["bits"], packet["sent_ps"], packet["time_ps"])


@kernel
def carry(
    extended: bool | None,
    copy_hops: Ints | None,
    memory: Engine,
    tcp_state: TcpState | None,
    packets: Records,
) -> bool:
    """Run to the window's end, taking the sources' `packets` in their order.

    `extended` is None if all ports are of the usual disciplines, have plain wires and are not watched.
    `copy_hops` are the engine's.
    Returns False if it stops early, because packets, arrivals, sends, rings or connections need more room.
    """
    engine = by_reference(memory)
    tcp = by_reference(tcp_state)
    totals = engine.totals[0]
    ports = len(engine.ports)
    for leaf in range(len(engine.port_states)):
        now = engine.port_states[leaf]
        if tcp_state is not None and totals["has_direct_hops"]:
            ahead.pass_on_again(engine, now)
        schedule(engine, leaf, now["wake_ps"])
    while True:
        if tcp_state is not None and _lacks_room_for_tcp(engine):
            return False
        if extended is not None and totals["logged"] + 2 + totals["most_copies"] > len(engine.sends):
            return False
        if copy_hops is not None and _lacks_room_for_copies(engine):
            return False

        # A turn of the loop is a packet that is ready, a source's packet or a leaf's event.
        if tcp_state is not None and totals["ready_head"] != NONE:
            row, leaf, time = ahead.take_ready(engine, tcp)
            is_event = row == NONE
        else:
            time, leaf = next_event(engine)
            taken = totals["taken"]
            source_ps = packets[np.uint64(taken)]["time_ps"] if taken < len(packets) else NEVER
            if min(source_ps, time) >= totals["end_ps"]:
                return True
            is_event = time <= source_ps
            if is_event:
                row = take_off_wire(engine, engine.port_states[np.uint64(leaf)], time)
            else:
                new = packets[np.uint64(taken)]
                if tcp_state is not None and _lacks_connection(engine, tcp, new):
                    return False
                time = source_ps
                row = new_row(engine, new["hop"], new["bits"], new["sent_ps"], time)
                totals["taken"] += 1
            if tcp_state is not None:
                totals["clock_ps"] = time
        if is_event:
            wake_ps = engine.port_states[np.uint64(leaf)]["wake_ps"]
            if wake_ps <= time:
                if tcp_state is not None and leaf >= ports:
                    wake_ps = _wake_end(engine, tcp, leaf, time)
                else:
                    wake_ps = _wake_port(extended, engine, tcp, leaf, time)
            schedule(engine, leaf, wake_ps)

        # Then comes the arrival that it causes.
        while row != NONE:
            copy = NONE
            if copy_hops is not None:
                copy = _copy(copy_hops, engine, row)
            if copy_hops is not None and engine.hops[engine.pool[row]["hop"]]["port"] == ports + SINK:
                deliver(engine, row)
            elif tcp_state is not None and engine.hops[engine.pool[row]["hop"]]["port"] > ports:
                _arrive_at_end(engine, tcp, row, time)
            else:
                _arrive_at_port(extended, engine, tcp, row, time)
            row = copy
