"""The values of the network file's keys: how each is typed, and its limits."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, NamedTuple

from pydantic import Field, PlainValidator, WithJsonSchema

from hopcast.base import units
from hopcast.formats.network_file.not_modelled import check_modelled
from hopcast.formats.transfers.limits import check_transfer_size
from hopcast.network.link import Queue

MAX_QUEUES = 64
MAX_VLAN_TAGS = 4
LEAST_UNCLEAR_LOSS = 0.1
WITH_UNIT = WithJsonSchema({"type": "string", "pattern": r"^\s*[-+]?[\d.][\d_.,eE+-]*\s*[^\d\s.,]"})
NUMBER = WithJsonSchema({"type": ["number", "string"]})
_CONTROL_OR_SURROGATE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def between(parse: Callable[[object], float], low: str, high: str) -> PlainValidator:
    return PlainValidator(units.between(parse, low, high))


def whole_number(low: int, high: int) -> PlainValidator:
    def checked(text: object) -> int:
        """A graph's attribute may have a decimal point."""
        match = re.fullmatch(r"([0-9]{1,10})(\.0{0,2})?", str(text).strip())
        if not match or not low <= int(match[1]) <= high:
            raise ValueError(f"{text!r} is not a whole number from {low} to {high:,}")
        return int(match[1])

    return PlainValidator(checked)


def checked_name(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ValueError("a name is needed here")
    if len(text) > 200 or _CONTROL_OR_SURROGATE.search(text):
        raise ValueError(f"the name {text[:40]!r} has a control character, or over 200 characters")
    return unicodedata.normalize("NFC", text.strip())


def is_off(text: object) -> bool:
    """Return whether a key is switched off, which overrides its default."""
    return str(text).strip().lower() in ("none", "off", "false", "no")


def queue_length(text: object) -> Queue | float:
    """A time is in seconds. Only its link can say how much that holds."""
    if count := units.packets(text):
        return Queue(buffer_packets=count)
    with suppress(ValueError):
        if 0 < (time_s := units.time_s(text)) <= 3600:
            return time_s
    bits = 0.0 if re.search(r"(?i)(?<!byte)(?<!bit)s\s*$", str(text)) else units.size_bits(text)
    if not 1 <= bits <= 1e15:
        raise ValueError(f"{text!r} is not a buffer like 64 packets, 100 kB, 20 ms or unlimited")
    return Queue(buffer_bits=bits)


def _buffer(text: object) -> Queue | float:
    check_modelled(text)
    return Queue() if str(text).strip().lower() == "unlimited" else queue_length(text)


def _shared_buffer(text: object) -> float | None:
    return None if is_off(text) else units.between(units.size_bits, "1 kB", "1000 GB")(text)


def _fraction(text: object) -> float:
    """A switch's manual gives its alpha as 1/8."""
    above, slash, below = str(text).partition("/")
    if slash and not units.number(below):
        raise ValueError(f"{text!r} divides by 0")
    return units.number(above) / (units.number(below) if slash else 1)


class Segments(NamedTuple):
    """A window that counts full segments. Only its flow can say how large those are."""

    number: int


def _window(text: object) -> Segments | float:
    if count := units.packets(re.sub(r"(?i)segments?|mss", "packets", str(text))):
        return Segments(count)
    return units.between(units.size_bits, "1 B", "1 GB")(text)


def transfer_bits(text: object) -> float:
    bits = units.size_bits(text)
    check_transfer_size(bits)
    return bits


def _packet_bits(text: object) -> float:
    if not (bits := units.size_bits(text)).is_integer():
        raise ValueError(f"{text!r} is not a whole number of bits")
    return bits


def as_word(text: object) -> object:
    check_modelled(text)
    return re.sub(r"[\s_]+", "-", text.strip().lower()) if isinstance(text, str) else text


def as_list(given: object) -> list[object]:
    return given if isinstance(given, list) else [given]


def as_mapping(key: str) -> Callable[[object], object]:
    return lambda given: given if isinstance(given, dict) else {key: given}


Name = Annotated[str, PlainValidator(checked_name), WithJsonSchema({"type": ["string", "number", "boolean"]})]
rate_bps = units.between(units.rate_bps, "0.001 bit/s", "10 Tbit/s")
Rate = Annotated[float, PlainValidator(rate_bps), WITH_UNIT]
Delay = Annotated[float, between(units.time_s, "0 s", "1 h"), WITH_UNIT]
Period = Annotated[float, between(units.time_s, "1 ns", "24 h"), WITH_UNIT]
PacketSize = Annotated[float, between(_packet_bits, "1 bit", "100 MB"), WITH_UNIT]
Size = Annotated[float, between(units.size_bits, "1 bit", "1000 GB"), WITH_UNIT]
Text = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
Share = Annotated[float, between(units.number, "1e-9", "1e9"), NUMBER]
SharedBuffer = Annotated[
    float | None, PlainValidator(_shared_buffer), WithJsonSchema({"type": ["string", "boolean"]})
]
Window = Annotated[Segments | float, PlainValidator(_window), WITH_UNIT]
Alpha = Annotated[float, between(_fraction, "0.001", "1e6"), NUMBER]
Weight = Annotated[float, between(units.number, "0.001", "1e6"), NUMBER]
Buffer = Annotated[Queue | float, PlainValidator(_buffer), WithJsonSchema({"type": "string"})]


def loss_share(text: object) -> float:
    """A bare number is a share, unless it is so large that a percentage is as likely."""
    share = units.number(text)
    if share >= LEAST_UNCLEAR_LOSS and "%" not in str(text):
        as_share = f", or {100 * share:g}% if it is a share" if share <= 1 else ""
        raise ValueError(f"the loss {text!r} could be a percentage: write {share:g}%{as_share}")
    return share


def _idle_slopes(given: object) -> dict[int, float]:
    """A graph's attribute has them as text: 1: 250 Mbit/s; 2: 100 Mbit/s."""
    if isinstance(given, str):
        items = re.split(r"[;,](?=\W*\d+\W*[:=])", given.strip("{} "))
        pairs = [re.split(r"[:=]", re.sub("['\"]", "", item), maxsplit=1) for item in items]
    else:
        pairs = [list(pair) for pair in given.items()] if isinstance(given, dict) else [[]]
    slopes = {}
    for pair in pairs:
        if len(pair) != 2 or not re.fullmatch(r"\s*[0-9]{1,2}\s*", pair[0]) or int(pair[0]) >= MAX_QUEUES:
            raise ValueError(
                f"idle slopes are written like {{1: 250 Mbit/s}}, with classes from 0 to {MAX_QUEUES - 1}"
            )
        if int(pair[0]) in slopes:
            raise ValueError(f"class {int(pair[0])} has two idle slopes")
        slopes[int(pair[0])] = units.between(units.rate_bps, "1 bit/s", "10 Tbit/s")(pair[1])
    return slopes


def _link_loss(text: object) -> float:
    if not 0 <= (share := loss_share(text)) <= 1:
        raise ValueError(f"{text!r} is not between 0% and 100%")
    return share


def _vlan_tags(text: object) -> int:
    """A graph's attribute may have a decimal point."""
    if not re.fullmatch(rf"[0-{MAX_VLAN_TAGS}](\.0*)?", str(text).strip()):
        raise ValueError(
            f"{text!r} is not a number of tags from 0 to {MAX_VLAN_TAGS}. "
            "Write 1 for 802.1Q or 2 for QinQ, and not the VLAN's id."
        )
    return int(str(text).strip()[0])


IdleSlopes = Annotated[dict[int, float], PlainValidator(_idle_slopes), WithJsonSchema({"type": "object"})]
LinkLoss = Annotated[float, PlainValidator(_link_loss), NUMBER]
VlanTags = Annotated[
    int,
    PlainValidator(_vlan_tags),
    WithJsonSchema({"type": "integer", "minimum": 0, "maximum": MAX_VLAN_TAGS}),
]
