"""The classes of the streams that state none: gated streams first, then by urgency, then all the others."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from hopcast.network.flow import Flow
from hopcast.network.gates import longest_window_ps
from hopcast.network.model import Network
from hopcast.network.schedulers import SCHEDULERS
from hopcast.schedule.freedom import Freedom
from hopcast.schedule.proofs import Proof
from hopcast.schedule.streams import (
    has_deadline,
    links_of,
    receivers_by_stream,
    stream_of,
    with_flows,
)

# Streams share a class at first unless one has this many times the other's time to wait at each hop.
_URGENCY_STEP = 4.0
_ROUNDS = 8
# A stream makes way for a late one only if its bound is below this share of its deadline.
_AT_EASE = 0.6


def _wait_s(network: Network, index: int) -> float:
    """Return how long a flow's deadline lets it wait at each hop."""
    flow = network.flows[index]
    slo = dict(flow.slo)
    links = [network.links[link] for link in network.routes[index]]
    idle_s = sum(link.passing_s(link.largest_frame_bits(flow)) for link in links)
    idle_s += sum(network.node_delays_s[node] for node in flow.path)
    total_s = min(slo.get("max_s", math.inf) - idle_s, slo.get("variation_s", math.inf))
    return max(total_s / flow.hops, 1e-9)


def usable_classes(network: Network, receivers: Sequence[int], keeps_gates: bool) -> list[int]:
    """Return the classes that have a queue at each port of a stream, with a window for its frames."""
    flow = network.flows[receivers[0]]
    links = [network.links[link] for link in links_of(network, receivers)]
    links = [link for link in links if SCHEDULERS[link.scheduler].has_classes]
    count = min((len(link.class_queues or link.queues) for link in links), default=1)
    frames_ps = [(link, link.sending_ps(link.largest_frame_bits(flow))) for link in links if link.gates]
    with_windows = [
        number
        for number in range(count if keeps_gates else 0)
        if all(longest_window_ps(link.gates, link.queue_of(number) or 0) >= each for link, each in frames_ps)
    ]
    return with_windows or list(range(count))


class Classes:
    """It numbers the classes for one choice of gated streams. A stream's *level* is its step on `ladder`."""

    def __init__(self, network: Network, freedom: Freedom, gated: Collection[str]) -> None:
        self._freedom = freedom
        self._gated = gated
        self._receivers = receivers_by_stream(network)
        flows = {stream: network.flows[own[0]] for stream, own in self._receivers.items()}
        free = [stream for stream in flows if stream in freedom.classes]
        stated = {stream: flow for stream, flow in flows.items() if stream not in freedom.classes}
        self._count = max(
            (1 + usable_classes(network, self._receivers[each], keeps_gates=False)[-1] for each in free),
            default=1,
        )
        self._urgent = [
            stream
            for stream in free
            if stream not in gated and has_deadline(flows[stream]) and flows[stream].bucket
        ]
        self._others = [stream for stream in free if stream not in gated and stream not in self._urgent]
        self._stated_classes = {flow.traffic_class for flow in stated.values()}

        self._for_gates = {flow.traffic_class for stream, flow in stated.items() if stream in gated}
        self._for_gates |= freedom.gated_classes
        if not self._for_gates and any(stream in gated for stream in free):
            taken = self._stated_classes | freedom.shaped_classes
            self._for_gates = {min(set(range(self._count)) - taken, default=0)}
        self._ungated = [number for number in range(self._count) if number not in self._for_gates]

        unlimited = {flow.traffic_class for flow in stated.values() if not flow.bucket}
        ladder = [number for number in self._ungated if number < min(unlimited, default=self._count)]
        ladder = ladder or [number for number in self._ungated if number not in unlimited] or self._ungated
        if self._others and len(ladder) > 1 and ladder[-1] == self._ungated[-1]:
            ladder = ladder[:-1]
        self.ladder = ladder or [self._count - 1]
        """The classes for streams with a deadline and without gates, the highest first."""

    def first_levels(self, network: Network) -> dict[str, int]:
        """Return levels by the time that streams may wait, or in a repair by their present classes."""
        if self._freedom.is_repair:
            classes = {
                stream: network.flows[self._receivers[stream][0]].traffic_class for stream in self._urgent
            }
            return {
                stream: min(bisect_left(self.ladder, number), len(self.ladder) - 1)
                for stream, number in classes.items()
            }
        waits_s = {
            stream: min(_wait_s(network, index) for index in own)
            for stream, own in self._receivers.items()
            if stream not in self._gated and has_deadline(network.flows[own[0]])
        }
        if not self._urgent:
            return {}
        shaped = self._freedom.shaped_classes
        levels = [level for level, number in enumerate(self.ladder) if number in shaped]
        levels = levels or list(range(len(self.ladder)))
        least_s = min(waits_s.values())
        steps = {stream: int(math.log(wait_s / least_s, _URGENCY_STEP)) for stream, wait_s in waits_s.items()}
        taken = sorted(set(steps.values()))
        stretch = min(len(levels) / len(taken), 1.0)
        return {stream: levels[int(taken.index(steps[stream]) * stretch)] for stream in self._urgent}

    def applied(self, network: Network, levels: Mapping[str, int]) -> Network:
        """Return the network with these levels, and with classes for the other free streams around them."""
        wanted = {stream: self.ladder[level] for stream, level in levels.items()}
        above = max(
            [
                *wanted.values(),
                *self._stated_classes,
                *self._for_gates,
                *(self._freedom.shaped_classes),
            ],
            default=-1,
        )
        flows = {stream: network.flows[self._receivers[stream][0]] for stream in self._others}
        sensitive = {stream for stream, flow in flows.items() if flow.slo and not flow.is_tcp}
        for stream in self._others:
            wanted[stream] = above + (2 if sensitive and stream not in sensitive else 1)
        for stream in self._freedom.classes.intersection(self._gated):
            present = network.flows[self._receivers[stream][0]].traffic_class
            wanted[stream] = present if present in self._for_gates else min(self._for_gates)
        changed: dict[int, Flow] = {}
        for stream, number in wanted.items():
            own = self._receivers[stream]
            usable = usable_classes(network, own, keeps_gates=not self._freedom.is_repair)
            if stream not in self._gated:
                usable = [each for each in usable if each not in self._for_gates] or usable
            nearest = min(usable, key=lambda each: (abs(each - number), -each))
            changed |= _in_class(network, own, nearest)
        return with_flows(network, changed)

    def next_levels(self, proof: Proof, levels: Mapping[str, int]) -> dict[str, int]:
        """Return levels at which late streams stand higher, and those that hold them up lower."""
        network = proof.network
        late_in: dict[int, int] = {}
        """By link, the lowest class of a late flow."""
        for index in proof.late:
            for link in network.routes[index]:
                late_in[link] = max(late_in.get(link, 0), network.flows[index].traffic_class)
        following = {}
        for stream, level in levels.items():
            own = self._receivers[stream]
            excess = proof.excess[own].max()
            is_in_the_way = any(
                late_in.get(link, -1) >= self.ladder[level] for index in own for link in network.routes[index]
            )
            if excess > 1:
                level -= 1
            elif is_in_the_way and excess < _AT_EASE:
                level += 1
            following[stream] = level
        if min(following.values(), default=0) < 0 and max(following.values()) < len(self.ladder) - 1:
            following = {stream: level + 1 for stream, level in following.items()}
        return {stream: min(max(level, 0), len(self.ladder) - 1) for stream, level in following.items()}

    def single_moves(self, proof: Proof, late: Sequence[int]) -> Iterator[Network]:
        """Yield the network with a late stream a class higher, or with one that it meets a class lower."""
        network = proof.network
        links = {link for index in late for link in network.routes[index]}
        excess = {
            stream: proof.excess[self._receivers[stream]].max() for stream in (*self._urgent, *self._others)
        }
        for stream in sorted(excess, key=lambda each: (excess[each] <= 1, excess[each])):
            own = self._receivers[stream]
            present = network.flows[own[0]].traffic_class
            usable = set(usable_classes(network, own, keeps_gates=True)) - self._for_gates
            if excess[stream] > 1:
                number = max((each for each in usable if each < present), default=None)
            else:
                number = min((each for each in usable if each > present), default=None)
            if number is not None and links & links_of(network, own):
                yield with_flows(network, _in_class(network, own, number))


def _in_class(network: Network, receivers: Sequence[int], number: int) -> dict[int, Flow]:
    return {index: replace(network.flows[index], traffic_class=number) for index in receivers}


def demoted(network: Network, streams: Collection[str]) -> Network:
    """Return the network with these streams below all others, or as low as their ports allow."""
    below = 1 + max(
        (flow.traffic_class for flow in network.flows if stream_of(flow) not in streams), default=0
    )
    changed: dict[int, Flow] = {}
    for stream, own in receivers_by_stream(network).items():
        if stream in streams:
            lowest = min(usable_classes(network, own, keeps_gates=True), key=lambda each: abs(each - below))
            if lowest > network.flows[own[0]].traffic_class:
                changed |= _in_class(network, own, lowest)
    return with_flows(network, changed)
