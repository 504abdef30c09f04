"""The times and sizes of one conversation in a capture."""

from array import array
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from hopcast.formats.traces.capture_filter import filter_for, parse_filter
from hopcast.formats.traces.capture_records import records
from hopcast.formats.traces.conversations import Conversation, Conversations, frame_bytes
from hopcast.network.framing import FRAMES, LARGEST_FRAME_BYTES, Framing

LISTED_CONVERSATIONS = 10
_PREAMBLE_AND_CHECKSUM_BYTES = 8 + 4


def _listed(packets: Counter[Conversation]) -> str:
    lines = [
        f"  {filter_for(each)}  ({count:,} packets)"
        for each, count in packets.most_common(LISTED_CONVERSATIONS)
    ]
    if len(packets) > LISTED_CONVERSATIONS:
        lines.append(f"  and {len(packets) - LISTED_CONVERSATIONS:,} smaller ones")
    return "\n".join(lines)


def _check_choice(seen: Counter[Conversation], chosen: Counter[Conversation], has_filter: bool) -> None:
    if seen and not chosen:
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


def _packet_bits(frame: int, framing: Framing) -> int:
    """What makes a link of this framing send the frame as it was captured."""
    if framing == "none":
        return 8 * frame
    frames = FRAMES[framing]
    return max(8 * (frame + _PREAMBLE_AND_CHECKSUM_BYTES) - frames.overhead, frames.least)


def count_captured(path: Path) -> Iterator[object]:
    """One item for each packet, quickly."""
    with path.open("rb") as file:
        yield from records(file)


def read_capture(path: Path, text: str | None, framing: Framing) -> tuple[list[int], "array[int]"]:
    """In picoseconds and bits. `text` is the filter."""
    terms = parse_filter(text) if text else []
    is_chosen = lru_cache(maxsize=None)(
        lambda conversation: all(term.matches(conversation) for term in terms)
    )
    conversations = Conversations()
    seen: Counter[Conversation] = Counter()
    times_ps = []
    frames = array("q")
    with path.open("rb") as file:
        for record in records(file):
            frame = frame_bytes(record)
            conversation = conversations.of(record)
            seen[conversation] += 1
            if is_chosen(conversation):
                times_ps.append(record.time_ps)
                frames.append(frame)
    _check_choice(seen, Counter({each: count for each, count in seen.items() if is_chosen(each)}), bool(text))
    if frames and max(frames) > LARGEST_FRAME_BYTES:
        raise ValueError(
            f"it has a frame of {max(frames):,} B, which no cable carried. Capture on a mirror port, "
            "or turn the host's offloading off (ethtool -K DEVICE tso off gso off gro off)."
        )
    if frames and min(frames) < 1:
        raise ValueError("it has a packet without a length")
    return times_ps, array("q", (_packet_bits(frame, framing) for frame in frames))
