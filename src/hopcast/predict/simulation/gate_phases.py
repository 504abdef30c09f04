"""How long a run must last for periodic traffic to meet the gates at all of its phases.

A period that does not divide into a gate's cycle drifts against it, and so does a clock that runs free.
If that is slow, a whole run can pass at a harmless phase.
"""

import math
from collections import defaultdict
from functools import cache

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.units import PS_PER_S
from hopcast.network import gates
from hopcast.network.cones import Cones
from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.network.traffic import Clocked
from hopcast.simulate.traffic.transfer_starts import clocks_of, with_tokens

FEW_PHASES = "periodic traffic drifts against the gates too slowly for the runs to meet all of its phases"
# So many evenly spread phases stand for all.
_ENOUGH_PHASES = 1000
# Each run starts at a random phase, so a free clock need only pass this share of a cycle in it.
_SHARE_OF_CYCLE = 0.5


@cache
def _until_spread_s(period_ps: int, cycle_ps: int) -> float:
    """Return after how long a period has had all its phases in a cycle, or enough of them, evenly spread.

    They are spread evenly after as many periods as a denominator of their ratio's continued fraction.
    """
    before, periods = 0, 1
    divisor, rest = cycle_ps, period_ps % cycle_ps
    while rest and periods < _ENOUGH_PHASES:
        before, periods = periods, before + divisor // rest * periods
        divisor, rest = rest, divisor % rest
    return (periods * period_ps if periods > 1 else cycle_ps) / PS_PER_S


def _slips(network: Network) -> dict[str, float]:
    """By sender, the share of the time by which a clock that runs free moves against the gates."""
    slips: dict[str, float] = defaultdict(float)
    for index, lag in clocks_of(network).lags(math.inf).items():
        flow = network.flows[index]
        name = flow.multicast or (flow.whole or flow).name
        slips[name] = max(slips[name], lag.least + lag.width / 2, lag.width / 4)
    return slips


def sweeps_s(network: Network, cones: Cones) -> Floats:
    """For each flow, return the least length of a run.

    One free-running flow of single packets moves the others by only a packet, so it counts for itself alone.
    """
    found = np.zeros(len(network.flows))
    if not network.has_gates:
        return found
    cycles_ps = {index: gates.cycle_ps(link.gates) for index, link in enumerate(network.links) if link.gates}
    slips = _slips(network)
    sources = [flow.whole or flow for flow in with_tokens(network).flows]
    for cycle_ps in set(cycles_ps.values()):
        of_queues: dict[Place, float] = defaultdict(float)
        own_s = np.zeros(len(found))
        for link, other_ps in cycles_ps.items():
            for queue in range(len(network.links[link].queues)):
                if not gates.never_closes(network.links[link].gates, queue):
                    of_queues[link, queue] = _until_spread_s(other_ps, cycle_ps)
        for index, (flow, route) in enumerate(zip(sources, network.routes, strict=True)):
            if flow.offset_s is not None and not (flow.clock or flow.runs_free):
                own_s[index] = _until_spread_s(flow.cycle_ps, cycle_ps)
            elif flow.runs_free or isinstance(flow.traffic, Clocked):
                slip = slips[flow.multicast or flow.name]
                own_s[index] = _SHARE_OF_CYCLE * cycle_ps / PS_PER_S / slip if slip else math.inf
            if flow.has_pattern or not flow.runs_free or network.flows[index].transfers:
                place = route[0], network.links[route[0]].queue_of(flow.traffic_class) or 0
                of_queues[place] = max(of_queues[place], own_s[index])
        meets_it = cones.hold_any(link for link, other_ps in cycles_ps.items() if other_ps == cycle_ps)
        needed_s = np.maximum(own_s, cones.largest_of_rivals(of_queues))
        found = np.maximum(found, np.where(meets_it, needed_s, 0))
    return found
