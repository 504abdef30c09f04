"""Why deadlines are not proved, and whether any schedule could prove them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import networkx as nx

from hopcast.base.errors import some
from hopcast.base.units import format_time
from hopcast.bounds.guarantees import COVERAGE
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE
from hopcast.network.shaping import longest_shaper_wait_s
from hopcast.schedule.placement.obstacles import obstacles
from hopcast.schedule.proofs import Proof
from hopcast.schedule.request import Setback
from hopcast.schedule.streams import has_deadline, places_of
from hopcast.tables.statistics import VARIATION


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


def _has_way(flow: Flow, links: Iterable[Link]) -> bool:
    """Return whether the flow may be routed, and these links lead to its receiver."""
    graph = nx.DiGraph((link.source, link.target) for link in links)
    graph.add_nodes_from(flow.path)
    return flow.is_routed and nx.has_path(graph, flow.path[0], flow.path[-1])


def _losses(network: Network, index: int) -> Iterator[Setback]:
    """Yield a link that loses the flow's packets, if it has no way round such."""
    flow = network.flows[index]
    for link in (network.links[each] for each in network.routes[index]):
        if reason := _why_lost(link, flow):
            if not _has_way(flow, (each for each in network.links if not _why_lost(each, flow))):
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
            found += _losses(network, index)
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
    link = proof.slowest_link(index)
    if obstacle := found.obstacle(copy):
        reason = obstacle.reason
    elif proof.lateness[index] > 1:
        statistic = "max_s" if proof.limits_s[index] == dict(flow.slo).get("max_s") else VARIATION
        what = "latency" if statistic == "max_s" else "variation"
        proved = format_time(proof.lateness[index] * proof.limits_s[index])
        limit = format_time(dict(flow.slo).get(statistic, 0.0))
        reason = f"its {what} may reach {proved} for a limit of {limit}, and that port costs most"
    else:
        losing = (place[0] for place in places if network.links[place[0]].loss or found.may_overflow(place))
        link = next(losing, link)
        reason = found.may_lose(copy) or "it may lose a packet on another of its paths"
    if flow.clock:
        reason += f"; it can have no windows, since it runs on the free clock {flow.clock}"
    return Setback((flow.name,), network.links[link].name, f"in {draft}, {reason}", is_impossible=False)


def _with_cause(setback: Setback, network: Network, unplaced: list[Setback]) -> Setback:
    """Tell why a late flow has no windows, or else why another stream in its queue has none."""
    (name,) = setback.streams
    if cause := next((each for each in unplaced if name in each.streams), None):
        return replace(setback, port=cause.port or setback.port, reason=cause.reason)
    indices = {flow.name: index for index, flow in enumerate(network.flows)}
    places = set(places_of(network, indices[name]))
    for cause in unplaced if network.flows[indices[name]].offset_s is not None else ():
        if others := [
            each for each in cause.streams if places.intersection(places_of(network, indices[each]))
        ]:
            reason = (
                f"they share a queue with {some(others)}, for which no windows were found: {cause.reason}"
            )
            return replace(setback, port=cause.port or setback.port, reason=reason)
    return setback


def _with_single_queue(setback: Setback, links: Mapping[str, Link]) -> Setback:
    """Add that the port can set no class apart, if that is so."""
    link = links.get(setback.port or "")
    if link is None or len(link.queues) > 1:
        return setback
    cause = "queues: 1" if link.max_queues == 1 else f"scheduler: {link.scheduler}"
    return replace(setback, reason=f"{setback.reason}; that port has no classes, since it states {cause}")


def _beyond_any_schedule(network: Network, setback: Setback) -> Setback:
    """Return an overload as impossible, if its flows need more than the whole link and cannot avoid it."""
    index = next(index for index, link in enumerate(network.links) if link.name == setback.port)
    link = network.links[index]
    others = [each for each in network.links if each is not link]
    bound = [
        flow
        for flow, route in zip(network.flows, network.own_routes, strict=True)
        if flow.name in setback.streams
        and index in route
        and not (flow.is_tcp or flow.shaper or flow.has_choice)
        if not _has_way(flow, others)
    ]
    if (load := sum(map(link.utilisation_by, bound))) <= 1 + TOLERANCE:
        return setback
    reason = f"their frames need {load:.1%} of it, and they cannot avoid it"
    return Setback(tuple(flow.name for flow in bound), link.name, reason, is_impossible=True)


def explained(
    proof: Proof, opened: Network, impossible: list[Setback], unplaced: list[Setback], ran_out: bool
) -> list[Setback]:
    """Return setbacks that name each flow whose deadline is not proved, and each that is overloaded.

    `opened` is the network that the search began with. Its ports have all queues that they can have.
    """
    network = proof.network
    found = list(impossible)
    for flow, phrase in zip(network.flows, COVERAGE.lacks_in_cones(network), strict=True):
        if phrase and has_deadline(flow):
            found.append(Setback((flow.name,), None, f"no analysis covers {phrase}", is_impossible=False))
    late = {network.flows[index].name: index for index in proof.late}
    unnamed = late.keys() - {name for setback in found for name in setback.streams}
    unfound = []
    draft = "the best attempt within the time limit" if ran_out else "the best attempt"
    for name in filter(unnamed.__contains__, late):
        own = _unproved(proof, late[name], draft)
        unfound.append(_with_cause(own, network, unplaced))
    links = {link.name: link for link in opened.links}
    found += [_with_single_queue(setback, links) for setback in unfound]
    return _merged([*found, *(_beyond_any_schedule(opened, each) for each in proof.overloads)])
