"""The room that flows without a deadline need, and the queues that do not leave it."""

from collections import defaultdict
from collections.abc import Container

from hopcast.answers.slos import GOODPUT
from hopcast.network.flow import Flow
from hopcast.network.gate_capacity import surely_served_share, unfit_frame
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, Place, served_shares
from hopcast.network.traffic import Tcp
from hopcast.schedule.request import Setback
from hopcast.schedule.streams import flows_by_place, has_deadline, places_of

# What a TCP flow that asks for no rate must get of a link, so as not to count as starved.
_LEAST_TCP_SHARE = 1e-3


def mean_share(link: Link, flow: Flow) -> float:
    """Return the share of the link that a flow needs in the long run."""
    if isinstance(flow.traffic, Tcp):
        asked_bps = max(flow.traffic.limit_bps or 0.0, dict(flow.slo).get(GOODPUT, 0.0))
        payload_bits = flow.largest_bits - link.frames.headers_inside
        sent_bits = link.largest_frame_bits(flow) + link.gap_bits
        return max(asked_bps / payload_bits * sent_bits / link.rate_bps, _LEAST_TCP_SHARE)
    return link.utilisation_by(flow)


def _shortage(link: Link, offered: list[float], queue: int) -> str | None:
    """Describe how a queue gets less than it is offered. Beside gates, that may be so only at the worst."""
    if frame := unfit_frame(link, queue):
        return frame
    needed = f"their queue needs {offered[queue]:.1%} of it"
    if (served := served_shares(link, offered)[queue]) < offered[queue] - TOLERANCE:
        return f"{needed}, and gets at most {served:.1%}"
    if link.gates and (sure := surely_served_share(link, offered, queue)) < offered[queue] - TOLERANCE:
        return f"{needed}, and its windows are sure to carry only {sure:.1%}"
    return None


def overloads(network: Network, bounded: Container[Place]) -> list[Setback]:
    """Return a setback for each queue that may not carry its flows without a deadline.

    The queues that are `bounded` are proved to carry theirs.
    """
    waiting: dict[Place, list[str]] = defaultdict(list)
    for index, flow in enumerate(network.flows):
        for place in places_of(network, index) if not has_deadline(flow) else ():
            if place not in bounded:
                waiting[place].append((flow.whole or flow).name)
    if not waiting:
        return []
    offered = {index: [0.0] * len(link.queues) for index, link in enumerate(network.links)}
    for (index, queue), flows in flows_by_place(network).items():
        offered[index][queue] = sum(mean_share(network.links[index], flow) for flow in flows)
    return [
        Setback(tuple(names), network.links[index].name, reason, is_impossible=False)
        for (index, queue), names in waiting.items()
        if (reason := _shortage(network.links[index], offered[index], queue))
    ]
