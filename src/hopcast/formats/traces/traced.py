"""What each kind of trace file is read into, and what their readers share."""

from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.network.framing import LARGEST_FRAME_BYTES, VLAN_TAG_BYTES, Framing, tagged_frames

MAX_FILE_BYTES = 4 * 10**9
MAX_LENGTH_S = 24 * 3600
# A whole number, since a float would round a date to a quarter microsecond.
PS_PER_S = 10**12
WITHOUT_OFFLOADING = (
    "Capture on a mirror port, or turn the host's offloading off (ethtool -K DEVICE tso off gso off gro off)."
)
UNCLEAR_JUMBOS = (
    "large packets are played as jumbo frames. If the network has none, the host's offloading joined them. "
    + WITHOUT_OFFLOADING
)
_PREAMBLE_AND_CHECKSUM_BYTES = 8 + 4


class Traced(NamedTuple):
    times_ps: Ints
    """From any origin, and in any order."""
    bits: Ints
    notes: tuple[str, ...] = ()


def check_length(length_ps: int) -> None:
    if abs(length_ps) > MAX_LENGTH_S * PS_PER_S:
        raise ValueError(
            f"it lasts over {MAX_LENGTH_S // 3600} h, which is the limit. Check its unit of time."
        )


def check_count(packets: int, most_packets: int) -> None:
    if packets > most_packets:
        raise ValueError(f"it has over {most_packets:,} packets, which is the limit. Save a part of it.")


def since_first_ps(times_ps: list[int]) -> Ints:
    """A date in picoseconds is too large for an array."""
    first_ps = min(times_ps, default=0)
    check_length(max(times_ps, default=0) - first_ps)
    return np.fromiter((time_ps - first_ps for time_ps in times_ps), np.int64)


def packet_bits(frame_bytes: Ints, captured_tags: Ints | int, framing: Framing, vlan_tags: int) -> Ints:
    """Return the packet sizes that make a link send these captured frames, which lack their checksum.

    A tag that both the capture and the link have counts once.
    """
    if frame_bytes.max(initial=0) > LARGEST_FRAME_BYTES:
        raise ValueError(
            f"it has a frame of {frame_bytes.max():,} B, which no cable carried. {WITHOUT_OFFLOADING}"
        )
    if frame_bytes.min(initial=1) < 1:
        raise ValueError("it has a packet without a length")
    sent_bytes = frame_bytes + VLAN_TAG_BYTES * np.maximum(vlan_tags - captured_tags, 0)
    if framing == "none":
        return 8 * sent_bytes
    frames = tagged_frames(framing, vlan_tags)
    return np.maximum(8 * (sent_bytes + _PREAMBLE_AND_CHECKSUM_BYTES) - frames.overhead, frames.least)
