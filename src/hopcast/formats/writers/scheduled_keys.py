"""Putting a schedule into a file's content: the flows' paths, classes and offsets, and the ports' keys."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from pydantic import TypeAdapter

from hopcast.formats.network_file.values import checked_name
from hopcast.formats.tsn_files.converted import rate_text
from hopcast.formats.writers.clock_time import clock_time
from hopcast.formats.writers.content import Content, defaults_of, put_before
from hopcast.formats.writers.failed_parts import ends_of
from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.link import Link
from hopcast.network.model import Network

# Nobody reads a longer gate list. As one line of text it is parsed several times as fast.
MOST_LISTED_ENTRIES = 256
_BOOLEAN = TypeAdapter(bool)
_WAY_KEYS = ("from", "to", "path", "paths")


def port_keys(link: Link) -> Content:
    """Return all that a schedule may set at a port."""
    slopes = {str(queue): rate_text(slope) for queue, slope in enumerate(link.idle_slopes_bps) if slope}
    return {"scheduler": link.scheduler, "idle_slopes": slopes, "gates": _gate_list(link.gates)}


def _gate_list(gates: Sequence[GateEntry]) -> str | list[Content]:
    entries = [(clock_time(entry.duration_s), _ranges(entry.open_queues)) for entry in gates]
    if len(entries) > MOST_LISTED_ENTRIES:
        return "; ".join(f"{duration}: {', '.join(opened) or 'none'}" for duration, opened in entries)
    return [{"for": duration, "open": opened} for duration, opened in entries] or "none"


def _ranges(classes: Sequence[int]) -> list[str]:
    """Return 0, 1, 3, 4, 5 as 0, 1, 3..5."""
    texts = []
    for _, pairs in groupby(enumerate(classes), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        texts += [f"{run[0]}..{run[-1]}"] if len(run) > 2 else run
    return texts


def offset_text(flow: Flow) -> str | None:
    return None if flow.offset_s is None else clock_time(flow.offset_s)


def set_ports(content: Content, before: Network, after: Network) -> None:
    """A port's keys go into its one-way entry. If it has none, one is added after all links."""
    usual = defaults_of(content, "link").get("one_way", False)
    one_way = {
        ends_of(link): link
        for link in content.get("links", ())
        if _BOOLEAN.validate_python(link.get("one_way", usual))
    }
    old_links = {link.key: link for link in before.links}
    added = []
    for link in after.links:
        old = port_keys(old_links[link.key])
        changed = {key: value for key, value in port_keys(link).items() if value != old[key]}
        ends = link.source, link.target
        if ends in one_way:
            one_way[ends].update(changed)
        elif changed:
            added.append({"nodes": list(ends), "one_way": "true"} | changed)
    if added:
        if "links" not in content:
            put_before(content, "flows", "links", [])
        content["links"] = [*content["links"], *added]


def set_flows(content: Content, before: Network, after: Network) -> None:
    streams: dict[str, list[Flow]] = defaultdict(list)
    for flow in after.flows:
        streams[flow.multicast or flow.name].append(flow)
    old_flows = {flow.name: flow for flow in before.flows}
    defaults = defaults_of(content, "flow")
    # A flow cannot say that it has no offset. So once one loses it, the others must state the default.
    has_lost_default = "offset" in defaults and any(
        flow.offset_s is None and old_flows[flow.name].offset_s is not None for flow in after.flows
    )
    if has_lost_default:
        del defaults["offset"]
    for index, entry in enumerate(content["flows"]):
        receivers = streams[checked_name(entry["name"])]
        flow = receivers[0]
        old = old_flows[flow.name]
        entry = content["flows"][index] = _with_paths(entry, receivers)
        if flow.traffic_class != old.traffic_class or "class" not in entry | defaults:
            entry["class"] = str(flow.traffic_class)
        offset = offset_text(flow)
        if offset is None:
            entry.pop("offset", None)
        elif offset != offset_text(old) or (has_lost_default and "offset" not in entry):
            entry["offset"] = offset


def _with_paths(entry: Content, receivers: Sequence[Flow]) -> Content:
    """The paths take the place of the keys that gave its ends. Paths that are unchanged stay as typed."""
    paths = [list(flow.path) for flow in receivers]
    typed = entry.get("paths") or [entry.get("path", ())]
    if paths == [list(map(checked_name, path)) for path in typed]:
        return entry
    way: dict[str, Any] = {"paths": paths} if len(paths) > 1 else {"path": paths[0]}
    changed: Content = {}
    for key, value in entry.items():
        changed |= way if key in _WAY_KEYS else {key: value}
    return changed
