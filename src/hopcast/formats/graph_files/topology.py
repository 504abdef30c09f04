"""A graph file's nodes and edges, with their attributes as typed."""

from dataclasses import dataclass, field

Attributes = dict[str, str]


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    directed: bool
    attributes: Attributes


@dataclass(frozen=True)
class Topology:
    nodes: dict[str, Attributes]
    """By id."""
    edges: list[Edge]
    attributes: Attributes
    """Of the graph as a whole."""
    node_defaults: Attributes = field(default_factory=dict)
    edge_defaults: Attributes = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    has_map_places: bool = False
    """Whether its nodes' x and y place them on a map, with y pointing up. They give no distances."""


def drawn_edge(source: str, target: str, at_source: bool, at_target: bool, attributes: Attributes) -> Edge:
    """A line of a drawing, by the ends that have an arrowhead. With none or both it is a cable.

    yEd marks every graph as directed, so that only the arrowheads say what its user meant.
    """
    if at_source and not at_target:
        return Edge(target, source, True, attributes)
    return Edge(source, target, at_source != at_target, attributes)
