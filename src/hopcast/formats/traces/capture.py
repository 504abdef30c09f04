"""The times and sizes of one conversation in a capture."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Ints
from hopcast.formats.traces import fragments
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
# Packets from several cores or interfaces are saved a little out of order.
_LONGEST_STEP_BACK_PS = PS_PER_S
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


def _check_order(packets: Packets) -> None:
    """They are in the order of the file. One wrong time would change the rate of the whole trace."""
    times_ps = packets["time_ps"]
    if (np.maximum.accumulate(times_ps) - times_ps).max() <= _LONGEST_STEP_BACK_PS:
        return
    latest_ps = pd.Series(times_ps).groupby(packets["place"]).cummax()
    if (step_ps := (latest_ps - times_ps).max()) > _LONGEST_STEP_BACK_PS:
        raise ValueError(
            f"its times go back by {step_ps / PS_PER_S:,.0f} s, so it is damaged or the clock was set. "
            "If it only joins captures in the wrong order, sort it with reordercap."
        )


def _counts(numbers: Ints) -> dict[int, int]:
    """Return how often each number comes, in the order of their first appearance."""
    codes, values = pd.factorize(numbers)
    return dict(zip(values.tolist(), np.bincount(codes).tolist(), strict=True))


def _known(number: int) -> int | None:
    return None if number == UNKNOWN else number


class _Collector:
    """It counts all packets. It keeps a row for those that the filter picks, and for every fragment."""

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
        self._count(owners[~(headers["is_ip"] & (headers["fragment_offset"] > 0))])
        for row, size in stated_segment_bytes(headers, transports).items():
            self.stated_segment_bytes[listed[owners[row]]] = size
        is_kept = self._are_chosen(owners) | (headers["is_ip"] & headers["is_fragment"])
        if is_kept.any():
            rows = packet_rows(frames, headers, transports).compress(is_kept)
            rows["time_ps"] = self._times_ps(batch.only(is_kept))
            rows["place"] = self._places(batch, frames, headers, is_kept)
            self._rows.append(rows)
            self._owners.append(owners[is_kept])

    def finish(self) -> dict[Conversation, Packets]:
        """Count the later fragments, and return the packets of each chosen conversation, by their times."""
        if not self._rows:
            return {}
        rows = np.concatenate(self._rows)
        owners = np.concatenate(self._owners)
        self._rows.clear()
        if (is_later := fragments.is_later(rows)).any():
            owners[is_later] = fragments.owners_of_later(rows, owners, self._conversations)
            self._count(owners[is_later])
        if not (is_chosen := self._are_chosen(owners)).any():
            return {}
        rows = rows.compress(is_chosen)
        _check_order(rows)
        groups, owners = pd.factorize(owners[is_chosen])
        rows = rows.take(np.lexsort((rows["time_ps"], groups)))
        parts = np.split(rows, np.bincount(groups).cumsum()[:-1])
        return {self._conversations.listed[owner]: part for owner, part in zip(owners, parts, strict=True)}

    def _count(self, owners: Ints) -> None:
        listed = self._conversations.listed
        self.seen.update({listed[owner]: count for owner, count in _counts(owners).items()})

    def _are_chosen(self, owners: Ints) -> Flags:
        self._is_chosen += [
            self._matches(each) for each in self._conversations.listed[len(self._is_chosen) :]
        ]
        return np.array(self._is_chosen)[owners]

    def _matches(self, conversation: Conversation) -> bool:
        return all(term.matches(conversation) for term in self._terms)

    def _times_ps(self, batch: Batch) -> Ints:
        """Return them from the first packet that was kept."""
        self._first_time = self._first_time or (batch.seconds[0], batch.rest_ps[0])
        first_s, first_ps = self._first_time
        seconds = batch.seconds - first_s
        rest_ps = batch.rest_ps - first_ps
        check_length(int(np.abs(seconds * PS_PER_S + rest_ps).max()))
        return seconds.astype(np.int64) * PS_PER_S + rest_ps

    def _places(self, batch: Batch, frames: Frames, headers: Fields, is_kept: Flags) -> Ints:
        """Return the number of each kept packet's place."""
        links = frames.links
        hop_limits = np.where(headers["is_ip"], headers["hop_limit"], UNKNOWN)
        columns = [batch.interface_numbers, links["device"], links["packet_type"], hop_limits, frames.vlans]
        keys = np.column_stack(columns)[is_kept]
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
    conversations = found.finish()
    if found.other_link_types and not found.seen:
        raise ValueError(f"it has link type {next(iter(found.other_link_types))}. {_READ_LINK_TYPES}")
    if not found.seen:
        raise ValueError(
            "it ends before its first whole packet, and a trace needs two different times or more"
        )
    _check_choice(found.seen, found.chosen, bool(filter_text))
    for captured in conversations.values():
        fragments.check_whole(captured)

    places = list(found.place_numbers)
    cable = CablePackets(places, found.stated_segment_bytes, most_packets)
    packets = cable.of(conversations)
    tags = np.array([len(place.vlans) for place in places])[packets["place"]]
    bits = packet_bits(packets["frame_bytes"].astype(np.int64), tags, framing, vlan_tags)
    notes = [*found.left_out_notes(), *cable.notes()]
    if records.is_cut_short:
        notes.append(f"the end is cut off. The {found.seen.total():,} whole packets before the cut are read.")
    return Traced(packets["time_ps"], bits, tuple(notes))
