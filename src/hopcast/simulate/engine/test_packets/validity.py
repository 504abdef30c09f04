"""For which flows test packets are a valid sample of the flow's own packets.

At its first port a test packet fares exactly as a Poisson flow's packet would. Further on it can differ,
because a real packet holds back those behind it while it is sent, and a test packet does not. That changes
nothing as long as they stay behind it. They can get ahead in three ways:

- A smaller packet is sent sooner, and reaches the next port first. The sample is then too slow.
- A packet of a higher priority comes earlier to a later port, and passes it there. The sample is too slow.
  But if that packet is also smaller, it may be gone before the test packet comes: the sample may be too fast.
- A packet takes another way and meets it again. The sample may be too slow or too fast.

A periodic flow's packet comes a whole period after its last one, and a test packet sooner. That too makes
the sample too slow.

A flow is denied unless what is displaced in these ways is small beside the wait and the buffers on its path.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from hopcast.network import features
from hopcast.network.features import Coverage
from hopcast.network.flow import Flow
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS, SEGMENTS_PER_ACKNOWLEDGEMENT
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.traffic import Cbr
from hopcast.simulate.engine.test_packets.passage import KNOWN_DISCIPLINES

# The displaced work may be these shares of the least mean wait on the path.
MOST_TOO_SLOW = 0.1
MOST_TOO_FAST = 0.01
# The displaced packets may fill this share of the buffers. More would add losses, and so hide long waits.
MOST_OF_BUFFER = 0.001
# Under more load from higher priorities a test packet could wait for ever, and the log would grow with it.
MOST_HIGHER_LOAD = 0.95

_OF_ANY_FLOW = features.EQUAL_PATHS | {"flow.traffic_class", "flow.size_mix", "flow.core"}
# A tested flow's packets must come at moments that have nothing to do with the other flows' traffic.
TESTED_FLOW = Coverage(_OF_ANY_FLOW | features.traffic_kinds("poisson", "cbr") | {"flow.traffic.is_periodic"})
# Its ports, their nodes, and the flows that it meets there.
SURROUNDINGS = Coverage(
    _OF_ANY_FLOW
    | features.DELAYS
    | features.FRAMINGS
    | features.QUEUES
    | features.SHAPERS
    | features.CLOCKS
    | features.ANY_TRAFFIC
    | features.schedulers(*KNOWN_DISCIPLINES)
    | {"link.loss"}
)


@dataclass(frozen=True)
class _Stream:
    """The packets of one size of a flow, or a flow's acknowledgements."""

    route: tuple[int, ...]
    traffic_class: int
    packets_per_s: float
    flow: Flow | None
    """None for acknowledgements."""
    bits: int

    def sending_s(self, link: Link) -> float:
        """With the gap after the frame."""
        if self.flow is None:
            frame_bits = link.acknowledgement_frame_bits
        elif self.flow.is_tcp:
            frame_bits = link.largest_frame_bits(self.flow)
        else:
            frame_bits = link.frame_bits(self.bits)
        return (frame_bits + link.gap_bits) / link.rate_bps

    def load(self, link: Link) -> float:
        return self.packets_per_s * self.sending_s(link)

    def priority(self, link: Link) -> int:
        """0 is the highest."""
        return link.queue_of(self.traffic_class) or 0


@dataclass(frozen=True)
class _Displacement:
    """What a test packet finds of a stream at a port, and a real packet would not.

    Both times say for how long the stream sends the packets in question.
    """

    link: Link
    stream: _Stream
    ahead_s: float
    """Of those that may be in its way."""
    gone_s: float
    """Of those that may be out of its way."""


def is_plain_port(link: Link) -> bool:
    return not SURROUNDINGS.lacks(link)


def _is_covered(network: Network, flow_index: int) -> bool:
    flow = network.flows[flow_index]
    if TESTED_FLOW.lacks(flow.whole or flow) or (flow.whole and isinstance(flow.whole.traffic, Cbr)):
        return False
    route = set(network.routes[flow_index])
    return not SURROUNDINGS.lacks(
        network,
        *(network.links[index] for index in route),
        *(node for node in network.nodes if node.name in flow.path),
        *(
            other
            for other, own in zip(network.flows, network.routes, strict=True)
            if not route.isdisjoint(own)
        ),
    )


def _streams_on(network: Network, links: set[int]) -> list[_Stream]:
    streams = []
    for flow, route in zip(network.flows, network.routes, strict=True):
        if not links.isdisjoint(route):
            for bits, share in flow.sizes:
                rate = share * flow.shaped_packets_per_s
                streams.append(_Stream(route, flow.traffic_class, rate, flow, bits))
    for index, route in network.return_routes.items():
        if not links.isdisjoint(route):
            flow = network.flows[index]
            rate = flow.packets_per_s / SEGMENTS_PER_ACKNOWLEDGEMENT
            streams.append(_Stream(route, flow.traffic_class, rate, None, ACKNOWLEDGEMENT_BITS))
    return streams


def _displacements(network: Network, own: _Stream, other: _Stream) -> Iterator[_Displacement]:
    """Yield one for each port at which `other` meets `own` again."""
    held_s = 0.0  # how far a real packet would have held it back so far
    lead_s = 0.0  # how far it can have got ahead of the test packet
    last_shared = None
    for hop, index in enumerate(own.route):
        if index not in other.route:
            continue
        link = network.links[index]
        if last_shared is not None:
            came_along = last_shared == own.route[hop - 1] == other.route[other.route.index(index) - 1]
            if not came_along:
                yield _Displacement(link, other, held_s, held_s)
            elif other.priority(link) < own.priority(link):
                yield _Displacement(link, other, held_s, lead_s)
            else:
                yield _Displacement(link, other, lead_s, 0.0)
        last_shared = index
        held_s = max(held_s, own.sending_s(link))
        lead_s = max(lead_s, own.sending_s(link) - other.sending_s(link))


def _share_of_buffer(own: _Stream, displaced: _Displacement) -> float:
    """Return the share of the test packet's buffer that the displaced packets would fill, on average."""
    queue = displaced.link.queues[own.priority(displaced.link)]
    places = min(queue.buffer_packets or math.inf, (queue.buffer_bits or math.inf) / displaced.stream.bits)
    return displaced.ahead_s * displaced.stream.packets_per_s / places


def can_take_test_packets(network: Network, flow_index: int) -> bool:
    """Whether test packets would show this flow's latency and loss. Whatever is not known here is denied."""
    flow = network.flows[flow_index]
    route = network.routes[flow_index]
    links = [network.links[index] for index in route]
    if not _is_covered(network, flow_index) or len(set(route)) < len(route):
        return False
    own = _Stream(route, flow.traffic_class, flow.packets_per_s, flow, flow.largest_bits)
    streams = _streams_on(network, set(route))

    least_wait_s = 0.0  # for the rest of the packet that is being sent
    for index, link in zip(route, links, strict=True):
        here = [other for other in streams if index in other.route]
        higher = [other for other in here if other.priority(link) < own.priority(link)]
        if sum(other.load(link) for other in higher) > MOST_HIGHER_LOAD:
            return False
        least_wait_s += sum(other.load(link) * other.sending_s(link) / 2 for other in here)

    displaced = [each for other in streams for each in _displacements(network, own, other)]
    if isinstance(flow.traffic, Cbr):
        displaced += [_Displacement(link, own, own.sending_s(link), 0.0) for link in links]
    too_slow_s = sum(each.ahead_s * each.stream.load(each.link) for each in displaced)
    too_fast_s = sum(each.gone_s * each.stream.load(each.link) for each in displaced)
    return (
        too_slow_s <= MOST_TOO_SLOW * least_wait_s
        and too_fast_s <= MOST_TOO_FAST * least_wait_s
        and sum(_share_of_buffer(own, each) for each in displaced) <= MOST_OF_BUFFER
    )
