"""WOPANet XML, as WoPANets writes it for AFDX, and as xTFA and Saihu read it.

A port takes each attribute from its link, or else from its node, or else from the network.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from hopcast.base.errors import HopcastError
from hopcast.formats.flow_files import start_of
from hopcast.formats.graph_files.graph_attributes import bears_on_latency
from hopcast.formats.network_file.document import Place
from hopcast.formats.network_file.schema import MAX_FLOWS, MAX_LINKS, MAX_NODES
from hopcast.formats.tsn_files.converted import (
    ConvertedDocument,
    Ends,
    Remarks,
    joined_directions,
    move_to_defaults,
    rate_text,
    time_text,
)
from hopcast.formats.tsn_files.wopanet_elements import Attributes, Element
from hopcast.formats.tsn_files.wopanet_flows import flow_entry, priority_of
from hopcast.formats.xml_file import read_xml

_SCHEDULERS = dict.fromkeys(("FIRST_IN_FIRST_OUT", "FIFO"), "fifo")
_SCHEDULERS |= dict.fromkeys(("STATIC_PRIORITY", "STRICT_PRIORITY", "SP"), "sp")
# The words of `technology` that name switched Ethernet, or only choose a method of analysis.
_PLAIN_TECHNOLOGY = {"AFDX", "ETHERNET", "FIFO", "IS", "ISNPE", "PK", "CEIL", "MOH", "TDMI", "PROP", "PD"}


class _Port(NamedTuple):
    link: Element
    name: str | None


def is_wopanet(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and bool(re.search(r"<(\w+:)?elements[\s>]", start_of(path)))


def read_wopanet(path: Path, link_rate_bps: float | None) -> ConvertedDocument:
    """`link_rate_bps` is for the links without a rate."""
    nodes = (MAX_NODES, "nodes")
    xml = read_xml(path, station=nodes, switch=nodes, link=(MAX_LINKS, "links"), flow=(MAX_FLOWS, "flows"))
    try:
        root = Element(xml)
    except ValueError as error:
        raise HopcastError(f"{path}: {error}") from None
    if len(networks := root.children("network")) != 1:
        raise HopcastError(f"{path} needs one <network> in <elements>, and has {len(networks)}")
    return _Reader(path, root, networks[0], link_rate_bps).document()


class _Reader:
    def __init__(self, path: Path, root: Element, network: Element, link_rate_bps: float | None) -> None:
        self._path = path
        self._root = root
        self._network = network
        self._link_rate_bps = link_rate_bps
        self._remarks = Remarks()
        self._nodes: dict[str, Element] = {}
        for node in root.children("station", "switch"):
            with node.blamed(path):
                if self._nodes.setdefault(node.name(), node) is not node:
                    raise ValueError("another node has this name too")

    def document(self) -> ConvertedDocument:
        flows = self._flows()
        ports = self._ports()
        links = joined_directions(dict(self._directions(ports, flows)))
        if any("class" in flow for flow in flows) and all(link.get("scheduler") != "sp" for link in links):
            self._remarks.add("No service-policy is STATIC_PRIORITY, so no port heeds the flows' priorities")
        linked = {end for link in links for end in link["nodes"]}
        nodes = [entry for name in self._nodes if name in linked and (entry := self._node(name))]
        origins: dict[Place, str] = {}
        for section, titles in {
            "nodes": [self._nodes[node["name"]].title for node in nodes],
            "links": [ports[tuple(link["nodes"])].link.title for link in links],
            "flows": [flow.title for flow in self._root.children("flow")],
        }.items():
            origins |= {(section, index): f": {title}" for index, title in enumerate(titles)}
        content = {
            "name": self._network.get("name") or self._path.stem,
            "defaults": {"link": move_to_defaults(links, ("rate", "delay", "framing", "scheduler"))},
            **({"nodes": nodes} if nodes else {}),
            "links": links,
            "flows": flows,
        }
        unused = list(dict.fromkeys(self._root.unused()))
        for name in unused:
            self._remarks.add(f"These attributes of {self._path.name} are not used", name)
        unmodelled = next(filter(bears_on_latency, unused), None)
        return ConvertedDocument(self._path, content, {}, origins, self._remarks.notes, unmodelled)

    def _flows(self) -> list[dict[str, Any]]:
        entries = []
        priorities = []
        for flow in self._root.children("flow"):
            with flow.blamed(self._path):
                entries.append(flow_entry(flow, self._network, self._nodes, self._remarks))
                priorities.append(priority_of(flow, self._network))
        classes = {priority: rank for rank, priority in enumerate(sorted(set(priorities), reverse=True))}
        if len(classes) > 1:
            self._remarks.add("The priorities become classes: High, or the highest number, is class 0")
            for entry, priority in zip(entries, priorities, strict=True):
                entry["class"] = str(classes[priority])
        return entries

    def _node(self, name: str) -> dict[str, str] | None:
        """Return its entry, if it needs one. The network's attributes are for switches."""
        node = self._nodes[name]
        attributes = Attributes(node, self._network) if node.tag == "switch" else Attributes(node)
        with node.blamed(self._path):
            technique = attributes.word("switching-technique")
            if technique == "CUT_THROUGH":
                self._remarks.add("Warning: CUT_THROUGH is not modelled, so these store and forward", name)
            elif technique not in ("", "STORE_AND_FORWARD"):
                raise ValueError(f"the switching-technique {technique!r:.40} is not modelled")
            delay_s = attributes.time_s("tech-latency", "us")
        return {"name": name, "delay": time_text(delay_s)} if delay_s else None

    def _ports(self) -> dict[Ends, _Port]:
        """A link goes both ways, unless the way back has a link of its own."""
        ports: dict[Ends, _Port] = {}
        stated = set()
        for link in self._root.children("link"):
            with link.blamed(self._path):
                ends = (link.name("from"), link.name("to"))
                if unknown := [end for end in ends if end not in self._nodes]:
                    raise ValueError(f"{unknown[0]} is no station or switch")
                if ends in stated:
                    raise ValueError("another link joins the same nodes, and a path cannot tell them apart")
            stated.add(ends)
            ports[ends] = _Port(link, link.get("fromPort"))
            ports.setdefault(ends[::-1], _Port(link, link.get("toPort")))
        return ports

    def _directions(
        self, ports: Mapping[Ends, _Port], flows: Sequence[dict[str, Any]]
    ) -> Iterator[tuple[Ends, dict[str, str]]]:
        """Yield the keys of each direction. One without a rate is left out, if no path takes it."""
        paths = (path for flow in flows for path in flow.get("paths", [flow.get("path", [])]))
        taken = {hop for path in paths for hop in pairwise(path)}
        has_routed_flows = any("from" in flow for flow in flows)
        neighbours: dict[tuple[str, str], str] = {}
        for ends, port in ports.items():
            source, target = ends
            with port.link.blamed(self._path):
                if (
                    ends in taken
                    and port.name
                    and neighbours.setdefault((source, port.name), target) != target
                ):
                    raise ValueError(
                        f"port {port.name} of {source} also sends to {neighbours[source, port.name]}, "
                        "and a port with several links is not modelled"
                    )
                keys = self._port_keys(port.link, source, target)
                if "rate" in keys:
                    yield ends, keys
                elif ends in taken or has_routed_flows:
                    raise ValueError(
                        "it has no transmission-capacity or service-rate. "
                        "Give a rate for all such links, as in --link-rate 1Gbit/s"
                    )

    def _port_keys(self, link: Element, source: str, target: str) -> dict[str, str]:
        attributes = Attributes(link, self._nodes[source], self._network)
        capacity_bps = attributes.rate_bps("transmission-capacity")
        capacity_bps = capacity_bps or Attributes(self._nodes[target]).rate_bps("transmission-capacity")
        service_bps = attributes.rate_bps("service-rate")
        if service_bps and capacity_bps and service_bps < capacity_bps:
            self._remarks.add("These send at their service-rate, and never at the higher capacity", source)
        keys = {"framing": "none"} | _scheduler_keys(attributes)
        if rate_bps := min(filter(None, (capacity_bps, service_bps)), default=self._link_rate_bps):
            keys = {"rate": rate_text(rate_bps)} | keys
        if latency_s := attributes.time_s("service-latency") or Decimal(0):
            self._remarks.add(
                "The service-latency of these counts as a constant delay of their links", source
            )
        return keys | {"delay": time_text(latency_s + (attributes.time_s("prop-delay") or 0))}


def _scheduler_keys(attributes: Attributes) -> dict[str, str]:
    technology = re.findall(r"[^+:/_]+", attributes.word("technology"))
    if unknown := [word for word in technology if word not in _PLAIN_TECHNOLOGY]:
        raise ValueError(f"the technology {unknown[0]!r:.40} is not modelled")
    if attributes.word("x-type") not in ("", "FULL"):
        raise ValueError("only links of x-type FULL, which are full duplex, are modelled")
    if not (policy := attributes.word("service-policy") or ("FIFO" if "FIFO" in technology else "")):
        return {}
    if policy not in _SCHEDULERS:
        raise ValueError(
            f"the service-policy {policy!r:.40} is not read (known here: {', '.join(_SCHEDULERS)})"
        )
    return {"scheduler": _SCHEDULERS[policy]}
