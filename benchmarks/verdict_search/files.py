"""A draft as a network file with its traces, and as the network that hopcast reads from that file."""

import struct
from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any

import yaml

from hopcast.formats.readers import read_cases
from hopcast.network.model import Network
from hopcast.network.what_if import scaled, with_failures
from verdict_search import transfer_files
from verdict_search.drafts import Draft, FlowDraft, LinkDraft, bits_per_second, exactly, seconds

Entry = dict[str, Any]
Slos = Mapping[str, Mapping[str, Any]]
"""By flow, its limits as the file has them."""
# A trace sends each of its bursts within this share of the time up to the next.
BURST_SHARE = 0.2
CAPTURED_PORT = 5004
IP_AND_UDP_BYTES = 28
# As defaults, these pass over exactly the entries that lack them.
_KEYS_THAT_PASS_OVER = ("weights", "packet_size")


def _link_entries(link: LinkDraft) -> list[Entry]:
    def entry(nodes: tuple[str, ...], rate_bps: float) -> Entry:
        own = {"nodes": list(nodes), "rate": bits_per_second(rate_bps), **link.scheduling, **link.keys}
        if link.delay_s:
            own["delay"] = seconds(link.delay_s)
        if link.slope_shares:
            slopes = link.slope_shares.items()
            own["idle_slopes"] = {number: bits_per_second(share * rate_bps) for number, share in slopes}
        return own

    if link.tier:
        return [{key: value for key, value in entry(link.nodes, link.rate_bps).items() if key != "nodes"}]
    ends = link.nodes, link.nodes[::-1]
    ports = [{"nodes": list(nodes), "one_way": True, **link.port_keys.get(nodes[0], {})} for nodes in ends]
    if link.back_rate_share is None:
        return [
            entry(link.nodes, link.rate_bps),
            *(port for port in ports if port["nodes"][0] in link.port_keys),
        ]
    rates_bps = link.rate_bps, link.rate_bps * link.back_rate_share
    return [
        entry(nodes, rate_bps) | port for nodes, rate_bps, port in zip(ends, rates_bps, ports, strict=True)
    ]


def _trace_name(draft: Draft, flow: FlowDraft) -> str:
    return f"{draft.name}.{flow.entry_name}.{'pcap' if flow.traffic['is_capture'] else 'csv'}"


def _traffic_keys(draft: Draft, flow: FlowDraft) -> Entry:
    if flow.model == "trace":
        traffic = {"model": "trace", "file": _trace_name(draft, flow)}
        if flow.traffic["is_capture"]:
            traffic["filter"] = f"udp and dst port {CAPTURED_PORT}"
        return {"traffic": traffic}
    sizes = [{"size": f"{size} B", "share": share} for size, share in flow.sizes.items()]
    keys: Entry = {"packet_size": sizes if len(sizes) > 1 else sizes[0]["size"]}
    if flow.transfers:
        return keys | transfer_files.traffic_keys(draft, flow)
    if flow.model == "period":
        return keys | {"period": seconds(flow.gap_s)}
    traffic = dict(flow.traffic)
    if not traffic.pop("is_greedy", False):
        keys["rate"] = bits_per_second(flow.rate_bps)
    if traffic:
        times = {key: seconds(traffic[key]) for key in ("on", "off") if key in traffic}
        keys["traffic"] = traffic | times if len(traffic) > 1 else flow.model
    return keys


def _way_keys(draft: Draft, flow: FlowDraft) -> Entry:
    if flow.transfers and flow.transfers.ends:
        return flow.transfers.ends
    if not flow.other_paths:
        return {"from": flow.path[0], "to": flow.path[-1]} if flow.is_routed else {"path": list(flow.path)}
    paths = [list(path) for path in (flow.path, *flow.other_paths)]
    Random(f"{draft.seed} {flow.name}").shuffle(paths)
    return {"from": flow.path[0], "to": [path[-1] for path in paths]} if flow.is_routed else {"paths": paths}


def _flow_entry(draft: Draft, flow: FlowDraft, slos: Slos) -> Entry:
    way = _way_keys(draft, flow)
    entry = {"name": flow.entry_name, **way, **_traffic_keys(draft, flow), **flow.timing, **flow.keys}
    if flow.shaper:
        largest_bytes = max(flow.sizes) + (0 if flow.model != "trace" else 64)  # a capture adds headers
        entry["shaper"] = {"burst": f"{round(flow.shaper.burst_packets * largest_bytes)} B"}
        if flow.shaper.rate_factor:
            entry["shaper"]["rate"] = bits_per_second(flow.shaper.rate_factor * flow.rate_bps)
    if flow.name in slos:
        entry["slo"] = dict(slos[flow.name])
    return entry


def _take_defaults(entries: list[Entry], rng: Random) -> Entry:
    """Move some values from the entries into defaults, which leaves the network as it is."""
    defaults = {}
    own_keys = {"name", "nodes", "path", "paths", "from", "to", "senders", "receivers", "matrix", "slo"}
    for key in sorted({key for entry in entries for key in entry} - own_keys):
        values = [entry[key] for entry in entries if key in entry]
        if (len(values) == len(entries) or key in _KEYS_THAT_PASS_OVER) and rng.random() < 0.3:
            defaults[key] = rng.choice(values)
            for entry in entries:
                if entry.get(key) == defaults[key]:
                    del entry[key]
    return defaults


def content_of(draft: Draft, slos: Slos) -> Entry:
    cables = [entry for link in draft.links if not link.tier for entry in _link_entries(link)]
    tiers = {link.tier: _link_entries(link)[0] for link in draft.links if link.tier}
    nodes = [{"name": node, **draft.node_keys.get(node, {})} for node in draft.nodes]
    entries = {
        "node": [] if draft.fabric else nodes,  # a default would reach the fabric's other nodes too
        "link": [*cables, *tiers.values()],
        "flow": [_flow_entry(draft, flow, slos) for flow in draft.flows],
    }
    rng = Random(draft.seed)
    defaults = {kind: _take_defaults(own, rng) for kind, own in entries.items()}
    content = {
        "version": 1,
        "name": draft.name,
        "model": "simulation",
        "clock_error": draft.clock_error_s and exactly(draft.clock_error_s),
        "defaults": {kind: own for kind, own in defaults.items() if own},
        "fabric": draft.fabric | tiers,
        "groups": draft.groups,
        "nodes": [entry for entry in nodes if len(entry) > 1],
        "links": cables,
        "flows": entries["flow"],
    }
    return {key: value for key, value in content.items() if value}


def _trace_packets(flow: FlowDraft) -> list[tuple[float, int]]:
    """The time and the size in bytes of each packet. The bursts start at equal intervals."""
    bursts = flow.traffic["bursts"]
    interval_s = flow.gap_s * sum(bursts) / len(bursts)
    times_s = [
        interval_s * (number + BURST_SHARE * packet / packets)
        for number, packets in enumerate(bursts)
        for packet in range(packets)
    ]
    sizes = Random(flow.name).choices(list(flow.sizes), list(flow.sizes.values()), k=len(times_s))
    return list(zip(times_s, sizes, strict=True))


def _capture(packets: list[tuple[float, int]]) -> bytes:
    """A pcap file of raw IP headers, in nanoseconds. It has a second conversation, for the filter to drop."""
    records = [struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, IP_AND_UDP_BYTES, 101)]
    for number, (time_s, size) in enumerate([packets[0], *packets]):
        length = size + IP_AND_UDP_BYTES
        whole_s, rest_ns = divmod(round(time_s * 1e9), 10**9)
        records += [
            struct.pack("<IIII", whole_s, rest_ns, IP_AND_UDP_BYTES, length),
            struct.pack(">BBHHHBBH8B", 0x45, 0, length, 0, 0, 64, 17, 0, 192, 0, 2, 1, 192, 0, 2, 2),
            struct.pack(">HHHH", 4000, CAPTURED_PORT if number else 53, size + 8, 0),
        ]
    return b"".join(records)


class _WithoutAliases(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def write(draft: Draft, slos: Slos, path: Path) -> Path:
    """The traces, CDFs and lists of transfers go beside the file."""
    for flow in draft.flows:
        if flow.transfers:
            transfer_files.write(draft, flow, path.parent)
        if flow.model == "trace":
            packets = _trace_packets(flow)
            rows = "time (s),size (B)\n" + "".join(f"{time_s:.12f},{size}\n" for time_s, size in packets)
            trace = _capture(packets) if flow.traffic["is_capture"] else rows.encode()
            path.with_name(_trace_name(draft, flow)).write_bytes(trace)
    content = content_of(draft, slos)
    path.write_text(
        yaml.dump(content, None, _WithoutAliases, default_flow_style=None, sort_keys=False, width=200)
    )
    return path


def read(draft: Draft, folder: Path) -> tuple[Network, Network]:
    """The network as the file has it, and in the draft's what-if."""
    (case,) = read_cases(write(draft, {}, folder / f"{draft.name}.yaml"))
    failed = with_failures(case.network, [draft.failure.name] if draft.failure else [])
    return case.network, scaled(failed, draft.scale) if draft.scale else failed
