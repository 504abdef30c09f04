"""The state of the TCP connections. `opening.py` fills it in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.inlined import inlined
from hopcast.simulate.engine.layout import Records

# A congestion control's code is its place here. `sender.py` has their modules.
CONGESTION_CONTROLS = ("reno", "cubic", "dctcp")
NO_SLOT = -1
CONNECTION = np.dtype(
    [
        ("flow", "i8"),
        ("data_hop", "i8"),
        ("return_hop", "i8"),
        ("sender_leaf", "i8"),
        ("receiver_leaf", "i8"),
        ("segment_bits", "i8"),
        ("headers_bits", "i8"),  # the part of those that is no payload
        ("segments", "i8"),  # NEVER if it always has data
        ("last_segment_bits", "i8"),
        ("unreceived_packets", "i8"),  # of both ends: in the network, or dropped
        ("sender_delay_ps", "i8"),
        ("receiver_delay_ps", "i8"),
        ("ring_start", "i8"),
        ("ring_mask", "i8"),
        # The sender.
        ("congestion_control", "i8"),
        ("oldest", "i8"),  # the first segment that is not acknowledged
        ("next_new", "i8"),
        ("next_lost", "i8"),  # none before it waits for its retransmission
        ("judged", "i8"),  # each before it has arrived, or has been taken for lost
        ("sendings", "i8"),  # so far, with the retransmissions
        ("arrived_sending", "i8"),  # the latest that it knows to have arrived
        ("reorder_ps", "i8"),  # when a hole counts as a loss, or NEVER
        ("sacks_read", "i8"),
        ("pipe", "i8"),  # the segments that it believes to be in the network
        ("window", "f8"),
        ("max_window", "i8"),
        ("saved_segments", "f8"),  # acknowledged since the window's last step
        ("threshold", "f8"),  # of slow start
        ("is_window_full", "i8"),
        ("phase", "i8"),
        ("has_untold_cut", "i8"),  # whether its next segment tells the receiver of a cut, as CWR does
        ("recovery_end", "i8"),
        ("recovery_flight", "i8"),
        ("recovery_delivered", "i8"),
        ("recovery_sent", "i8"),
        ("least_rtt_ps", "f8"),
        ("smoothed_rtt_ps", "f8"),
        ("rtt_deviation_ps", "f8"),
        ("min_rto_ps", "f8"),
        ("rto_ps", "i8"),  # the retransmission time-out
        ("time_out_ps", "i8"),
        ("application_gap_ps", "f8"),
        ("application_due_ps", "i8"),  # of the next new segment
        # DCTCP.
        ("marked_share", "f8"),
        ("round_end", "i8"),  # the last segment of the window that it is counting
        ("round_delivered", "i8"),
        ("round_marked", "i8"),
        # Cubic.
        ("epoch_ps", "i8"),
        ("plateau_s", "f8"),
        ("plateau_window", "f8"),
        ("remembered_window", "f8"),  # of the last loss; 0 before the first, and after a time-out
        ("reno_window", "f8"),
        ("reno_saved_segments", "f8"),
        ("segments_per_step", "f8"),
        ("reviewed_window", "f8"),
        ("next_review_ps", "i8"),
        ("slow_samples", "i8"),
        # The receiver.
        ("received", "i8"),  # different segments
        ("expected", "i8"),
        ("sacks_written", "i8"),
        ("unacknowledged", "i8"),
        ("echo_ps", "i8"),
        ("echoed_sending", "i8"),
        ("sees_marks", "i8"),  # whether the last segment was marked
        ("random", "u8"),
        ("jitter_ps", "f8"),
        ("last_acknowledgement_ps", "i8"),
        # A finite transfer.
        ("is_under_way", "i8"),
        ("start_ps", "i8"),
        ("size_bits", "i8"),
        ("idle_ps", "i8"),
        ("hops", "i8"),
        ("queue_row", "i8"),
        ("flows_first_hop", "i8"),  # where its drops are counted once it has closed
        ("ring_bits", "i8"),
        ("next_free", "i8"),  # of a free slot
    ]
)
# Of a segment: its `number`, a port's mark, and whether it is to be acknowledged at once.
# Of an acknowledgement: the next segment that is expected, how many have been received out of order so far,
# when the segment was sent that it answers, and whether that was marked.
# `sending` counts a connection's segments as they leave. An acknowledgement has that of the latest to arrive.
HEADER = np.dtype(
    [
        *((name, "i8") for name in ("number", "sending", "sacks", "echo_ps")),
        *((name, "?") for name in ("is_marked", "is_urgent", "echoes_mark")),
    ],
    align=True,
)
START = np.dtype([(name, "i8") for name in ("template", "size_bits", "segments", "ring_bits", "random")])
ENDED = np.dtype(
    [
        (name, "i8")
        for name in ("flow", "start_ps", "size_bits", "completion_ps", "idle_ps", "first_link", "last_link")
    ]
)
LINK = np.dtype(
    [(name, "i8") for name in ("reverse", "segment_header", "acknowledgement_header", "source_delay_ps")]
)
POOL_TOTALS = np.dtype([("free_slot", "i8"), ("ring_slots", "i8"), ("ended", "i8")])


class ConnectionPool(NamedTuple):
    """What finite transfers need besides. Their slots are the connections after those of the bulk flows."""

    templates: Records
    """A new connection for each flow of transfers."""
    links: Records
    queues: Ints
    """[classes, links]: the queue that a template's `queue_row` takes."""
    starts: Records
    """Those of this window."""
    paths: Ints
    """[starts, hops]."""
    ended: Records
    """In this window."""
    free_rings: Ints
    """The first of each size, by its power of two."""
    idle_free_ps: Ints
    """Scratch for `idle_time.py`. It has an entry for each of a slot's hops, which follow the layout's."""
    totals: Records
    """One record."""


class TcpState(NamedTuple):
    connections: Records
    headers: Records
    """For each row of the engine's pool of packets."""
    scoreboard: NDArray[np.uint8]
    """A ring for each sender: what it knows of each segment."""
    sendings: Ints
    """Likewise: each segment's latest sending."""
    arrived: NDArray[np.bool_]
    """A ring for each receiver: the segments beyond a hole."""
    sacks: Ints
    """Those again, in their order. A sender reads as far as an acknowledgement says, so none is missed."""
    sent: Ints
    """By flow, with the retransmissions."""
    received_bits: Ints
    """By flow, the payload that has arrived for the first time."""
    pool: ConnectionPool


@inlined
def ring_slot(own: np.void, number: int) -> np.uint64:
    return np.uint64(own["ring_start"] + (number & own["ring_mask"]))


@inlined
def segment_bits(own: np.void, number: int) -> int:
    return own["last_segment_bits"] if number == own["segments"] - 1 else own["segment_bits"]
