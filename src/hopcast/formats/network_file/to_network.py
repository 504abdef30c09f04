"""From a network file's entries to the network."""

import math

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.defaults import check_defaults_fit, with_defaults
from hopcast.formats.network_file.document import Document
from hopcast.formats.network_file.fabric import Layout, layout_of
from hopcast.formats.network_file.gates import check_entry_count, entries_in_texts
from hopcast.formats.network_file.link_entries import all_links
from hopcast.formats.network_file.node_groups import NodeGroups
from hopcast.formats.network_file.schema import (
    FORMAT_VERSION,
    MAX_NODES,
    NetworkFile,
    NodeDefaults,
)
from hopcast.formats.network_file.to_flows import flows_of
from hopcast.formats.network_file.to_transfers import at_loads
from hopcast.network.model import Network, Node
from hopcast.network.routing import Router

_WITHOUT_POOL = {"buffer_alpha": "buffer_alpha needs a shared_buffer"}


def build_network(document: Document, link_rate_bps: float | None = None) -> Network:
    """`link_rate_bps` is to replace the links' rates, so the file may leave those out."""
    file = validated(document)
    layout = layout_of(file.fabric)
    links = all_links(document, file, layout, link_rate_bps)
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
        network = Network(name, nodes, tuple(links), flows, file.clock_error)
        _check_joined(network, router)
        return at_loads(network, loads)


def _check_joined(network: Network, router: Router) -> None:
    """Refuse transfers between nodes that no path joins. Finding their routes checks the links back too."""
    for index, flow in network.transfer_flows.items():
        if network.transfer_routes.spreads[index].cut_share:
            pairs = ((sender, receiver) for receiver in flow.receivers for sender in flow.senders)
            cut = next(pair for pair in pairs if math.isinf(router.distance(*pair)))
            raise HopcastError("flow {}: no path leads from {} to {}".format(flow.name, *cut))


def validated(document: Document) -> NetworkFile:
    content = document.content
    if not content or not isinstance(content, dict):
        raise HopcastError(f"{document.path} is empty, or is not a network file with links: and flows:")
    if (version := str(content.get("version"))).isdecimal() and float(version) > FORMAT_VERSION:
        raise HopcastError(f"{document.path} has version {version}: it needs a newer hopcast")
    with document.blaming():
        check_entry_count(entries_in_texts(content.get("links")))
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
