"""The keys of the network file, version 1. `make reference` publishes them as a JSON schema."""

import json
import sys
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema

from hopcast.base import units
from hopcast.base.field_docstrings import field_docstring
from hopcast.formats.network_file.ecn import Ecn
from hopcast.formats.network_file.entry import Entry
from hopcast.formats.network_file.gates import Gates
from hopcast.formats.network_file.kind_keys import one_of, with_keys
from hopcast.formats.network_file.matrix import Matrix
from hopcast.formats.network_file.slo import Slo
from hopcast.formats.network_file.values import (
    MAX_QUEUES,
    NUMBER,
    WITH_UNIT,
    Alpha,
    Buffer,
    Delay,
    IdleSlopes,
    LinkLoss,
    Name,
    PacketSize,
    Period,
    Rate,
    Share,
    SharedBuffer,
    Size,
    VlanTags,
    Weight,
    Window,
    as_list,
    as_mapping,
    as_word,
    between,
    checked_name,
    whole_number,
)
from hopcast.network.framing import Framing
from hopcast.network.gates import USUAL_QUEUES
from hopcast.network.keys import REQUIRED
from hopcast.network.schedulers import SCHEDULERS
from hopcast.network.traffic import TRAFFIC_KEYS, TRAFFIC_MODELS, Transfers

FORMAT_VERSION = 1
MAX_NODES = 10_000
MAX_LINKS = 20_000
MAX_FLOWS = 100_000
MAX_RECEIVERS = 1000


TrafficKind: Any = one_of(TRAFFIC_MODELS)
SchedulerName: Any = one_of(SCHEDULERS)
# These need no key, so a file may give their name alone.
_PLAIN_TRAFFIC = one_of(
    kind
    for kind, model in TRAFFIC_MODELS.items()
    if model is not Transfers and all(key.default is not REQUIRED for key in model.keys)
)


@with_keys(
    {kind: model.keys for kind, model in TRAFFIC_MODELS.items()}, initial_window=Window, max_window=Window
)
class TrafficEntry(Entry):
    misplaced = dict.fromkeys(("rate", "load", "period", "packet_size"), "in the flow itself, beside traffic")

    model: TrafficKind

    @model_validator(mode="after")
    def _has_its_parameters(self) -> "TrafficEntry":
        declared = TRAFFIC_MODELS[self.model].keys
        needed = [key.name for key in declared if key.default is REQUIRED]
        optional = [key.name for key in declared if key.default is not REQUIRED]
        if {name for name, value in self if value is not None} - set(optional) != {"model", *needed}:
            keys = "".join(f", {name}: ..." for name in (*needed, *optional))
            raise ValueError(f"{self.model} traffic is written {{model: {self.model}{keys}}}")
        return self


class SizeShare(Entry):
    size: PacketSize
    share: Share = 1.0
    """Of the packets, in proportion to the other shares."""


class ShaperEntry(Entry):
    burst: Size
    rate: Rate | None = None
    """The flow's own, unless given."""


Sizes = Annotated[list[SizeShare], Field(min_length=1, max_length=10_000)]
Members = Annotated[
    list[Name],
    Field(min_length=1, max_length=MAX_NODES),
    BeforeValidator(as_list, json_schema_input_type=Name | list[Name]),
]
Count = Annotated[int, Field(ge=1)]


def _one_node(given: object) -> object:
    if isinstance(given, list):
        raise ValueError("this takes one node. For transfers between several, write senders and receivers.")
    return given


def _one_or_several(given: object) -> str | tuple[str, ...]:
    if not isinstance(given, list):
        return checked_name(given)
    if not 1 <= len(given) <= MAX_RECEIVERS:
        raise ValueError(f"this takes from 1 to {MAX_RECEIVERS:,} receivers, and has {len(given):,}")
    return tuple(map(checked_name, given))


def _several_paths(given: object) -> object:
    if isinstance(given, list) and not all(isinstance(path, list) for path in given):
        raise ValueError("this takes a path for each receiver, as in [[a, b, c], [a, b, d]]")
    return given


def _one_path(given: object) -> object:
    if isinstance(given, list) and given and isinstance(given[0], list):
        raise ValueError("this takes one path. For multicast, write paths.")
    return given


OneNode = Annotated[Name, BeforeValidator(_one_node)]
Receivers = Annotated[
    str | tuple[str, ...], PlainValidator(_one_or_several, json_schema_input_type=Name | list[Name])
]
NodePath = Annotated[list[Name], Field(min_length=2, max_length=1000)]
NodePaths = Annotated[
    list[NodePath], Field(min_length=1, max_length=MAX_RECEIVERS), BeforeValidator(_several_paths)
]
_AT_TOP = {"clock_error": "at the top of the file, beside links and flows"}


class NodeDefaults(Entry):
    misplaced = _AT_TOP | dict.fromkeys(
        ("ecn", "buffer", "rate", "gates", "max_gate_entries", "queues"), "in the keys of links"
    )

    delay: Delay = 0.0
    """Added to each packet at each node of its path, the first and the last too."""
    equipment: Name | None = None
    """Its kind of device, for calibration. Nodes without one share a kind."""
    shared_buffer: SharedBuffer = None
    """One pool for the packets that wait at all of its ports, such as 12 MB."""
    buffer_alpha: Alpha = 1.0
    """A queue may hold this many times what is free of the shared buffer."""


class NodeEntry(NodeDefaults):
    name: Name


@with_keys({name: each.keys for name, each in SCHEDULERS.items()})
class PortKeys(Entry):
    buffer: (
        Annotated[
            list[Buffer],
            Field(min_length=1, max_length=MAX_QUEUES),
            BeforeValidator(as_list, json_schema_input_type=Buffer | list[Buffer]),
        ]
        | None
    ) = None
    """Of each queue, with the packet being sent: 64 packets, 100 kB, 20 ms or unlimited. Or one a class."""
    ecn: Ecn = None
    """A TCP segment that finds more in its queue is marked: 65 kB, 20 packets, 20 us, or RED's ramp."""
    scheduler: SchedulerName = "fifo"
    weights: Annotated[list[Weight], Field(min_length=1, max_length=MAX_QUEUES)] | None = None
    """wfq, virtual-clock, drr: one for each class."""
    quantum: Size | None = None
    """drr: what one round shares out. 1500 B unless given. fq-codel: what each flow gets, 1538 B."""
    idle_slopes: IdleSlopes | None = None
    """sp: by class, the rate of its credit-based shaper."""
    gates: Gates | None = None
    """sp: the gate list of IEEE 802.1Qbv. It repeats from time 0 of the clock that offsets share."""
    max_gate_entries: Annotated[int, whole_number(1, 10**9), NUMBER] | None = None
    """How long a gate list the port's device can hold."""
    queues: Annotated[int, whole_number(1, MAX_QUEUES), NUMBER] = USUAL_QUEUES
    """How many queues the port's device has, and so how many classes a schedule may use."""


class LinkDefaults(PortKeys):
    misplaced = _AT_TOP | dict.fromkeys(("shared_buffer", "buffer_alpha"), "in the keys of nodes")
    known_as = dict.fromkeys(("gcl", "gate_list", "tas"), "gates, with scheduler: sp")
    known_as |= dict.fromkeys(("cycle", "cycle_time"), "only gates: their entries add up to the cycle")
    known_as |= {"cbs": "idle_slopes, with scheduler: sp"}

    rate: Rate | None = None
    delay: Delay = 0.0
    """Propagation."""
    framing: Annotated[Framing, BeforeValidator(as_word)] = "udp-ethernet"
    """What packet_size counts: the UDP or TCP payload, the IP packet, the frame, or all that is sent."""
    vlan_tags: VlanTags = 0
    """How many 802.1Q tags of 4 B each frame has. The framings ethernet and none count them already."""
    loss: LinkLoss = 0.0
    """The chance that a packet is lost on the way, such as 0.01%."""
    metric: Annotated[float, between(units.number, "0.001", "1e8"), NUMBER] = 1.0
    """A flow with from and to takes the paths with the least sum."""
    groups: (
        Annotated[
            list[Name],
            Field(max_length=100),
            BeforeValidator(as_list, json_schema_input_type=Name | list[Name]),
        ]
        | None
    ) = None
    """The names of the groups of links with which it may fail, such as those in one duct."""
    one_way: bool = False
    """Only from the first node to the second. Beside a two-way link, it changes that one direction."""


class LinkEntry(LinkDefaults):
    nodes: Annotated[list[Name], Field(min_length=2, max_length=2)]


class FlowDefaults(Entry):
    misplaced = dict.fromkeys(TRAFFIC_KEYS, "inside traffic: {model: ...}")
    misplaced |= _AT_TOP | dict.fromkeys(("ecn", "gates"), "in the keys of links")
    misplaced |= {"deadline": "in slo: {max: ...}", "variation": "in slo: {variation: ...}"}
    misplaced |= {"jitter": "in slo: {variation: ...} for TSN's jitter, or in slo: {jitter: ...}"}
    known_as = dict.fromkeys(("pcp", "priority"), "class, where 0 is the highest: PCP 7 is class 0")
    known_as |= dict.fromkeys(("bag", "interval", "cycle", "cycle_time"), "period")
    known_as |= dict.fromkeys(("frame_size", "lmax"), "packet_size, with framing: ethernet on the links")

    rate: Rate | None = None
    """The mean. It counts packet_size bits, without framing. For tcp, the most payload that is offered.
    For transfers, the payload of all senders together."""
    load: Annotated[float, between(units.number, "0.0001%", "100%"), NUMBER] | None = None
    """Transfers, in place of a rate: the share of the time for which they keep their busiest link busy."""
    period: Period | None = None
    """One packet in each, or one transfer from each sender, in place of a rate."""
    offset: Annotated[float, between(units.time_s, "0 s", "24 h"), WITH_UNIT] | None = None
    """When a periodic flow, its bursts or its trace start: on its clock, or on the one that offsets share."""
    clock: Name | None = None
    """Periodic flows, bursts and traces that name the same clock run free together."""
    packet_size: (
        Annotated[
            Sizes,
            BeforeValidator(
                lambda given: (
                    list(map(as_mapping("size"), given)) if isinstance(given, list) else [{"size": given}]
                ),
                json_schema_input_type=PacketSize | list[PacketSize | SizeShare],
            ),
        ]
        | None
    ) = None
    traffic: Annotated[
        TrafficEntry,
        BeforeValidator(as_mapping("model"), json_schema_input_type=_PLAIN_TRAFFIC | TrafficEntry),
    ] = TrafficEntry(model="poisson")
    traffic_class: int = Field(0, ge=0, lt=MAX_QUEUES, alias="class")
    """Its queue at ports that are not FIFO. 0 has the highest priority."""
    shaper: ShaperEntry | None = None
    """A token bucket at the source. Its wait counts in the latency if the flow states traffic or a period."""
    slo: Slo | None = None
    split: bool = False
    """It divides evenly among the equal next hops at each node. If not, a hash picks one of its paths."""


class FlowEntry(FlowDefaults):
    name: Name
    path: Annotated[NodePath, BeforeValidator(_one_path)] | None = None
    paths: NodePaths | None = None
    """Multicast, in place of `path`: one for each receiver. Together they form a tree."""
    source: OneNode | None = Field(None, alias="from")
    """With `to`, in place of `path`: the paths with the least sum of metrics."""
    to: Receivers | None = None
    """One node. For multicast, a list of nodes, ranges such as h0..h7, or groups."""
    senders: Members | None = None
    """Transfers, in place of `from`: nodes, ranges such as h0..h7, or groups."""
    receivers: Members | None = None
    """Transfers, in place of `to`. Each pair of a sender and another node that receives is as likely."""
    matrix: Matrix | None = None
    """Transfers: by sender and receiver, a rate, or a share of `rate` or `load`. Each cell is a flow."""

    @property
    def is_routed(self) -> bool:
        return not (self.path or self.paths)

    @property
    def names(self) -> list[str]:
        """Its own name, or else one for each cell of its matrix."""
        if not self.matrix:
            return [self.name]
        return [f"{self.name}: {row} to {column}" for row, column in self.matrix.amounts]


class FabricNodes(NodeDefaults, PortKeys):
    """The keys of a buffer, of ecn and of a scheduler are for the ports on which these nodes send."""

    misplaced = dict.fromkeys(("rate", "loss"), "inside host_links or switch_links")

    @cached_property
    def port(self) -> PortKeys:
        """Those keys alone. A node's `delay` is not that of its links."""
        stated = self.model_fields_set & PortKeys.model_fields.keys()
        return PortKeys.model_construct(**{key: getattr(self, key) for key in stated})


_FABRIC_SIZES = {"leaf-spine": ("leaves", "spines", "hosts_per_leaf"), "fat-tree": ("k",)}
Topology: Any = one_of(_FABRIC_SIZES)


class FabricEntry(Entry):
    misplaced = dict.fromkeys(
        ("rate", "host_rate", "uplink_rate", "delay"), "inside host_links or switch_links"
    )
    misplaced |= dict.fromkeys(("ecn", "buffer", "shared_buffer", "buffer_alpha"), "inside switches")

    topology: Topology
    leaves: Count | None = None
    spines: Count | None = None
    """Each leaf has one link to each spine."""
    k: Count | None = None
    """fat-tree: its pods, and the ports of a switch."""
    hosts_per_leaf: Count | None = None
    """In a fat tree it is k/2, unless given."""
    hosts: FabricNodes = FabricNodes.model_construct()
    switches: FabricNodes = FabricNodes.model_construct()
    host_links: LinkDefaults = LinkDefaults.model_construct()
    switch_links: LinkDefaults = LinkDefaults.model_construct()
    core_links: LinkDefaults = LinkDefaults.model_construct()
    """fat-tree: the keys in which the links to the core differ from the other `switch_links`."""

    @property
    def leaf_count(self) -> int:
        return self.k * self.k // 2 if self.k else self.leaves or 0

    @property
    def rack_size(self) -> int:
        return self.hosts_per_leaf or (self.k or 0) // 2

    @model_validator(mode="after")
    def _has_its_sizes(self) -> "FabricEntry":
        needed = _FABRIC_SIZES[self.topology]
        if missing := [key for key in needed if not self.states(key)]:
            raise ValueError(f"a {self.topology} needs {' and '.join(missing)}")
        others = ("leaves", "spines") if self.topology == "fat-tree" else ("k", "core_links")
        self.refuse({key: f"a {self.topology} takes no {key}: it has {', '.join(needed)}" for key in others})
        if self.k and self.k % 2:
            raise ValueError("k must be even, since half of a switch's ports lead up")
        links = self.leaf_count * (self.rack_size + (self.k or self.spines or 0))
        if links > MAX_LINKS:
            raise ValueError(f"it has {links:,} links, and the limit is {MAX_LINKS:,}")
        above_leaves = self.leaf_count + self.k * self.k // 4 if self.k else self.spines or 0
        if (nodes := self.leaf_count * (self.rack_size + 1) + above_leaves) > MAX_NODES:
            raise ValueError(f"it has {nodes:,} nodes, and the limit is {MAX_NODES:,}")
        return self


class Defaults(Entry):
    node: NodeDefaults = NodeDefaults.model_construct()
    link: LinkDefaults = LinkDefaults.model_construct()
    flow: FlowDefaults = FlowDefaults.model_construct()


class NetworkFile(Entry):
    """A hopcast network: links, and the flows that cross them."""

    version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    name: Name | None = None
    """The file's name, unless given."""
    model: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    """For `hopcast predict`: simulation, hvnet, mhnet, or a model file's path from this file."""
    clock_error: Annotated[float, between(units.time_s, "0 s", "1 s"), WITH_UNIT] = 0.0
    """How far any two devices' clocks may be apart. They time the gates and the offsets."""
    defaults: Defaults = Defaults.model_construct()
    fabric: FabricEntry | None = None
    """A leaf-spine or a fat tree, in place of its links."""
    groups: dict[Name, Members] = Field(default={}, max_length=MAX_NODES)
    """Names for sets of nodes, for the senders and receivers of transfers, and for multicast."""
    nodes: list[NodeEntry] = Field(default=[], max_length=MAX_NODES)
    """Only those that need a setting: links name the rest."""
    links: list[LinkEntry] = Field(default=[], min_length=1, max_length=MAX_LINKS)
    """Beside a fabric: further links, or the keys in which one of its own differs."""
    flows: list[FlowEntry] = Field(min_length=1, max_length=MAX_FLOWS)

    @model_validator(mode="after")
    def _has_links(self) -> "NetworkFile":
        if not (self.links or self.fabric):
            raise ValueError("links is missing")
        return self


def json_schema() -> str:
    class WithoutDefaults(GenerateJsonSchema):
        """The defaults above are parsed values, which a file could not hold."""

        def default_schema(self, schema: Any) -> dict[str, Any]:
            return self.generate_inner(schema["schema"])

        def model_schema(self, schema: Any) -> dict[str, Any]:
            described = super().model_schema(schema)
            for name, field in schema["cls"].model_fields.items():
                if text := field_docstring(schema["cls"], name):
                    described["properties"][field.alias or name]["description"] = text
            return described

        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

    schema = NetworkFile.model_json_schema(schema_generator=WithoutDefaults)
    return json.dumps({"$schema": GenerateJsonSchema.schema_dialect, **schema}, indent=1) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json_schema(), encoding="utf-8")
