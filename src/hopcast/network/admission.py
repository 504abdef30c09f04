"""What ECN and shared buffers mean for a network's links. `simulate/engine/admission.py` has their rules."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from hopcast.base.errors import HopcastError
from hopcast.network.flow import Flow
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS
from hopcast.network.link import Link


def check_admission(network: str, links: Iterable[Link], sharing_nodes: Container[str]) -> None:
    for link in links:
        if (link.ecn or link.source in sharing_nodes) and link.scheduling.discipline.admits_itself:
            raise HopcastError(
                f"{network}: scheduler {link.scheduler} of link {link.name} manages its own buffer, "
                f"so it takes no {'ecn' if link.ecn else f'shared_buffer of node {link.source}'}"
            )


def within_shared_buffers(
    links: Iterable[Link], flows: Iterable[Flow], most_bits: Mapping[str, float]
) -> tuple[Link, ...]:
    """Give each unlimited queue of a shared buffer the most that it can get of it, as its own limit.

    That limit never drops a packet. But all that estimates a queue then knows that it is finite.
    `most_bits` is by node, without the packet that arrives and the one that is being sent.
    """
    packet_bits = max([ACKNOWLEDGEMENT_BITS, *(flow.largest_bits for flow in flows)])

    def limited(link: Link) -> Link:
        if link.source not in most_bits or not any(queue.unlimited for queue in link.queues):
            return link
        limit_bits = math.ceil(most_bits[link.source]) + 2.0 * packet_bits
        queues = (
            replace(queue, buffer_bits=limit_bits) if queue.unlimited else queue for queue in link.queues
        )
        return replace(link, queues=tuple(queues))

    return tuple(map(limited, links))
