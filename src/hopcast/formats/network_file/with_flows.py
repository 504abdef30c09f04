"""A network file with what the options add to it: the flows of another file, and defaults."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hopcast.base.files import expanded
from hopcast.formats.flow_files import Supplied, read_flow_file, with_demand_size
from hopcast.formats.network_file.document import Document
from hopcast.formats.network_file.fabric import layout_of
from hopcast.formats.network_file.schema import FabricEntry
from hopcast.formats.network_file.transfer_sizes import cdf_name
from hopcast.formats.planner_files.demands import FlowEntries
from hopcast.network.traffic import Transfers


@dataclass(frozen=True)
class _WithFlows(Document):
    added: FlowEntries
    own_flows: int
    original: Document

    def at(self, place: Iterable[str | int]) -> str:
        match steps := list(place):
            case ["flows", int(index), *keys] if index >= self.own_flows:
                line = self.added.lines[index - self.own_flows]
                words = "".join(f": {key}" for key in keys[:1])
                return f"{self.added.path}{f', line {line}' if line else ''}{words}"
        return self.original.at(steps)


def _inside(section: Any, key: str, kind: type) -> Any:
    """Empty where the file lacks it, and None where it is malformed, which the file's own check reports."""
    value = section.get(key, kind()) if isinstance(section, dict) else None
    return value if isinstance(value, kind) else None


def _names(content: dict[str, Any]) -> tuple[set[str], set[str]]:
    """Return those of the file's nodes, and those of its groups of nodes."""
    layout = layout_of(FabricEntry.model_validate(content["fabric"]) if "fabric" in content else None)
    ends = (_inside(link, "nodes", list) or [] for link in _inside(content, "links", list) or [])
    nodes = {node.strip() for own_ends in ends for node in own_ends if isinstance(node, str)}
    return nodes | set(layout.roles), {*layout.groups, *(_inside(content, "groups", dict) or ())}


def _as_transfers(demand: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": demand["name"],
        "senders": demand["from"],
        "receivers": demand["to"],
        "rate": demand["rate"],
    }


def with_options(document: Document, flows: Path | None, supplied: Supplied) -> tuple[Document, list[str]]:
    """The file's own defaults win. The list has notes."""
    content = document.content
    defaults = _inside(content, "defaults", dict)
    of_flows = _inside(defaults, "flow", dict)
    own = _inside(content, "flows", list)
    if of_flows is None or own is None or not (flows or supplied.flow_defaults):
        return document, []
    stated = set(of_flows)
    of_flows = supplied.flow_defaults | of_flows
    if not flows:
        whole = content | {"defaults": defaults | {"flow": of_flows}}
        return replace(document, content=whole, supplied_defaults=frozenset(of_flows) - stated), []
    try:
        nodes, groups = _names(content)
    except ValidationError:  # the file's own check reports it
        return document, []
    added = read_flow_file(flows, nodes, supplied, groups)
    model = (_inside(of_flows, "traffic", dict) or {}).get("model")
    demands = added.entries if added.are_demands else []
    names_groups = any(demand[end] in groups for demand in demands for end in ("from", "to"))
    if added.are_demands and (names_groups or str(model).strip().lower() == Transfers.kind):
        added = replace(added, entries=list(map(_as_transfers, added.entries)), are_demands=False)
    for traffic in (entry.get("traffic", {}) for entry in added.entries):
        for key, name in {"file": traffic.get("file"), "sizes": cdf_name(traffic.get("sizes"))}.items():
            if name:
                traffic[key] = str(flows.resolve().parent / expanded(str(name)))
    of_flows, notes = with_demand_size(of_flows, added)
    whole = content | {"defaults": defaults | {"flow": of_flows}, "flows": own + added.entries}
    return _WithFlows(
        document.path,
        whole,
        document.lines,
        added,
        len(own),
        document,
        supplied_defaults=frozenset(of_flows) - stated,
    ), notes
