"""From a network file's entries to the network."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.defaults import check_defaults_fit, with_defaults
from hopcast.formats.network_file.document import Document, Place
from hopcast.formats.network_file.fabric import Layout, layout_of
from hopcast.formats.network_file.node_groups import NodeGroups
from hopcast.formats.network_file.schema import (
    FORMAT_VERSION,
    MAX_NODES,
    LinkEntry,
    NetworkFile,
    NodeDefaults,
)
from hopcast.formats.network_file.to_flows import flows_of
from hopcast.formats.network_file.to_links import links_of, unfit_link_keys
from hopcast.formats.network_file.to_transfers import at_loads
from hopcast.network.link import Link
from hopcast.network.model import Network, Node
from hopcast.network.routing import Router

_WITHOUT_POOL = {"buffer_alpha": "buffer_alpha needs a shared_buffer"}


class _StatedLink(NamedTuple):
    place: Place
    own: LinkEntry
    sections: tuple[str, ...] = ()
    """The keys of the fabric that have defaults for it. The first counts most."""


def build_network(document: Document, link_rate_bps: float | None = None) -> Network:
    """`link_rate_bps` is to replace the links' rates, so the file may leave those out."""
    file = _validated(document)
    layout = layout_of(file.fabric)
    links = _links(document, file, layout, link_rate_bps)
    router = Router(links)
    if len(router.nodes) > MAX_NODES:
        raise HopcastError(f"{document.path} has over {MAX_NODES:,} nodes, which is the limit")
    nodes = _nodes(document, file, layout, router)

    groups = NodeGroups(router.nodes)
    with document.blaming("fabric"):
        groups.add(layout.groups)
    for group, members in file.groups.items():
        with document.blaming("groups", group):
            groups.add({group: members})
    flows, loads = flows_of(document, file, router, groups)
    name = file.name or document.path.stem
    with document.naming(name):
        network = Network(name, nodes, tuple(links), flows)
        _check_joined(network, router)
        return at_loads(network, loads)


def _check_joined(network: Network, router: Router) -> None:
    """Refuse transfers between nodes that no path joins. Finding their routes checks the links back too."""
    for index, flow in network.transfer_flows.items():
        if network.transfer_routes.spreads[index].cut_share:
            pairs = ((sender, receiver) for receiver in flow.receivers for sender in flow.senders)
            cut = next(pair for pair in pairs if math.isinf(router.distance(*pair)))
            raise HopcastError("flow {}: no path leads from {} to {}".format(flow.name, *cut))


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


def _nodes(document: Document, file: NetworkFile, layout: Layout, router: Router) -> tuple[Node, ...]:
    listed: dict[str, int] = {}
    for index, node in enumerate(file.nodes):
        with document.blaming("nodes", index):
            if node.name in listed or node.name not in router.nodes:
                cause = "given twice" if node.name in router.nodes else "on no link"
                raise ValueError(f"node {node.name} is {cause}")
        listed[node.name] = index
    nodes = []
    for name in router.nodes:
        own: NodeDefaults = file.nodes[listed[name]] if name in listed else NodeDefaults()
        of_role = getattr(file.fabric, layout.roles[name]) if name in layout.roles else NodeDefaults()
        entry = with_defaults(own, of_role, file.defaults.node)
        if not entry.shared_buffer:
            with document.blaming("nodes", listed.get(name, 0)):
                own.refuse(_WITHOUT_POOL)
        alpha = entry.buffer_alpha if entry.shared_buffer else Node.buffer_alpha
        nodes.append(Node(name, entry.delay, entry.equipment, entry.shared_buffer, alpha))
    pooling = [node.name for node in nodes if node.shared_buffer_bits]
    check_defaults_fit(document, "node", file.defaults.node, [{} if pooling else _WITHOUT_POOL])
    for role in set(layout.roles.values()) - set(map(layout.roles.get, pooling)):
        with document.blaming("fabric", role):
            getattr(file.fabric, role).refuse(_WITHOUT_POOL)
    return tuple(nodes)


def _stated_links(document: Document, file: NetworkFile, layout: Layout) -> Iterator[_StatedLink]:
    """Yield each direction of a fabric's links, since its sender sets the port. Further links follow."""
    added: dict[Place, LinkEntry] = {("links", index): own for index, own in enumerate(file.links)}
    changes: dict[tuple[str, ...], Place] = {}
    for place, own in added.items():
        for ends in (own.nodes, *([] if own.one_way else [own.nodes[::-1]])):
            changes.setdefault(tuple(ends), place)
    used = set()
    for section, cables in layout.cables.items():
        assert file.fabric
        sections = (section, "switch_links") if section == "core_links" else (section,)
        with document.blaming("fabric", section):
            getattr(file.fabric, section).refuse({"one_way": "the links of a fabric go both ways"})
        for source, target in (ends for cable in cables for ends in (cable, cable[::-1])):
            own = LinkEntry.model_construct(nodes=[source, target], one_way=True)
            of_port = getattr(file.fabric, layout.roles[source]).port
            if change := changes.get((source, target)):
                used.add(change)
                own = with_defaults(own, added[change])
            yield _StatedLink(change or ("fabric", section), with_defaults(own, of_port), sections)
    yield from (_StatedLink(place, own) for place, own in added.items() if place not in used)


def _links(document: Document, file: NetworkFile, layout: Layout, link_rate_bps: float | None) -> list[Link]:
    """Full-duplex links are numbered first, so that both directions of one get the same number."""
    classes = 1 + max(with_defaults(flow, file.defaults.flow).traffic_class for flow in file.flows)
    stated = list(_stated_links(document, file, layout))
    entries = [
        with_defaults(own, *(getattr(file.fabric, section) for section in sections), file.defaults.link)
        for _, own, sections in stated
    ]
    of_entries = []
    for (place, own, _), entry in zip(stated, entries, strict=True):
        with document.blaming(*place):
            of_entries.append(links_of(own, entry, classes, link_rate_bps))
    check_defaults_fit(document, "link", file.defaults.link, map(unfit_link_keys, entries))
    for section in layout.cables:
        unfit = (
            unfit_link_keys(entry)
            for link, entry in zip(stated, entries, strict=True)
            if section in link.sections
        )
        check_defaults_fit(document, "link", getattr(file.fabric, section), unfit, ("fabric", section))
    counts: Counter[tuple[str, str]] = Counter()
    order = list(range(len(of_entries)))
    if document.allows_parallel_links:
        order.sort(key=lambda index: -len(of_entries[index]))
    for index in order:
        for side, link in enumerate(of_entries[index]):
            counts[link.source, link.target] += 1
            if (number := counts[link.source, link.target]) > 1 and not document.allows_parallel_links:
                with document.blaming(*stated[index].place):
                    raise ValueError(f"there already is a link from {link.source} to {link.target}")
            if number > 1:
                of_entries[index][side] = replace(link, number=number)
    return [link for directions in of_entries for link in directions]
