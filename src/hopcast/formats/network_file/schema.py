"""The keys of the network file, version 1. `make reference` publishes them as a JSON schema."""

import difflib
import json
import re
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema

from hopcast.base import units
from hopcast.network.model import Queue
from hopcast.tables.statistics import LATENCIES, short_name

FORMAT_VERSION = 1
MAX_NODES = 10_000
MAX_LINKS = 20_000
MAX_FLOWS = 50_000
MAX_QUEUES = 64
LEAST_UNCLEAR_LOSS = 0.1
_WITH_UNIT = WithJsonSchema({"type": "string", "pattern": r"^\s*[-+]?[\d.][\d_.,eE+-]*\s*[^\d\s.,]"})
_NUMBER = WithJsonSchema({"type": ["number", "string"]})


def _between(parse: Callable[[object], float], low: str, high: str) -> PlainValidator:
    return PlainValidator(units.between(parse, low, high))


def _name(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ValueError("a name is needed here")
    if len(text) > 200 or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise ValueError(f"the name {text[:40]!r} has a control character, or over 200 characters")
    return unicodedata.normalize("NFC", text.strip())


def _buffer(text: object) -> Queue:
    if str(text).strip().lower() == "unlimited":
        return Queue()
    if count := units.packets(text):
        return Queue(buffer_packets=count)
    if not 1 <= (bits := units.size_bits(text)) <= 1e15:
        raise ValueError(f"{text!r} is not a buffer like 64 packets, 100 kB or unlimited")
    return Queue(buffer_bits=bits)


def _packet_bits(text: object) -> float:
    if not (bits := units.size_bits(text)).is_integer():
        raise ValueError(f"{text!r} is not a whole number of bits")
    return bits


def _word(text: object) -> object:
    return re.sub(r"[\s_]+", "-", text.strip().lower()) if isinstance(text, str) else text


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [given]


def _as_mapping(key: str) -> Callable[[object], object]:
    return lambda given: given if isinstance(given, dict) else {key: given}


Name = Annotated[str, PlainValidator(_name), WithJsonSchema({"type": ["string", "number", "boolean"]})]
Rate = Annotated[float, _between(units.rate_bps, "0.001 bit/s", "10 Tbit/s"), _WITH_UNIT]
Delay = Annotated[float, _between(units.time_s, "0 s", "1 h"), _WITH_UNIT]
Period = Annotated[float, _between(units.time_s, "1 ns", "24 h"), _WITH_UNIT]
PacketSize = Annotated[float, _between(_packet_bits, "1 bit", "100 MB"), _WITH_UNIT]
Size = Annotated[float, _between(units.size_bits, "1 bit", "1000 GB"), _WITH_UNIT]
Weight = Annotated[float, _between(units.number, "0.001", "1e6"), _NUMBER]
Buffer = Annotated[Queue, PlainValidator(_buffer), WithJsonSchema({"type": "string"})]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key, value in given.items():
            if key in known:
                continue
            if value == "" and key[:1].isdigit():
                raise ValueError(f"a comma splits the value before {key!r}: write numbers without a comma")
            close = difflib.get_close_matches(key.lower(), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"known here: {', '.join(known)}"
            raise ValueError(f"unknown key {key!r} ({hint})")
        return given


class TrafficEntry(Entry):
    model: Annotated[
        Literal["poisson", "cbr", "gamma", "on-off", "autocorrelated", "modulated"], BeforeValidator(_word)
    ]
    shape: Annotated[float, _between(units.number, "0.01", "1e6"), _NUMBER] | None = None
    """gamma: 1 is Poisson, more is steadier."""
    on: Period | None = None
    """on-off: the mean length of a period of traffic."""
    off: Period | None = None
    """on-off: the mean length of a silence."""
    correlation: Annotated[float, _between(units.number, "-0.999", "0.999"), _NUMBER] | None = None
    """autocorrelated, modulated: between one step of the hidden series and the next."""
    sigma: Annotated[float, _between(units.number, "0", "3"), _NUMBER] | None = None
    """modulated: the standard deviation of the logarithm of the rate."""

    @model_validator(mode="after")
    def _has_its_parameters(self) -> "TrafficEntry":
        needed = {
            "gamma": ["shape"],
            "on-off": ["on", "off"],
            "autocorrelated": ["correlation"],
            "modulated": ["correlation", "sigma"],
        }.get(self.model, [])
        if {name for name, value in self if value is not None} != {"model", *needed}:
            keys = "".join(f", {name}: ..." for name in needed)
            raise ValueError(f"{self.model} traffic is written {{model: {self.model}{keys}}}")
        return self


class SizeShare(Entry):
    size: PacketSize
    share: Annotated[float, _between(units.number, "1e-9", "1e9"), _NUMBER] = 1.0
    """Of the packets, in proportion to the other shares."""


class ShaperEntry(Entry):
    burst: Size
    rate: Rate | None = None
    """The flow's own, unless given."""


def _loss(text: object) -> float:
    """A bare number is a share, unless it is so large that a percentage is as likely."""
    share = units.number(text)
    if share >= LEAST_UNCLEAR_LOSS and "%" not in str(text):
        as_share = f", or {100 * share:g}% if it is a share" if share <= 1 else ""
        raise ValueError(f"the loss {text!r} could be a percentage: write {share:g}%{as_share}")
    return share


def _slo(given: object) -> dict[str, float]:
    if not isinstance(given, dict):
        raise ValueError("an SLO is written like {p99.9: 2 ms}")
    statistics = {short_name(name): name for name in LATENCIES} | {"loss": "loss"}
    limits = {}
    for key, text in given.items():
        if not (name := statistics.get(key.lower())) or name in limits:
            raise ValueError(f"unknown or repeated key {key!r} (known here: {', '.join(statistics)})")
        limits[name] = _loss(text) if name == "loss" else units.time_s(text)
        if not 0 <= limits[name] <= (1 if name == "loss" else 1e6):
            raise ValueError(f"{text!r} is out of range for {key}")
    return limits


_SLO_SCHEMA = {"type": "object", "propertyNames": {"enum": [*map(short_name, LATENCIES), "loss"]}}
Slo = Annotated[dict[str, float], PlainValidator(_slo), WithJsonSchema(_SLO_SCHEMA)]
Sizes = Annotated[list[SizeShare], Field(min_length=1, max_length=10_000)]


class NodeDefaults(Entry):
    delay: Delay = 0.0
    """Added to each packet at each node of its path, the first and the last too."""


class NodeEntry(NodeDefaults):
    name: Name


class LinkDefaults(Entry):
    rate: Rate | None = None
    delay: Delay = 0.0
    """Propagation."""
    framing: Annotated[Literal["udp-ethernet", "none"], BeforeValidator(_word)] = "udp-ethernet"
    buffer: (
        Annotated[
            list[Buffer],
            Field(min_length=1, max_length=MAX_QUEUES),
            BeforeValidator(_listed, json_schema_input_type=Buffer | list[Buffer]),
        ]
        | None
    ) = None
    """Of each queue, with the packet being sent: 64 packets, 100 kB or unlimited. Or a list by class."""
    scheduler: Annotated[Literal["fifo", "sp", "wfq", "virtual-clock", "drr"], BeforeValidator(_word)] = (
        "fifo"
    )
    weights: Annotated[list[Weight], Field(min_length=1, max_length=MAX_QUEUES)] | None = None
    """wfq, virtual-clock, drr: one for each class."""
    quantum: Size | None = None
    """drr: what one round shares out. 1500 B unless given."""
    one_way: bool = False
    """Only from the first node to the second."""


class LinkEntry(LinkDefaults):
    nodes: Annotated[list[Name], Field(min_length=2, max_length=2)]


class FlowDefaults(Entry):
    rate: Rate | None = None
    """The mean. It counts packet_size bits, without framing."""
    packet_size: (
        Annotated[
            Sizes,
            BeforeValidator(
                lambda given: (
                    list(map(_as_mapping("size"), given)) if isinstance(given, list) else [{"size": given}]
                ),
                json_schema_input_type=PacketSize | list[PacketSize | SizeShare],
            ),
        ]
        | None
    ) = None
    traffic: Annotated[
        TrafficEntry,
        BeforeValidator(
            _as_mapping("model"), json_schema_input_type=Literal["poisson", "cbr"] | TrafficEntry
        ),
    ] = TrafficEntry(model="poisson")
    traffic_class: int = Field(0, ge=0, lt=MAX_QUEUES, alias="class")
    """Its queue at ports that are not FIFO. 0 has the highest priority."""
    shaper: ShaperEntry | None = None
    slo: Slo | None = None


class FlowEntry(FlowDefaults):
    name: Name
    path: Annotated[list[Name], Field(min_length=2, max_length=1000)] | None = None
    source: Name | None = Field(None, alias="from")
    """With `to`, in place of `path`: the path with the fewest hops."""
    to: Name | None = None


class Defaults(Entry):
    node: NodeDefaults = NodeDefaults()
    link: LinkDefaults = LinkDefaults()
    flow: FlowDefaults = FlowDefaults()


class NetworkFile(Entry):
    """A hopcast network: links, and the flows that cross them."""

    version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    name: Name | None = None
    """The file's name, unless given."""
    model: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    """For `hopcast predict`: simulation, hvnet, mhnet, or a model file's path from this file."""
    defaults: Defaults = Defaults()
    nodes: list[NodeEntry] = Field(default=[], max_length=MAX_NODES)
    """Only those that need a setting: links name the rest."""
    links: list[LinkEntry] = Field(min_length=1, max_length=MAX_LINKS)
    flows: list[FlowEntry] = Field(min_length=1, max_length=MAX_FLOWS)


def json_schema() -> str:
    class WithoutDefaults(GenerateJsonSchema):
        """The defaults above are parsed values, which a file could not hold."""

        def default_schema(self, schema: Any) -> dict[str, Any]:
            return self.generate_inner(schema["schema"])

        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

    schema = NetworkFile.model_json_schema(schema_generator=WithoutDefaults)
    return json.dumps({"$schema": GenerateJsonSchema.schema_dialect, **schema}, indent=1) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json_schema(), encoding="utf-8")
