"""A GraphML or GML topology with a CSV file of flows, as a network file."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hopcast.base.csv_input import check_size
from hopcast.base.errors import HopcastError, some
from hopcast.base.units import format_time
from hopcast.formats.graph_files import distance
from hopcast.formats.graph_files.gml import read_gml
from hopcast.formats.graph_files.graph_attributes import bears_on_latency, unused_of_graph
from hopcast.formats.graph_files.graph_links import DelayOrigin, Ends, GraphLink, fastest, graph_link
from hopcast.formats.graph_files.graph_nodes import GraphNodes
from hopcast.formats.graph_files.graphml import read_graphml
from hopcast.formats.graph_files.topology import Topology
from hopcast.formats.network_file.document import Document, Place
from hopcast.formats.network_file.flows_csv import read_flows

_READERS = {".graphml": read_graphml, ".gml": read_gml}
ENDINGS = tuple(_READERS)
_PER_KM = f"{format_time(distance.FIBRE_S_PER_KM)} a km"
DELAY_CLAUSES = {
    DelayOrigin.LENGTH: "link delays are estimated from the links' lengths",
    DelayOrigin.COORDINATES: "link delays are estimated from the nodes' coordinates",
    DelayOrigin.NONE: "a link states no delay, so none is counted",
    DelayOrigin.UNKNOWN: "a link states no delay, and one of its ends has no coordinates",
}
_DELAY_NOTES = {
    DelayOrigin.LENGTH: f"so they get {_PER_KM} of their length",
    DelayOrigin.COORDINATES: (
        f"so they get {_PER_KM} over {distance.ROUTE_FACTOR} times the great circle between their nodes"
    ),
    DelayOrigin.NONE: "so none is counted",
    DelayOrigin.UNKNOWN: "and an end without coordinates, so their delay is unknown and none is counted",
}
# As defaults, these keys pass over the links whose scheduler does not take them.
_SCHEDULER_KEYS = ("weights", "quantum", "idle_slopes")


@dataclass(frozen=True)
class GraphDocument(Document):
    flows_path: Path
    notes: tuple[str, ...]
    link_assumptions: Mapping[Ends, tuple[str, ...]]
    delay_origins: Mapping[Ends, DelayOrigin]
    unmodelled: Mapping[Ends, str]

    @property
    def flows_folder(self) -> Path:
        return self.flows_path.parent

    def links_with_delay(self, *origins: DelayOrigin) -> frozenset[Ends]:
        return frozenset(ends for ends, origin in self.delay_origins.items() if origin in origins)

    def at(self, place: Iterable[str | int]) -> str:
        match list(place):
            case ["flows", int(index), *keys]:
                element = f"{self.flows_path}, line {self.lines['flows', index]}"
            case ["links", int(index), *keys]:
                element = "{}: link {} to {}".format(self.path, *self.content["links"][index]["nodes"])
            case ["nodes", int(index), *keys]:
                element = f"{self.path}: node {self.content['nodes'][index]['name']}"
            case ["defaults", _, *keys]:
                element = f"{self.path}: default"
            case ["flows"]:
                return str(self.flows_path)
            case _:
                return str(self.path)
        words = [key for key in keys if isinstance(key, str) and key not in ("size", "model")]
        return f"{element}: {' '.join(words)}" if words else element


def read_graph(path: Path, flows_path: Path, link_rate_bps: float | None) -> GraphDocument:
    """`link_rate_bps` is for the links without a rate."""
    check_size(path)
    topology = _READERS[path.suffix.lower()](path)
    nodes = GraphNodes(path, topology)
    links, parallel = fastest(_links(path, topology, nodes, link_rate_bps))
    if not links:
        raise HopcastError(f"{path} has no edge between two nodes")
    flows, lines = _flows(flows_path, nodes)

    linked = {end for ends in links for end in ends}
    node_entries = [{"name": name} | nodes.keys(name) for name in nodes.settings if name in linked]
    link_entries, link_defaults = _link_entries(links)
    content = {
        "defaults": {"link": link_defaults},
        "nodes": node_entries,
        "links": link_entries,
        "flows": flows,
    }

    graph_unused = unused_of_graph(topology.attributes)
    assumptions = {
        ends: clauses
        for ends, link in links.items()
        if (clauses := _assumptions(link, ends in parallel, nodes, graph_unused))
    }
    notes = (*_link_notes(path, links, parallel), *_attribute_notes(links, nodes, linked, graph_unused))
    places: dict[Place, int] = {("flows", index): line for index, line in enumerate(lines)}
    origins = {ends: link.delay_origin for ends, link in links.items()}
    unmodelled = {
        ends: name
        for ends, link in links.items()
        for name in _unused(link, nodes, graph_unused)
        if bears_on_latency(name)
    }
    return GraphDocument(path, content, places, flows_path, notes, assumptions, origins, unmodelled)


def _links(path: Path, topology: Topology, nodes: GraphNodes, link_rate_bps: float | None) -> list[GraphLink]:
    """The links less the loops. They are in the nodes' order, which decides between equal paths."""
    order = {name: index for index, name in enumerate(nodes.settings)}
    links = []
    for edge in topology.edges:
        named = replace(edge, source=nodes.names[edge.source], target=nodes.names[edge.target])
        if named.source == named.target:
            continue
        try:
            link = graph_link(named, topology.edge_defaults, nodes.positions, link_rate_bps)
        except ValueError as error:
            raise HopcastError(f"{path}: link {named.source} to {named.target}: {error}") from None
        links.append(replace(link, ends=min(link.directions, key=lambda ends: order[ends[0]])))
    return sorted(links, key=lambda link: order[link.ends[0]])


def _link_entries(links: Mapping[Ends, GraphLink]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The network file's `links`, and its defaults for them."""
    served: dict[GraphLink, list[Ends]] = {}
    for ends, link in links.items():
        served.setdefault(link, []).append(ends)
    entries = []
    defaults = {}
    for link, directions in served.items():
        entry = link.entry(directions)
        for key in link.settings.inherited.intersection(_SCHEDULER_KEYS):
            defaults[key] = entry.pop(key)
        entries.append(entry)
    return entries, defaults


def _flows(path: Path, nodes: GraphNodes) -> tuple[list[dict[str, Any]], list[int]]:
    """The entries, with each node under its name, and the line of each."""
    flows, lines = read_flows(path)
    for flow, line in zip(flows, lines, strict=True):
        try:
            flow |= {end: nodes.resolved(flow[end]) for end in ("from", "to") if end in flow}
            if "path" in flow:
                flow["path"] = [nodes.resolved(node) for node in flow["path"]]
        except ValueError as error:
            raise HopcastError(f"{path}, line {line}: {error}") from None
    return flows, lines


def _assumptions(
    link: GraphLink, is_parallel: bool, nodes: GraphNodes, graph_unused: tuple[str, ...]
) -> tuple[str, ...]:
    clauses = []
    if link.delay_origin in DELAY_CLAUSES:
        clauses.append(DELAY_CLAUSES[link.delay_origin])
    if is_parallel:
        clauses.append("only the fastest of parallel links is used")
    return (*clauses, *(f"the attribute {name} is not used" for name in _unused(link, nodes, graph_unused)))


def _unused(link: GraphLink, nodes: GraphNodes, graph_unused: tuple[str, ...]) -> list[str]:
    at_ends = [name for end in link.ends for name in nodes.settings[end].unused]
    return list(dict.fromkeys((*link.settings.unused, *at_ends, *graph_unused)))


def _link_notes(path: Path, links: Mapping[Ends, GraphLink], parallel: set[Ends]) -> list[str]:
    notes = []
    if pairs := len({frozenset(ends) for ends in parallel}):
        notes.append(f"{pairs} pairs of nodes have parallel links. Only the fastest of each is used.")
    used = set(links.values())
    origins = Counter(link.delay_origin for link in used)
    for origin, outcome in _DELAY_NOTES.items():
        if origins[origin]:
            notes.append(f"{origins[origin]} of {len(used)} links have no delay in {path.name}, {outcome}.")
    if one_way := [f"{source} to {target}" for source, target in links if (target, source) not in links]:
        notes.append(f"These links are directed, and carry nothing the other way: {some(one_way, 3)}.")
    return notes


def _attribute_notes(
    links: Mapping[Ends, GraphLink], nodes: GraphNodes, linked: set[str], graph_unused: tuple[str, ...]
) -> list[str]:
    unused = {
        "links": [name for link in links.values() for name in link.settings.unused],
        "nodes": [name for settings in nodes.settings.values() for name in settings.unused],
        "groups, or nodes on no link,": [
            key for name in nodes.settings if name not in linked for key in nodes.keys(name)
        ],
        "the graph as a whole": list(graph_unused),
    }
    return [
        f"These attributes of {owner} are not used: {some(dict.fromkeys(names), 20)}."
        for owner, names in unused.items()
        if names
    ]
