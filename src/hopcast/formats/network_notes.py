"""Settings of a network that are legal, but do not do what their author is likely to expect."""

import math
from collections.abc import Iterable, Iterator
from functools import cache

from hopcast.base.errors import some
from hopcast.base.units import PS_PER_S, format_time
from hopcast.network import gates
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.traffic import Tcp, Transfers
from hopcast.tables.statistics import LATENCIES, SLO_STATISTICS


def network_notes(network: Network) -> tuple[str, ...]:
    return (*_marking_notes(network), *_numbering_notes(network), *_gate_notes(network))


def _marking_notes(network: Network) -> tuple[str, ...]:
    unmarked = [
        flow.name
        for index, flow in enumerate(network.flows)
        if isinstance(flow.traffic, Tcp | Transfers)
        and flow.traffic.congestion_control == "dctcp"
        and not any(_can_mark(network.links[link], flow.largest_bits) for link in _links_of(network, index))
    ]
    if not unmarked:
        return ()
    return (
        f"Warning: no link marks the segments of {some(unmarked)}, so dctcp behaves as reno. "
        "Give the links ecn, with a threshold below their buffer.",
    )


def _links_of(network: Network, index: int) -> Iterable[int]:
    if network.flows[index].transfers:
        return map(int, network.transfer_routes.spreads[index].links)
    return network.routes[index]


def _can_mark(link: Link, packet_bits: float) -> bool:
    """Return whether a queue can grow past the threshold, if its packets have this size."""
    if not link.ecn:
        return False
    threshold_bits = link.ecn.low * packet_bits if link.ecn.counts_packets else link.ecn.low
    return any(
        queue.unlimited or threshold_bits < (queue.buffer_bits or (queue.buffer_packets or 0) * packet_bits)
        for queue in link.queues
    )


def _numbering_notes(network: Network) -> Iterator[str]:
    """Warn where the last class has the tightest limits, as it has under the numbers of IEEE 802.1Q."""
    classes = {flow.traffic_class for flow in network.flows}
    if len(classes) < 2 or not gates.USUAL_QUEUES // 2 <= max(classes) < gates.USUAL_QUEUES:
        return
    tightest_s = dict.fromkeys(sorted(classes), math.inf)
    for flow in network.flows:
        limits_s = (limit for statistic, limit in flow.slo if statistic in LATENCIES)
        tightest_s[flow.traffic_class] = min([tightest_s[flow.traffic_class], *limits_s])
    *others_s, last_s = tightest_s.values()
    is_inverted = last_s <= min(others_s) and last_s < others_s[0]
    if is_inverted and any(link.scheduling.has_priorities for link in network.used_links):
        yield (
            f"Warning: class {max(classes)} has the tightest latency limit, but the lowest priority. "
            "Class 0 is served first here, while IEEE 802.1Q serves 7 first: write its class k as 7 - k."
        )


def _gate_notes(network: Network) -> Iterator[str]:
    if not any(link.gates for link in network.links):
        return

    @cache
    def window_and_cycle_ps(link: int, queue: int) -> tuple[float, int]:
        gate_list = network.links[link].gates
        return gates.longest_window_ps(gate_list, queue), gates.cycle_ps(gate_list)

    shut_out: dict[str, None] = {}
    too_long = []
    drifting = []
    for index, flow in enumerate(network.flows):
        for link_index, frame_bits in _largest_frames(network, index):
            link = network.links[link_index]
            window_ps, cycle_ps = window_and_cycle_ps(link_index, flow.traffic_class)
            frame_ps = round(frame_bits / link.rate_bps * PS_PER_S)
            if window_ps == 0:
                shut_out[f"class {flow.traffic_class} at {link.name}"] = None
            elif window_ps < frame_ps:
                too_long.append(f"{flow.name} at {link.name} ({_time(frame_ps)} in {_time(window_ps)})")
            elif window_ps < math.inf and _drifts(flow, cycle_ps):
                drifting.append(
                    f"{flow.name} at {link.name} ({format_time(flow.cycle_s)} and {_time(cycle_ps)})"
                )
    if shut_out:
        yield f"Warning: no gate entry opens for these, so their frames are never sent: {some(shut_out, 3)}."
    if too_long:
        yield f"Warning: these frames fit no window, so they block their queue for good: {some(too_long, 3)}."
    if with_jitter := [flow.name for flow in network.flows if SLO_STATISTICS["jitter"] in dict(flow.slo)]:
        yield (
            f"The jitter of {some(with_jitter, 3)} limits a standard deviation. "
            "What TSN calls jitter, the longest latency less the shortest, is slo.variation."
        )
    if drifting:
        yield (
            "These flows have an offset, but neither their period nor the gates' cycle divides the other, "
            f"so their frames meet the gates at changing times: {some(drifting, 3)}."
        )


def _largest_frames(network: Network, index: int) -> Iterator[tuple[int, float]]:
    """Yield each link that a flow or its acknowledgements take, with the bits of their largest frame."""
    for link in _links_of(network, index):
        yield link, network.links[link].largest_frame_bits(network.flows[index])
    for link in network.return_routes.get(index, ()):
        yield link, network.links[link].acknowledgement_frame_bits


def _time(time_ps: float) -> str:
    return format_time(time_ps / PS_PER_S)


def _drifts(flow: Flow, cycle_ps: int) -> bool:
    if flow.offset_s is None or flow.clock or not (flow.is_periodic or flow.has_pattern):
        return False
    shorter_ps, longer_ps = sorted((round(flow.cycle_s * PS_PER_S), cycle_ps))
    return longer_ps % shorter_ps != 0
