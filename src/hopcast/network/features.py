"""The keys and kinds that a network uses, so that a source of answers can list those that it covers.

A feature is a field that differs from its default, such as `link.loss`, or a kind, such as
`link.scheduler=drr`. They are read from the dataclasses. So a new field or kind is covered by no source
until that source names it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from hopcast.network.cones import Cones
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node

Part = Network | Node | Link | Flow
# The fields whose text names a kind.
_KIND_FIELDS = ("scheduler", "framing", "congestion_control")
_PREFIXES = {Network: "network", Node: "node", Link: "link", Flow: "flow"}
# What a message calls a feature, where its field's name will not do. Of a part's features that are not
# covered, these are named first and in this order, since the others often only come with them.
_WORDS = {
    "link.gates": "gates",
    "flow.multicast": "multicast",
    "network.clock_error_s": "clock_error",
    "link.idle_slopes_bps": "credit-based shapers (idle_slopes)",
    "link.scheduler": "scheduler {kind}",
    "link.loss": "random loss",
    "link.ecn": "ecn",
    "node.shared_buffer_bits": "shared_buffer",
    "link.queues.weight": "weights",
    "link.queues.buffer_packets": "buffer in packets",
    "link.queues.buffer_bits": "buffer in bits or in time",
    "flow.traffic": "{kind} traffic",
    "flow.clock": "clock",
    "flow.shaper": "shaper",
    "flow.shaper.counts_wait": "wait in the shaper",
    "flow.traffic.is_periodic": "period",
    "flow.traffic_class": "class",
    "flow.size_mix": "mixed packet sizes",
}
_RANKS = {key: rank for rank, key in enumerate(_WORDS)}


def schedulers(*names: str) -> frozenset[str]:
    return frozenset(f"link.scheduler={name}" for name in names)


def traffic_kinds(*names: str) -> frozenset[str]:
    return frozenset(f"flow.traffic={name}" for name in names)


def framings(*names: str) -> frozenset[str]:
    return frozenset(f"link.framing={name}" for name in names)


# These change no packet's fate once the flows have their paths, so every source covers them.
LABELS = frozenset(
    {
        "node.equipment",
        "link.usable_rate_bps",
        "link.states_buffer",
        "link.lacks_delay",
        "link.metric",
        "link.groups",
        "link.max_gate_entries",
        "link.max_queues",
        "link.frame_sizes",
        "flow.slo",
        "flow.stated_burst_bits",
        "flow.is_routed",
    }
)
# What a network file can state today, in groups that sources tend to cover together.
DELAYS = frozenset({"node.delay_s", "link.delay_s"})
FRAMINGS = framings("udp-ethernet", "ip", "ethernet", "none") | {"link.vlan_tags"}
QUEUES = frozenset(
    {
        "link.queues",
        "link.queues.weight",
        "link.queues.buffer_packets",
        "link.queues.buffer_bits",
        "link.class_queues",
        "link.quantum_bits",
        "flow.traffic_class",
    }
)
EQUAL_PATHS = frozenset(
    {"link.number", "flow.has_choice", "flow.is_split", "flow.parallel_links", "flow.whole"}
)
# For a source that takes each flow's `path` as it is, and refuses all that is `beyond_single_paths`.
ONE_PLACEMENT = frozenset({"flow.has_choice", "flow.is_split"})
SHAPERS = frozenset({"flow.shaper", "flow.shaper.counts_wait"})
CLOCKS = frozenset(
    {"flow.traffic.is_periodic", "flow.traffic.fixed_phase", "flow.traffic.offset_s", "flow.clock"}
)
ANY_TRAFFIC = frozenset({"flow.traffic=*", "flow.traffic.*", "flow.size_mix"})
# What calibrated equipment adds to a port.
FORWARDING = frozenset({"link.forwarding"}) | {
    f"link.forwarding.{name}"
    for name in ("extra_bits", "delay_s_per_bit", "cut_through", "burst_s", "takes_any_size")
}
PROCESSING = frozenset({"link.processing", "flow.core"}) | {
    f"link.processing.{name}" for name in ("wait_s", "spread", "core", "cores")
}
GATES = frozenset({"link.gates"})
CLOCK_ERROR = frozenset({"network.clock_error_s"})
MULTICAST = frozenset({"flow.multicast"})
TRANSFERS = "network.transfers"
ADMISSION = frozenset({"link.ecn", "link.ecn.*", "node.shared_buffer_bits", "node.buffer_alpha"})
HOLDING = frozenset({"link.forwarding.holding", "link.forwarding.holding.*"})


@cache
def _optional_fields(kind: type) -> list[tuple[str, Any]]:
    """Return the name and the default of each field that has one."""
    found = []
    for field in fields(kind):
        if field.default is not MISSING:
            found.append((field.name, field.default))
        elif field.default_factory is not MISSING:
            found.append((field.name, field.default_factory()))
    return found


def _features(part: Any, prefix: str) -> Iterator[str]:
    for name, default in _optional_fields(part.__class__):
        value = getattr(part, name)
        if name in _KIND_FIELDS:
            yield f"{prefix}.{name}={value}"
        elif hasattr(value, "kind"):
            yield f"{prefix}.{name}={value.kind}"
            yield from _features(value, f"{prefix}.{name}")
        elif value is not default and value != default:
            yield f"{prefix}.{name}"
            for inner in value if isinstance(value, tuple) else (value,):
                if is_dataclass(inner) and not isinstance(inner, Flow):
                    yield from _features(inner, f"{prefix}.{name}")


def features(part: Part) -> Iterator[str]:
    """Yield the features of one part. Those of a network do not include its nodes', links' and flows'."""
    prefix = next(name for kind, name in _PREFIXES.items() if isinstance(part, kind))
    if isinstance(part, Network) and part.transfer_flows:
        # They take links beyond their flows' paths, so they count against the network as a whole.
        yield TRANSFERS
    yield from _features(part, prefix)


class Gap(NamedTuple):
    """A feature that a source does not cover, and the part that has it."""

    feature: str
    part: Part

    @property
    def key(self) -> str:
        """The feature without its kind, as in `link.scheduler`."""
        return self.feature.partition("=")[0]

    @property
    def phrase(self) -> str:
        """Its name in a message, as in 'the scheduler drr of link a->b'."""
        key, _, kind = self.feature.partition("=")
        prefix, *_, field = key.split(".")
        words = _WORDS.get(key) or re.sub("_(s|bps|bits)$", "", field) + " {kind}"
        return f"the {words.format(kind=kind).strip()} of {prefix} {self.part.name}"


def parts_in_use(network: Network) -> list[Part]:
    """Return the network and its parts, without the links that carry no flow."""
    return [network, *network.used_links, *network.nodes, *network.flows]


@dataclass(frozen=True)
class Coverage:
    """The features that a source of answers takes into account.

    `flow.traffic=*` stands for every kind of traffic, and `flow.traffic.*` for every setting of those kinds.
    """

    features: frozenset[str]

    def covers(self, feature: str) -> bool:
        if feature in self.features or feature in LABELS:
            return True
        key, _, kind = feature.partition("=")
        return (bool(kind) and f"{key}=*" in self.features) or f"{key.rpartition('.')[0]}.*" in self.features

    def gaps(self, parts: Iterable[Part]) -> Iterator[Gap]:
        """Yield one for each part that is not covered."""
        for part in parts:
            if found := [Gap(feature, part) for feature in features(part) if not self.covers(feature)]:
                yield min(found, key=lambda gap: _RANKS.get(gap.key, len(_RANKS)))

    def lacks(self, *parts: Part) -> str | None:
        """Name the first thing that is not covered, as in 'the scheduler drr of link a->b'."""
        return next((gap.phrase for gap in self.gaps(parts)), None)

    def lacks_at_ports(self, network: Network) -> list[str | None]:
        """For each link, name what is not covered of it, of its two nodes or of the network as a whole."""
        of_network = self.lacks(network)
        of_nodes = {node.name: self.lacks(node) for node in network.nodes}
        return [
            of_network or of_nodes[link.source] or of_nodes[link.target] or self.lacks(link)
            for link in network.links
        ]

    def lacks_in_cones(self, network: Network) -> list[str | None]:
        """For each flow, name something in its cone that is not covered. Each flow must have one path."""
        at_links = self.lacks_at_ports(network)
        for flow, route in zip(network.flows, network.routes, strict=True):
            if phrase := self.lacks(flow):
                at_links[route[0]] = phrase
        if not any(at_links):
            return [None] * len(network.flows)
        numbers = np.array([index if phrase else -1.0 for index, phrase in enumerate(at_links)])
        found = Cones(network).largest_of_links(numbers)
        return [at_links[int(link)] if link >= 0 else None for link in found]
