"""From a network file's entries to the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import TypeVar

import networkx as nx
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.document import Document, trace_path
from hopcast.formats.network_file.schema import (
    FORMAT_VERSION,
    MAX_NODES,
    Entry,
    FlowEntry,
    NetworkFile,
    NodeDefaults,
)
from hopcast.formats.network_file.to_flow import flow_of
from hopcast.formats.network_file.to_links import links_of
from hopcast.formats.traces.trace_file import read_trace
from hopcast.network.framing import Framing
from hopcast.network.model import Link, Network, Node
from hopcast.network.traffic import Recording

E = TypeVar("E", bound=Entry)


def build_network(document: Document, link_rate_bps: float | None = None) -> Network:
    """`link_rate_bps` is to replace the links' rates, so the file may leave those out."""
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
            for link in links_of(entry, _with_defaults(entry, file.defaults.link), classes, link_rate_bps):
                if links.setdefault((link.source, link.target), link) is not link:
                    raise ValueError(f"there already is a link from {link.source} to {link.target}")
    graph = nx.DiGraph(list(links))
    if len(graph) > MAX_NODES:
        raise HopcastError(f"{document.path} has over {MAX_NODES:,} nodes, which is the limit")

    listed: dict[str, NodeDefaults] = {}
    for index, node in enumerate(file.nodes):
        with at("nodes", index):
            if node.name in listed or node.name not in graph:
                raise ValueError(
                    f"node {node.name} is " + ("given twice" if node.name in graph else "on no link")
                )
            listed[node.name] = _with_defaults(node, file.defaults.node)

    @cache
    def recording(name: str, capture_filter: str | None, framing: Framing) -> Recording:
        return read_trace(trace_path(document, name), capture_filter, framing)

    router = _Router(graph)
    flows = {}
    for index, flow in enumerate(flow_entries):
        with at("flows", index):
            if flow.name in flows:
                raise ValueError(f"there already is a flow named {flow.name}")
            path = router.path(flow)
            recorded = None
            if flow.traffic.file and not file.flows[index].period:
                slowest = min((links[hop] for hop in pairwise(path)), key=lambda link: link.rate_bps)
                recorded = recording(flow.traffic.file, flow.traffic.filter, slowest.framing)
            flows[flow.name] = flow_of(file.flows[index], flow, path, recorded)
    node_entries = {name: listed.get(name, file.defaults.node) for name in graph}
    nodes = tuple(Node(name, entry.delay, entry.equipment) for name, entry in node_entries.items())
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
        raise HopcastError(f"{document.at(fault['loc'])}: {explain(fault)}") from None


def explain(fault: ErrorDetails) -> str:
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
        if missing := [hop for hop in pairwise(path) if not self._graph.has_edge(*hop)]:
            raise ValueError("there is no link from {} to {}".format(*missing[0]))
        return path
