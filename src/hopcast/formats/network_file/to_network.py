"""From a network file's entries to the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TypeVar

import networkx as nx
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.document import Document
from hopcast.formats.network_file.schema import (
    FORMAT_VERSION,
    MAX_NODES,
    Entry,
    FlowEntry,
    LinkEntry,
    NetworkFile,
    TrafficEntry,
)
from hopcast.network.model import DEFAULT_QUANTUM_BITS, Flow, Link, Network, Node, Queue, Shaper
from hopcast.network.traffic import TRAFFIC_MODELS, Traffic

E = TypeVar("E", bound=Entry)


def build_network(document: Document, link_rate_bps: float | None = None) -> Network:
    """`link_rate_bps` stands in for the rates that the file leaves out."""
    file = _validated(document)

    @contextmanager
    def at(*place: str | int) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise HopcastError(f"{document.at(place)}: {error}") from None

    flow_entries = [_with_defaults(entry, file.defaults.flow) for entry in file.flows]
    classes = 1 + max(entry.traffic_class for entry in flow_entries)
    links: dict[tuple[str, str], Link] = {}
    for index, entry in enumerate(file.links):
        with at("links", index):
            for link in _links(entry, _with_defaults(entry, file.defaults.link), classes, link_rate_bps):
                if links.setdefault((link.source, link.target), link) is not link:
                    raise ValueError(f"there already is a link from {link.source} to {link.target}")
    graph = nx.DiGraph(list(links))
    if len(graph) > MAX_NODES:
        raise HopcastError(f"{document.path} has over {MAX_NODES:,} nodes, which is the limit")

    delays_s: dict[str, float] = {}
    for index, node in enumerate(file.nodes):
        with at("nodes", index):
            if node.name in delays_s or node.name not in graph:
                raise ValueError(
                    f"node {node.name} is " + ("given twice" if node.name in graph else "on no link")
                )
            delays_s[node.name] = _with_defaults(node, file.defaults.node).delay

    router = _Router(graph)
    flows = {}
    for index, flow in enumerate(flow_entries):
        with at("flows", index):
            if flow.name in flows:
                raise ValueError(f"there already is a flow named {flow.name}")
            flows[flow.name] = _flow(flow, router.path(flow))
    nodes = tuple(Node(name, delays_s.get(name, file.defaults.node.delay)) for name in graph)
    name = file.name or document.path.stem
    try:
        return Network(name, nodes, tuple(links.values()), tuple(flows.values()))
    except HopcastError as error:
        raise HopcastError(f"{document.path}: {str(error).removeprefix(f'{name}: ')}") from None


def _validated(document: Document) -> NetworkFile:
    content = document.content
    if not content or not isinstance(content, dict):
        raise HopcastError(f"{document.path} is empty, or is not a network file with links: and flows:")
    if (version := str(content.get("version"))).isdecimal() and float(version) > FORMAT_VERSION:
        raise HopcastError(f"{document.path} has version {version}: it needs a newer hopcast")
    try:
        return NetworkFile.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        raise HopcastError(f"{document.at(fault['loc'])}: {_explain(fault)}") from None


def _explain(fault: ErrorDetails) -> str:
    match fault["type"]:
        case "value_error":
            return str(fault["ctx"]["error"])
        case "missing":
            return f"{fault['loc'][-1]} is missing"
        case "model_type":
            return f"keys and values are needed here, not {fault['input']!r:.60}"
        case "too_long" | "too_short":
            limit = fault["ctx"].get("max_length") or fault["ctx"]["min_length"]
            bound = "most" if fault["type"] == "too_long" else "least"
            return f"this takes at {bound} {limit:,} entries, and has {len(fault['input']):,}"
    return f"{fault['msg']}, not {fault['input']!r:.60}"


def _with_defaults(entry: E, defaults: Entry) -> E:
    inherited = defaults.model_fields_set - entry.model_fields_set
    return (
        entry.model_copy(update={name: getattr(defaults, name) for name in inherited}) if inherited else entry
    )


def _links(own: LinkEntry, entry: LinkEntry, classes: int, link_rate_bps: float | None) -> list[Link]:
    """`entry` is `own` with the defaults filled in. Those that do not fit the scheduler are ignored."""
    first, second = entry.nodes
    scheduler = entry.scheduler
    if first == second:
        raise ValueError(f"a link cannot join {first} to itself")
    if not (rate_bps := entry.rate or link_rate_bps):
        raise ValueError("rate is missing")
    weighted = scheduler not in ("fifo", "sp")
    if (own.weights and not weighted) or (own.quantum and scheduler != "drr"):
        raise ValueError(
            f"scheduler {scheduler} takes no {'quantum' if weighted or not own.weights else 'weights'}"
        )
    if weighted and not entry.weights:
        raise ValueError(f"scheduler {scheduler} needs weights, one for each class")
    buffers = entry.buffer or [Queue()]
    count = 1 if scheduler == "fifo" else len(buffers) if len(buffers) > 1 else classes
    weights = entry.weights if weighted and entry.weights else [1.0] * count
    if len(buffers) not in (1, len(weights)):
        raise ValueError(f"there are {len(buffers)} buffers for {len(weights)} queues")
    quantum_bits = entry.quantum or DEFAULT_QUANTUM_BITS
    if scheduler == "drr" and quantum_bits * min(weights) / sum(weights) < 8:
        raise ValueError("the smallest weight gets under 1 B of the quantum: raise the quantum")
    buffers = buffers * (len(weights) // len(buffers))
    queues = tuple(replace(buffer, weight=weight) for buffer, weight in zip(buffers, weights, strict=True))
    link = Link(
        first, second, rate_bps, entry.delay, entry.framing, None, scheduler, queues, (), quantum_bits
    )
    return [link] if entry.one_way else [link, replace(link, source=second, target=first)]


class _Router:
    def __init__(self, graph: nx.DiGraph) -> None:
        self._graph = graph
        self._shortest = cache(lambda source, target: nx.bidirectional_shortest_path(graph, source, target))

    def path(self, flow: FlowEntry) -> tuple[str, ...]:
        ends = [end for end in (flow.source, flow.to) if end]
        if len(ends) != (0 if flow.path else 2):
            raise ValueError("give either path, or from and to")
        if unknown := [node for node in flow.path or ends if node not in self._graph]:
            raise ValueError(f"node {unknown[0]!r} is on no link")
        if ends and ends[0] == ends[1]:
            raise ValueError("from and to are the same node")
        try:
            path = tuple(flow.path or self._shortest(*ends))
        except nx.NetworkXNoPath:
            raise ValueError(f"no path leads from {ends[0]} to {ends[1]}") from None
        if missing := [hop for hop in nx.utils.pairwise(path) if not self._graph.has_edge(*hop)]:
            raise ValueError("there is no link from {} to {}".format(*missing[0]))
        return path


def _traffic(entry: TrafficEntry) -> Traffic:
    given = {name: value for name, value in entry if name != "model" and value is not None}
    return TRAFFIC_MODELS[entry.model](
        **{{"on": "on_s", "off": "off_s"}.get(k, k): v for k, v in given.items()}
    )


def _flow(entry: FlowEntry, path: tuple[str, ...]) -> Flow:
    if not entry.rate or not entry.packet_size:
        raise ValueError(f"{'packet_size' if entry.rate else 'rate'} is missing")
    total = sum(part.share for part in entry.packet_size)
    mix = tuple((round(part.size), part.share / total) for part in entry.packet_size)
    return Flow(
        entry.name,
        path,
        entry.rate,
        sum(bits * share for bits, share in mix),
        _traffic(entry.traffic),
        mix if len(mix) > 1 else (),
        entry.traffic_class,
        Shaper(entry.shaper.rate or entry.rate, entry.shaper.burst) if entry.shaper else None,
        tuple((entry.slo or {}).items()),
    )
