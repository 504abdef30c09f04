"""Where transfers go. Each picks its own ends and path, so a flow of them spreads over many links.

A *goal* is a receiver, or a flow's stated path. A *stop* is a goal with a node, and has the links that lead
on from that node. So all pairs of a fabric cost an entry for each receiver and node, and none for each path.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.base.errors import HopcastError
from hopcast.network.flow import Flow
from hopcast.network.framing import SEGMENTS_PER_ACKNOWLEDGEMENT
from hopcast.network.link import Link
from hopcast.network.routing import Router
from hopcast.network.scheduling import Place

MAX_STOPS = 20_000_000
NO_LINK = -1
_GOALS_AT_ONCE = 128


@dataclass(frozen=True)
class Spread:
    """Of one flow."""

    senders: Ints
    """By node. Those that a failure has left without any link are all the same spare node."""
    goals: Ints
    """One for each receiver."""
    links: Ints
    """Those that its segments may take. Their acknowledgements take the same cables back."""
    shares: Floats
    """Of its transfers, on each of those links."""
    most_hops: int
    cut_share: float
    """Of its transfers, between ends that no path joins. They never start."""


class TransferRoutes:
    def __init__(self, name: str, links: Sequence[Link], flows: Mapping[int, Flow]) -> None:
        """`flows` are those with transfers, by their index."""
        self._name = name
        self._links = links
        self._flows = flows
        router = Router(links)
        self._nodes = router.nodes
        self._node_count = len(router.nodes) + 1
        self._sources, self._targets = router.link_ends
        by_key = {link.key: index for index, link in enumerate(links)}
        self.reverses: Ints = np.array(
            [by_key.get((link.target, link.source, link.number), NO_LINK) for link in links], np.int64
        )
        routed = dict.fromkeys(end for flow in flows.values() if flow.is_routed for end in flow.receivers)
        stated = dict.fromkeys(flow.path for flow in flows.values() if not flow.is_routed)
        self._goals = {goal: number for number, goal in enumerate([*routed, *stated])}
        if len(self._goals) * self._node_count > MAX_STOPS:
            raise HopcastError(
                f"{name}: its transfers have {len(self._goals):,} receivers among {len(router.nodes):,} "
                f"nodes. The product of the two is limited to {MAX_STOPS:,}."
            )
        self._firsts, self._choices = self._choices_by_stop(router, list(routed), list(stated))
        self.spreads = {index: self._spread(flow) for index, flow in flows.items()}
        self._check_queues()

    def _choices_by_stop(
        self, router: Router, receivers: list[str], paths: list[tuple[str, ...]]
    ) -> tuple[Ints, Ints]:
        """Return where each stop's links begin, and the links of all stops in a row."""

        def of_goals() -> Iterator[tuple[Ints, Ints]]:
            for first in range(0, len(receivers), _GOALS_AT_ONCE):
                goals, links = np.nonzero(router.leads_towards(receivers[first : first + _GOALS_AT_ONCE]))
                yield first + goals, links
            for path in paths:
                links = np.concatenate(router.first_choices(path, is_routed=False))
                yield np.full(len(links), self._goals[path]), links

        counts = np.zeros(len(self._goals) * self._node_count + 1, np.int64)
        choices = []
        for goals, links in of_goals():
            stops = goals * self._node_count + self._sources[links]
            np.add.at(counts, stops + 1, 1)
            choices.append(links[np.argsort(stops, kind="stable")])
        return np.cumsum(counts, out=counts), np.concatenate(choices)

    def _numbers(self, nodes: Sequence[str]) -> Ints:
        return np.array([self._nodes.get(node, len(self._nodes)) for node in nodes], np.int64)

    def _stops(self, goals: Ints, nodes: Ints) -> Ints:
        return goals * self._node_count + nodes

    def _choice_counts(self, stops: Ints) -> Ints:
        return self._firsts[stops + 1] - self._firsts[stops]

    def _spread(self, flow: Flow) -> Spread:
        assert flow.transfers
        senders = self._numbers(flow.senders)
        goals = np.array([self._goals[each] for each in (flow.receivers if flow.is_routed else [flow.path])])
        pairs_on_links = np.zeros(len(self._links))
        joined_pairs = 0
        most_hops = 0
        for first in range(0, len(goals), _GOALS_AT_ONCE):
            stops = self._stops(goals[first : first + _GOALS_AT_ONCE, None], senders).ravel()
            stops = stops[self._choice_counts(stops) > 0]
            joined_pairs += len(stops)
            for hop, (links, pairs) in enumerate(self._hops_from(stops), 1):
                pairs_on_links += np.bincount(links, pairs, len(self._links))
                most_hops = max(most_hops, hop)
        links = np.flatnonzero(pairs_on_links)
        all_pairs = flow.transfers.pairs
        shares = pairs_on_links[links] / all_pairs
        return Spread(senders, goals, links, shares, most_hops, 1 - joined_pairs / all_pairs)

    def _hops_from(self, stops: Ints) -> Iterator[tuple[Ints, Floats]]:
        """One pair starts at each stop. Yield, hop by hop, the links with how many pairs take each."""
        pairs = np.ones(len(stops))
        while (counts := self._choice_counts(stops)).any():
            owners = np.repeat(np.arange(len(stops)), counts)
            ranks = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
            links = self._choices[self._firsts[stops[owners]] + ranks]
            on_links = pairs[owners] / counts[owners]
            yield links, on_links
            following = self._stops(stops[owners] // self._node_count, self._targets[links])
            stops, merged = np.unique(following, return_inverse=True)
            pairs = np.bincount(merged, on_links).astype(np.float64)

    def _check_queues(self) -> None:
        for index, spread in self.spreads.items():
            flow = self._flows[index]
            for link in (self._links[each] for each in spread.links[self.reverses[spread.links] == NO_LINK]):
                raise HopcastError(
                    f"{self._name}: the transfers of flow {flow.name} need a link from {link.target} to "
                    f"{link.source} for their acknowledgements"
                )
            both_ways = self.links_of(index)
            for link in (self._links[each] for each in both_ways[self.queues(flow)[both_ways] < 0]):
                raise HopcastError(
                    f"{self._name}: flow {flow.name} has class {flow.traffic_class}, for which link "
                    f"{link.name} has no queue (classes count from 0). Its transfers or their "
                    "acknowledgements may take that link."
                )

    @cached_property
    def _queues_by_class(self) -> dict[int, Ints]:
        found = {}
        for traffic_class in {flow.traffic_class for flow in self._flows.values()}:
            queues = (link.queue_of(traffic_class) for link in self._links)
            found[traffic_class] = np.array([-1 if queue is None else queue for queue in queues])
        return found

    def queues(self, flow: Flow) -> Ints:
        """Return the number of the flow's queue at each link, or -1 where there is none."""
        return self._queues_by_class[flow.traffic_class]

    def links_of(self, index: int) -> Ints:
        """Return the links that a flow's segments or acknowledgements may take."""
        links = self.spreads[index].links
        return np.union1d(links, self.reverses[links])

    def places_of(self, index: int) -> list[Place]:
        links = self.links_of(index)
        return list(zip(links.tolist(), self.queues(self._flows[index])[links].tolist(), strict=True))

    @property
    def most_hops(self) -> int:
        return max(spread.most_hops for spread in self.spreads.values())

    def drawn_paths(self, senders: Ints, goals: Ints, chances: Floats) -> Ints:
        """Return [transfers, hops]: the links of each, and then `NO_LINK`. `chances` has that shape too.

        A transfer has no link at all if its sender is its receiver, or if no path joins the two.
        """
        paths = np.empty(chances.shape, np.int64)
        nodes = senders
        for hop in range(chances.shape[1]):
            stops = self._stops(goals, nodes)
            counts = self._choice_counts(stops)
            picks = self._firsts[stops] + (chances[:, hop] * counts).astype(np.int64)
            paths[:, hop] = np.where(counts > 0, self._choices.take(picks, mode="clip"), NO_LINK)
            nodes = np.where(counts > 0, self._targets[paths[:, hop]], nodes)
        return paths

    @cached_property
    def _wire_bits(self) -> tuple[Floats, Floats, Floats]:
        """By link: its rate, what it adds to a segment, and all that it sends for an acknowledgement."""
        rows = [
            (
                link.rate_bps,
                link.frames.segment_header + link.overhead_bits + link.gap_bits,
                link.acknowledgement_frame_bits + link.gap_bits,
            )
            for link in self._links
        ]
        rates_bps, added_bits, acknowledgement_bits = np.array(rows, np.float64).T
        return rates_bps, added_bits, acknowledgement_bits

    def busy_s(self, index: int, payload_bits: float) -> tuple[Floats, Floats]:
        """Return for how long a flow's mean transfer keeps each of its links busy, and each link back."""
        flow = self._flows[index]
        assert flow.transfers
        sizes = flow.transfers.distribution
        rates_bps, added_bits, acknowledgement_bits = self._wire_bits
        there = self.spreads[index].links
        back = self.reverses[there]
        headers_bits = flow.packet_size_bits - payload_bits + added_bits[there]
        acknowledgements = sizes.mean_parts(SEGMENTS_PER_ACKNOWLEDGEMENT * payload_bits)
        return (
            (sizes.mean_bits + sizes.mean_parts(payload_bits) * headers_bits) / rates_bps[there],
            acknowledgements * acknowledgement_bits[back] / rates_bps[back],
        )


def standing_for(router: Router, flow: Flow) -> Flow | None:
    """Return a flow between groups on the path that stands for all of its own, or None if it has none left.

    That path leads from its first sender that has one to the farthest receiver.
    """
    for sender in flow.senders:
        distances = {receiver: router.distance(sender, receiver) for receiver in flow.receivers}
        if reached := [receiver for receiver, distance in distances.items() if 0 < distance < np.inf]:
            choices = router.first_choices((sender, max(reached, key=distances.__getitem__)), is_routed=True)
            return router.on_route(flow, tuple(each[0] for each in choices))
    return None
