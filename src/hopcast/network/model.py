"""The network: nodes, one-way links and flows, in SI units."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.base.errors import HopcastError, some
from hopcast.network.admission import check_admission, within_shared_buffers
from hopcast.network.flow import Flow, LinkKey
from hopcast.network.framing import SEGMENTS_PER_ACKNOWLEDGEMENT
from hopcast.network.gate_capacity import with_frame_sizes
from hopcast.network.link import Link, Queue
from hopcast.network.multicast import Branch, branches_of
from hopcast.network.scheduling import Place
from hopcast.network.tcp_load import fair_segments_per_s, payload_bits, stops_of
from hopcast.network.transfer_routes import TransferRoutes

# The kind of the nodes that name no equipment.
DEFAULT_KIND = "default"
Derived = TypeVar("Derived")


@dataclass(frozen=True)
class Node:
    name: str
    delay_s: float = 0.0
    """Added to every packet whose path has this node, as its first and last too."""
    equipment: str | None = None
    """Its kind of device. Nodes without one share a kind."""
    shared_buffer_bits: float | None = None
    """One pool for the packets that wait at all of its ports."""
    buffer_alpha: float = 1.0
    """A queue takes a packet from the pool while it holds less than this many times what is free."""

    @property
    def most_shared_bits(self) -> float:
        """What one queue holds when it alone fills the shared buffer."""
        return (self.shared_buffer_bits or 0.0) / (1 + 1 / self.buffer_alpha)


@dataclass(frozen=True)
class Network:
    name: str
    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    flows: tuple[Flow, ...]
    clock_error_s: float = 0.0
    """How far any two nodes' clocks may be apart. Each times its node's gates, and its flows' offsets."""

    def __post_init__(self) -> None:
        names = {
            "node": [node.name for node in self.nodes],
            "link": [
                f"from {link.source!r} to {link.target!r}"
                for link, _ in self._first_links
                if link.number == 1
            ],
            "flow": [flow.name for flow in self.flows],
        }
        for what, listed in names.items():
            if doubled := [name for name, count in Counter(listed).items() if count > 1]:
                raise HopcastError(f"{self.name}: {what} {some(doubled)} is given twice")
        known = set(names["node"])
        for link in self.links:
            if unknown := [end for end in (link.source, link.target) if end not in known]:
                raise HopcastError(f"{self.name}: link {link.name} ends at the unknown node {unknown[0]}")
        for flow in self.flows:
            if flow.hops < 1:
                raise HopcastError(f"{self.name}: the path of flow {flow.name} needs at least two nodes")
            if missing := [hop for hop in pairwise(flow.path) if hop not in self.link_index]:
                source, target = missing[0]
                raise HopcastError(f"{self.name}: flow {flow.name} needs a link from {source} to {target}")
            if flow.clock and flow.offset_s is None and not (flow.transfers and flow.transfers.period_s):
                raise HopcastError(
                    f"{self.name}: the {flow.traffic.kind} traffic of flow {flow.name} takes no clock"
                )
            if flow.shaper and flow.shaper.burst_bits < max(flow.sizes)[0]:
                raise HopcastError(
                    f"{self.name}: the burst of flow {flow.name} is less than its largest packet"
                )
        for flow, route in zip(self.flows, self.routes, strict=True):
            for link in map(self.links.__getitem__, route):
                if link.queue_of(flow.traffic_class) is None:
                    raise HopcastError(
                        f"{self.name}: flow {flow.name} has class {flow.traffic_class}, "
                        f"for which link {link.name} has no queue (classes count from 0)"
                    )
        most_bits = {node.name: node.most_shared_bits for node in self.nodes if node.shared_buffer_bits}
        check_admission(self.name, self.links, most_bits)
        if most_bits:
            object.__setattr__(self, "links", within_shared_buffers(self.links, self.flows, most_bits))
        if self.transfer_flows:
            self._check_transfers()
            object.__setattr__(
                self, "flows", tuple(map(self._with_rate_of_transfers, range(len(self.flows))))
            )
        has_tcp = any(flow.is_tcp for flow in self.flows)
        if has_tcp:
            self._check_tcp()
        if self.has_gates:
            object.__setattr__(self, "links", self._links_with_frame_sizes())
        if has_tcp:
            flows = list(self.flows)
            for index, rate in fair_segments_per_s(self).items():
                flows[index] = replace(flows[index], rate_bps=rate * flows[index].packet_size_bits)
            object.__setattr__(self, "flows", tuple(flows))

    def _links_with_frame_sizes(self) -> tuple[Link, ...]:
        routes: dict[int, Iterable[int]] = dict(enumerate(self.own_routes))
        return_routes: dict[int, Iterable[int]] = dict(self.return_routes)
        for index in self.transfer_flows:
            links = self.transfer_routes.spreads[index].links
            routes[index] = links.tolist()
            return_routes[index] = self.transfer_routes.reverses[links].tolist()
        sent = self._flows_by_link(routes)
        acknowledged = self._flows_by_link(return_routes)
        return tuple(
            with_frame_sizes(link, sent[index], acknowledged[index]) if link.gates else link
            for index, link in enumerate(self.links)
        )

    def _flows_by_link(self, routes: Mapping[int, Iterable[int]]) -> dict[int, list[Flow]]:
        flows = defaultdict(list)
        for index, route in routes.items():
            for link in route:
                flows[link].append(self.flows[index])
        return flows

    def _check_segments(self, index: int, place: str) -> None:
        flow = self.flows[index]
        if flow.shaper or flow.has_random_sizes:
            raise HopcastError(f"{place} takes one packet_size and no shaper. Its rate limits it.")
        if payload_bits(self, index) <= 0:
            raise HopcastError(f"{place} has no room for payload: its packet_size counts the headers too")

    def _check_transfers(self) -> None:
        """`transfer_routes` checks the links that they may take."""
        for index, flow in self.transfer_flows.items():
            assert flow.transfers
            place = f"{self.name}: the flow of transfers {flow.name}"
            self._check_segments(index, place)
            if len(set(flow.path)) < len(flow.path):
                raise HopcastError(f"{place} has a path that passes a node twice")
            windows_bits = flow.transfers.initial_window_bits, flow.transfers.max_window_bits
            if any(bits and bits <= payload_bits(self, index) for bits in windows_bits):
                raise HopcastError(
                    f"{place} has a window of one segment, whose acknowledgement is delayed. "
                    "Give it two or more."
                )

    def _with_rate_of_transfers(self, index: int) -> Flow:
        """Its rate counts each segment as a full one. No hash picks a path for the whole flow."""
        flow = self.flows[index]
        if not flow.transfers:
            return flow
        segments = flow.transfers.distribution.mean_parts(payload_bits(self, index))
        rate_bps = self.transfers_per_s(index) * segments * flow.packet_size_bits
        return replace(flow, rate_bps=rate_bps, has_choice=False, is_split=False)

    def _check_tcp(self) -> None:
        for index, flow in enumerate(self.flows):
            if not flow.is_tcp:
                continue
            place = f"{self.name}: the TCP flow {flow.name}"
            self._check_segments(index, place)
            for target, source in pairwise(flow.path):
                if (source, target) not in self.link_index:
                    raise HopcastError(
                        f"{place} needs a link from {source} to {target} for its acknowledgements"
                    )
                if self.links[self.link_index[source, target]].queue_of(flow.traffic_class) is None:
                    raise HopcastError(
                        f"{place} has class {flow.traffic_class}, for which link {source}->{target} has no "
                        "queue. Its acknowledgements need one."
                    )

    @property
    def _first_links(self) -> list[tuple[Link, int]]:
        """Each link and its index, but for a node's further cores, which follow its first."""
        return [
            (link, index)
            for index, link in enumerate(self.links)
            if not (link.processing and link.processing.core)
        ]

    def derived(self, derive: Callable[["Network"], Derived]) -> Derived:
        """Return what a function makes of this network. That is worked out once, and kept with it."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        found: Derived = self._derived[derive]
        return found

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    @cached_property
    def link_index(self) -> dict[tuple[str, str], int]:
        """By its ends. Of parallel links it has the first."""
        indices: dict[tuple[str, str], int] = {}
        for link, index in self._first_links:
            indices.setdefault((link.source, link.target), index)
        return indices

    @cached_property
    def _indices_by_key(self) -> dict[LinkKey, int]:
        return {link.key: index for link, index in self._first_links}

    def _index_of(self, key: LinkKey) -> int:
        index = self._indices_by_key.get(key)
        return self.link_index[key[:2]] if index is None else index

    def _route(self, flow: Flow, keys: Iterable[LinkKey]) -> tuple[int, ...]:
        route = []
        for index in map(self._index_of, keys):
            processing = self.links[index].processing
            route.append(index + flow.core % processing.cores if processing else index)
        return tuple(route)

    @cached_property
    def node_delays_s(self) -> dict[str, float]:
        return {node.name: node.delay_s for node in self.nodes}

    @cached_property
    def kinds(self) -> dict[str, str]:
        """By node, its kind of equipment."""
        return {node.name: node.equipment or DEFAULT_KIND for node in self.nodes}

    @cached_property
    def routes(self) -> tuple[tuple[int, ...], ...]:
        """For each flow, the indices of the links on its path."""
        return tuple(self._route(flow, flow.link_keys) for flow in self.flows)

    @cached_property
    def branches(self) -> dict[int, Branch]:
        """By flow, where the receivers of multicast streams leave the paths of earlier ones."""
        return branches_of(self.flows, self.routes)

    def shared_hops(self, flow: int) -> int:
        """Return over how many of its first links an earlier receiver's packets are also this flow's."""
        return self.branches[flow].shared_hops if flow in self.branches else 0

    @cached_property
    def sending_flows(self) -> list[int]:
        """For each flow, the one whose source sends its packets: itself, or its stream's first receiver."""
        sending = list(range(len(self.flows)))
        for index, branch in self.branches.items():
            sending[index] = sending[branch.trunk]
        return sending

    @cached_property
    def own_routes(self) -> tuple[tuple[int, ...], ...]:
        """For each flow, the links that it adds load to: its route, less what a multicast shares."""
        routes = list(self.routes)
        for index, branch in self.branches.items():
            routes[index] = routes[index][branch.shared_hops :]
        return tuple(routes)

    @cached_property
    def return_routes(self) -> dict[int, tuple[int, ...]]:
        """For each TCP flow, the links that its acknowledgements take: its own path, backwards."""
        return {
            index: self._route(flow, [(to, back, number) for back, to, number in reversed(flow.link_keys)])
            for index, flow in enumerate(self.flows)
            if flow.is_tcp
        }

    @property
    def transfer_flows(self) -> dict[int, Flow]:
        return {index: flow for index, flow in enumerate(self.flows) if flow.transfers}

    @cached_property
    def transfer_routes(self) -> TransferRoutes:
        return TransferRoutes(self.name, self.links, self.transfer_flows)

    def most_goodput_bps(self, index: int) -> float:
        """Return the payload that the slowest link of a flow's path carries, if full segments fill it."""
        flow = self.flows[index]
        links = (self.links[link] for link in self.routes[index])
        segment_s = max((link.largest_frame_bits(flow) + link.gap_bits) / link.rate_bps for link in links)
        return payload_bits(self, index) / segment_s

    def transfers_per_s(self, index: int) -> float:
        transfers = self.flows[index].transfers
        assert transfers
        return transfers.per_s(self.most_goodput_bps(index))

    def transfer_loads_of(self, index: int) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield the links, the queues and the loads of a flow's segments, and then of their acknowledgements.

        A list is played once, so it takes no share of the long run.
        """
        flow = self.flows[index]
        if flow.transfers and not flow.transfers.listed:
            routes = self.transfer_routes
            spread = routes.spreads[index]
            both_ways = spread.links, routes.reverses[spread.links]
            per_s = self.transfers_per_s(index) * spread.shares
            for links, busy_s in zip(both_ways, routes.busy_s(index, payload_bits(self, index)), strict=True):
                yield links, routes.queues(flow)[links], per_s * busy_s

    @cached_property
    def transfer_loads(self) -> dict[Place, float]:
        """The share of its link that transfers and their acknowledgements take in each queue that has any."""
        if not self.transfer_flows:
            return {}
        loads = np.zeros((len(self.links), max(len(link.queues) for link in self.links)))
        for index in self.transfer_flows:
            for links, queues, own in self.transfer_loads_of(index):
                loads[links, queues] += own
        return {(link, queue): float(loads[link, queue]) for link, queue in np.argwhere(loads).tolist()}

    def acknowledgement_loads(self) -> dict[Place, float]:
        """The share of its link that acknowledgements take in each queue that has any."""
        loads: dict[Place, float] = defaultdict(float)
        for index in self.return_routes:
            for stop in stops_of(self, index):
                if not stop.is_data:
                    loads[stop.place] += self.flows[index].packets_per_s * stop.busy_s
        return dict(loads)

    @cached_property
    def has_gates(self) -> bool:
        return any(link.gates for link in self.links)

    @cached_property
    def tie_span_ps(self) -> int:
        """Packets that one clock sends at the same instant are spread over this time, in any order.

        It is a power of two, with at least two picoseconds for each flow of the clock. Where packets still
        coincide, the engine favours the earlier flow. In a network with gates they leave early, never late.
        """
        flows = Counter(flow.clock for flow in self.flows if flow.offset_s is not None)
        span_ps = 1 << (2 * max(flows.values(), default=1) - 1).bit_length()
        return min(max(span_ps, 8), 1024)

    @property
    def used_links(self) -> list[Link]:
        """The links that carry a flow."""
        return [self.links[index] for index in sorted({link for route in self.routes for link in route})]

    def link_loads_bps(self) -> list[float]:
        """The summed rate of each link's flows, without framing."""
        loads = [0.0] * len(self.links)
        for flow, route in zip(self.flows, self.own_routes, strict=True):
            for link in route:
                loads[link] += flow.rate_bps
        return loads

    def link_utilisations(self) -> list[float]:
        """The share of each link that its flows offer it, with framing."""
        shares = [0.0] * len(self.links)
        for flow, route in zip(self.flows, self.own_routes, strict=True):
            for index in route:
                shares[index] += self.links[index].utilisation_by(flow)
        for (index, _), load in (*self.acknowledgement_loads().items(), *self.transfer_loads.items()):
            shares[index] += load
        return shares

    def node_packets_per_s(self) -> dict[str, float]:
        """What each node is offered, with TCP's acknowledgements."""
        loads = dict.fromkeys(self.kinds, 0.0)
        for index, flow in enumerate(self.flows):
            answers = 1 / SEGMENTS_PER_ACKNOWLEDGEMENT if flow.is_tcp else 0
            branch = self.branches.get(index)
            for node in flow.path[branch.shared_hops + 1 if branch else 0 :]:
                loads[node] += flow.shaped_packets_per_s * (1 + answers)
        return loads

    @cached_property
    def shared_buffer_links(self) -> list[list[int]]:
        """For each shared buffer, the links whose ports use it."""
        pools: dict[str, list[int]] = {node.name: [] for node in self.nodes if node.shared_buffer_bits}
        for index, link in enumerate(self.links):
            if link.source in pools:
                pools[link.source].append(index)
        return [links for links in pools.values() if links]

    def buffers_s(self) -> Floats:
        """For each link, the time that it takes to send all that its queues can hold."""
        packet_bits = max(flow.largest_bits for flow in self.flows)
        held_s = []
        for link in self.links:
            held_bits = (
                min((queue.buffer_packets or math.inf) * packet_bits, queue.buffer_bits or math.inf)
                for queue in link.queues
            )
            held_s.append(sum(held_bits) / link.rate_bps)
        return np.array(held_s)

    def stated_delays_s(self) -> list[float]:
        """For each flow, the delays of its nodes and links together."""
        nodes_s = self.node_delays_s
        return [
            sum(nodes_s[node] for node in flow.path) + sum(self.links[link].delay_s for link in route)
            for flow, route in zip(self.flows, self.routes, strict=True)
        ]

    def with_limited_buffers(self, buffer_packets: int | None) -> "Network":
        """The network with this buffer on each link that states none."""
        stand_ins = self.overridden(buffer_packets=buffer_packets).links
        links = tuple(
            stand_in if all(queue.unlimited for queue in link.queues) else link
            for link, stand_in in zip(self.links, stand_ins, strict=True)
        )
        return replace(self, links=links)

    def overridden(self, rate_bps: float | None = None, buffer_packets: int | None = None) -> "Network":
        """The network with one rate on every link, or one buffer on every queue, where these are given."""
        if not rate_bps and not buffer_packets:
            return self
        links = self.links
        if rate_bps:
            links = tuple(replace(link, rate_bps=rate_bps) for link in links)
        if buffer_packets:
            links = tuple(
                replace(link, queues=tuple(Queue(queue.weight, buffer_packets) for queue in link.queues))
                for link in links
            )
        return replace(self, links=links)
