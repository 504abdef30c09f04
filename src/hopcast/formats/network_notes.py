"""Settings of a network that are legal, but do not do what their author is likely to expect."""

from collections.abc import Iterable

from hopcast.base.errors import some
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.traffic import Tcp, Transfers


def marking_notes(network: Network) -> tuple[str, ...]:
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
