"""The times and sizes of one conversation in a capture."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Ints
from hopcast.formats.traces.cable_packets import CablePackets
from hopcast.formats.traces.capture_filter import filter_for, parse_filter
from hopcast.formats.traces.capture_records import Batch, Records
from hopcast.formats.traces.conversations import UNREADABLE, Conversation, Conversations
from hopcast.formats.traces.ip_layer import ip_headers
from hopcast.formats.traces.link_layer import LINK_TYPES, UNKNOWN, Frames, Place, frames_of
from hopcast.formats.traces.packet_rows import Packets
from hopcast.formats.traces.snippets import Fields, numbered
from hopcast.formats.traces.traced import PS_PER_S, Traced, check_count, check_length, packet_bits
from hopcast.formats.traces.transport_layer import packet_rows, stated_segment_bytes
from hopcast.network.framing import Framing

LISTED_CONVERSATIONS = 10
_READ_LINK_TYPES = "Ethernet, Linux cooked, loopback and raw IP are read."


def _listed(packets: Counter[Conversation]) -> str:
    lines = [
        f"  {filter_for(each)}  ({count:,} packets)"
        for each, count in packets.most_common(LISTED_CONVERSATIONS)
    ]
    if len(packets) > LISTED_CONVERSATIONS:
        lines.append(f"  and {len(packets) - LISTED_CONVERSATIONS:,} smaller ones")
    return "\n".join(lines)


def _check_choice(seen: Counter[Conversation], chosen: Counter[Conversation], has_filter: bool) -> None:
    if not chosen:
        raise ValueError(f"the filter matches none of its conversations. They are:\n{_listed(seen)}")
    if len(chosen) > 1 and not has_filter:
        raise ValueError(
            f"it has {len(chosen):,} conversations, counting each direction. "
            f"Give the traffic a filter, such as one of these:\n{_listed(chosen)}"
        )
    if any(each.reversed in chosen and each.reversed != each for each in chosen):
        raise ValueError(
            f"the filter matches both directions of a conversation. Add src or dst, as in:\n{_listed(chosen)}"
        )


def _counts(numbers: Ints) -> dict[int, int]:
    """Return how often each number comes, in the order of their first appearance."""
    codes, values = pd.factorize(numbers)
    return dict(zip(values.tolist(), np.bincount(codes).tolist(), strict=True))


def _known(number: int) -> int | None:
    return None if number == UNKNOWN else number


class _Collector:
    """It keeps a row for each packet that the filter picks, and counts the others."""

    def __init__(self, filter_text: str | None) -> None:
        self._terms = parse_filter(filter_text) if filter_text else []
        self._conversations = Conversations()
        self._is_chosen: list[bool] = []
        self._first_time: tuple[float, int] | None = None
        self._rows: list[Packets] = []
        self._owners: list[Ints] = []
        self.seen: Counter[Conversation] = Counter()
        self.other_link_types: Counter[int] = Counter()
        self.place_numbers: dict[Place, int] = {}
        self.stated_segment_bytes: dict[Conversation, int] = {}

    def add(self, batch: Batch) -> None:
        is_readable = np.isin(batch.link_types, list(LINK_TYPES))
        self.other_link_types.update(_counts(batch.link_types[~is_readable]))
        batch = batch.only(is_readable)
        if not len(batch):
            return
        if batch.wire_bytes.min() < 1:
            raise ValueError("it has a packet without a length")
        frames = frames_of(batch)
        headers, transports = ip_headers(frames)
        owners = self._conversations.numbers_of(frames, headers, transports)
        listed = self._conversations.listed
        self.seen.update({listed[owner]: count for owner, count in _counts(owners).items()})
        for row, size in stated_segment_bytes(headers, transports).items():
            self.stated_segment_bytes[listed[owners[row]]] = size
        self._is_chosen += [self._matches(each) for each in listed[len(self._is_chosen) :]]
        is_chosen = np.array(self._is_chosen)[owners]
        if is_chosen.any():
            rows = packet_rows(frames, headers, transports).compress(is_chosen)
            rows["time_ps"] = self._times_ps(batch.only(is_chosen))
            rows["place"] = self._places(batch, frames, headers, is_chosen)
            self._rows.append(rows)
            self._owners.append(owners[is_chosen])

    def _matches(self, conversation: Conversation) -> bool:
        return all(term.matches(conversation) for term in self._terms)

    def _times_ps(self, batch: Batch) -> Ints:
        """Return them from the first packet that the filter has picked."""
        self._first_time = self._first_time or (batch.seconds[0], batch.rest_ps[0])
        first_s, first_ps = self._first_time
        seconds = batch.seconds - first_s
        rest_ps = batch.rest_ps - first_ps
        check_length(int(np.abs(seconds * PS_PER_S + rest_ps).max()))
        return seconds.astype(np.int64) * PS_PER_S + rest_ps

    def _places(self, batch: Batch, frames: Frames, headers: Fields, is_chosen: Flags) -> Ints:
        """Return the number of each chosen packet's place."""
        links = frames.links
        hop_limits = np.where(headers["is_ip"], headers["hop_limit"], UNKNOWN)
        columns = [batch.interface_numbers, links["device"], links["packet_type"], hop_limits, frames.vlans]
        keys = np.column_stack(columns)[is_chosen]
        key_numbers, firsts = numbered(keys)
        numbers = []
        for interface, device, packet_type, hop_limit, *vlans in keys[firsts].tolist():
            name = batch.interfaces[interface].name
            tags = tuple(vlan for vlan in vlans if vlan != UNKNOWN)
            place = Place(interface, name, _known(device), _known(packet_type), tags, _known(hop_limit))
            numbers.append(self.place_numbers.setdefault(place, len(self.place_numbers)))
        return np.array(numbers)[key_numbers]

    @property
    def chosen(self) -> Counter[Conversation]:
        return Counter({each: count for each, count in self.seen.items() if self._matches(each)})

    def packets(self) -> dict[Conversation, Packets]:
        """Return those of each chosen conversation, by their times."""
        rows = np.concatenate(self._rows)
        groups, owners = pd.factorize(np.concatenate(self._owners))
        rows = rows.take(np.lexsort((rows["time_ps"], groups)))
        parts = np.split(rows, np.bincount(groups).cumsum()[:-1])
        return {self._conversations.listed[owner]: part for owner, part in zip(owners, parts, strict=True)}

    def left_out_notes(self) -> list[str]:
        notes = [
            f"{count:,} packets of link type {link_type} are left out. {_READ_LINK_TYPES}"
            for link_type, count in self.other_link_types.items()
        ]
        if self.seen[UNREADABLE] and not self._matches(UNREADABLE):
            notes.append(f"{self.seen[UNREADABLE]:,} frames cannot be read, so the filter leaves them out.")
        return notes


def read_capture(
    path: Path, filter_text: str | None, framing: Framing, vlan_tags: int, most_packets: int
) -> Traced:
    """`framing` and `vlan_tags` are those of the link that is to send the frames as they were captured."""
    found = _Collector(filter_text)
    records = Records(path)
    count = 0
    for batch in records:
        count += len(batch)
        check_count(count, most_packets)
        found.add(batch)
    if found.other_link_types and not found.seen:
        raise ValueError(f"it has link type {next(iter(found.other_link_types))}. {_READ_LINK_TYPES}")
    if not found.seen:
        raise ValueError(
            "it ends before its first whole packet, and a trace needs two different times or more"
        )
    _check_choice(found.seen, found.chosen, bool(filter_text))

    places = list(found.place_numbers)
    cable = CablePackets(places, found.stated_segment_bytes, most_packets)
    packets = cable.of(found.packets())
    tags = np.array([len(place.vlans) for place in places])[packets["place"]]
    bits = packet_bits(packets["frame_bytes"].astype(np.int64), tags, framing, vlan_tags)
    notes = [*found.left_out_notes(), *cable.notes()]
    if records.is_cut_short:
        notes.append(f"the end is cut off. The {found.seen.total():,} whole packets before the cut are read.")
    return Traced(packets["time_ps"], bits, tuple(notes))
