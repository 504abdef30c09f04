"""Taking failed links out of a file's content, with the nodes, flows and defaults that depend on them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from hopcast.formats.network_file.document import Document
from hopcast.formats.network_file.fabric import Layout, layout_of
from hopcast.formats.network_file.link_entries import stated_links
from hopcast.formats.network_file.node_groups import NodeGroups
from hopcast.formats.network_file.schema import NetworkFile, PortKeys
from hopcast.formats.network_file.to_flow import unfit_flow_keys
from hopcast.formats.network_file.to_links import unfit_link_keys
from hopcast.formats.network_file.to_network import validated
from hopcast.formats.network_file.values import checked_name
from hopcast.formats.writers.content import Content, defaults_of, without_empty_parts
from hopcast.network.model import Network


def ends_of(link: Content) -> tuple[str, ...]:
    return tuple(map(checked_name, link["nodes"]))


def without_failed(document: Document, before: Network, after: Network) -> Content:
    """Return the content without what `after` lacks. A fabric is spelt out, since it cannot lack a link."""
    content: Content = document.content
    file = validated(document)
    layout = layout_of(file.fabric)
    if file.fabric:
        content = _spelt_out(document, file, layout)
    cables = {frozenset((link.source, link.target)) for link in after.links}
    nodes = {node for cable in cables for node in cable}
    streams = {flow.multicast or flow.name for flow in after.flows}
    return content | {
        "groups": _groups_left(content, file, layout, before, nodes),
        "nodes": [node for node in content.get("nodes", ()) if checked_name(node["name"]) in nodes],
        "links": [link for link in content["links"] if frozenset(ends_of(link)) in cables],
        "flows": [flow for flow in content["flows"] if checked_name(flow["name"]) in streams],
    }


def _groups_left(
    content: Content, file: NetworkFile, layout: Layout, before: Network, left: set[str]
) -> Content:
    groups = NodeGroups([node.name for node in before.nodes])
    groups.add(layout.groups)
    groups.add(file.groups)
    kept = {}
    for name, typed in content.get("groups", {}).items():
        members = groups.nodes([checked_name(name)])
        if left.issuperset(members) and not file.fabric:
            kept[name] = typed
        elif not left.isdisjoint(members):
            kept[name] = [node for node in members if node in left]
    return kept


def _spelt_out(document: Document, file: NetworkFile, layout: Layout) -> Content:
    """Return the content with the fabric's nodes and links in its place."""
    content: Content = document.content
    fabric = content["fabric"]
    listed: dict[frozenset[str], list[tuple[bool, Content]]] = defaultdict(list)
    for own, typed in zip(file.links, content.get("links", ()), strict=True):
        listed[frozenset(own.nodes)].append((own.one_way, typed))

    ports: dict[tuple[str, ...], Content] = {}
    for link in stated_links(document, file, layout):
        if not link.sections:
            continue
        ends = tuple(link.own.nodes)
        keys: Content = {}
        for section in reversed(link.sections):
            keys |= fabric.get(section, {})
        of_role = fabric.get(layout.roles[ends[0]], {})
        keys |= {key: value for key, value in of_role.items() if key in PortKeys.model_fields}
        for is_one_way, typed in sorted(listed[frozenset(ends)], key=lambda each: each[0]):
            if not is_one_way or ends_of(typed) == ends:
                keys |= typed
        left_out = {"nodes", "one_way", *unfit_link_keys(link.with_defaults(file))}
        ports[ends] = {key: value for key, value in keys.items() if key not in left_out}

    links = []
    for cable in (cable for cables in layout.cables.values() for cable in cables):
        if ports[cable] == ports[cable[::-1]] and not file.defaults.link.one_way:
            links.append({"nodes": list(cable)} | ports[cable])
        else:
            links += [{"nodes": list(ends), "one_way": "true"} | ports[ends] for ends in (cable, cable[::-1])]
    links += [link for link in content.get("links", ()) if ends_of(link) not in ports]

    nodes = {checked_name(node["name"]): node for node in content.get("nodes", ())}
    for name, role in layout.roles.items():
        of_role = {
            key: value for key, value in fabric.get(role, {}).items() if key not in PortKeys.model_fields
        }
        if of_role:
            nodes[name] = {"name": name} | of_role | nodes.get(name, {})

    whole: Content = {}
    for key, part in content.items():
        whole |= {"nodes": [], "links": []} if key == "fabric" else {key: part}
    return whole | {"nodes": list(nodes.values()), "links": links}


def drop_idle_defaults(document: Document, network: Network) -> None:
    """Take out the defaults that fit nothing of this network, which a file may not have."""
    content: Content = document.content
    file = validated(replace(document, content=without_empty_parts(content)))
    flows = {flow.multicast or flow.name: flow for flow in network.flows}
    multicasts = {flow.multicast for flow in network.flows if flow is not flows[flow.multicast or flow.name]}
    links = stated_links(document, file, layout_of(file.fabric))
    _drop(defaults_of(content, "link"), (unfit_link_keys(link.with_defaults(file)) for link in links))
    _drop(
        defaults_of(content, "flow"),
        (unfit_flow_keys(own, flows[own.name].traffic, own.name in multicasts) for own in file.flows),
    )
    linked = {end for link in network.links for end in (link.source, link.target)}
    if not any(node.shared_buffer_bits for node in network.nodes if node.name in linked):
        defaults_of(content, "node").pop("buffer_alpha", None)


def _drop(defaults: Content, unfit_keys: Iterable[Mapping[str, str]]) -> None:
    for key in set(defaults).intersection(*unfit_keys):
        del defaults[key]
