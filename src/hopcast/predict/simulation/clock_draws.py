"""What a simulation can say under a `clock_error`. Its runs have clocks that agree.

Another draw of the clocks can make traffic miss a window, or meet a scheduled frame, at each hop. Where
queues have room to spare, that costs no more than an allowance, which is added to the upper ends.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.base.errors import some
from hopcast.base.units import format_time
from hopcast.network.cones import Cones, delayed_queues
from hopcast.network.model import Network
from hopcast.network.periods import is_on_shared_clock
from hopcast.network.scheduling import Place
from hopcast.predict.simulation.allowance import Allowance
from hopcast.predict.simulation.gated_queues import GatedQueues
from hopcast.simulate.timescales import Timescales

BY_CLOCKS = "the clock_error may cost it a window or a slot, and no proof rules that out"
AGREEING = "its values are for clocks that agree, and only a verdict allows for the clock_error"
# The corners among the draws of `drawn_lateness` in which a miss is looked for.
CORNERS = (1, 2, 3, 5, 7, 9)


def _timed_links(network: Network) -> set[int]:
    """Return the links whose sources' clocks time a gate that is in use, or traffic that starts there."""
    links = {index for index, link in enumerate(network.links) if link.gates and link.frame_sizes}
    for index, flow in enumerate(network.flows):
        if is_on_shared_clock(flow) and flow.transfers:
            taken = network.transfer_routes.links_of(index).tolist()
            links.update(link for link in taken if network.links[link].source in flow.senders)
        elif is_on_shared_clock(flow):
            links.add(network.routes[index][0])
    return links


def feels_clock_error(network: Network) -> Flags:
    """For each flow, return whether the clocks of two or more nodes time anything in its cone."""
    if not network.clock_error_s:
        return np.zeros(len(network.flows), bool)
    numbers = {node.name: number for number, node in enumerate(network.nodes)}
    clocks = np.full((2, len(network.links)), -np.inf)
    for link in _timed_links(network):
        clocks[:, link] = numbers[network.links[link].source], -numbers[network.links[link].source]
    cones = Cones(network)
    return cones.largest_of_links(clocks[0]) > -cones.largest_of_links(clocks[1])


def draw_remark(network: Network, late_s: dict[str, float]) -> str:
    timing = {network.links[link].source for link in _timed_links(network)}
    late = [node for node, own_s in late_s.items() if own_s and node in timing]
    clocks = f"the clock of {late[0]} is" if len(late) == 1 else f"the clocks of {some(late)} are"
    return f"its values are for a draw at which it misses: {clocks} {format_time(network.clock_error_s)} late"


def _scheduled_bursts(network: Network) -> Iterator[tuple[Place, float, float]]:
    """For each scheduled stream at each of its queues, yield the packets of a burst and the time of each."""
    for flow, route in zip(network.flows, network.own_routes, strict=True):
        if is_on_shared_clock(flow):
            packets = 1 + flow.traffic.burstiness(flow.packets_per_s).backlog_s * flow.packets_per_s
            for index in route:
                link = network.links[index]
                frame_s = (link.largest_frame_bits(flow) + link.gap_bits) / link.rate_bps
                yield (index, link.queue_of(flow.traffic_class) or 0), packets, frame_s


def _bursts_s(timescales: Timescales) -> dict[Place, float]:
    """By queue, return the room that a frame or a burst of each scheduled stream takes, if all come at once.

    A buffer may count packets, so none takes less than the queue's mean one.
    """
    network = timescales.fluid.network
    bursts_s: dict[Place, float] = defaultdict(float)
    for place, packets, frame_s in _scheduled_bursts(network):
        bursts_s[place] += packets * max(frame_s, timescales.queues[place].service_s)
    return bursts_s


def _delays_s(timescales: Timescales, gated: GatedQueues, error_s: float) -> Floats:
    """For each flow, return what another draw can add to its latency, if it feels the error at all.

    The most that any queue of its cone can be set back is the time that it takes to get over a missed window,
    the error, and the scheduled streams. At each hop the flow may lose that time, and wait while the port
    clears all that arrives in it.
    """
    fluid = timescales.fluid
    network = fluid.network
    work_s: dict[int, float] = defaultdict(float)
    for (index, _), packets, frame_s in _scheduled_bursts(network):
        work_s[index] += packets * frame_s
    of_transfers = (network.transfer_routes.places_of(flow) for flow in network.transfer_flows)
    has_tcp = fluid.filled_by_tcp.union(*of_transfers)
    setbacks_s = dict.fromkeys(has_tcp, math.inf)
    stretches = {}
    for place, times in timescales.queues.items():
        index, queue = place
        gate = gated.queues.get(place)
        spare = gate.spare if gate else times.spare
        stretches[place] = math.inf
        if place in has_tcp or spare <= 0:
            # The other flows feel no more of a tight queue than a window's worth.
            setbacks_s[place] = error_s + gate.setback_s if gate and gate.is_tight else math.inf
            continue
        setbacks_s[place] = (error_s + work_s[index]) / spare + (gate.setback_s if gate else 0.0)
        rivals = enumerate(fluid.offered[index])
        load = sum(own for rival, own in rivals if queue in delayed_queues(network.links[index], rival))
        stretches[place] = 1 + load / spare
    stretched = [sum(stretches[place] for place in places) for places in fluid.places]
    found_s = Cones(network).largest_of_rivals(setbacks_s) * stretched
    found_s[[flow.is_tcp or bool(flow.transfers) for flow in network.flows]] = np.inf
    return found_s


def clock_allowance(timescales: Timescales, gated: GatedQueues, feels_it: Flags, error_s: float) -> Allowance:
    """Return what another draw of the clocks can cost the flows that feel their error."""
    if not feels_it.any():
        return Allowance(np.zeros(len(feels_it)), BY_CLOCKS)
    delays_s = np.where(feels_it, _delays_s(timescales, gated, error_s), 0)
    return Allowance(delays_s, BY_CLOCKS, _bursts_s(timescales))
