"""The nodes, links and groups that a `fabric` stands for."""

from dataclasses import dataclass

from hopcast.formats.network_file.schema import FabricEntry

Cable = tuple[str, str]


@dataclass(frozen=True)
class Layout:
    cables: dict[str, list[Cable]]
    """By the key of the fabric that has their settings."""
    roles: dict[str, str]
    """By node, the key of the fabric that has its settings."""
    groups: dict[str, list[str]]


def _named(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


def _parts(names: list[str], size: int) -> list[list[str]]:
    return [names[first : first + size] for first in range(0, len(names), size)]


def _numbered(prefix: str, parts: list[list[str]]) -> dict[str, list[str]]:
    return dict(zip(_named(prefix, len(parts)), parts, strict=True))


def layout_of(fabric: FabricEntry | None) -> Layout:
    if not fabric:
        return Layout({}, {}, {})
    hosts = _named("h", fabric.leaf_count * fabric.rack_size)
    leaves = _named("leaf", fabric.leaf_count)
    racks = _parts(hosts, fabric.rack_size)
    groups = {"hosts": hosts} | _numbered("rack", racks)
    cables = {"host_links": [(host, leaf) for leaf, rack in zip(leaves, racks, strict=True) for host in rack]}
    if fabric.k:
        half = fabric.k // 2
        pods = _parts(_named("agg", len(leaves)), half)
        planes = _parts(_named("core", half * half), half)
        cables["switch_links"] = [(leaf, agg) for at, leaf in enumerate(leaves) for agg in pods[at // half]]
        cables["core_links"] = [
            (agg, core) for pod in pods for agg, plane in zip(pod, planes, strict=True) for core in plane
        ]
        groups |= _numbered("pod", _parts(hosts, half * fabric.rack_size))
    else:
        spines = _named("spine", fabric.spines or 0)
        cables["switch_links"] = [(leaf, spine) for leaf in leaves for spine in spines]
    roles = {node: "switches" for own in cables.values() for cable in own for node in cable}
    return Layout(cables, roles | dict.fromkeys(hosts, "hosts"), groups)
