"""What a simulation can say under a `clock_error`. Its runs have clocks that agree.

Another draw of the clocks can make traffic miss a window, or meet a scheduled frame, at each hop. Where
queues have room to spare, that costs no more than an allowance, which is added to the upper ends.
"""

import math
from collections import defaultdict

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.base.errors import some
from hopcast.base.units import format_time
from hopcast.network.cones import Cones
from hopcast.network.model import Network
from hopcast.network.periods import is_on_shared_clock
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


def draw_text(network: Network, late_s: dict[str, float]) -> str:
    timing = {network.links[link].source for link in _timed_links(network)}
    late = [node for node, own_s in late_s.items() if own_s and node in timing]
    clocks = f"the clock of {late[0]} is" if len(late) == 1 else f"the clocks of {some(late)} are"
    return f"{clocks} {format_time(network.clock_error_s)} late"


def allowances_s(timescales: Timescales, gated: GatedQueues, error_s: float) -> Floats:
    """For each flow, return what another draw can add to its latency, if it feels the error at all.

    At each hop that is the most that any queue of its cone takes to get over a missed window, and over a
    frame of each scheduled stream.
    """
    fluid = timescales.fluid
    network = fluid.network
    frames_s: dict[int, float] = defaultdict(float)
    for flow, route in zip(network.flows, network.own_routes, strict=True):
        if is_on_shared_clock(flow):
            for index in route:
                link = network.links[index]
                frames_s[index] += (link.largest_frame_bits(flow) + link.gap_bits) / link.rate_bps
    steps_s = {}
    for place, times in timescales.queues.items():
        gate = gated.queues.get(place)
        spare = gate.spare if gate else times.spare
        if gate and gate.is_tight:  # its own flows are not confirmed, and the others feel a window's worth
            steps_s[place] = error_s + gate.setback_s
        elif spare <= 0 or place in fluid.filled_by_tcp:
            steps_s[place] = math.inf
        else:
            steps_s[place] = (error_s + frames_s[place[0]]) / spare + (gate.setback_s if gate else 0.0)
    found_s = Cones(network).largest_of_rivals(steps_s) * [flow.hops for flow in network.flows]
    found_s[[flow.is_tcp or bool(flow.transfers) for flow in network.flows]] = np.inf
    return found_s
