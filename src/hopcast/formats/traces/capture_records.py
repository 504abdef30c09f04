"""The packets of a pcap or pcapng file, one at a time.

dpkt's readers are of no use here. They drop a packet's length on the wire, which a capture that keeps only
the headers needs, and read all of a pcapng file by the settings of its first interface.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

# Enough for any headers up to the ports.
HEAD_BYTES = 192
_PS_PER_S = 10**12
# By its first bytes, a pcap file's byte order and the picoseconds in its clock's unit.
_PCAP_KINDS = {
    b"\xd4\xc3\xb2\xa1": ("<", 10**6),
    b"\xa1\xb2\xc3\xd4": (">", 10**6),
    b"\x4d\x3c\xb2\xa1": ("<", 10**3),
    b"\xa1\xb2\x3c\x4d": (">", 10**3),
}
_SECTION = b"\x0a\x0d\x0d\x0a"
_BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
# Of pcapng's blocks and an interface's options.
_INTERFACE = 1
_OLD_PACKET = 2
_UNTIMED_PACKET = 3
_PACKET = 6
_RESOLUTION = 9
_TIME_OFFSET = 14
_LONGEST_INTERFACE_BYTES = 1 << 20
_DAMAGED = "it is damaged, or was cut off in the middle of a packet"


class Record(NamedTuple):
    time_ps: int
    link_type: int
    wire_bytes: int
    head: bytes


class _Interface(NamedTuple):
    link_type: int
    ticks_per_s: int
    offset_s: int


def is_capture(first_bytes: bytes) -> bool:
    return first_bytes[:4] in _PCAP_KINDS or first_bytes[:4] == _SECTION


def records(file: BinaryIO) -> Iterator[Record]:
    """Raises a ValueError for a damaged file."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    magic = file.read(4)
    file.seek(0)
    try:
        yield from _pcapng(file, end) if magic == _SECTION else _pcap(file, end, *_PCAP_KINDS[magic])
    except (struct.error, LookupError):
        raise ValueError(_DAMAGED) from None


def _pcap(file: BinaryIO, end: int, order: str, ps_per_tick: int) -> Iterator[Record]:
    (link_type,) = struct.unpack(order + "20xI", file.read(24))
    header = struct.Struct(order + "4I")
    position = 24
    while position < end:
        seconds, ticks, kept_bytes, wire_bytes = header.unpack(file.read(header.size))
        position += header.size + kept_bytes
        if position > end:
            raise ValueError(_DAMAGED)
        head = file.read(min(kept_bytes, HEAD_BYTES))
        yield Record(seconds * _PS_PER_S + ticks * ps_per_tick, link_type & 0xFFFF, wire_bytes, head)
        file.seek(position)


def _interface(body: bytes, order: str) -> _Interface:
    (link_type,) = struct.unpack_from(order + "H", body)
    ticks_per_s = 10**6
    offset_s = 0
    position = 8
    while position + 4 <= len(body):
        code, length = struct.unpack_from(order + "HH", body, position)
        if code == _RESOLUTION:
            exponent = body[position + 4]
            ticks_per_s = 2 ** (exponent - 128) if exponent >= 128 else 10**exponent
        elif code == _TIME_OFFSET:
            (offset_s,) = struct.unpack_from(order + "q", body, position + 4)
        position += 4 + (length + 3) // 4 * 4
    return _Interface(link_type, ticks_per_s, offset_s)


def _pcapng(file: BinaryIO, end: int) -> Iterator[Record]:
    order = "<"
    interfaces: list[_Interface] = []
    position = 0
    while position < end:
        start = file.read(8)
        if start.startswith(_SECTION):
            order = _BYTE_ORDERS[file.read(4)]
            interfaces = []
        kind, length = struct.unpack(order + "II", start)
        position += length
        if length < 12 or length % 4 or position > end:
            raise ValueError(_DAMAGED)
        if kind == _INTERFACE:
            interfaces.append(_interface(file.read(min(length - 12, _LONGEST_INTERFACE_BYTES)), order))
        elif kind == _UNTIMED_PACKET:
            raise ValueError("it has packets without a time")
        elif kind in (_PACKET, _OLD_PACKET):
            layout = order + ("5I" if kind == _PACKET else "H2x4I")
            number, high, low, kept_bytes, wire_bytes = struct.unpack(layout, file.read(20))
            link_type, ticks_per_s, offset_s = interfaces[number]
            time_ps = (high << 32 | low) * _PS_PER_S // ticks_per_s + offset_s * _PS_PER_S
            yield Record(time_ps, link_type, wire_bytes, file.read(min(kept_bytes, HEAD_BYTES)))
        file.seek(position)
