"""The link layer of captured frames: where each was seen, its VLAN tags, and what it carries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.formats.traces.capture_records import Batch
from hopcast.formats.traces.snippets import Fields, Snippets, put_rows
from hopcast.network.framing import VLAN_TAG_BYTES

ETHERNET_HEADER_BYTES = 14
IPV4 = 0x0800
IPV6 = 0x86DD
# In an array, a number that the capture does not tell.
UNKNOWN = -1
# 802.1Q, 802.1ad, and the two types that QinQ had before it was a standard.
_TAG_TYPES = (0x8100, 0x88A8, 0x9100, 0x9200)
_TAG = np.dtype([("control", ">u2"), ("ether_type", ">u2")])
_VLAN_ID_MASK = 0xFFF
# Of the packet types of Linux's cooked headers. The others arrive.
_SENT_BY_US = 4


class Place(NamedTuple):
    """Where a frame was seen, as far as the capture tells. One packet can be seen in several places."""

    interface: int
    name: str
    device: int | None = None
    """Linux's number for it, which only version 2 of the cooked header has."""
    packet_type: int | None = None
    """Of either cooked header."""
    vlans: tuple[int, ...] = ()
    hop_limit: int | None = None

    @property
    def is_outgoing(self) -> bool:
        return self.packet_type == _SENT_BY_US

    @property
    def hides_devices(self) -> bool:
        """Whether it stands for all devices of a host."""
        return self.packet_type is not None and self.device is None

    def __str__(self) -> str:
        if self.packet_type is None:
            words = [f"interface {self.name or self.interface}"]
        else:
            device = "any interface" if self.device is None else f"interface {self.device}"
            words = [device, "outgoing" if self.is_outgoing else "incoming"]
        words += [f"VLAN {vlan}" for vlan in self.vlans]
        if self.hop_limit is not None:
            words.append(f"TTL {self.hop_limit}")
        return ", ".join(words)


ADDRESS = np.dtype([("size", "i8"), ("bytes", "u1", 16)])
LINK_HEADER = np.dtype(
    [
        ("ether_type", "i8"),
        ("source", ADDRESS),
        ("destination", ADDRESS),
        ("device", "i8"),
        ("packet_type", "i8"),
    ]
)
_ETHERNET = np.dtype([("destination", "u1", 6), ("source", "u1", 6), ("ether_type", ">u2")])
_COOKED = np.dtype(
    [
        ("packet_type", ">u2"),
        ("hardware", ">u2"),
        ("address_bytes", ">u2"),
        ("address", "u1", 8),
        ("ether_type", ">u2"),
    ]
)
_COOKED_2 = np.dtype(
    [
        ("ether_type", ">u2"),
        ("reserved", ">u2"),
        ("device", ">u4"),
        ("hardware", ">u2"),
        ("packet_type", "u1"),
        ("address_bytes", "u1"),
        ("address", "u1", 8),
    ]
)


def _unknown_headers(count: int) -> Fields:
    headers = np.zeros(count, LINK_HEADER)
    headers["device"] = UNKNOWN
    headers["packet_type"] = UNKNOWN
    return headers


def _ethernet(heads: Snippets) -> Fields:
    read = heads.read(_ETHERNET)
    headers = _unknown_headers(len(heads))
    headers["ether_type"] = read["ether_type"]
    for end in ("source", "destination"):
        headers[end]["size"] = 6
        headers[end]["bytes"][:, :6] = read[end]
    return headers


def _of_cooked(read: Fields) -> Fields:
    headers = _unknown_headers(len(read))
    headers["ether_type"] = read["ether_type"]
    headers["packet_type"] = read["packet_type"]
    headers["source"]["size"] = np.minimum(read["address_bytes"], 8)
    headers["source"]["bytes"][:, :8] = read["address"]
    return headers


def _cooked(heads: Snippets) -> Fields:
    return _of_cooked(heads.read(_COOKED))


def _cooked_2(heads: Snippets) -> Fields:
    read = heads.read(_COOKED_2)
    headers = _of_cooked(read)
    headers["device"] = read["device"]
    return headers


def _raw_ip(heads: Snippets) -> Fields:
    headers = _unknown_headers(len(heads))
    headers["ether_type"] = np.where(heads.read(np.dtype("u1")) >> 4 == 6, IPV6, IPV4)
    return headers


# By link type: the length of its header, and how to read it.
LINK_TYPES: dict[int, tuple[int, Callable[[Snippets], Fields]]] = {
    1: (ETHERNET_HEADER_BYTES, _ethernet),
    113: (_COOKED.itemsize, _cooked),
    276: (_COOKED_2.itemsize, _cooked_2),
    **dict.fromkeys((0, 108), (4, lambda heads: _raw_ip(heads.after(4)))),
    **dict.fromkeys((12, 14, 101, 228, 229), (0, _raw_ip)),
}


@dataclass(frozen=True)
class Frames:
    """Captured frames, as Ethernet would carry them."""

    length_bytes: Ints
    """With the tags, and without the checksum."""
    links: Fields
    """Each one's `LINK_HEADER`, with the `ether_type` after the tags."""
    vlans: Ints
    """[frames, most tags], and `UNKNOWN` after a frame's last tag."""
    bodies: Snippets
    """What the capture kept of the bytes after the tags."""

    @property
    def body_bytes(self) -> Ints:
        tags: Ints = (self.vlans != UNKNOWN).sum(axis=1)
        return self.length_bytes - ETHERNET_HEADER_BYTES - VLAN_TAG_BYTES * tags


def frames_of(batch: Batch) -> Frames:
    """Its link types must be among `LINK_TYPES`."""
    link_types = batch.link_types
    header_bytes = np.zeros(len(batch), np.int64)
    links = _unknown_headers(len(batch))
    for link_type in np.unique(link_types).tolist():
        size, read = LINK_TYPES[link_type]
        header_bytes[link_types == link_type] = size
        has_body = (link_types == link_type) & (batch.heads.sizes > size)
        put_rows(links, has_body, read(batch.heads.only(has_body)))
    bodies = batch.heads.after(header_bytes)
    vlans = np.empty((len(batch), 0), np.int64)
    while (is_tagged := np.isin(links["ether_type"], _TAG_TYPES) & (bodies.sizes >= VLAN_TAG_BYTES)).any():
        tags = bodies.read(_TAG)
        ids = tags["control"].astype(np.int64) & _VLAN_ID_MASK
        vlans = np.column_stack([vlans, np.where(is_tagged, ids, UNKNOWN)])
        links["ether_type"][is_tagged] = tags["ether_type"][is_tagged]
        bodies = bodies.after(np.where(is_tagged, VLAN_TAG_BYTES, 0))
    return Frames(batch.wire_bytes - header_bytes + ETHERNET_HEADER_BYTES, links, vlans, bodies)
