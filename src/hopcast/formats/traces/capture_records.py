"""The packets of a pcap or pcapng file, many at a time. The file may be packed with gzip.

dpkt's readers are of no use here. They drop a packet's length on the wire, which a capture that keeps only
the headers needs, and read all of a pcapng file by the settings of its first interface.
"""

import gzip
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.formats.traces.snippets import Snippets
from hopcast.formats.traces.traced import MAX_FILE_BYTES, PS_PER_S

_GZIP = b"\x1f\x8b"
# Enough for any headers, and the start of the payload.
HEAD_BYTES = 192
CHUNK_BYTES = 1 << 21
# By its first bytes, a pcap file's byte order and the picoseconds in its clock's unit.
_PCAP_KINDS = {
    b"\xd4\xc3\xb2\xa1": ("<", 10**6),
    b"\xa1\xb2\xc3\xd4": (">", 10**6),
    b"\x4d\x3c\xb2\xa1": ("<", 10**3),
    b"\xa1\xb2\x3c\x4d": (">", 10**3),
}
_PCAP_START_BYTES = 24
# In a pcap file's link type, this bit says that the top four count the 16-bit words of each frame's checksum.
_STATES_CHECKSUM = 1 << 26
_SECTION = b"\x0a\x0d\x0d\x0a"
_BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
# Of pcapng's blocks.
_INTERFACE = 1
_OLD_PACKET = 2
_UNTIMED_PACKET = 3
_PACKET = 6
# Of an interface's options.
_NAME = 2
_RESOLUTION = 9
_CHECKSUM_LENGTH = 13
_TIME_OFFSET = 14
# A longer packet or block is a sign of damage. Linux joins at most 512 kB into one packet.
_LONGEST_PACKET_BYTES = 1 << 20
_LONGEST_BLOCK_BYTES = 1 << 27


class Interface(NamedTuple):
    number: int
    link_type: int
    name: str = ""
    checksum_bytes: int = 0
    """Of Ethernet's checksum, if the frames were captured with it."""
    ticks_per_s: int = 10**6
    offset_s: int = 0


@dataclass(frozen=True)
class Batch:
    """Packets that follow each other in the file. Each array has an entry for each."""

    seconds: Floats
    """The whole ones. A date in picoseconds is too large for an array."""
    rest_ps: Ints
    interfaces: Sequence[Interface]
    """All that the file has named so far."""
    interface_numbers: Ints
    captured_bytes: Ints
    """The length on the wire, as the file states it."""
    heads: Snippets

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def link_types(self) -> Ints:
        return np.array([each.link_type for each in self.interfaces])[self.interface_numbers]

    @property
    def wire_bytes(self) -> Ints:
        """Without a checksum."""
        checksums_bytes: Ints = np.array([each.checksum_bytes for each in self.interfaces])
        return self.captured_bytes - checksums_bytes[self.interface_numbers]

    def only(self, is_kept: Flags) -> "Batch":
        return Batch(
            self.seconds[is_kept],
            self.rest_ps[is_kept],
            self.interfaces,
            self.interface_numbers[is_kept],
            self.captured_bytes[is_kept],
            self.heads.only(is_kept),
        )


class _DamageError(Exception):
    """The file has a length or a number that no capture has."""


def _opened(path: Path) -> BufferedIOBase:
    with path.open("rb") as file:
        is_packed = file.read(len(_GZIP)) == _GZIP
    return gzip.open(path) if is_packed else path.open("rb")


def is_capture(path: Path) -> bool:
    try:
        with _opened(path) as file:
            return file.read(4) in (*_PCAP_KINDS, _SECTION)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return False


class Records:
    """The whole packets of a capture. Iterating over a damaged one raises a ValueError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_cut_short = False
        """Whether the file ended inside a packet, as it does if its writer was killed or is still running."""

    def __iter__(self) -> Iterator[Batch]:
        parser: _Pcap | _Pcapng | None = None
        rest = b""
        try:
            chunks = _chunks(self.path)
            for chunk in chunks:
                parser = parser or (_Pcapng() if chunk.startswith(_SECTION) else _Pcap(chunk))
                batch, rest = parser.parse(rest + chunk)
                if len(batch):
                    yield batch
                # A crash can leave zeros in place of the file's last part.
                if rest.startswith(bytes(parser.header_bytes)) and any(map(any, chain([rest], chunks))):
                    raise _DamageError
            if parser and parser.hides_whole_packets(rest):
                raise _DamageError
            self.is_cut_short = bool(rest)
        except EOFError:
            self.is_cut_short = True
        except (_DamageError, struct.error, LookupError, zlib.error, gzip.BadGzipFile):
            raise ValueError(f"it is damaged after {parser.count if parser else 0:,} packets") from None


def _chunks(path: Path) -> Iterator[bytes]:
    """Yield the file in parts. What gzip has unpacked before a fault comes first, and then its error."""
    chunk = bytearray()
    with _opened(path) as file:
        try:
            while part := file.read1(CHUNK_BYTES):
                chunk += part
                if file.tell() > MAX_FILE_BYTES:
                    raise ValueError(f"unpacked, it is over the limit of {MAX_FILE_BYTES // 10**9} GB")
                if len(chunk) >= CHUNK_BYTES:
                    yield bytes(chunk)
                    chunk.clear()
        except (EOFError, zlib.error, gzip.BadGzipFile):
            yield bytes(chunk)
            raise
    yield bytes(chunk)


class _Pcap:
    header_bytes = 16

    def __init__(self, start: bytes) -> None:
        if len(start) < _PCAP_START_BYTES:
            raise EOFError
        self._order, self._ps_per_tick = _PCAP_KINDS[start[:4]]
        self._snap_bytes, link_type = struct.unpack_from(self._order + "16xII", start)
        checksum_bytes = 2 * (link_type >> 28) if link_type & _STATES_CHECKSUM else 0
        self._interface = Interface(0, link_type & 0xFFFF, checksum_bytes=checksum_bytes)
        self._skipped_bytes = _PCAP_START_BYTES
        self.count = 0

    def parse(self, data: bytes) -> tuple[Batch, bytes]:
        """Return the whole packets of the file's next part, and what is left of it."""
        read_lengths = struct.Struct(self._order + "8xII").unpack_from
        zeros = bytes(self.header_bytes)
        starts = []
        position = self._skipped_bytes
        self._skipped_bytes = 0
        while position + self.header_bytes <= len(data):
            kept_bytes, wire_bytes = read_lengths(data, position)
            if not kept_bytes <= wire_bytes <= _LONGEST_PACKET_BYTES:
                raise _DamageError
            end = position + self.header_bytes + kept_bytes
            if end > len(data) or (not wire_bytes and data.startswith(zeros, position)):
                break
            starts.append(position)
            self.count += 1
            position = end
        return self._batch(data, np.array(starts, np.int64)), data[position:]

    def _batch(self, data: bytes, starts: Ints) -> Batch:
        headers = Snippets.of(data, starts, self.header_bytes)
        fields = headers.first_bytes(self.header_bytes).view(self._order + "u4")
        seconds, ticks, kept_bytes, wire_bytes = fields.astype(np.int64).T
        rest_ps = ticks * self._ps_per_tick
        # Some writers round up to a whole second.
        if (is_overfull := rest_ps > PS_PER_S).any():
            self.count -= len(starts) - int(is_overfull.argmax())
            raise _DamageError
        heads = Snippets(headers.data, headers.ends, headers.ends + np.minimum(kept_bytes, HEAD_BYTES))
        numbers = np.zeros(len(starts), np.int64)
        return Batch(seconds.astype(float), rest_ps, [self._interface], numbers, wire_bytes, heads)

    def hides_whole_packets(self, rest: bytes) -> bool:
        """Whether the packet that the file ends in claims to keep more than the file's packets may."""
        if len(rest) < self.header_bytes:
            return False
        (kept_bytes,) = struct.unpack_from(self._order + "8xI", rest)
        return bool(0 < self._snap_bytes < kept_bytes)


def _interface(number: int, body: bytes, order: str) -> Interface:
    interface = Interface(number, *struct.unpack_from(order + "H", body))
    position = 8
    while position + 4 <= len(body):
        code, length = struct.unpack_from(order + "HH", body, position)
        value = body[position + 4 : position + 4 + length]
        if code == _NAME:
            name = value.decode(errors="replace")
            interface = interface._replace(name="".join(filter(str.isprintable, name[:60])))
        elif code == _RESOLUTION:
            ticks_per_s = 2 ** (value[0] - 128) if value[0] >= 128 else 10 ** value[0]
            interface = interface._replace(ticks_per_s=ticks_per_s)
        elif code == _CHECKSUM_LENGTH and value[0]:  # writers state it in bits or in bytes
            interface = interface._replace(checksum_bytes=value[0] // 8 or value[0])
        elif code == _TIME_OFFSET:
            interface = interface._replace(offset_s=struct.unpack(order + "q", value)[0])
        position += 4 + (length + 3) // 4 * 4
    return interface


class _Pcapng:
    header_bytes = 12

    def __init__(self) -> None:
        self._order = "<"
        self._interfaces: list[Interface] = []
        self._first_of_section = 0
        self.count = 0

    def parse(self, data: bytes) -> tuple[Batch, bytes]:
        """Return the whole packets of the file's next part, and what is left of it."""
        packets = []
        position = 0
        while block := self._block_at(data, position):
            kind, end = block
            if kind in (_PACKET, _OLD_PACKET):
                packets.append(self._packet(data, kind, position, end))
                self.count += 1
            elif kind == _INTERFACE:
                body = data[position + 8 : end - 4]
                self._interfaces.append(_interface(len(self._interfaces), body, self._order))
            elif kind == int.from_bytes(_SECTION):
                self._first_of_section = len(self._interfaces)
            elif kind == _UNTIMED_PACKET:
                raise ValueError("it has packets without a time")
            position = end
        seconds, *others = np.array(packets, float).reshape(-1, 6).T
        rest_ps, numbers, wire_bytes, starts, kept_bytes = np.array(others, np.int64)
        heads = Snippets.of(data, starts, np.minimum(kept_bytes, HEAD_BYTES))
        return Batch(seconds, rest_ps, self._interfaces, numbers, wire_bytes, heads), data[position:]

    def hides_whole_packets(self, rest: bytes) -> bool:
        """Whether a whole block ends the file, inside the one that seems to be cut off."""
        length = int.from_bytes(rest[-4:], "little" if self._order == "<" else "big")
        return self.header_bytes <= length < len(rest) and rest[4 - length : 8 - length] == rest[-4:]

    def _block_at(self, data: bytes, start: int) -> tuple[int, int] | None:
        """Return its kind and its end, if the data holds all of it."""
        if start + self.header_bytes > len(data):
            return None
        if data.startswith(_SECTION, start):
            self._order = _BYTE_ORDERS[data[start + 8 : start + 12]]
        kind, length, first_word = struct.unpack_from(self._order + "III", data, start)
        if not (kind or length or first_word):
            return None
        if not 12 <= length <= _LONGEST_BLOCK_BYTES or length % 4:
            raise _DamageError
        if kind == _PACKET and length > 2 * _LONGEST_PACKET_BYTES:
            raise _DamageError
        end = start + length
        if end > len(data):
            return None
        if data[end - 4 : end] != data[start + 4 : start + 8]:  # a block ends with its length again
            raise _DamageError
        return kind, end

    def _packet(self, data: bytes, kind: int, start: int, end: int) -> tuple[int, ...]:
        """Return its seconds, picoseconds, interface and length, and the start and size of what is kept."""
        layout = self._order + ("8x5I" if kind == _PACKET else "8xH2x4I")
        number, high, low, kept_bytes, wire_bytes = struct.unpack_from(layout, data, start)
        kept_start = start + 28
        room_bytes = end - 4 - kept_start
        if kept_bytes > room_bytes or not kept_bytes <= wire_bytes <= _LONGEST_PACKET_BYTES:
            raise _DamageError
        interface = self._interfaces[self._first_of_section + number]
        seconds, rest_ps = divmod((high << 32 | low) * PS_PER_S // interface.ticks_per_s, PS_PER_S)
        return seconds + interface.offset_s, rest_ps, interface.number, wire_bytes, kept_start, kept_bytes
