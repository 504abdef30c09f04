"""The room that flows without a deadline need, and the queues that do not leave it."""

from collections import defaultdict

from hopcast.answers.slos import GOODPUT
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, served_shares
from hopcast.network.traffic import Tcp
from hopcast.schedule.request import Setback
from hopcast.schedule.streams import flows_by_place, has_deadline, place_of

# What a TCP flow that asks for no rate must get of a link, so as not to count as starved.
_LEAST_TCP_SHARE = 1e-3


def mean_share(link: Link, flow: Flow) -> float:
    """Return the share of the link that a flow needs in the long run."""
    if isinstance(flow.traffic, Tcp):
        asked_bps = max(flow.traffic.limit_bps or 0.0, dict(flow.slo).get(GOODPUT, 0.0))
        payload_bits = flow.largest_bits - link.frames.headers_inside
        sent_bits = link.largest_frame_bits(flow) + link.gap_bits
        return max(asked_bps / payload_bits * sent_bits / link.rate_bps, _LEAST_TCP_SHARE)
    return link.utilisation_by(flow.whole or flow)


def overloads(network: Network) -> list[Setback]:
    """Return a setback for each port that cannot carry some of its flows without a deadline."""
    if all(map(has_deadline, network.flows)):
        return []
    offered: dict[int, list[float]] = {}
    for (index, queue), flows in flows_by_place(network).items():
        link = network.links[index]
        loads = offered.setdefault(index, [0.0] * len(link.queues))
        loads[queue] = sum(mean_share(link, flow) for flow in flows if not flow.is_split)
    served = {index: served_shares(network.links[index], loads) for index, loads in offered.items()}
    starved: dict[tuple[int, int], list[str]] = defaultdict(list)
    for flow, route in zip(network.flows, network.routes, strict=True):
        for index, queue in (place_of(network, link, flow) for link in route):
            if not has_deadline(flow) and served[index][queue] < offered[index][queue] - TOLERANCE:
                starved[index, queue].append(flow.name)
    return [
        Setback(
            tuple(names),
            network.links[index].name,
            f"their queue needs {offered[index][queue]:.1%} of it, and gets {served[index][queue]:.1%}",
            is_impossible=False,
        )
        for (index, queue), names in starved.items()
    ]
