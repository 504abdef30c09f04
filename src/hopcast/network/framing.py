"""What a link sends for a packet, which depends on what the flow's packet size counts."""

from dataclasses import dataclass
from typing import Literal

Framing = Literal["udp-ethernet", "ip", "ethernet", "none"]
# An IP packet that holds only a TCP header with time stamps.
ACKNOWLEDGEMENT_BITS = (20 + 32) * 8
SEGMENTS_PER_ACKNOWLEDGEMENT = 2
# A jumbo frame with some room for tags. A host cuts up anything larger.
LARGEST_FRAME_BYTES = 9300
_FULL_FRAME_BITS = 8 * (8 + 1518)


@dataclass(frozen=True)
class Frames:
    """In bits."""

    overhead: int
    """What is sent besides a packet, up to and with the preamble."""
    least: int
    """A smaller packet is padded, since a frame has at least 64 B."""
    gap: int
    """The silence after a frame."""
    segment_header: int
    """What a TCP segment adds to `overhead`."""
    acknowledgement_header: int
    """What an acknowledgement adds to it."""
    headers_inside: int
    """The part of a TCP flow's packet size that is no payload."""

    @property
    def full_packet(self) -> int:
        """The packet size that fills a frame of the usual size."""
        return _FULL_FRAME_BITS - self.overhead


def _ethernet(headers_inside_bytes: int, overhead_bytes: int, segment_header_bytes: int = 0) -> Frames:
    """A whole frame has 8 B of preamble, 18 B of Ethernet, 20 B of IPv4, and 8 B of UDP or 32 B of TCP."""
    return Frames(
        overhead=8 * overhead_bytes,
        least=8 * (8 + 64 - overhead_bytes),
        gap=8 * 12,
        segment_header=8 * segment_header_bytes,
        acknowledgement_header=8 * (8 + 18 - overhead_bytes),
        headers_inside=8 * headers_inside_bytes,
    )


FRAMES: dict[str, Frames] = {
    "udp-ethernet": _ethernet(headers_inside_bytes=0, overhead_bytes=54, segment_header_bytes=32 - 8),
    "ip": _ethernet(headers_inside_bytes=52, overhead_bytes=26),
    "ethernet": _ethernet(headers_inside_bytes=70, overhead_bytes=8),
    "none": Frames(0, 0, 0, 0, 0, 0),
}
