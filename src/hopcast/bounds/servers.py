"""A network as network calculus sees it: rate-latency servers, one for each port, and token buckets."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from hopcast.bounds.worst_case.streams import ROUNDING_S
from hopcast.network import features
from hopcast.network.features import Coverage
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network

# What `packet_graph` holds for. Each scheduler says whether it may idle, and each flow which bucket it keeps.
PACKET_GRAPH_COVERAGE = Coverage(
    features.DELAYS
    | features.FRAMINGS
    | features.QUEUES
    | features.EQUAL_PATHS
    | features.SHAPERS
    | features.CLOCKS
    | features.CLOCK_ERROR
    | features.ANY_TRAFFIC
    | {"link.ecn", "link.ecn.*"}
    | {"link.scheduler=*", "link.loss"}
)


class Server(NamedTuple):
    rate_bps: float
    latency_s: float
    fifo: bool = True


class Bucket(NamedTuple):
    rate_bps: float
    burst_bits: float
    route: tuple[int, ...]
    extra_s: float = 0.0
    """What to add to a bound on its delay through the servers."""


@dataclass(frozen=True)
class ServerGraph:
    servers: tuple[Server, ...]
    flows: tuple[Bucket, ...]

    @cached_property
    def feeds(self) -> dict[int, list[int]]:
        """For each server that has a flow, those to which it sends."""
        routes = [flow.route for flow in self.flows]
        feeds: dict[int, list[int]] = {server: [] for server in dict.fromkeys(chain.from_iterable(routes))}
        for server, following in dict.fromkeys(chain.from_iterable(map(pairwise, routes))):
            feeds[server].append(following)
        return feeds

    @cached_property
    def upstream_first(self) -> list[int]:
        """Those that have a flow, each after all that feed it, without those in or behind a cycle."""
        feeders_left = Counter(chain.from_iterable(self.feeds.values()))
        order = [server for server in self.feeds if server not in feeders_left]
        for server in order:
            for following in self.feeds[server]:
                feeders_left[following] -= 1
                if not feeders_left[following]:
                    order.append(following)
        return order

    def without(self, servers: set[int]) -> tuple["ServerGraph", list[int]]:
        """Each flow up to the first of these servers, and the numbers of the flows that have a part left."""
        if not servers:
            return self, list(range(len(self.flows)))
        kept = []
        numbers = []
        for number, flow in enumerate(self.flows):
            length = next(
                (hop for hop, server in enumerate(flow.route) if server in servers), len(flow.route)
            )
            if length:
                kept.append(flow._replace(route=flow.route[:length]))
                numbers.append(number)
        return ServerGraph(self.servers, tuple(kept)), numbers


def fluid_graph(network: Network, node_latency_s: float) -> ServerGraph:
    """The paper's model: usable link rates, nominal flow rates, no packets, no framing and no propagation."""
    return ServerGraph(
        tuple(
            Server(link.usable_rate_bps or link.rate_bps, node_latency_s, link.scheduling.keeps_order)
            for link in network.links
        ),
        tuple(
            Bucket(flow.rate_bps, flow.assumed_burst_bits, route)
            for flow, route in zip(network.flows, network.routes, strict=True)
        ),
    )


def _inflation(flow: Flow, link: Link) -> float:
    """The most of the link that one of the flow's bits takes.

    Without a shaper or a period it is the mean: there is then no bound, only a load to check.
    """
    smallest_bits = min(flow.sizes)[0]
    after_bits = link.gap_bits + ROUNDING_S * link.rate_bps
    if flow.is_periodic and not flow.shaper:  # each period it may send its largest packet, and no more
        return (link.frame_bits(flow.largest_bits) + after_bits) / flow.largest_bits
    if flow.bucket:
        return (link.frame_bits(smallest_bits) + after_bits) / smallest_bits
    return (link.mean_frame_bits(flow) + after_bits) / flow.packet_size_bits


def packet_graph(network: Network, node_latency_s: float) -> ServerGraph:
    """A model whose bounds hold for store-and-forward packets, where the flows are shaped.

    A flow's bits are inflated as if each packet were its smallest, with the most framing on its path.
    A port passes a packet on only when it is whole, which adds the time of its largest packet to the
    port's latency. That wait delays no packet at its last port, so it is taken off again there.
    """
    links = network.links
    node_delay_s = network.node_delays_s
    factors = []
    whole_s = [0.0] * len(links)
    for flow, route in zip(network.flows, network.routes, strict=True):
        factors.append(max(_inflation(flow, links[i]) for i in route))
        for i in route:
            whole_s[i] = max(whole_s[i], factors[-1] * max(flow.sizes)[0] / links[i].rate_bps)

    buckets = []
    for flow, route, factor in zip(network.flows, network.routes, factors, strict=True):
        fixed_s = sum(links[i].delay_s for i in route) + sum(
            node_delay_s[node] + ROUNDING_S for node in flow.path
        )
        rate_bps = flow.bucket.rate_bps if flow.bucket else flow.packets_per_s * flow.packet_size_bits
        buckets.append(
            Bucket(factor * rate_bps, factor * flow.assumed_burst_bits, route, fixed_s - whole_s[route[-1]])
        )
    servers = (
        Server(link.rate_bps, node_latency_s + wait_s, link.scheduling.keeps_order)
        for link, wait_s in zip(links, whole_s, strict=True)
    )
    return ServerGraph(tuple(servers), tuple(buckets))
