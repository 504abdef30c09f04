"""Queues that grow for ever: unlimited ones at a port, those in front of a shaper, and waiting transfers."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.units import format_rate
from hopcast.network.flow import Flow
from hopcast.network.gate_capacity import load_in_whole_frames, unfit_frame
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, Place
from hopcast.network.tcp_load import check_tcp_buffers, stops_of
from hopcast.network.window_shares import ROUNDING
from hopcast.simulate.fluid import Fluid
from hopcast.simulate.transfer_times import piling_up

# An overloaded queue is simulated with a buffer that never runs empty, so that its port stays busy.
STAND_IN_BUFFER_PACKETS = 2000
# Bursty traffic needs a larger one. Those of all queues hold no more than this together.
MOST_STAND_IN_PACKETS = 1_000_000
# A queue runs empty with a chance that falls as e to the minus this.
_RARITY_OF_IDLING = 10


def overloaded_shapers(network: Network) -> dict[int, str]:
    """A description for each flow that outruns its shaper, or whose counted wait there has no limit."""
    return {
        index: _shaper_overload(flow.whole or flow)
        for index, flow in enumerate(network.flows)
        if flow.outruns_shaper or flow.has_endless_wait
    }


def _shaper_overload(flow: Flow) -> str:
    remedy = f"give the shaper a rate above {format_rate(flow.packets_per_s * flow.packet_size_bits)}"
    if flow.outruns_shaper:
        return (
            f"its shaper is overloaded ({flow.packets_per_s / flow.shaped_packets_per_s:.1%}), "
            f"so ever more of its traffic never enters the network: {remedy}"
        )
    return (
        f"its shaper is no faster than its random traffic, so the wait there has no limit: {remedy}, "
        "or state only a rate and the shaper if that describes what the source sends"
    )


def _blocked_queues(network: Network) -> dict[Place, str]:
    """Those with a frame that fits no window. They send nothing more, whatever their buffer."""
    return {
        (index, queue): reason
        for index, link in enumerate(network.links)
        for queue, _, _ in (link.frame_sizes if link.gates else ())
        if (reason := unfit_frame(link, queue))
    }


def _load_in_whole_frames(fluid: Fluid, place: Place, visitors: list[tuple[int, int]]) -> float:
    link = fluid.network.links[place[0]]
    frames_per_s: dict[float, float] = defaultdict(float)
    for index, hop in visitors:
        flow = fluid.network.flows[index]
        for bits, share in () if flow.is_tcp or flow.transfers else flow.sizes:
            frames_per_s[link.frame_bits(bits)] += (
                share * flow.shaped_packets_per_s * fluid.surviving[index][hop]
            )
    return load_in_whole_frames(link, place[1], frames_per_s)


def _load(fluid: Fluid, place: Place) -> str:
    """Describe an overloaded queue's load."""
    index, number = place
    link = fluid.network.links[index]
    offered = fluid.offered[index]
    if link.gates:
        most = offered[number] + fluid.spare(place)
        if most <= TOLERANCE:
            return "higher queues take all of its windows"
        limit = "its windows and its idle slope" if link.real_idle_slope_bps(number) else "its windows"
        return f"{offered[number] / most:.1%} of what {limit} carry, with framing"
    if (of_slope := offered[number] / link.most_share(number)) > sum(offered):
        limit = "its idle slope" if link.idle_slopes_bps else "what its scheduler serves"
        return f"{of_slope:.1%} of {limit}, with framing"
    return f"{sum(offered):.1%} with framing"


def _is_paced(flow: Flow, link: Link) -> bool:
    """Windows may be made to hold exactly a pattern's packets."""
    return flow.is_constant or (bool(link.gates) and flow.has_pattern and not flow.has_random_sizes)


def _overloaded_queues(fluid: Fluid) -> dict[Place, str]:
    """At exactly 100%, a queue is stable only if all that reaches it is paced: constant, or
    thinned by a full link.
    """
    network = fluid.network
    queues = {}
    for (index, number), visitors in fluid.visitors().items():
        link = network.links[index]
        spare = fluid.spare((index, number))
        if not link.queues[number].unlimited or not fluid.offered[index][number]:
            continue
        if spare > 0 and not link.gates:
            continue
        if (index, number) in fluid.filled_by_tcp:  # `check_tcp_buffers` has shown that it is paced
            continue
        if all(network.flows[flow].transfers for flow, _ in visitors):  # their windows limit the queue
            continue
        is_paced = all(
            _is_paced(network.flows[flow], link) or fluid.surviving[flow][hop] < 1 - TOLERANCE
            for flow, hop in visitors
        )
        if spare < 0 or (spare == 0 and not is_paced):
            load = _load(fluid, (index, number))
        elif link.gates and (full := _load_in_whole_frames(fluid, (index, number), visitors)) > 1 + ROUNDING:
            load = f"{full:.1%} of the large frames that its windows carry"
        else:
            continue
        which = f"queue {number} of port" if len(link.queues) > 1 else "port"
        queues[index, number] = f"{which} {link.name} is overloaded ({load}) and its buffer is unlimited"
    return queues


def _blocked_tcp(network: Network, blocked: Mapping[Place, str]) -> dict[int, str]:
    """By flow of TCP or of transfers. Those also need queues beside their path, as for acknowledgements."""
    if not blocked:
        return {}
    places = {index: [stop.place for stop in stops_of(network, index)] for index in network.return_routes}
    places |= {index: network.transfer_routes.places_of(index) for index in network.transfer_flows}
    return {index: blocked[place] for index, own in places.items() for place in own if place in blocked}


def with_buffers(network: Network, packets: Mapping[Place, int]) -> Network:
    """Return the network with a buffer of so many packets on these queues."""
    if not packets:
        return network
    links = list(network.links)
    for (index, number), buffer_packets in packets.items():
        queues = list(links[index].queues)
        queues[number] = replace(queues[number], buffer_packets=buffer_packets)
        links[index] = replace(links[index], queues=tuple(queues))
    return replace(network, links=tuple(links))


def _stand_in_packets(fluid: Fluid, place: Place, flows: list[Flow]) -> float:
    """Return the buffer that outlasts the silences of an overloaded queue's traffic."""
    rates = np.array([flow.shaped_packets_per_s for flow in flows])
    bursts = [flow.traffic.burstiness(rate) for flow, rate in zip(flows, rates, strict=True)]
    sizes = np.array([flow.packet_size_bits for flow in flows])
    sizes = sizes / np.average(sizes, weights=rates)
    dispersion = np.average(sizes**2 * [each.dispersion for each in bursts], weights=rates)
    excess = max(-fluid.spare(place), TOLERANCE) / fluid.offered[place[0]][place[1]]
    of_chance = (dispersion - 1) * min(STAND_IN_BUFFER_PACKETS, _RARITY_OF_IDLING / (2 * excess))
    of_cycles = 2 * (rates * sizes) @ [each.backlog_s for each in bursts]
    return max(STAND_IN_BUFFER_PACKETS, float(max(of_chance, 0) + of_cycles))


@dataclass(frozen=True)
class Overload:
    queues: dict[Place, str]
    """A description of each overloaded queue of a port."""
    flows: dict[int, str]
    """The first of them on each flow's path, or else the link at which its transfers pile up."""
    needed_packets: dict[Place, float]
    """The buffer with which each of them would keep its port busy."""

    @classmethod
    def of(cls, network: Network) -> "Overload":
        """A network in which TCP could fill an unlimited buffer is refused."""
        check_tcp_buffers(network)
        blocked = _blocked_queues(network)
        if not blocked and not any(queue.unlimited for link in network.links for queue in link.queues):
            return cls({}, piling_up(network), {})
        fluid = Fluid.of(network)
        growing = _overloaded_queues(fluid)
        queues = growing | blocked
        hit = ([queues[place] for place in places if place in queues] for places in fluid.places)
        visitors = fluid.visitors()
        needed_packets = {
            place: _stand_in_packets(fluid, place, [network.flows[flow] for flow, _ in visitors[place]])
            for place in growing
        }
        stuck = {flow: reasons[0] for flow, reasons in enumerate(hit) if reasons}
        return cls(queues, stuck | piling_up(network) | _blocked_tcp(network, blocked), needed_packets)

    @property
    def _most_packets(self) -> int:
        return max(MOST_STAND_IN_PACKETS // len(self.queues), STAND_IN_BUFFER_PACKETS)

    @property
    def idling_links(self) -> list[int]:
        """Those that are always busy in the long run, but may not be with their stand-in buffers."""
        return [link for (link, _), packets in self.needed_packets.items() if packets > self._most_packets]

    def contained(self, network: Network) -> Network:
        """The network with a buffer on each overloaded queue, so that the other flows can be simulated."""
        packets = {
            place: int(min(needed, self._most_packets)) for place, needed in self.needed_packets.items()
        }
        return with_buffers(network, packets)
