"""The UDP and TCP headers of captured frames, and what tells a packet from the others of its conversation."""

from dataclasses import replace

import numpy as np

from hopcast.base.arrays import Flags
from hopcast.formats.traces.link_layer import Frames
from hopcast.formats.traces.packet_rows import CONTENT_BYTES, PACKET, Packets
from hopcast.formats.traces.snippets import Fields, Snippets

TCP = 6
UDP = 17
_UDP_HEADER_BYTES = 8
PLAIN_TCP_HEADER_BYTES = 20
# With time stamps. It is assumed where the capture has cut the header off.
_USUAL_TCP_HEADER_BYTES = 32
_TCP_START = np.dtype(
    [("ports", ">u2", 2), ("sequence", ">u4"), ("acknowledgement", ">u4"), ("words", "u1"), ("flags", "u1")]
)
_ACKNOWLEDGEMENT_AT = 8
_ACKNOWLEDGEMENT_BYTES = 4
_WORDS_AT = 12
_SYN = 2


def _is_whole(headers: Fields, protocol: int) -> Flags:
    """Return which are packets of this protocol, and no fragments."""
    is_so: Flags = headers["is_ip"] & ~headers["is_fragment"] & (headers["protocol"] == protocol)
    return is_so


def packet_rows(frames: Frames, headers: Fields, transports: Snippets) -> Packets:
    """Return a row for each frame, which still lacks its time and its place."""
    is_ip = headers["is_ip"]
    is_udp = _is_whole(headers, UDP)
    is_tcp = _is_whole(headers, TCP)
    body_bytes = frames.body_bytes
    lacks_length = headers["stated_bytes"] == 0
    ip_bytes = np.where(lacks_length, body_bytes, np.minimum(headers["stated_bytes"], body_bytes))
    tcp = transports.read(_TCP_START)
    tcp_bytes = np.where(transports.sizes > _WORDS_AT, 4 * (tcp["words"] >> 4), _USUAL_TCP_HEADER_BYTES)
    transport_bytes = np.where(is_tcp, tcp_bytes, _UDP_HEADER_BYTES)

    contents = transports.after(np.select([is_udp, is_tcp], [_UDP_HEADER_BYTES, _ACKNOWLEDGEMENT_AT], 0))
    contents = contents.up_to(np.where(is_tcp, _ACKNOWLEDGEMENT_BYTES, CONTENT_BYTES))
    bodies = frames.bodies.up_to(CONTENT_BYTES)
    contents = replace(
        contents,
        starts=np.where(is_ip, contents.starts, bodies.starts),
        ends=np.where(is_ip, contents.ends, bodies.ends),
    )

    rows = np.zeros(len(headers), PACKET)
    rows["frame_bytes"] = frames.length_bytes
    rows["ip_bytes"] = np.where(is_ip, ip_bytes, 0)
    rows["payload_bytes"] = np.where(is_udp | is_tcp, ip_bytes - headers["header_bytes"] - transport_bytes, 0)
    rows["datagram"] = np.where(is_ip, headers["datagram"], 0)
    rows["position"] = np.select([is_tcp, is_ip], [tcp["sequence"], headers["fragment_offset"]], 0)
    rows["is_fragment"] = is_ip & headers["is_fragment"]
    rows["option_bytes"] = np.where(
        is_tcp & (tcp_bytes > PLAIN_TCP_HEADER_BYTES), tcp_bytes - PLAIN_TCP_HEADER_BYTES, 0
    )
    rows["lacks_length"] = is_ip & lacks_length
    rows["known_bytes"] = np.where(frames.bodies.sizes < body_bytes, contents.sizes, CONTENT_BYTES)
    rows["content"] = contents.first_bytes(CONTENT_BYTES)
    return rows


def stated_segment_bytes(headers: Fields, transports: Snippets) -> dict[int, int]:
    """By the row of each SYN that states one, return the maximum segment size."""
    tcp = transports.read(_TCP_START)
    options = transports.up_to(4 * (tcp["words"].astype(np.int64) >> 4)).after(PLAIN_TCP_HEADER_BYTES)
    syns = np.flatnonzero(_is_whole(headers, TCP) & ((tcp["flags"] & _SYN) > 0))
    return {row: size for row in syns.tolist() if (size := _segment_bytes(options[row]))}


def _segment_bytes(options: bytes) -> int | None:
    import dpkt  # it is slow to load

    stated = dict(filter(None, dpkt.tcp.parse_opts(options))).get(dpkt.tcp.TCP_OPT_MSS, b"")
    return int.from_bytes(stated) if len(stated) == 2 else None
