"""Which flows are timed, and after how long their frames and their gates repeat."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import networkx as nx

from hopcast.network.flow import Flow
from hopcast.network.model import Network

# Streams that share ports have at most so many frames in their hyperperiod, counted at each hop.
MOST_FRAMES = 500_000
LONGEST_HYPERPERIOD_PS = 100 * 10**12


def keeps_time(flow: Flow) -> bool:
    """Return whether the flow sends at known times of the shared clock."""
    return flow.is_periodic and flow.offset_s is not None and not (flow.clock or flow.shaper or flow.whole)


def _sharing_ports(network: Network, flows: Sequence[int]) -> Iterator[list[int]]:
    groups = nx.utils.UnionFind()
    for flow in flows:
        sender = network.branches[flow].trunk if flow in network.branches else flow
        groups.union(network.routes[sender][0], *network.routes[flow])
    members = defaultdict(list)
    for flow in flows:
        members[groups[network.routes[flow][0]]].append(flow)
    yield from members.values()


def hyperperiods_ps(network: Network) -> dict[int, int]:
    """Return by flow the time after which it, the flows that it may meet and their gates repeat.

    Where that has too many frames, flows are left out: those of the lower classes first.
    """
    found: dict[int, int] = {}
    timed = [index for index, flow in enumerate(network.flows) if keeps_time(flow)]
    for group in _sharing_ports(network, timed):
        streams = defaultdict(list)
        for index in sorted(group, key=lambda index: network.flows[index].traffic_class):
            streams[network.flows[index].multicast or index].append(index)
        hyperperiod_ps = 1
        frames = 0
        taken = []
        for indices in streams.values():
            period_ps = network.flows[indices[0]].cycle_ps
            links = [network.links[link] for index in indices for link in network.own_routes[index]]
            cycles_ps = {link.window_shares.cycle_ps for link in links if link.gates}
            longer_ps = math.lcm(hyperperiod_ps, period_ps, *cycles_ps)
            more = frames * (longer_ps // hyperperiod_ps) + len(links) * (longer_ps // period_ps)
            if more <= MOST_FRAMES and longer_ps <= LONGEST_HYPERPERIOD_PS:
                hyperperiod_ps = longer_ps
                frames = more
                taken += indices
        found |= dict.fromkeys(taken, hyperperiod_ps)
    return found
