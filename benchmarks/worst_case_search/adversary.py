"""A search for one flow's longest latency, over all that a network leaves open.

That is the phase of each periodic flow without an offset, when random traffic sends, each node's clock, and
which frames are missing. The search first aims the other flows at its victim, and the victim at the end of a
window. It then changes its best attempt at random, for as long as that delays the victim more.
"""

import math
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.units import PS_PER_S
from hopcast.network import gates
from hopcast.network.clock_error import with_late_clocks
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.traffic import Bursts, Cbr, Poisson
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.run import Outcome, run
from worst_case_search.gate_lists import frame_ps, period_ps, picoseconds

JUST_S = 2e-9
# A run has about so many packet-hops, in whole rounds. One round has no more, even if its periods need it.
WORK = 4000
LEAST_ROUNDS = 4
MOST_ROUNDS = 60
# If periods and cycles have no common multiple within so many of the longest, a round is twice the longest.
MOST_PERIODS = 12
# This share of the tries are fresh ones.
AIMED_SHARE = 0.3
# In this share of the tries, links lose frames and senders skip some.
LOSSY_SHARE = 0.15
LOSS = 0.15
# A flow without a limit sends one frame, or some, or enough to fill this much of its first link.
FLOOD_LOAD = 1.05
MOST_FLOOD_PACKETS = 400


@dataclass(frozen=True)
class Attempt:
    sends_s: dict[str, float]
    """By stream, one of the times at which it sends. It has the victim, and those that may be moved."""
    late_s: dict[str, float]
    """By node, its clock's error."""
    packets: dict[str, int] = field(default_factory=dict)
    """By stream without a limit, how many packets it sends at once."""
    slips: bool = False
    """Whether the flows that may be moved all run slow alike, so that they pass the gates at every phase."""


@dataclass
class Seen:
    """By flow, over all tries."""

    longest_s: Floats
    shortest_s: Floats
    variation_s: Floats
    """The largest within one try."""
    dropped: Floats
    """In the tries in which no link loses any."""


class _Passage(NamedTuple):
    """When the victim reaches a port, and when it starts to be sent there."""

    arrival_s: float
    start_s: float


def stream_of(flow: Flow) -> str:
    return flow.multicast or flow.name


def _is_movable(flow: Flow) -> bool:
    if flow.is_periodic:
        return flow.offset_s is None and not flow.shaper
    return isinstance(flow.traffic, Poisson) and not (flow.shaper and flow.shaper.counts_wait)


def _round_s(network: Network) -> float:
    """After this long, the periodic flows and the gates repeat themselves, and every shaper has filled."""
    times_ps = [period_ps(flow) for flow in network.flows if flow.is_periodic]
    times_ps += [gates.cycle_ps(link.gates) for link in network.used_links if link.gates]
    times_ps = times_ps or [picoseconds(1 / min(flow.packets_per_s for flow in network.flows))]
    common_ps = math.lcm(*times_ps)
    round_s = (common_ps if common_ps <= MOST_PERIODS * max(times_ps) else 2 * max(times_ps)) / PS_PER_S
    filling_s = [flow.shaper.burst_bits / flow.shaper.rate_bps for flow in network.flows if flow.shaper]
    return round_s * math.ceil(2 * max(filling_s, default=round_s / 2) / round_s)


def _last_starts_s(link: Link, flow: Flow, late_s: float) -> list[tuple[float, float]]:
    """For each of the flow's windows in one cycle: when it opens, and the last time at which a frame fits."""
    queue = link.queue_of(flow.traffic_class) or 0
    if gates.never_closes(link.gates, queue):
        return []
    return [
        (late_s + window.start_ps / PS_PER_S, late_s + (window.end_ps - frame_ps(link, flow)) / PS_PER_S)
        for window in gates.windows(link.gates, queue)
        if window.length_ps >= frame_ps(link, flow)
    ]


def _gate_wait_s(link: Link, flow: Flow, late_s: float, arrival_s: float) -> float:
    cycle_s = gates.cycle_ps(link.gates) / PS_PER_S
    waits_s = [
        0 if (arrival_s - opens_s) % cycle_s <= last_s - opens_s + 1e-12 else (opens_s - arrival_s) % cycle_s
        for opens_s, last_s in _last_starts_s(link, flow, late_s)
    ]
    return min(waits_s, default=0.0)


class _Search:
    def __init__(self, network: Network, victim: int, rng: Random) -> None:
        self.network = network
        self.victim = victim
        self.flow = network.flows[victim]
        self.name = stream_of(self.flow)
        self.rng = rng
        usual_s = WORK / sum(flow.shaped_packets_per_s * flow.hops for flow in network.flows)
        self.round_s = min(_round_s(network), usual_s)
        self.cycle_s = max(gates.cycle_ps(link.gates) for link in network.used_links) / PS_PER_S
        self.duration_s = self.round_s * min(max(usual_s // self.round_s, LEAST_ROUNDS), MOST_ROUNDS)
        self.movable = {stream_of(flow): flow for flow in network.flows if _is_movable(flow)}
        self.meetings: dict[str, list[tuple[int, int, int]]] = {name: [] for name in self.movable}
        """By stream: a flow of it, the number of one of its hops, and that of the same hop of the victim."""
        route = network.routes[victim]
        for index, flow in enumerate(network.flows):
            if stream_of(flow) in self.movable and stream_of(flow) != self.name:
                own = enumerate(network.routes[index])
                self.meetings[stream_of(flow)] += [
                    (index, hop, route.index(at)) for hop, at in own if at in route
                ]
        self.waits_s = np.zeros((2, len(route)))
        """The mean and the standard deviation of the victim's wait at each hop, in the best try."""

    def passages(
        self, index: int, sent_s: float, late_s: dict[str, float], waits_s: Floats
    ) -> list[_Passage]:
        """A flow's way if it waits for its gates, and at each port at least as long as given."""
        flow = self.network.flows[index]
        time_s = sent_s
        found = []
        for number, wait_s in zip(self.network.routes[index], waits_s, strict=True):
            link = self.network.links[number]
            arrival_s = time_s + self.network.node_delays_s[link.source]
            start_s = arrival_s + max(wait_s, _gate_wait_s(link, flow, late_s[link.source], arrival_s))
            found.append(_Passage(arrival_s, start_s))
            time_s = start_s + link.passing_s(link.largest_frame_bits(flow))
        return found

    def victim_passages(self, attempt: Attempt) -> list[_Passage]:
        mean_s, deviation_s = self.waits_s
        waits_s = mean_s + self.rng.choice([0, 1, 1, 1.73]) * deviation_s
        sent_s = attempt.sends_s[self.name]
        if self.name not in self.movable:
            sent_s += attempt.late_s[self.flow.path[0]]
        return self.passages(self.victim, sent_s, attempt.late_s, waits_s)

    def aimed_s(self, name: str, passages: list[_Passage], is_first: bool) -> float:
        """When the stream sends, to reach a port of the victim's just before it arrives or starts there."""
        meetings = self.meetings[name]
        if not meetings:
            return self.rng.random() * self.round_s
        index, own_hop, hop = meetings[0] if is_first else self.rng.choice(meetings)
        flow = self.network.flows[index]
        links = [self.network.links[number] for number in self.network.routes[index][: own_hop + 1]]
        way_s = sum(self.network.node_delays_s[link.source] for link in links)
        way_s += sum(link.passing_s(link.largest_frame_bits(flow)) for link in links[:-1])
        arrival_s, start_s = passages[hop]
        opens_s = arrival_s + _gate_wait_s(links[-1], self.flow, 0.0, arrival_s)
        is_ahead = flow.traffic_class == self.flow.traffic_class
        meeting_s = arrival_s if is_ahead else self.rng.choice([arrival_s, opens_s, opens_s, start_s])
        is_lower = flow.traffic_class > self.flow.traffic_class
        earlier_s = self.rng.choice([0, 0, 0, self.rng.random() * frame_ps(links[-1], flow) / PS_PER_S])
        return meeting_s - way_s - earlier_s - JUST_S * (2 if is_lower else 1)

    def missing_a_window(self, attempt: Attempt) -> Attempt:
        """Move all flows alike, so that the victim reaches a gate when it or a frame ahead no longer fits."""
        links = [self.network.links[number] for number in self.network.routes[self.victim]]
        ends = [
            (hop, last_s)
            for hop, link in enumerate(links)
            for _, last_s in _last_starts_s(link, self.flow, attempt.late_s[link.source])
        ]
        if not ends or self.name not in self.movable:
            return attempt
        hop, last_s = self.rng.choice(self.rng.choice([ends, [end for end in ends if end[0] == ends[0][0]]]))
        frames_ps = [frame_ps(links[hop], flow) for flow in (self.flow, self.rng.choice(self.network.flows))]
        last_s -= self.rng.choice([0, max(frames_ps) - frames_ps[0]]) / PS_PER_S
        cycle_s = gates.cycle_ps(links[hop].gates) / PS_PER_S
        shift_s = (last_s + 3 * JUST_S - self.victim_passages(attempt)[hop].arrival_s) % cycle_s
        return replace(attempt, sends_s={name: time_s + shift_s for name, time_s in attempt.sends_s.items()})

    def random_clock_s(self, is_corner: bool) -> float:
        """A frame that misses its window by the least waits longest, so corners are not enough."""
        error_s = self.network.clock_error_s
        within_s = [0, min(JUST_S, error_s), self.rng.random() * error_s]
        return picoseconds(self.rng.choice([0, error_s] if is_corner else within_s)) / PS_PER_S

    def two_clocks_s(self) -> dict[str, float]:
        """New errors for two nodes on the victim's path. Half of the time they are only just apart."""
        first, second = self.rng.sample(self.flow.path, 2)
        if self.rng.random() < 0.5:
            return {first: min(JUST_S, self.network.clock_error_s), second: 0.0}
        return {node: self.random_clock_s(self.rng.random() < 0.7) for node in (first, second)}

    def random_packets(self, flow: Flow) -> int:
        link = self.network.links[self.network.link_index[flow.path[:2]]]
        flood = FLOOD_LOAD * self.round_s * link.rate_bps / link.mean_frame_bits(flow)
        return self.rng.choice([1, 1, 4, min(math.ceil(flood), MOST_FLOOD_PACKETS)])

    def fresh(self) -> Attempt:
        rng = self.rng
        is_corner = rng.random() < 0.7
        late_s = {node.name: self.random_clock_s(is_corner) for node in self.network.nodes}
        sent_s = rng.random() * self.round_s
        if self.flow.offset_s is not None:
            sent_s += self.flow.offset_s - sent_s % self.flow.cycle_s
        attempt = self.missing_a_window(Attempt({self.name: sent_s}, late_s))
        passages = self.victim_passages(attempt)
        return Attempt(
            {name: self.aimed_s(name, passages, rng.random() < 0.8) for name in self.movable}
            | attempt.sends_s,
            late_s,
            {name: self.random_packets(flow) for name, flow in self.movable.items() if not flow.bucket},
            slips=bool(self.cycle_s) and rng.random() < 0.4,
        )

    def changed(self, best: Attempt, longest_s: float) -> Attempt:
        rng = self.rng
        sends_s = dict(best.sends_s)
        packets = dict(best.packets)
        change = rng.choice(["aim", "aim", "aim", "jog", "jog", "window", "clock"])
        if change == "window" and self.cycle_s and self.name in self.movable:
            return self.missing_a_window(replace(best, slips=False))
        if change == "clock" and self.network.clock_error_s:
            return replace(best, late_s=best.late_s | self.two_clocks_s())
        passages = self.victim_passages(best)
        step_s = longest_s * rng.choice([0.02, 0.1, 0.4])
        for name in self.movable:
            if rng.random() < 0.6:
                continue
            if change == "jog" or not self.meetings[name]:
                sends_s[name] += rng.gauss(0, step_s)
            else:
                sends_s[name] = self.aimed_s(name, passages, is_first=False)
            if name in packets and rng.random() < 0.3:
                packets[name] = self.random_packets(self.movable[name])
        return replace(best, sends_s=sends_s, packets=packets)

    def _sending(self, flow: Flow, attempt: Attempt) -> Flow:
        """Return the flow with the attempt's times. Random traffic sends a burst in each round."""
        name = stream_of(flow)
        if name not in self.movable:
            return flow
        slower = 1 + attempt.slips * self.cycle_s / self.duration_s
        if flow.is_periodic:
            repeat_s = slower / flow.packets_per_s
            packets = 1
            traffic = Cbr(is_periodic=True, offset_s=attempt.sends_s[name] % repeat_s)
        else:
            repeat_s = slower * self.round_s
            if flow.shaper:  # it rests for as long as its bucket takes to fill
                bits = flow.shaper.rate_bps * self.round_s
                packets = max(int(0.99 * bits / flow.largest_bits), 1)
            else:
                packets = attempt.packets[name]
            traffic = Bursts(JUST_S / 2, repeat_s - JUST_S / 2, attempt.sends_s[name] % repeat_s)
        return replace(flow, rate_bps=packets * flow.packet_size_bits / repeat_s, traffic=traffic)

    def play(self, attempt: Attempt, is_lossy: bool) -> tuple[Outcome, Prepared]:
        network = self.network
        if network.clock_error_s:
            network = with_late_clocks(network, attempt.late_s)
        flows = [self._sending(flow, attempt) for flow in network.flows]
        if is_lossy:
            skipping = {stream_of(flow) for flow in flows if flow.is_periodic and self.rng.random() < 0.3}
            flows = [flow.scaled(0.5) if stream_of(flow) in skipping else flow for flow in flows]
        links = (replace(link, loss=is_lossy * (link.loss or LOSS)) for link in network.links)
        network = replace(network, links=tuple(links), flows=tuple(flows))
        prepared = Prepared.of(network)
        seed = self.rng.randrange(2**32)
        return run(
            network, self.duration_s, seed, event_loop=True, times_hops=True, prepared=prepared
        ), prepared

    def learn_waits(self, outcome: Outcome, prepared: Prepared) -> None:
        first = prepared.layout.first_hops[self.victim]
        waits = outcome.hop_waits[first : first + self.flow.hops]
        packets = np.maximum(waits["packets"], 1)
        mean_ps = waits["sum_ps"] / packets
        deviation_ps = np.sqrt(np.maximum(waits["squares_ps2"] / packets - mean_ps**2, 0))
        self.waits_s = np.array([mean_ps, deviation_ps]) / PS_PER_S


def hunt(network: Network, victim: int, tries: int, rng: Random) -> Seen:
    """Each flow has one path. A flow of which no packet arrives has a longest latency of 0."""
    search = _Search(network, victim, rng)
    count = len(network.flows)
    seen = Seen(np.zeros(count), np.full(count, np.inf), np.zeros(count), np.zeros(count))
    best = None
    for number in range(tries):
        is_fresh = best is None or number < AIMED_SHARE * tries
        attempt = search.fresh() if is_fresh else search.changed(best, seen.longest_s[victim])
        is_lossy = rng.random() < LOSSY_SHARE
        outcome, prepared = search.play(attempt, is_lossy)
        shortest_s, longest_s = outcome.histograms.quantiles_s(np.tile([0.0, 1.0], (count, 1))).T
        if longest_s[victim] >= seen.longest_s[victim]:
            best = attempt
            search.learn_waits(outcome, prepared)
        seen.longest_s = np.fmax(seen.longest_s, longest_s)
        seen.shortest_s = np.fmin(seen.shortest_s, shortest_s)
        seen.variation_s = np.fmax(seen.variation_s, longest_s - shortest_s)
        if not is_lossy:
            seen.dropped += outcome.dropped
    return seen
