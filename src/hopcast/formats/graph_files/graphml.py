"""GraphML, with yEd's labels, arrowheads and groups.

networkx's reader loses the links in a closed group and those that share an id, and refuses mixed directions.
"""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from hopcast.base.errors import HopcastError
from hopcast.formats.graph_files.topology import Attributes, Edge, Topology, drawn_edge
from hopcast.formats.network_file.schema import MAX_LINKS, MAX_NODES
from hopcast.formats.xml_file import read_xml

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def read_graphml(path: Path) -> Topology:
    """The nodes and edges of nested graphs count as the top graph's."""
    root = read_xml(path, node=(MAX_NODES, "nodes"), edge=(MAX_LINKS, "links"))
    try:
        return _topology(root)
    except ValueError as error:
        raise HopcastError(f"{path}: {error}") from None


def _topology(root: Element) -> Topology:
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise ValueError(f"one GraphML graph is needed, and the file has {len(graphs)}")
    keys = {_required(key, "id"): key for key in root.findall("{*}key")}
    nodes: dict[str, Attributes] = {}
    edges = []
    for graph in _with_nested(graphs[0]):
        if graph.find("{*}hyperedge") is not None:
            raise ValueError("a hyperedge is no link: draw a node with an edge to each of its ends")
        for node in graph.findall("{*}node"):
            if (node_id := _required(node, "id")) in nodes:
                raise ValueError(f"two nodes have the id {node_id!r}")
            nodes[node_id] = _attributes(node, keys)
        directed = graph.get("edgedefault", "").strip().lower() == "directed"
        edges += [_edge(edge, directed, _attributes(edge, keys)) for edge in graph.findall("{*}edge")]
    for edge in edges:
        nodes.setdefault(edge.source, {})
        nodes.setdefault(edge.target, {})
    attributes = _defaults(keys, "graph") | _attributes(graphs[0], keys)
    return Topology(nodes, edges, attributes, _defaults(keys, "node", "all"), _defaults(keys, "edge", "all"))


def _with_nested(top: Element) -> Iterator[Element]:
    waiting = [top]
    while waiting:
        graph = waiting.pop()
        yield graph
        waiting += reversed(graph.findall("*/{*}graph"))


def _required(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise ValueError(f"an element <{element.tag.rpartition('}')[2]}> has no {name}")
    return value


def _name(key: Element) -> str:
    return key.get("attr.name") or key.attrib["id"]


def _defaults(keys: dict[str, Element], *domains: str) -> Attributes:
    return {
        _name(key): text
        for key in keys.values()
        if key.get("for", "all") in domains and (text := key.findtext("{*}default", "").strip())
    }


def _attributes(element: Element, keys: dict[str, Element]) -> Attributes:
    """The label in a drawing stands in for an attribute `label`."""
    drawn: Attributes = {}
    stated: Attributes = {}
    for data in element.findall("{*}data"):
        key_id = _required(data, "key")
        name = _name(keys[key_id]) if key_id in keys else key_id
        if len(data):
            labels = [*data.iterfind(".//{*}NodeLabel"), *data.iterfind(".//{*}EdgeLabel")]
            if texts := [text for label in labels if (text := (label.text or "").strip())]:
                drawn["label"] = texts[0]
        elif (text := (data.text or "").strip()) and stated.setdefault(name, text) != text:
            raise ValueError(f"the attribute {name} is given as both {stated[name]!r} and {text!r}")
    return drawn | stated


def _edge(element: Element, directed: bool, attributes: Attributes) -> Edge:
    """`directed` is its graph's default."""
    source = _required(element, "source")
    target = _required(element, "target")
    if (own := element.get("directed")) is not None:
        if own.strip().lower() not in _BOOLEANS:
            raise ValueError(f"edge {source} to {target}: directed is true or false, not {own!r}")
        return Edge(source, target, _BOOLEANS[own.strip().lower()], attributes)
    arrows = element.find("{*}data//{*}Arrows")
    if directed and arrows is not None:
        at_source, at_target = (arrows.get(end, "none") != "none" for end in ("source", "target"))
        return drawn_edge(source, target, at_source, at_target, attributes)
    return Edge(source, target, directed, attributes)
