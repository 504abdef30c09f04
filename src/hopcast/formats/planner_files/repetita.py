"""REPETITA's .graph and .demands files. They state no units: rates are in kbit/s, and delays in µs."""

import re
from collections.abc import Iterator
from pathlib import Path

from hopcast.base.csv_input import read_text
from hopcast.base.errors import HopcastError
from hopcast.formats.graph_files.topology import Edge, Topology
from hopcast.formats.planner_files.demands import Demand

RATE_UNIT = "kbit/s"
_COLUMNS = {
    "NODES": ["label", "x", "y"],
    "EDGES": ["label", "src", "dest", "weight", "bw", "delay"],
    "DEMANDS": ["label", "src", "dest", "bw"],
}
Rows = list[tuple[int, list[str]]]


def is_repetita(start: str) -> bool:
    return bool(re.match(r"\s*(NODES|DEMANDS)\s+\d+\s+label\s", start))


def _sections(path: Path) -> Iterator[tuple[str, Rows]]:
    """Each row comes with its line."""
    rows = [
        (number, line.split()) for number, line in enumerate(read_text(path).splitlines(), 1) if line.strip()
    ]
    position = 0
    while position < len(rows):
        line, words = rows[position]
        if len(words) != 2 or words[0] not in _COLUMNS or not words[1].isdecimal():
            raise HopcastError(
                f"{path}, line {line}: a section such as EDGES 28 must start here. Check the count above."
            )
        name, count = words[0], int(words[1])
        header, *own = rows[position + 1 : position + 2 + count] or [(line, [])]
        if header[1] != _COLUMNS[name]:
            raise HopcastError(f"{path}, line {header[0]}: the columns must be {' '.join(_COLUMNS[name])}")
        if len(own) < count:
            raise HopcastError(f"{path}, line {line}: {count:,} rows are announced, and {len(own):,} follow")
        for number, cells in own:
            if len(cells) != len(_COLUMNS[name]):
                raise HopcastError(f"{path}, line {number}: a row has the values {' '.join(_COLUMNS[name])}")
        yield name, own
        position += 2 + count


def _section(path: Path, sections: dict[str, Rows], name: str) -> Rows:
    if name not in sections:
        raise HopcastError(
            f"{path} has no section {name}: give the .graph file first, and the .demands file as --flows"
        )
    return sections[name]


def read_topology(path: Path) -> Topology:
    """A node's id is its place in the list. Its x and y only serve the map, since every link has a delay."""
    sections = dict(_sections(path))
    nodes = {
        str(number): {"label": label, "x": x, "y": y}
        for number, (_, (label, x, y)) in enumerate(_section(path, sections, "NODES"))
    }
    edges = []
    for line, (_, source, target, weight, rate, delay) in _section(path, sections, "EDGES"):
        if unknown := [end for end in (source, target) if end not in nodes]:
            raise HopcastError(f"{path}, line {line}: there is no node {unknown[0]} (they count from 0)")
        keys = {"metric": weight, "rate": f"{rate} {RATE_UNIT}", "delay": f"{delay} us"}
        edges.append(Edge(source, target, True, keys | {"framing": "none"}))
    note = f"{path.name} states no units. Its rates are taken as {RATE_UNIT}, and its delays as µs."
    return Topology(nodes, edges, {}, notes=(note,), has_map_places=True)


def read_demands(path: Path) -> list[Demand]:
    """Their nodes are ids."""
    return [
        Demand(label, source, target, f"{rate} {RATE_UNIT}", line)
        for line, (label, source, target, rate) in _section(path, dict(_sections(path)), "DEMANDS")
    ]
