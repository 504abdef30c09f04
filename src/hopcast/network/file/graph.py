"""A GraphML or GML topology with a CSV file of flows, as a network file."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx

from hopcast import units
from hopcast.errors import HopcastError
from hopcast.network.file.document import MAX_FILE_BYTES, Document, Place
from hopcast.network.file.flows_csv import read_flows

ENDINGS = (".graphml", ".gml")
# The Topology Zoo's attribute is in bit/s. Any other needs a unit.
ZOO_RATE = "linkspeedraw"
RATES = ("rate", "bandwidth", "capacity")


@dataclass(frozen=True)
class GraphDocument(Document):
    flows_path: Path
    notes: tuple[str, ...]

    def at(self, place: Iterable[str | int]) -> str:
        match list(place):
            case ["flows", int(index), *keys]:
                column = " ".join(
                    key for key in keys if isinstance(key, str) and key not in ("size", "model")
                )
                return f"{self.flows_path}, line {self.lines['flows', index]}" + f": {column}" * bool(column)
            case ["links", int(index), *_]:
                return "{}: link {} to {}".format(self.path, *self.content["links"][index]["nodes"])
            case ["flows"]:
                return str(self.flows_path)
        return str(self.path)


def _parsed(path: Path) -> nx.MultiGraph:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HopcastError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    try:
        if path.suffix.lower() == ".graphml":
            with warnings.catch_warnings(action="ignore"):
                return nx.read_graphml(path, force_multigraph=True)
        # Many files have parallel links and do not say so.
        text = re.sub(r"(?m)^\s*multigraph\s+\d", "", path.read_text(encoding="utf-8-sig"))
        return nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label="id")
    except UnicodeDecodeError:
        raise HopcastError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError:
        raise
    except Exception as error:  # networkx lets almost any kind through
        raise HopcastError(f"{path} is not valid {path.suffix[1:].upper()}: {error!s:.200}") from None


def _names(graph: nx.MultiGraph) -> dict[Any, str]:
    """A node's label; `label#id` if others have it too; its id if it has none."""
    labels = {node: str(data.get("label", "")).strip() or str(node) for node, data in graph.nodes(data=True)}
    counts = Counter(labels.values())
    return {node: label if counts[label] == 1 else f"{label}#{node}" for node, label in labels.items()}


def _rate_bps(edge: dict[str, Any], link_rate_bps: float | None) -> float:
    typed = (
        f"{edge[ZOO_RATE]} bit/s"
        if ZOO_RATE in edge
        else next((edge[key] for key in RATES if key in edge), None)
    )
    if typed is not None:
        return units.rate_bps(typed)
    if not link_rate_bps:
        raise ValueError("the file gives no rate. Give one for all such links, as in --link-rate 1Gbit/s")
    return link_rate_bps


def read_graph(path: Path, flows_path: Path, link_rate_bps: float | None) -> GraphDocument:
    """`link_rate_bps` is for the links without a rate. A flow names a node by its label, or else its id."""
    graph = _parsed(path)
    names, parallel = _names(graph), set()
    links: dict[object, tuple[float, dict[str, Any]]] = {}
    for a, b, attributes in graph.edges(data=True):
        edge = {
            key.lower(): value for key, value in (graph.graph.get("edge_default", {}) | attributes).items()
        }
        if a == b:
            continue
        try:
            rate_bps = _rate_bps(edge, link_rate_bps)
        except ValueError as error:
            raise HopcastError(f"{path}: link {names[a]} to {names[b]}: {error}") from None
        entry = {"nodes": [names[a], names[b]], "rate": f"{rate_bps!r} bit/s", "one_way": graph.is_directed()}
        entry |= {key: str(edge[key]) for key in ("delay", "buffer") if key in edge}
        ends = (a, b) if graph.is_directed() else frozenset((a, b))
        if ends in links:
            parallel.add(ends)
        if ends not in links or rate_bps > links[ends][0]:
            links[ends] = rate_bps, entry

    flows, lines = read_flows(flows_path)
    known = {str(node): name for node, name in names.items()} | {name: name for name in names.values()}
    for flow in flows:
        flow |= {end: known.get(flow[end], flow[end]) for end in ("from", "to") if end in flow}
        flow |= {"path": [known.get(node, node) for node in flow["path"]]} if "path" in flow else {}
    entries, notes = [entry for _, entry in links.values()], []
    if parallel:
        notes.append(f"{len(parallel)} pairs of nodes have parallel links. Only the fastest of each is used.")
    if instant := sum("delay" not in entry for entry in entries):
        notes.append(f"{instant} of {len(entries)} links have no delay in {path.name}, so none is counted.")
    places: dict[Place, int] = {("flows", index): line for index, line in enumerate(lines)}
    return GraphDocument(path, {"links": entries, "flows": flows}, places, flows_path, tuple(notes))
