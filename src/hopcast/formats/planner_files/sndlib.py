"""SNDlib's networks and demand matrices, in its XML and its native format.

A link is full duplex, with its pre-installed capacity in each direction. The modules that could be added to
it are offers, and no rates.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from hopcast.base import units
from hopcast.base.csv_input import check_size, read_text
from hopcast.base.errors import HopcastError
from hopcast.formats.graph_files.distance import could_be_degrees
from hopcast.formats.graph_files.topology import Attributes, Edge, Topology
from hopcast.formats.network_file.schema import MAX_FLOWS, MAX_LINKS, MAX_NODES
from hopcast.formats.planner_files.demands import Demand, rate_text
from hopcast.formats.size_limits import check_matches
from hopcast.formats.xml_file import read_xml

_NATIVE = "?SNDlib native format"
_UNITS = {f"{prefix.upper()}BITPERSEC": f"{prefix}bit/s" for prefix in ("", "k", "M", "G", "T")}
# Each pattern is for a row's words and brackets, with one space between them.
_WORD = r"[^ ()]+"
_ENDS = rf"({_WORD}) \( ({_WORD}) ({_WORD}) \)"
# The format keeps a place for options, which it wants empty.
_NO_OPTIONS = r"(?: \( \)){0,3}"
_ROWS = {
    "NODES": (rf"({_WORD})(?: \( ({_WORD}) ({_WORD}) \))?{_NO_OPTIONS}", "name ( longitude latitude )"),
    "LINKS": (
        rf"{_ENDS} ({_WORD}) {_WORD} ({_WORD}) {_WORD} \([^()]*\){_NO_OPTIONS}",
        "name ( source target ) capacity cost routing_cost setup_cost ( modules )",
    ),
    "DEMANDS": (
        rf"{_ENDS} ({_WORD}) ({_WORD}) ({_WORD}){_NO_OPTIONS}",
        "name ( source target ) routing_unit value max_path_length",
    ),
}


@dataclass
class _Content:
    """All values are as typed."""

    unit: str | None = None
    are_places_degrees: bool = True
    places: dict[str, tuple[str, str] | None] = field(default_factory=dict)
    links: list[tuple[str, str, str]] = field(default_factory=list)
    """Source, target and capacity."""
    demands: list[tuple[str, str, str, str, str, int]] = field(default_factory=list)
    """Name, source, target, routing unit, value and line."""
    unused: set[str] = field(default_factory=set)


def is_sndlib(start: str) -> bool:
    return _NATIVE in start or bool(re.search(r"<network[\s>]", start))


def _native_rows(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    """The line, the section and the text of each row."""
    section = None
    depth = 0
    for number, line in enumerate(text.splitlines(), 1):
        row = line.partition("#")[0].strip()
        if not row or row.startswith("?"):
            continue
        if not depth and not (opening := re.fullmatch(r"([A-Z_]+)\s*\(\s*\)?", row)):
            raise HopcastError(f"{path}, line {number}: a section such as NODES ( must start here")
        if not depth:
            section = opening and opening[1]
        elif section and row != ")":
            yield number, section, row
        depth += row.count("(") - row.count(")")
    if depth:
        raise HopcastError(f"{path}: section {section} lacks its closing bracket")


def _from_native(path: Path, text: str) -> _Content:
    if kind := re.search(r"type: *(model|solution)", text[:200]):
        raise HopcastError(
            f"{path} is a {kind[1]} file of SNDlib. Give the network file, with --undirected or --directed."
        )
    check_matches(path, text, r"\(.*", MAX_NODES + MAX_LINKS + MAX_FLOWS, "nodes, links and demands")
    content = _Content()
    for line, section, row in _native_rows(path, text):
        if section == "META":
            if unit := re.fullmatch(r"unit\s*=\s*(\S+)", row):
                content.unit = unit[1]
            continue
        if section not in _ROWS:
            content.unused.add(section.lower().replace("_", " "))
            continue
        pattern, example = _ROWS[section]
        if not (match := re.fullmatch(pattern, " ".join(re.findall(r"[()]|[^\s()]+", row)))):
            raise HopcastError(f"{path}, line {line}: a row of {section} is written {example}")
        if section == "NODES":
            content.places[match[1]] = (match[2], match[3]) if match[2] else None
        elif section == "LINKS":
            content.links.append((match[2], match[3], match[4]))
            content.unused |= {"routing costs"} if match[5].strip("0.") else set()
        else:
            content.demands.append((match[1], match[2], match[3], match[4], match[5], line))
            content.unused |= set() if match[6] == "UNLIMITED" else {"limits on the path length"}
    return content


def _from_xml(path: Path) -> _Content:
    root = read_xml(path, node=(MAX_NODES, "nodes"), link=(MAX_LINKS, "links"), demand=(MAX_FLOWS, "demands"))

    def text(element: ElementTree.Element, *tags: str) -> str:
        return (element.findtext("/".join(f"{{*}}{tag}" for tag in tags)) or "").strip()

    content = _Content(text(root, "meta", "unit") or None)
    for nodes in root.iterfind(".//{*}nodes"):
        content.are_places_degrees = nodes.get("coordinatesType", "geographical") == "geographical"
        for node in nodes:
            place = text(node, "coordinates", "x"), text(node, "coordinates", "y")
            content.places[node.get("id", "")] = place if all(place) else None
    for link in root.iterfind(".//{*}links/{*}link"):
        capacity = text(link, "preInstalledModule", "capacity") or "0"
        content.links.append((text(link, "source"), text(link, "target"), capacity))
        content.unused |= {"routing costs"} if text(link, "routingCost").strip("0.") else set()
    for demand in root.iterfind(".//{*}demands/{*}demand"):
        ends = text(demand, "source"), text(demand, "target")
        amount = text(demand, "routingUnit") or "1", text(demand, "demandValue")
        content.demands.append((demand.get("id") or "->".join(ends), *ends, *amount, 0))
        content.unused |= {"limits on the path length"} if text(demand, "maxPathLength") else set()
        content.unused |= {"admissible paths"} if demand.find(".//{*}admissiblePath") is not None else set()
    return content


def _content(path: Path, rate_unit: str | None) -> _Content:
    check_size(path)
    is_xml = path.read_bytes()[:200].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    content = _from_xml(path) if is_xml else _from_native(path, read_text(path))
    for listed, most, what in ((content.places, MAX_NODES, "nodes"), (content.links, MAX_LINKS, "links")):
        if len(listed) > most:
            raise HopcastError(f"{path} has over {most:,} {what}, which is the limit")
    if content.unit and content.unit.upper() not in _UNITS and not rate_unit:
        raise HopcastError(f"{path}: its unit {content.unit} is no rate. Give one, as in --rate-unit Mbit/s")
    content.unit = _UNITS.get((content.unit or "").upper(), rate_unit)
    return content


def _nodes(content: _Content) -> tuple[dict[str, Attributes], bool]:
    """Also whether their places are degrees. The native format does not say, so those that could be count."""
    places = {name: place for name, place in content.places.items() if place}
    are_degrees = content.are_places_degrees and could_be_degrees(places.values())
    keys = ("longitude", "latitude") if are_degrees else ("x", "y")
    return {
        name: dict(zip(keys, place or (), strict=False)) for name, place in content.places.items()
    }, are_degrees


def read_topology(path: Path, rate_unit: str | None) -> Topology:
    content = _content(path, rate_unit)
    try:
        nodes, are_degrees = _nodes(content)
        edges = []
        for source, target, capacity in content.links:
            if unknown := [end for end in (source, target) if end not in nodes]:
                raise ValueError(f"a link ends at {unknown[0]!r}, which is no node")
            rate = {"rate": rate_text(capacity, content.unit)} if units.number(capacity) else {}
            edges.append(Edge(source, target, False, rate | {"framing": "none"}))
    except ValueError as error:
        raise HopcastError(f"{path}: {error}") from None
    notes = [f"The {what} of {path.name} are not used." for what in sorted(content.unused)]
    return Topology(nodes, edges, {}, notes=tuple(notes), has_map_places=not are_degrees)


def read_demands(path: Path, rate_unit: str | None) -> list[Demand]:
    """A demand's value counts its routing units."""
    content = _content(path, rate_unit)
    demands = []
    for name, source, target, routing_unit, value, line in content.demands:
        try:
            number = repr(units.number(routing_unit) * units.number(value))
            demands.append(Demand(name, source, target, rate_text(number, content.unit), line))
        except ValueError as error:
            raise HopcastError(f"{path}: demand {name}: {error}") from None
    return demands
