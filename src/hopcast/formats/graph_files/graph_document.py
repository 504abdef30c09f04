"""A topology from GraphML, GML, SNDlib or REPETITA with its flows, as a network file."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from hopcast.base.csv_input import check_size
from hopcast.base.errors import HopcastError, some
from hopcast.base.units import format_time
from hopcast.formats.flow_files import Supplied, read_flow_file, start_of, with_demand_size
from hopcast.formats.graph_files import distance
from hopcast.formats.graph_files.gml import read_gml
from hopcast.formats.graph_files.graph_attributes import bears_on_latency, graph_settings
from hopcast.formats.graph_files.graph_links import DelayOrigin, Ends, GraphLink, graph_link
from hopcast.formats.graph_files.graph_nodes import GraphNodes
from hopcast.formats.graph_files.graphml import read_graphml
from hopcast.formats.graph_files.topology import Topology
from hopcast.formats.network_file.document import Document, Place
from hopcast.formats.planner_files import repetita, sndlib
from hopcast.formats.planner_files.demands import FlowEntries
from hopcast.network.schedulers import SCHEDULER_KEYS

_READERS = {".graphml": read_graphml, ".gml": read_gml}
_PLANNERS_ENDINGS = (".graph", ".demands", ".xml", ".txt", ".sndlib", "")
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
_NODE_KEYS = ("from", "to", "path", "paths", "senders", "receivers")
# As defaults, these keys pass over the links whose scheduler does not take them.
_SCHEDULER_KEYS = ("weights", "quantum", "idle_slopes", "gates", "ecn", *SCHEDULER_KEYS)


@dataclass(frozen=True)
class GraphDocument(Document):
    flows_path: Path
    notes: tuple[str, ...]
    link_assumptions: Mapping[Ends, tuple[str, ...]]
    delay_origins: Set[tuple[Ends, DelayOrigin]]
    unmodelled: Mapping[Ends, str]
    map_places: Mapping[str, tuple[float, float]]
    allows_parallel_links: ClassVar[bool] = True

    @property
    def flows_folder(self) -> Path:
        return self.flows_path.parent

    def links_with_delay(self, *origins: DelayOrigin) -> frozenset[Ends]:
        return frozenset(ends for ends, origin in self.delay_origins if origin in origins)

    def at(self, place: Iterable[str | int]) -> str:
        match list(place):
            case ["flows", int(index), *keys]:
                element = _flow_place(
                    self.flows_path, self.content["flows"][index], self.lines["flows", index]
                )
            case ["links", int(index), *keys]:
                element = "{}: link {} to {}".format(self.path, *self.content["links"][index]["nodes"])
            case ["nodes", int(index), *keys]:
                element = f"{self.path}: node {self.content['nodes'][index]['name']}"
            case ["defaults", _, *keys]:
                element = f"{self.path}: default"
            case ["clock_error"]:
                return f"{self.path}: clock_error"
            case ["flows"]:
                return str(self.flows_path)
            case _:
                return str(self.path)
        words = [key for key in keys if isinstance(key, str) and key not in ("size", "model")]
        return f"{element}: {' '.join(words)}" if words else element


def _flow_place(path: Path, entry: dict[str, Any], line: int) -> str:
    return f"{path}, line {line}" if line else f"{path}: demand {entry['name']}"


def is_graph(path: Path) -> bool:
    if path.is_dir():
        return False
    if path.suffix.lower() in _PLANNERS_ENDINGS:
        return repetita.is_repetita(start_of(path)) or sndlib.is_sndlib(start_of(path))
    return path.suffix.lower() in _READERS


def _topology(path: Path, rate_unit: str | None) -> Topology:
    check_size(path)
    if reader := _READERS.get(path.suffix.lower()):
        return reader(path)
    if repetita.is_repetita(start_of(path)):
        return repetita.read_topology(path)
    return sndlib.read_topology(path, rate_unit)


def read_graph(
    path: Path, flows_path: Path | None, link_rate_bps: float | None, supplied: Supplied | None = None
) -> GraphDocument:
    """`link_rate_bps` is for the links without a rate. Only SNDlib's files have flows of their own."""
    supplied = supplied or Supplied()
    has_own_flows = path.suffix.lower() not in _READERS and sndlib.is_sndlib(start_of(path))
    if not (flows_path or has_own_flows):
        raise HopcastError(f"{path} is a topology, and needs --flows FILE")
    topology = _topology(path, supplied.rate_unit)
    nodes = GraphNodes(path, topology)
    links = _links(path, topology, nodes, link_rate_bps)
    if not links:
        raise HopcastError(f"{path} has no edge between two nodes")
    flows = _flows(flows_path or path, nodes, supplied)
    flow_defaults, flow_notes = with_demand_size(supplied.flow_defaults, flows)
    if flows_path and has_own_flows:
        flow_notes = [*flow_notes, f"The flows of {flows_path.name} replace any demands of {path.name}."]

    linked = {end for link in links for end in link.ends}
    link_entries, link_defaults = _link_entries(links)
    of_graph = graph_settings(topology.attributes)
    content = of_graph.values | {
        "defaults": {"link": link_defaults, "flow": flow_defaults},
        "nodes": [{"name": name} | nodes.keys(name) for name in nodes.settings if name in linked],
        "links": link_entries,
        "flows": flows.entries,
    }

    graph_unused = of_graph.unused
    directions = [(ends, link) for link in links for ends in link.directions]
    assumptions: dict[Ends, tuple[str, ...]] = {}
    for ends, link in directions:
        if clauses := _assumptions(link, nodes, graph_unused):
            assumptions[ends] = tuple(dict.fromkeys((*assumptions.get(ends, ()), *clauses)))
    notes = (
        *topology.notes,
        *_link_notes(path, links),
        *_attribute_notes(links, nodes, linked, graph_unused),
        *flow_notes,
    )
    places: dict[Place, int] = {("flows", index): line for index, line in enumerate(flows.lines)}
    origins = {(ends, link.delay_origin) for ends, link in directions}
    unmodelled = {
        ends: name
        for ends, link in directions
        for name in _unused(link, nodes, graph_unused)
        if bears_on_latency(name)
    }
    return GraphDocument(
        path,
        content,
        places,
        flows.path,
        notes,
        assumptions,
        origins,
        unmodelled,
        nodes.map_places,
        supplied_defaults=frozenset(flow_defaults),
    )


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


def _link_entries(links: list[GraphLink]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The network file's `links`, and its defaults for them."""
    entries = []
    defaults = {}
    for link in links:
        entry = link.entry
        for key in link.settings.inherited.intersection(_SCHEDULER_KEYS):
            defaults[key] = entry.pop(key)
        entries.append(entry)
    return entries, defaults


def _flows(path: Path, nodes: GraphNodes, supplied: Supplied) -> FlowEntries:
    """With each node under its name."""
    flows = read_flow_file(path, nodes.known_names, supplied)
    gives_ids = repetita.is_repetita(start_of(path))

    def name_of(typed: str) -> str:
        return nodes.names[typed] if gives_ids and typed in nodes.names else nodes.resolved(typed)

    def with_names(typed: Any) -> Any:
        return [with_names(each) for each in typed] if isinstance(typed, list) else name_of(typed)

    for flow, line in zip(flows.entries, flows.lines, strict=True):
        try:
            flow |= {key: with_names(flow[key]) for key in _NODE_KEYS if key in flow}
        except ValueError as error:
            raise HopcastError(f"{_flow_place(path, flow, line)}: {error}") from None
    return flows


def _assumptions(link: GraphLink, nodes: GraphNodes, graph_unused: tuple[str, ...]) -> tuple[str, ...]:
    clauses = [DELAY_CLAUSES[link.delay_origin]] if link.delay_origin in DELAY_CLAUSES else []
    if link.is_faster_than_light:
        clauses.append("a link states less delay than light needs, so the real latency is longer")
    return (*clauses, *(f"the attribute {name} is not used" for name in _unused(link, nodes, graph_unused)))


def _unused(link: GraphLink, nodes: GraphNodes, graph_unused: tuple[str, ...]) -> list[str]:
    at_ends = [name for end in link.ends for name in nodes.settings[end].unused]
    return list(dict.fromkeys((*link.settings.unused, *at_ends, *graph_unused)))


def _link_notes(path: Path, links: list[GraphLink]) -> list[str]:
    notes = []
    directions = Counter(ends for link in links for ends in link.directions)
    if pairs := len({frozenset(ends) for ends, count in directions.items() if count > 1}):
        subject = "One pair of nodes has" if pairs == 1 else f"{pairs} pairs of nodes have"
        notes.append(
            f"{subject} parallel links. Those with the least metric share the traffic, "
            "and the second from a to b is called a-b#2."
        )
    origins = Counter(link.delay_origin for link in links)
    for origin, outcome in _DELAY_NOTES.items():
        if origins[origin]:
            notes.append(f"{origins[origin]} of {len(links)} links have no delay in {path.name}, {outcome}.")
    if too_fast := [link for link in links if link.is_faster_than_light]:
        worst = max(too_fast, key=lambda link: link.light_s - link.delay_s)
        notes.append(
            f"Warning: {len(too_fast)} of {len(links)} links have less delay in {path.name} than light needs "
            f"between their nodes' coordinates. From {' to '.join(worst.ends)} it has "
            f"{format_time(worst.delay_s)}, and light needs {format_time(worst.light_s)}. "
            "These delays are used as they stand, so a real network at these places is slower."
        )
    if one_way := [
        f"{source} to {target}" for source, target in directions if (target, source) not in directions
    ]:
        notes.append(f"These links are directed, and carry nothing the other way: {some(one_way, 3)}.")
    return notes


def _attribute_notes(
    links: list[GraphLink], nodes: GraphNodes, linked: set[str], graph_unused: tuple[str, ...]
) -> list[str]:
    unused = {
        "links": [name for link in links for name in link.settings.unused],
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
