"""From a network file's entries to its flows, each on a path."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.defaults import check_defaults_fit, with_defaults
from hopcast.formats.network_file.document import Document, trace_path
from hopcast.formats.network_file.frame_size import check_frame_size
from hopcast.formats.network_file.node_groups import Ends, NodeGroups
from hopcast.formats.network_file.receivers import ways_of
from hopcast.formats.network_file.schema import MAX_FLOWS, FlowEntry, NetworkFile
from hopcast.formats.network_file.slo import why_unfit
from hopcast.formats.network_file.to_flow import (
    flow_of,
    flow_of_transfers,
    unfit_flow_keys,
)
from hopcast.formats.network_file.to_transfers import TransferFiles, pace_key
from hopcast.formats.traces.trace_file import read_trace
from hopcast.network.equal_paths import spread_out
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.multicast import on_tree, receiver_name
from hopcast.network.routing import Router
from hopcast.network.traffic import Trace, Traffic, Transfers
from hopcast.network.transfer_routes import MAX_STOPS, standing_for

# Of a sender and a receiver, over all flows between groups. Each pair's paths are followed.
MAX_PAIRS = 20_000_000


def flows_of(
    document: Document, file: NetworkFile, router: Router, groups: NodeGroups
) -> tuple[tuple[Flow, ...], dict[range, float]]:
    """Return the flows, and each `load` by the flows that share it. Those do not have their rate yet."""
    reader = _FlowReader(document, router, groups)
    flows: dict[str, Flow] = {}
    loads = {}
    traffic = []
    unfit_keys = []
    name_counts = Counter(own.name for own in file.flows)
    clocks: dict[str, str] = {}
    for index, own in enumerate(file.flows):
        entry = with_defaults(own, file.defaults.flow)
        first = len(flows)
        with document.blaming("flows", index):
            for flow in reader.flows(own, entry):
                if flow.multicast and name_counts[own.name] > 1:
                    raise ValueError(f"another flow is named {own.name} too")
                if (other := flows.setdefault(flow.name, flow)) is not flow:
                    raise ValueError(_name_clash(flow, other))
                if len(flows) > MAX_FLOWS:
                    parts = "receivers" if flow.multicast else "cells"
                    raise ValueError(
                        f"with its {parts} there are over {MAX_FLOWS:,} flows, which is the limit"
                    )
            if flow.clock:
                _check_spelling(flow.clock, clocks)
        if entry.load and flow.transfers and flow.transfers.sizes and pace_key(own, entry) == "load":
            loads[range(first, len(flows))] = entry.load
        traffic.append(flow.traffic)
        unfit_keys.append(unfit_flow_keys(own, flow.traffic, bool(flow.multicast)))
    check_defaults_fit(document, "flow", file.defaults.flow, unfit_keys)
    _check_limits_fit(document, file, traffic)
    return spread_out(router, list(flows.values())), loads


class _FlowReader:
    """It reads each file once, and counts towards the limits on groups."""

    def __init__(self, document: Document, router: Router, groups: NodeGroups) -> None:
        self._document = document
        self._router = router
        self._groups = groups
        # Only where no link has a real framing are the packets abstract, and of any size.
        self._framed = [link for link in router.links if link.framing != "none"]
        self._read_trace = cache(read_trace)
        self._transfer_files = TransferFiles(document)
        self._receivers: set[str] = set()
        self._pairs = 0

    def flows(self, own: FlowEntry, entry: FlowEntry) -> Iterator[Flow]:
        """Yield the entry's flow, or one for each of its receivers or for each cell of its matrix."""
        if all_ends := self._groups.ends_of(entry):
            (whole,) = self._to_receivers(own, entry, [all_ends[0].first_pair])
            yield from (self._between(whole, ends) for ends in all_ends)
        else:
            yield from self._to_receivers(own, entry, ways_of(entry, self._groups))

    def _to_receivers(self, own: FlowEntry, entry: FlowEntry, ways: Sequence[Sequence[str]]) -> list[Flow]:
        """Each way is a path, or only its ends if the flow is routed."""
        all_choices = [_choices(self._router, nodes, entry.is_routed) for nodes in ways]
        links = [self._router.links[first] for choices in all_choices for first, *_ in choices]
        stream = self._without_path(own, entry, links, is_multicast=len(ways) > 1)
        flows = []
        for nodes, choices in zip(ways, all_choices, strict=True):
            flow = self._router.on_route(stream, tuple(each[0] for each in choices))
            if not stream.transfers and any(len(each) > 1 for each in choices):
                flow = replace(flow, has_choice=True)
            if stream.multicast:
                flow = replace(flow, name=receiver_name(stream.name, nodes[-1]))
            flows.append(flow)
        return on_tree(self._router, flows) if stream.multicast and entry.is_routed else flows

    def _without_path(
        self, own: FlowEntry, entry: FlowEntry, links: Sequence[Link], is_multicast: bool
    ) -> Flow:
        """`links` are all that it crosses."""
        if entry.traffic.model == Transfers.kind:
            headers_bits = max(link.frames.headers_inside for link in links)
            flow = flow_of_transfers(own, entry, self._transfer_files, headers_bits)
        else:
            recording = None
            if entry.traffic.model == Trace.kind and not own.period:
                given = dict(entry.traffic)
                slowest = min(links, key=lambda link: link.rate_bps)
                path = trace_path(self._document, given["file"])
                recording = self._read_trace(
                    path, given["filter"], slowest.framing, slowest.vlan_tags, is_abstract=not self._framed
                )
            flow = flow_of(own, entry, recording, is_multicast)
        if self._framed:
            check_frame_size(flow, next((link for link in links if link.framing != "none"), self._framed[0]))
        _check_class(flow, links)
        return flow

    def _between(self, whole: Flow, ends: Ends) -> Flow:
        """Return the share of a flow of transfers that runs between these groups."""
        assert whole.transfers
        self._count(ends)
        transfers = replace(
            whole.transfers.scaled(ends.share), senders=ends.senders, receivers=ends.receivers
        )
        _choices(self._router, ends.first_pair, is_routed=True)
        flow = standing_for(self._router, replace(whole, name=ends.name, traffic=transfers))
        assert flow
        return flow

    def _count(self, ends: Ends) -> None:
        """Refuse too much before any path is searched."""
        self._receivers.update(ends.receivers)
        self._pairs += len(ends.senders) * len(ends.receivers)
        nodes = len(self._router.nodes)
        if len(self._receivers) * (nodes + 1) > MAX_STOPS:
            raise ValueError(
                f"among {nodes:,} nodes, transfers may have {MAX_STOPS // (nodes + 1):,} receivers, "
                f"and these have {len(self._receivers):,}"
            )
        if self._pairs > MAX_PAIRS:
            raise ValueError(
                f"the flows have over {MAX_PAIRS:,} pairs of a sender and a receiver, which is the limit"
            )


def _choices(router: Router, nodes: Sequence[str], is_routed: bool) -> list[list[int]]:
    """For each hop of one of its paths, the links that a flow may take. `nodes` are its path, or its ends."""
    if unknown := [node for node in nodes if node not in router.nodes]:
        is_list = is_routed and unknown[0] == nodes[-1] and "," in nodes[-1]
        hint = f" (for multicast, write to: [{nodes[-1]}])" if is_list else ""
        raise ValueError(f"node {unknown[0]!r} is on no link{hint}")
    if is_routed and nodes[0] == nodes[1]:
        raise ValueError("from and to are the same node")
    if choices := router.first_choices(nodes, is_routed):
        return choices
    if is_routed:
        raise ValueError(f"no path leads from {nodes[0]} to {nodes[1]}")
    missing = next(hop for hop in pairwise(nodes) if not router.links_between(*hop))
    raise ValueError("there is no link from {} to {}".format(*missing))


def _name_clash(flow: Flow, other: Flow) -> str:
    clash = f"there already is a flow named {flow.name}"
    if stream := flow.multicast or other.multicast:
        return f"{clash}. Each receiver of the multicast stream {stream} is a flow with such a name."
    return clash


def _check_class(flow: Flow, links: Sequence[Link]) -> None:
    """Refuse a class that a link's `queues` rule out. The network refuses any other that has no queue."""
    for link in links:
        if flow.traffic_class >= link.max_queues == len(link.queues) and link.scheduling.has_classes:
            raise ValueError(
                f"it has class {flow.traffic_class}, but link {link.name} has queues: {link.max_queues}, "
                "and classes count from 0"
            )


def _check_spelling(clock: str, known: dict[str, str]) -> None:
    """A slip in a clock's name would hide its flow's collisions. `known` collects the names."""
    first = known.setdefault(clock.casefold().strip(" .,;:"), clock)
    if first != clock:
        raise ValueError(
            f"the clocks {first!r} and {clock!r} look like one: spell them the same, or give one another name"
        )


def _check_limits_fit(document: Document, file: NetworkFile, traffic: Sequence[Traffic]) -> None:
    """Refuse a default limit that no flow can take. Even one from --slo, or nothing would be judged."""
    for statistic in file.defaults.flow.slo or {}:
        if all(why_unfit(statistic, each) for each in traffic):
            reason = why_unfit(statistic, traffic[0])
            if "slo" in document.supplied_defaults:
                raise HopcastError(f"--slo fits no flow of {document.path}: {reason}")
            with document.blaming("defaults", "flow", "slo"):
                raise ValueError(f"this default fits no flow, so it would count nowhere ({reason})")
