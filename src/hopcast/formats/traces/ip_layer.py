"""The IPv4 or IPv6 headers of captured frames, below any MPLS labels."""

import numpy as np

from hopcast.base.arrays import Flags, Ints
from hopcast.formats.traces.link_layer import ADDRESS, IPV4, IPV6, Frames
from hopcast.formats.traces.snippets import Fields, Snippets, put_rows

_MPLS = (0x8847, 0x8848)
_LABEL_BYTES = 4
_LAST_LABEL = 0x100
_MOST_LABELS = 24
_PLAIN_IPV4_START = 0x45
_IPV4_HEADER = np.dtype(
    [
        ("version_and_words", "u1"),
        ("service", "u1"),
        ("length", ">u2"),
        ("identification", ">u2"),
        ("flags_and_offset", ">u2"),
        ("hop_limit", "u1"),
        ("protocol", "u1"),
        ("checksum", ">u2"),
        ("source", "u1", 4),
        ("destination", "u1", 4),
    ]
)
_MORE_FRAGMENTS = 0x2000
_OFFSET_MASK = 0x1FFF
_IPV6_HEADER = np.dtype(
    [
        ("version_and_flow", ">u4"),
        ("payload_length", ">u2"),
        ("protocol", "u1"),
        ("hop_limit", "u1"),
        ("source", "u1", 16),
        ("destination", "u1", 16),
    ]
)
# The last two fields are those of a fragment's header.
_IPV6_EXTENSION = np.dtype(
    [("protocol", "u1"), ("length", "u1"), ("offset_and_flags", ">u2"), ("identification", ">u4")]
)
_PROTOCOL_AND_LENGTH_BYTES = 2
_FRAGMENT = 44
_AUTHENTICATION = 51
# With hop-by-hop options, routing and destination options.
_EXTENSIONS = (_FRAGMENT, _AUTHENTICATION, 0, 43, 60)

IP_HEADER = np.dtype(
    [
        ("is_ip", "?"),  # if not, the other fields mean nothing
        ("protocol", "i8"),
        ("source", ADDRESS),
        ("destination", ADDRESS),
        ("stated_bytes", "i8"),  # of the whole packet. 0 leaves the cutting to the network card
        ("header_bytes", "i8"),
        ("hop_limit", "i8"),
        ("datagram", "i8"),  # IPv4's identification, or that of a fragment of IPv6
        ("is_fragment", "?"),
        ("fragment_offset", "i8"),
    ]
)


def _below_labels(frames: Frames) -> tuple[Ints, Snippets]:
    """Return each frame's type and body. MPLS does not say what it carries, so the first byte tells."""
    is_labelled = np.isin(frames.links["ether_type"], _MPLS)
    bodies = frames.bodies
    has_label = is_labelled
    for _ in range(_MOST_LABELS):
        if not has_label.any():
            break
        is_last = (bodies.read(np.dtype(">u4")) & _LAST_LABEL) > 0
        bodies = bodies.after(np.where(has_label, _LABEL_BYTES, 0))
        has_label = has_label & ~is_last
    first = bodies.read(np.dtype("u1"))
    carried = np.select([first == _PLAIN_IPV4_START, first >> 4 == 6], [IPV4, IPV6], 0)
    return np.where(is_labelled, carried, frames.links["ether_type"]), bodies


def _with_addresses(read: Fields) -> Fields:
    """Return headers with the fields that both versions share."""
    headers = np.zeros(len(read), IP_HEADER)
    for end in ("source", "destination"):
        size = read[end].shape[1]
        headers[end]["bytes"][:, :size] = read[end]
        headers[end]["size"] = size
    headers["protocol"] = read["protocol"]
    headers["hop_limit"] = read["hop_limit"]
    return headers


def _ipv4(packets: Snippets) -> Fields:
    read = packets.read(_IPV4_HEADER)
    headers = _with_addresses(read)
    headers["stated_bytes"] = read["length"]
    headers["header_bytes"] = 4 * (read["version_and_words"] & 0xF)
    headers["is_ip"] = np.minimum(packets.sizes, headers["header_bytes"]) >= _IPV4_HEADER.itemsize
    headers["datagram"] = read["identification"]
    headers["is_fragment"] = read["flags_and_offset"] & (_MORE_FRAGMENTS | _OFFSET_MASK)
    headers["fragment_offset"] = read["flags_and_offset"] & _OFFSET_MASK
    return headers


def _ipv6(packets: Snippets) -> Fields:
    read = packets.read(_IPV6_HEADER)
    headers = _with_addresses(read)
    payload_bytes = read["payload_length"].astype(np.int64)
    headers["stated_bytes"] = np.where(payload_bytes > 0, _IPV6_HEADER.itemsize + payload_bytes, 0)
    headers["header_bytes"] = _IPV6_HEADER.itemsize
    headers["is_ip"] = packets.sizes >= _IPV6_HEADER.itemsize
    packets = _without_padding(packets, headers)
    while (is_extended := _has_extension(headers)).any():
        headers[is_extended] = _past_extension(packets.only(is_extended), headers[is_extended])
    return headers


def _has_extension(headers: Fields) -> Flags:
    """A later fragment goes on with payload, whatever header it names."""
    is_extended: Flags = np.isin(headers["protocol"], _EXTENSIONS)
    is_extended &= headers["is_ip"] & (headers["fragment_offset"] == 0)
    return is_extended


def _past_extension(packets: Snippets, headers: Fields) -> Fields:
    """Return the IPv6 headers with the next extension header taken in."""
    rest = packets.after(headers["header_bytes"])
    read = rest.read(_IPV6_EXTENSION)
    length = read["length"].astype(np.int64)
    is_fragment = headers["protocol"] == _FRAGMENT
    headers["header_bytes"] += np.select(
        [is_fragment, headers["protocol"] == _AUTHENTICATION], [8, 4 * (length + 2)], 8 * (length + 1)
    )
    headers["is_ip"] = rest.sizes >= np.where(
        is_fragment, _IPV6_EXTENSION.itemsize, _PROTOCOL_AND_LENGTH_BYTES
    )
    headers["protocol"] = read["protocol"]
    headers["is_fragment"] |= is_fragment
    headers["datagram"][is_fragment] = read["identification"][is_fragment]
    headers["fragment_offset"][is_fragment] = read["offset_and_flags"][is_fragment] >> 3
    return headers


def _without_padding(packets: Snippets, headers: Fields) -> Snippets:
    return packets.up_to(np.where(headers["stated_bytes"] > 0, headers["stated_bytes"], packets.sizes))


def ip_headers(frames: Frames) -> tuple[Fields, Snippets]:
    """Return each frame's `IP_HEADER`, and what the capture kept after it."""
    types, packets = _below_labels(frames)
    headers = np.zeros(len(packets), IP_HEADER)
    for ether_type, read in ((IPV4, _ipv4), (IPV6, _ipv6)):
        is_so = types == ether_type
        put_rows(headers, is_so, read(packets.only(is_so)))
    return headers, _without_padding(packets, headers).after(headers["header_bytes"])
