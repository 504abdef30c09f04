"""A packet that no real link carries as one frame is refused, with the frames to write instead."""

import math

from hopcast.network.flow import Flow
from hopcast.network.framing import LARGEST_FRAME_BYTES
from hopcast.network.link import Link
from hopcast.network.traffic import Cbr, Trace


def check_frame_size(flow: Flow, link: Link) -> None:
    """`link` has a real framing, and is the flow's first that has. Traces are checked as they are read."""
    if flow.largest_bits > 8 * LARGEST_FRAME_BYTES and not isinstance(flow.traffic, Trace):
        raise ValueError(
            f"a packet_size of {flow.largest_bits / 8:,.0f} B is larger than any real frame "
            f"({LARGEST_FRAME_BYTES:,} B). {_instead(flow, link)}"
        )


def _instead(flow: Flow, link: Link) -> str:
    full_bits = link.frames.full_packet
    if flow.is_tcp or flow.transfers:
        return f"Give the size of one segment: packet_size: {(full_bits - link.frames.segment_header) // 8} B"
    frames = math.ceil(flow.packet_size_bits / full_bits)
    size_bytes = math.ceil(flow.packet_size_bits / frames / 8)
    period_us = 1e6 / flow.packets_per_s
    on_us = math.ceil(1e6 * frames * (link.frame_bits(8 * size_bytes) + link.gap_bits) / link.rate_bps)
    if len(flow.sizes) > 1 or on_us >= period_us:
        return f"Give the sizes of its frames, which have up to {full_bits // 8} B, and the same rate"
    rate_mbps = frames * size_bytes * 8 / period_us
    model = "bursts" if isinstance(flow.traffic, Cbr) else "on-off"
    return (
        f"Write each message as a burst of {frames} packets at the link's rate. The statistics are then "
        f"those of single packets: rate: {rate_mbps:.12g} Mbit/s, packet_size: {size_bytes} B, "
        f"traffic: {{model: {model}, on: {on_us} us, off: {period_us - on_us:.12g} us}}"
    )
