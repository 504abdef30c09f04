"""Whose packet each captured frame is."""

from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.formats.traces.link_layer import ADDRESS, UNKNOWN, Frames
from hopcast.formats.traces.snippets import Fields, Snippets, numbered
from hopcast.formats.traces.transport_layer import TCP, UDP

_SCTP = 132
_PROTOCOLS = {1: "icmp", TCP: "tcp", UDP: "udp", 58: "icmp6", _SCTP: "sctp"}
_PORTS = np.dtype([("both", ">u2", 2)])
# A frame that is not IP has an unknown protocol.
_KEY = np.dtype([("protocol", "i8"), ("source", ADDRESS), ("destination", ADDRESS), ("ports", "i4", 2)])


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


@lru_cache(maxsize=4096)
def _address(packed: bytes) -> str:
    return str(ip_address(packed))


def _keys(frames: Frames, headers: Fields, transports: Snippets) -> Fields:
    is_ip = headers["is_ip"]
    keys = np.zeros(len(headers), _KEY)
    keys["protocol"] = np.where(is_ip, headers["protocol"], UNKNOWN)
    for end in ("source", "destination"):
        keys[end] = headers[end]
        keys[end][~is_ip] = frames.links[end][~is_ip]
    has_ports = np.isin(keys["protocol"], (TCP, UDP, _SCTP)) & (headers["fragment_offset"] == 0)
    has_ports &= transports.sizes >= _PORTS.itemsize
    keys["ports"] = transports.read(_PORTS)["both"]
    keys["ports"][~has_ports] = UNKNOWN
    return keys


def _conversation(key: np.void) -> Conversation:
    source, destination = (
        key[end]["bytes"][: key[end]["size"]].tobytes() for end in ("source", "destination")
    )
    if key["protocol"] == UNKNOWN:
        return Conversation("ether", source.hex(":"), destination.hex(":")) if source else UNREADABLE
    ports = [port for port in key["ports"].tolist() if port != UNKNOWN]
    return Conversation(
        _PROTOCOLS.get(key["protocol"], "ip"), _address(source), _address(destination), *ports
    )


class Conversations:
    """Those of one capture, each with its place in `listed` as its number."""

    def __init__(self) -> None:
        self.listed: list[Conversation] = []
        self._numbers: dict[Conversation, int] = {}
        self._of_keys: dict[bytes, int] = {}

    def numbers_of(self, frames: Frames, headers: Fields, transports: Snippets) -> Ints:
        """Return for each frame the conversation that its own headers show. Later fragments show no ports."""
        keys = _keys(frames, headers, transports)
        key_numbers, firsts = numbered(keys.view(np.int64).reshape(len(keys), -1))
        numbers: Ints = np.array([self._number_of_key(key) for key in keys[firsts]])[key_numbers]
        return numbers

    def without_ports(self, numbers: Ints) -> Ints:
        different, places = np.unique(numbers, return_inverse=True)
        portless = [self.listed[each]._replace(source_port=None, destination_port=None) for each in different]
        return np.array([self._number_of(each) for each in portless], np.int64)[places]

    def _number_of_key(self, key: np.void) -> int:
        packed = key.tobytes()
        if packed not in self._of_keys:
            self._of_keys[packed] = self._number_of(_conversation(key))
        return self._of_keys[packed]

    def _number_of(self, conversation: Conversation) -> int:
        if conversation not in self._numbers:
            self._numbers[conversation] = len(self.listed)
            self.listed.append(conversation)
        return self._numbers[conversation]
