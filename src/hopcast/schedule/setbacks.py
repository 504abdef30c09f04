"""Why deadlines are not proved, and whether any schedule could prove them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import networkx as nx

from hopcast.base.units import format_time
from hopcast.bounds.guarantees import COVERAGE
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.shaping import longest_shaper_wait_s
from hopcast.schedule.placement.obstacles import obstacles
from hopcast.schedule.proofs import Proof
from hopcast.schedule.request import Setback
from hopcast.schedule.streams import has_deadline, places_of


def _why_unbounded(flow: Flow) -> str | None:
    if not flow.bucket:
        return "traffic without a period or a shaper has no longest latency that could be proved"
    if flow.outruns_shaper or longest_shaper_wait_s(flow) == math.inf:
        return "its traffic can wait in its own shaper for any length of time"
    return None


def _why_lost(link: Link, flow: Flow) -> str | None:
    if link.loss:
        return "the link loses packets at random"
    if all((queue.buffer_bits or math.inf) < flow.largest_bits for queue in link.queues):
        return "the buffer is smaller than one packet"
    return None


def _losses(network: Network, index: int, may_move: bool) -> Iterator[Setback]:
    """Yield a link that loses the flow's packets, if it has no way round such."""
    flow = network.flows[index]
    for link in (network.links[each] for each in network.routes[index]):
        if reason := _why_lost(link, flow):
            safe = nx.DiGraph(
                (each.source, each.target) for each in network.links if not _why_lost(each, flow)
            )
            safe.add_nodes_from(flow.path)
            if not (may_move and nx.has_path(safe, flow.path[0], flow.path[-1])):
                yield Setback((flow.name,), link.name, reason, is_impossible=True)
            return


def _merged(setbacks: Iterable[Setback]) -> list[Setback]:
    """Return one setback for all that differ only in their streams."""
    streams: dict[Setback, dict[str, None]] = defaultdict(dict)
    for setback in setbacks:
        streams[replace(setback, streams=())] |= dict.fromkeys(setback.streams)
    return [replace(setback, streams=tuple(names)) for setback, names in streams.items()]


def ruled_out(network: Network, is_repair: bool) -> list[Setback]:
    """Return what no schedule can prove. Streams that share a setback cannot all be proved together."""
    found = []
    for index, flow in enumerate(network.flows):
        if not has_deadline(flow):
            continue
        if reason := _why_unbounded(flow):
            found.append(Setback((flow.name,), None, reason, is_impossible=True))
        else:
            found += _losses(network, index, flow.is_routed)
    named = {name for setback in found for name in setback.streams}
    return found + obstacles(
        network, {flow.name for flow in network.flows} - named, keeps_gates=not is_repair
    )


def _unproved(proof: Proof, index: int, draft: str) -> Setback:
    """Name the port that costs a late flow most, or the first at which it has no bound or may be lost."""
    network = proof.network
    flow = network.flows[index]
    found = proof.worst_case
    copy = int(proof.slowest_copies[index])
    places = places_of(network, index)
    link, _ = max(places, key=proof.delays_s.__getitem__)
    if obstacle := found.obstacle(copy):
        reason = obstacle.reason
    elif proof.lateness[index] > 1:
        limit_s = proof.limits_s[index]
        what = "latency" if limit_s == dict(flow.slo).get("max_s") else "variation"
        proved = format_time(proof.lateness[index] * limit_s)
        reason = (
            f"its {what} may reach {proved} for a limit of {format_time(limit_s)}, and that port costs most"
        )
    else:
        link = next((place[0] for place in places if found.may_overflow(place)), link)
        reason = found.may_lose(copy) or "it may lose a packet on another of its paths"
    return Setback((flow.name,), network.links[link].name, f"in {draft}, {reason}", is_impossible=False)


def explained(
    proof: Proof, impossible: list[Setback], unplaced: list[Setback], ran_out: bool
) -> list[Setback]:
    """Return setbacks that name each flow whose deadline is not proved, and each that is overloaded."""
    network = proof.network
    found = list(impossible)
    for flow, phrase in zip(network.flows, COVERAGE.lacks_in_cones(network), strict=True):
        if phrase and has_deadline(flow):
            found.append(Setback((flow.name,), None, f"no analysis covers {phrase}", is_impossible=False))
    late = {network.flows[index].name: index for index in proof.late}
    unnamed = late.keys() - {name for setback in found for name in setback.streams}
    for setback in unplaced:
        if streams := tuple(name for name in setback.streams if name in unnamed):
            found.append(replace(setback, streams=streams, is_impossible=False))
            unnamed -= set(streams)
    draft = "the best attempt within the time limit" if ran_out else "the best attempt"
    found += [_unproved(proof, index, draft) for name, index in late.items() if name in unnamed]
    return _merged([*found, *proof.overloads])
