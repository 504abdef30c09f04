"""What TCP flows ask of the links. Their rates are results of a run, but planning one needs an estimate."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from hopcast.base.errors import HopcastError
from hopcast.network.flow import Flow
from hopcast.network.framing import SEGMENTS_PER_ACKNOWLEDGEMENT
from hopcast.network.link import Link
from hopcast.network.scheduling import TOLERANCE, Place, served_shares, spare_share
from hopcast.network.traffic import Tcp

# A transfer that other traffic starves still tries now and then. This is its share of its slowest link.
_STARVED_SHARE = 1e-3
_MOST_ROUNDS = 100
Loads = list[list[float]]
"""By link and queue, as shares of the link."""

# Under random loss a transfer surely reaches this share of `segments_per_s_under`.
SURE_SHARE = 0.4


class Routed(Protocol):
    """What this module reads of a `Network`, which calls it to keep its TCP flows' rates up to date."""

    @property
    def name(self) -> str: ...
    @property
    def links(self) -> tuple[Link, ...]: ...
    @property
    def flows(self) -> tuple[Flow, ...]: ...
    @property
    def routes(self) -> tuple[tuple[int, ...], ...]: ...
    @property
    def own_routes(self) -> tuple[tuple[int, ...], ...]: ...
    @property
    def sending_flows(self) -> list[int]: ...
    @property
    def return_routes(self) -> dict[int, tuple[int, ...]]: ...
    @property
    def node_delays_s(self) -> dict[str, float]: ...
    @property
    def transfer_loads(self) -> dict[Place, float]: ...


class Stop(NamedTuple):
    """A queue that a transfer's segments pass, or their acknowledgements."""

    place: Place
    busy_s: float
    """For how long each segment keeps the link busy."""
    is_data: bool


def stops_of(network: Routed, index: int) -> list[Stop]:
    """The queues of a TCP flow, there and back."""
    flow = network.flows[index]
    stops = []
    for route, is_data in ((network.routes[index], True), (network.return_routes[index], False)):
        for number in route:
            link = network.links[number]
            if is_data:
                bits = link.mean_frame_bits(flow) + link.gap_bits
            else:
                bits = (link.acknowledgement_frame_bits + link.gap_bits) / SEGMENTS_PER_ACKNOWLEDGEMENT
            stops.append(
                Stop((number, link.queue_of(flow.traffic_class) or 0), bits / link.rate_bps, is_data)
            )
    return stops


def round_trip_s(network: Routed, index: int) -> float:
    """Of a TCP flow's segment and its acknowledgement, if they meet no other packet."""
    path = network.flows[index].path
    nodes_s = sum(network.node_delays_s[node] for node in path)
    stops = stops_of(network, index)
    return 2 * nodes_s + sum(stop.busy_s + network.links[stop.place[0]].delay_s for stop in stops)


def slowest_segment_s(network: Routed, index: int) -> float:
    """For how long a TCP flow's segment keeps the slowest link of its path busy."""
    return max(stop.busy_s for stop in stops_of(network, index) if stop.is_data)


def payload_bits(network: Routed, index: int) -> float:
    """What one segment of a TCP flow carries for the application."""
    headers_bits = max(network.links[link].frames.headers_inside for link in network.routes[index])
    return network.flows[index].packet_size_bits - headers_bits


def most_segments_per_s(network: Routed, index: int) -> float:
    """What its application offers."""
    traffic = network.flows[index].traffic
    assert isinstance(traffic, Tcp)
    return (traffic.limit_bps or math.inf) / payload_bits(network, index)


def segments_per_s_under(loss: float, rtt_s: float) -> float:
    """What a transfer usually reaches under this random loss (RFC 9438, section 5.1)."""
    return max(1.2 / math.sqrt(loss), 1.054 * (rtt_s / loss) ** 0.75) / rtt_s if loss else math.inf


def loss_limit_per_s(network: Routed, index: int) -> float:
    """Twice the segments a second that the links' random loss lets it reach."""
    loss = sum(network.links[link].loss for link in network.routes[index])
    return 2 * segments_per_s_under(loss, round_trip_s(network, index)) if loss else math.inf


def is_greedy(network: Routed, index: int) -> bool:
    """Whether the network holds a TCP flow back, and not its application."""
    return network.flows[index].packets_per_s < most_segments_per_s(network, index) * (1 - TOLERANCE)


def _open_loop_visits(network: Routed) -> Iterator[tuple[int, Place, float]]:
    """Each other flow at each of its queues, with the share of the link that it asks for.

    A multicast is one flow here, under the index of its first receiver.
    """
    for index, flow, route in zip(network.sending_flows, network.flows, network.own_routes, strict=True):
        for number in () if flow.is_tcp else route:
            link = network.links[number]
            yield index, (number, link.queue_of(flow.traffic_class) or 0), link.utilisation_by(flow)


def _open_loop_loads(network: Routed) -> Loads:
    """Return all that is offered whatever the network does. Finite transfers start regardless, too."""
    loads = [[0.0] * len(link.queues) for link in network.links]
    for _, (link, queue), load in _open_loop_visits(network):
        loads[link][queue] += load
    for (link, queue), load in network.transfer_loads.items():
        loads[link][queue] += load
    return loads


def _steps(network: Routed, loads: Loads, growing: dict[int, list[Stop]]) -> dict[int, float]:
    """The segments a second that each flow can add, if all that share a queue add the same."""
    busy_s: dict[Place, float] = defaultdict(float)
    greedy = [list(each) for each in loads]
    for stop in (stop for stops in growing.values() for stop in stops):
        busy_s[stop.place] += stop.busy_s
        if stop.is_data:
            greedy[stop.place[0]][stop.place[1]] = math.inf
    room = {
        (link, queue): (served_shares(network.links[link], greedy[link])[queue] - loads[link][queue]) / time_s
        for (link, queue), time_s in busy_s.items()
    }
    return {
        index: max(min(room[stop.place] for stop in stops if stop.is_data), 0)
        for index, stops in growing.items()
    }


def fair_segments_per_s(network: Routed) -> dict[int, float]:
    """For each TCP flow, its max-min fair share of what the other traffic leaves."""
    stops = {index: stops_of(network, index) for index in network.return_routes}
    limits = {
        index: min(most_segments_per_s(network, index), loss_limit_per_s(network, index)) for index in stops
    }
    loads = _open_loop_loads(network)
    rates = dict.fromkeys(stops, 0.0)
    for _ in range(_MOST_ROUNDS):
        places = {stop.place for each in stops.values() for stop in each}
        full = {
            place for place in places if spare_share(network.links[place[0]], loads[place[0]], place[1]) <= 0
        }
        growing = {
            index: own
            for index, own in stops.items()
            if rates[index] < limits[index] and not any(stop.is_data and stop.place in full for stop in own)
        }
        if not growing:
            break
        for index, step in _steps(network, loads, growing).items():
            rate = min(rates[index] + step, limits[index])
            for (link, queue), busy_s, _ in stops[index]:
                loads[link][queue] += (rate - rates[index]) * busy_s
            rates[index] = rate
    return {
        index: rate or min(_STARVED_SHARE / max(stop.busy_s for stop in stops[index]), limits[index])
        for index, rate in rates.items()
    }


def _can_slow_tcp(link: Link, queue: int) -> bool:
    return bool(link.ecn) or not link.queues[queue].unlimited


class _Brake(NamedTuple):
    """What holds a connection back: a queue that drops or marks its segments, or else its application."""

    most_segments_per_s: float
    position: int
    """Among its stops. The application comes before them all."""
    place: Place | None


def _brake(network: Routed, index: int, stops: list[Stop]) -> _Brake:
    brakes = [_Brake(most_segments_per_s(network, index), -1, None)]
    for position, ((link, queue), busy_s, is_data) in enumerate(stops):
        if is_data and _can_slow_tcp(network.links[link], queue):
            brakes.append(_Brake(network.links[link].most_share(queue) / busy_s, position, (link, queue)))
    return min(brakes, key=lambda brake: brake[:2])


def _fillable_queues(network: Routed) -> Iterator[tuple[float, int, Place]]:
    """Each unlimited queue that TCP could fill: a segment's time there, its flow, and the queue."""
    open_loop: dict[Place, dict[int, float]] = defaultdict(dict)
    for index, place, load in _open_loop_visits(network):
        open_loop[place][index] = load
    # By queue and brake, the most that arrives. Transfers with one brake share what it lets through.
    arriving: dict[Place, dict[Place | int, float]] = defaultdict(dict)
    braked_later = set()
    slowest: dict[Place, tuple[float, int]] = {}
    for index in network.return_routes:
        stops = stops_of(network, index)
        brake = _brake(network, index, stops)
        for position, stop in enumerate(stops):
            load = brake.most_segments_per_s * stop.busy_s
            if brake.place and load:
                both = open_loop[brake.place].keys() & open_loop[stop.place].keys()
                taken = sum(open_loop[brake.place][other] for other in both)
                load *= max(1 - taken / network.links[brake.place[0]].most_share(brake.place[1]), 0)
            key = brake.place or index
            arriving[stop.place][key] = max(arriving[stop.place].get(key, 0), load)
            slowest[stop.place] = max(slowest.get(stop.place, (0, index)), (stop.busy_s, index))
            if brake.position > position:
                braked_later.add(stop.place)
    loads = _open_loop_loads(network)
    for (link, queue), by_brake in arriving.items():
        loads[link][queue] += min(sum(by_brake.values()), 2.0)
    for link, queue in arriving:
        spare = spare_share(network.links[link], loads[link], queue)
        is_fillable = spare < 0 or (spare < TOLERANCE and (link, queue) in braked_later)
        is_blocked = not network.links[link].most_share(queue)  # that is an overload, whatever its buffer
        if is_fillable and not is_blocked and not _can_slow_tcp(network.links[link], queue):
            yield *slowest[link, queue], (link, queue)


def check_tcp_buffers(network: Routed) -> None:
    """Refuse an unlimited buffer at TCP's bottleneck, since only a loss or a mark slows TCP."""
    if network.return_routes and (fillable := list(_fillable_queues(network))):
        _, index, (link, _) = max(fillable, key=lambda each: each[0])
        raise HopcastError(
            f"{network.name}: the TCP flow {network.flows[index].name} could fill the unlimited buffer "
            f"of link {network.links[link].name} for ever. Give that link its buffer, "
            "as in buffer: 100 packets or buffer: 20 ms."
        )
