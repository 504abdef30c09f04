"""Gate lists for random networks: some drawn from a port's loads alone, and some fitted to its frames."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from random import Random
from typing import NamedTuple

from hopcast.base.units import PS_PER_S
from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.link import Link
from hopcast.network.model import Network

Gates = tuple[GateEntry, ...]
Span = tuple[int, int]
"""From when to when a gate is open, in picoseconds. It may lie in any cycle."""
PS_PER_NS = 1000
# A stream takes the first of so many random offsets at which it meets no other, or else the last.
OFFSETS_TRIED = 20


class Need(NamedTuple):
    """What one queue of a port has to send."""

    load: float
    frame_ps: int
    """The time of its largest frame."""


def picoseconds(time_s: float) -> int:
    return round(time_s * PS_PER_S)


def frame_ps(link: Link, flow: Flow) -> int:
    return math.ceil(link.largest_frame_bits(flow) * PS_PER_S / link.rate_bps - 1e-3)


def gap_ps(link: Link) -> int:
    return picoseconds(link.gap_bits / link.rate_bps)


def period_ps(flow: Flow) -> int:
    return picoseconds(1 / flow.packets_per_s)


def needs_of(network: Network) -> dict[int, dict[int, Need]]:
    """By link and class."""
    needs: dict[int, dict[int, Need]] = defaultdict(dict)
    for flow, route in zip(network.flows, network.own_routes, strict=True):
        for index in route:
            link = network.links[index]
            load, longest_ps = needs[index].get(flow.traffic_class, (0.0, 0))
            need = Need(load + link.utilisation_by(flow), max(longest_ps, frame_ps(link, flow)))
            needs[index][flow.traffic_class] = need
    return needs


def _is_within(time_ps: int, spans: Iterable[Span], cycle_ps: int) -> bool:
    return any((time_ps - start_ps) % cycle_ps < end_ps - start_ps for start_ps, end_ps in spans)


def gate_list(cycle_ps: int, spans: Mapping[int, list[Span]]) -> Gates:
    """Return the list under which each queue is open in its spans."""
    edges = {edge % cycle_ps for own in spans.values() for span in own for edge in span}
    return tuple(
        GateEntry(
            (end_ps - start_ps) / PS_PER_S,
            tuple(queue for queue in sorted(spans) if _is_within(start_ps, spans[queue], cycle_ps)),
        )
        for start_ps, end_ps in pairwise(sorted({0, cycle_ps, *edges}))
    )


def random_gates(rng: Random, link: Link, needs: Mapping[int, Need], cycle_ps: int) -> Gates:
    """Windows in a random order, which hold a frame each and share the rest roughly by their loads.

    The classes have windows of their own, or the lower ones share theirs, or the windows overlap.
    The cycle doubles until it is long enough.
    """
    style = rng.choice(["exclusive", "exclusive", "shared", "shared", "overlapping", "overlapping"])
    first, *others = sorted(needs)
    groups = [[first], others] if style == "shared" and others else [[queue] for queue in needs]
    groups = [group for group in groups for _ in range(rng.choice([1, 1, 2]))]
    if len(needs) == 1 or rng.random() < 0.3:
        groups.append([])
    rng.shuffle(groups)
    frames_ps = [max((needs[queue].frame_ps for queue in group), default=0) for group in groups]
    while sum(frames_ps) > 0.7 * cycle_ps:
        cycle_ps *= 2
    weights = [(0.02 + sum(needs[queue].load for queue in group)) * rng.uniform(1, 3) for group in groups]
    spare_ps = cycle_ps - sum(frames_ps)
    start_ps = rng.choice([0, PS_PER_NS * rng.randrange(cycle_ps // PS_PER_NS)])
    spans: dict[int, list[Span]] = {queue: [] for queue in needs}
    for group, longest_ps, weight in zip(groups, frames_ps, weights, strict=True):
        length_ps = longest_ps + PS_PER_NS * int(spare_ps * weight / sum(weights) / PS_PER_NS)
        if group and rng.random() < 0.25:  # an exact fit of some frames
            length_ps -= (length_ps + gap_ps(link)) % (longest_ps + gap_ps(link))
        for queue in group:
            longer_ps = PS_PER_NS * rng.randrange(cycle_ps // 2 // PS_PER_NS) if style == "overlapping" else 0
            spans[queue].append((start_ps, start_ps + length_ps + longer_ps))
        start_ps += length_ps
    if style == "overlapping" and rng.random() < 0.3:
        spans[rng.choice(list(spans))] = [(0, cycle_ps)]
    return gate_list(cycle_ps, spans)


class Fitted(NamedTuple):
    offsets_s: dict[str, float]
    """By flow."""
    gates: dict[int, Gates]
    """By link."""


def _windows_on_way(network: Network, index: int, style: str, wait_ps: int) -> dict[int, Span]:
    """By link, the window of a frame that is sent at time 0."""
    flow = network.flows[index]
    error_ps = 0 if style == "careless" else picoseconds(network.clock_error_s)
    time_ps = 0
    found = {}
    for number in network.routes[index]:
        link = network.links[number]
        time_ps += picoseconds(network.node_delays_s[link.source])
        if style == "waiting":
            time_ps += error_ps + wait_ps
        margin_ps = error_ps if style == "no wait" else 0
        found[number] = time_ps - margin_ps, time_ps + frame_ps(link, flow) + margin_ps
        time_ps += frame_ps(link, flow) + picoseconds(link.delay_s)
    return found


def _overlap(first: Span, second: Span, cycle_ps: int) -> bool:
    return _is_within(first[0], [second], cycle_ps) or _is_within(second[0], [first], cycle_ps)


def fitted_gates(rng: Random, network: Network, classes: int) -> Fitted:
    """Give the flows of class 0, which are periodic, an offset and a window for each frame.

    A frame never waits, or waits for a window of exactly its length, or the windows ignore the clock error.
    The other classes are open in between. Now and then they never close, or the windows touch.
    """
    streams = defaultdict(list)
    for index, flow in enumerate(network.flows):
        if flow.traffic_class == 0:
            streams[flow.multicast or flow.name].append(index)
    cycle_ps = math.lcm(*(period_ps(network.flows[own[0]]) for own in streams.values()))
    style = rng.choice(["no wait", "no wait", "waiting", "waiting", "careless"])
    taken: dict[int, list[Span]] = defaultdict(list)
    offsets_s = {}
    for receivers in streams.values():
        own_period_ps = period_ps(network.flows[receivers[0]])
        wait_ps = rng.choice([0, PS_PER_NS * rng.randrange(own_period_ps // 20 // PS_PER_NS)])
        way = {
            link: span
            for index in receivers
            for link, span in _windows_on_way(network, index, style, wait_ps).items()
        }
        touching_ps = [end_ps - way[link][0] for link in way for _, end_ps in taken[link]]
        for _ in range(OFFSETS_TRIED):
            offset_ps = PS_PER_NS * rng.randrange(own_period_ps // PS_PER_NS)
            if touching_ps and rng.random() < 0.3:
                after_ps = rng.choice([0, 1, 1]) * gap_ps(network.links[next(iter(way))])
                offset_ps = (rng.choice(touching_ps) + after_ps) % own_period_ps
            wanted = [
                (link, (sent_ps + start_ps, sent_ps + end_ps))
                for link, (start_ps, end_ps) in way.items()
                for sent_ps in range(offset_ps, cycle_ps, own_period_ps)
            ]
            if not any(_overlap(span, other, cycle_ps) for link, span in wanted for other in taken[link]):
                break
        for link, span in wanted:
            taken[link].append(span)
        offsets_s |= {network.flows[index].name: offset_ps / PS_PER_S for index in receivers}

    others = tuple(range(1, classes))
    never_close = rng.random() < 0.15
    gates = {}
    for link, spans in taken.items():
        gates[link] = tuple(
            GateEntry(entry.duration_s, entry.open_queues + others)
            if never_close or not entry.open_queues
            else entry
            for entry in gate_list(cycle_ps, {0: spans})
        )
    return Fitted(offsets_s, gates)
