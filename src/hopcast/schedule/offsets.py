"""Offsets for periodic streams without gates, so that their frames seldom meet.

A frame may be at a port from its earliest arrival until the bound of the last draft has passed. Each stream
in turn takes the offset at which those stays overlap least with the other frames' and with closed gates.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.units import PS_PER_S
from hopcast.network import gates
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.schedule.proofs import Proof, Prover
from hopcast.schedule.streams import (
    frame_s,
    places_of,
    receivers_by_stream,
    stream_of,
    with_flows,
    with_offset,
)

_CANDIDATES = 200
_PASSES = 3
_PS_PER_NS = 1000
# A frame's stay counts this share of the last draft's waits, since the offsets will shorten those.
_WAIT_SHARE = 0.3
# One step gives offsets to as many classes as have this share of the late flows.
_STEP_SHARE = 2 / 3
# The streams that meet a late one get offsets before their whole class only if they are at most this share.
_NEAR_SHARE = 0.7


@dataclass(frozen=True)
class _Stay:
    """A stream's frame at a port, or a closed gate."""

    stream: str | None
    queue: int
    period_ps: int
    middle_ps: float
    """After the stream's offset."""
    half_ps: float
    holds_own_ps: float
    """How long it keeps its own queue from sending. A shaper makes that longer than the frame."""
    holds_lower_ps: float
    weight: float
    """How much a delay of it matters."""


def _stays(proof: Proof) -> dict[int, list[_Stay]]:
    """Return them by link."""
    network = proof.network
    stays: dict[int, list[_Stay]] = defaultdict(list)
    weights = np.minimum(proof.excess, 2) ** 2 / proof.limits_s
    for stream, own in receivers_by_stream(network).items():
        flow = network.flows[own[0]]
        if not flow.is_periodic or flow.clock:
            continue
        period_ps = round(PS_PER_S / flow.packets_per_s)
        seen = set()
        for receiver in own:
            earliest_s = latest_s = 0.0
            for index, queue in places_of(network, receiver):
                link = network.links[index]
                sending_s = frame_s(link, flow)
                holds_s = sending_s * link.rate_bps / (link.real_idle_slope_bps(queue) or link.rate_bps)
                earliest_s += network.node_delays_s[link.source]
                latest_s += network.node_delays_s[link.source]
                wait_s = _WAIT_SHARE * min(
                    max(proof.delays_s[index, queue] - sending_s, 0), 1 / flow.packets_per_s
                )
                if index not in seen:
                    seen.add(index)
                    end_s = latest_s + wait_s + holds_s
                    times_s = (earliest_s + end_s) / 2, (end_s - earliest_s) / 2, holds_s, sending_s
                    middle_ps, half_ps, holds_ps, sending_ps = (PS_PER_S * each for each in times_s)
                    stays[index].append(
                        _Stay(
                            stream,
                            queue,
                            period_ps,
                            middle_ps,
                            half_ps,
                            holds_ps,
                            sending_ps,
                            weights[own].max(),
                        )
                    )
                earliest_s += link.passing_s(link.frame_bits(min(flow.sizes)[0]))
                latest_s += wait_s + link.passing_s(link.largest_frame_bits(flow))
    return stays


def _closures(link_gates: tuple[gates.GateEntry, ...], queue: int) -> list[_Stay]:
    if gates.never_closes(link_gates, queue):
        return []
    cycle_ps = gates.cycle_ps(link_gates)
    windows = gates.windows(link_gates, queue)
    found = []
    for window, following in zip(windows, [*windows[1:], *windows[:1]], strict=True):
        length_ps = (following.start_ps - window.end_ps) % cycle_ps
        found.append(
            _Stay(None, queue, cycle_ps, window.end_ps + length_ps / 2, length_ps / 2, length_ps, 0, 0)
        )
    return found


class _Neighbours:
    """All that one stream's frames may meet, as arrays."""

    def __init__(
        self,
        network: Network,
        own: list[tuple[int, _Stay]],
        stays: dict[int, list[_Stay]],
        numbers: dict[str | None, int],
    ) -> None:
        rows = []
        for link, mine in own:
            for other in (*stays[link], *_closures(network.links[link].gates, mine.queue)):
                if other is mine or other.stream not in numbers:
                    continue
                harm = _harm(mine, other) + _harm(other, mine)
                common_ps = np.gcd(mine.period_ps, other.period_ps)
                rows.append(
                    (
                        numbers[other.stream],
                        common_ps,
                        mine.middle_ps - other.middle_ps,
                        mine.half_ps + other.half_ps,
                        harm,
                    )
                )
        columns = np.array(rows, float).reshape(-1, 5).T
        self._others = columns[0].astype(int)
        self._common_ps, self._apart_ps, self._reach_ps, self._harms = columns[1:, :, None]

    def costs(self, candidates_ps: Floats, offsets_ps: Floats) -> Floats:
        """Return the cost of each offset. Streams whose offset is NaN have none yet."""
        apart_ps = (candidates_ps + self._apart_ps - offsets_ps[self._others, None]) % self._common_ps
        nearness = 1 - np.minimum(apart_ps, self._common_ps - apart_ps) / (1.5 * self._reach_ps)
        return np.nansum(self._harms * np.maximum(nearness, 0), axis=0)


def _harm(waiting: _Stay, ahead: _Stay) -> float:
    holds_ps = ahead.holds_own_ps if ahead.queue == waiting.queue else ahead.holds_lower_ps
    return waiting.weight * holds_ps * (1.0 if ahead.queue <= waiting.queue else 0.1)


def next_to_stagger(proof: Proof, late: Sequence[int], free: Collection[str]) -> set[str]:
    """Return the free streams whose offsets may help these late flows most.

    Those are of the classes with most late flows, or else of one above. Streams that meet one come first.
    """
    flows = proof.network.flows
    routes = proof.network.routes
    counts = Counter(flows[index].traffic_class for index in late)
    members: dict[int, list[int]] = defaultdict(list)
    for index, flow in enumerate(flows):
        if stream_of(flow) in free and flow.traffic_class <= max(counts, default=-1):
            members[flow.traffic_class].append(index)
    chosen: set[str] = set()
    wanted = _STEP_SHARE * sum(counts[number] for number in members)
    for number in sorted(members, key=lambda each: (-counts[each], each)):
        links = {link for index in late if flows[index].traffic_class == number for link in routes[index]}
        whole = {stream_of(flows[index]) for index in members[number]}
        near = {stream_of(flows[index]) for index in members[number] if links.intersection(routes[index])}
        chosen |= near if 0 < len(near) <= _NEAR_SHARE * len(whole) else whole
        wanted -= counts[number]
        if wanted <= 0:
            break
    return chosen


def staggered(proof: Proof, streams: Collection[str], gated: Collection[str]) -> Network:
    """Return the draft's network with new offsets for these streams."""
    network = proof.network
    stays = _stays(proof)
    offsets_s = {
        stream_of(flow): flow.offset_s
        for flow in network.flows
        if stream_of(flow) in streams or (flow.offset_s is not None and stream_of(flow) not in gated)
    }
    numbers: dict[str | None, int] = {stream: number for number, stream in enumerate((*offsets_s, None))}
    offsets_ps = PS_PER_S * np.array([*offsets_s.values(), 0.0], float)
    own: dict[str | None, list[tuple[int, _Stay]]] = defaultdict(list)
    for link, at_link in stays.items():
        for stay in at_link:
            if stay.stream in streams:
                own[stay.stream].append((link, stay))
    order = sorted(own, key=lambda stream: -own[stream][0][1].weight)
    neighbours = {stream: _Neighbours(network, own[stream], stays, numbers) for stream in order}
    for _ in range(_PASSES):
        for stream in order:
            period_ps = own[stream][0][1].period_ps
            candidates_ps = np.linspace(0, period_ps, _CANDIDATES, endpoint=False) // _PS_PER_NS * _PS_PER_NS
            offsets_ps[numbers[stream]] = candidates_ps[
                neighbours[stream].costs(candidates_ps, offsets_ps).argmin()
            ]
    changed = {
        index: with_offset(flow, float(offsets_ps[numbers[stream_of(flow)]]) / PS_PER_S)
        for index, flow in enumerate(network.flows)
        if stream_of(flow) in own
    }
    return with_flows(network, changed)


def taken_back(proof: Proof, given: Network, streams: Collection[str], prover: Prover) -> Proof:
    """Return the draft in which these streams have their given offsets, or none, if no deadline is lost.

    It tries them all together, and then halves each group that cannot go back.
    """
    restored: dict[str, dict[int, Flow]] = defaultdict(dict)
    for index, (before, flow) in enumerate(zip(given.flows, proof.network.flows, strict=True)):
        if stream_of(flow) in streams and flow.offset_s != before.offset_s:
            restored[stream_of(flow)][index] = with_offset(flow, before.offset_s)
    groups = deque([list(restored)] if restored else [])
    for _ in prover.spare_drafts(given):
        if not groups:
            break
        group = groups.popleft()
        changed = {index: flow for stream in group for index, flow in restored[stream].items()}
        draft = prover.prove(with_flows(proof.network, changed), "taking back offsets")
        if prover.better(draft, proof) is draft:
            proof = draft
        elif len(group) > 1:
            groups += (group[: len(group) // 2], group[len(group) // 2 :])
    return proof
