"""Whose packet a captured frame is: its protocol, addresses and ports."""

import struct
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, NamedTuple

import dpkt

from hopcast.formats.traces.capture_records import Record

ETHERNET_HEADER_BYTES = 14
_PROTOCOLS = {1: "icmp", 6: "tcp", 17: "udp", 58: "icmp6", 132: "sctp"}
_WITH_PORTS = (6, 17, 132)
_IPV6_FRAGMENT = 44
_MOST_DATAGRAMS = 100_000


def _raw_ip(head: bytes) -> Any:
    return dpkt.ip6.IP6(head) if head[0] >> 4 == 6 else dpkt.ip.IP(head)


# By link type: the bytes before the IP packet, and how to read a frame.
_LINKS: dict[int, tuple[int, Callable[[bytes], Any]]] = {
    1: (ETHERNET_HEADER_BYTES, dpkt.ethernet.Ethernet),
    113: (16, dpkt.sll.SLL),
    276: (20, dpkt.sll2.SLL2),
    **dict.fromkeys((0, 108), (4, lambda head: _raw_ip(head[4:]))),
    **dict.fromkeys((12, 14, 101, 228, 229), (0, _raw_ip)),
}


class Conversation(NamedTuple):
    """One direction of it. A frame that is not IP has the protocol `ether`, and hardware addresses."""

    protocol: str
    source: str
    destination: str
    source_port: int | None = None
    destination_port: int | None = None

    @property
    def reversed(self) -> "Conversation":
        return Conversation(
            self.protocol, self.destination, self.source, self.destination_port, self.source_port
        )


UNREADABLE = Conversation("unreadable", "", "")


def frame_bytes(record: Record) -> int:
    """The packet as an Ethernet frame, without its checksum."""
    if record.link_type not in _LINKS:
        raise ValueError(
            f"it has link type {record.link_type}. Ethernet, Linux cooked, loopback and raw IP are read."
        )
    return record.wire_bytes - _LINKS[record.link_type][0] + ETHERNET_HEADER_BYTES


@lru_cache(maxsize=4096)
def _address(packed: bytes) -> str:
    return str(ip_address(packed))


def _fragment(packet: Any) -> tuple[int, int] | None:
    """The number of its datagram and its offset there, if it is a fragment."""
    if isinstance(packet, dpkt.ip.IP):
        return (packet.id, packet.offset) if packet.mf or packet.offset else None
    header = packet.extension_hdrs.get(_IPV6_FRAGMENT)
    return (header.id, header.frag_off) if header else None


def _ports(payload: Any) -> tuple[int, ...]:
    if not isinstance(payload, bytes):
        return payload.sport, payload.dport
    return struct.unpack_from("!HH", payload) if len(payload) >= 4 else ()


class Conversations:
    """Only a datagram's first fragment has the ports, so those are kept for the later ones."""

    def __init__(self) -> None:
        self._of_datagrams: dict[tuple[str, str, int], Conversation] = {}

    def of(self, record: Record) -> Conversation:
        try:
            frame = _LINKS[record.link_type][1](record.head)
        except (dpkt.UnpackError, LookupError, AttributeError):
            return UNREADABLE
        for packet in (frame, frame.data):
            if isinstance(packet, dpkt.ip.IP | dpkt.ip6.IP6):
                return self._of_packet(packet)
        if isinstance(frame, dpkt.ethernet.Ethernet):
            return Conversation("ether", frame.src.hex(":"), frame.dst.hex(":"))
        return UNREADABLE

    def _of_packet(self, packet: Any) -> Conversation:
        number = getattr(packet, "p", None)
        ends = (_address(packet.src), _address(packet.dst))
        portless = Conversation(_PROTOCOLS.get(number or 0, "ip"), *ends)
        if number not in _WITH_PORTS:
            return portless
        fragment = _fragment(packet)
        if fragment and fragment[1]:
            return self._of_datagrams.get((*ends, fragment[0]), portless)
        conversation = Conversation(portless.protocol, *ends, *_ports(packet.data))
        if fragment:
            if len(self._of_datagrams) > _MOST_DATAGRAMS:
                self._of_datagrams.clear()
            self._of_datagrams[*ends, fragment[0]] = conversation
        return conversation
