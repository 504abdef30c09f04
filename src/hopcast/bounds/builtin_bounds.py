"""Total and separate flow analysis. Under FIFO they equal DiscoDNC's, with AGGR_PBOO_CONCATENATION.

Server s has rate R, latency T and the flows F(s); r(G) is the summed rate of the flows G. What the other
flows X = F(s) - H leave to H is the rate R - r(X) after a latency

    theta(s, H) = T + B(s, X) / R                    under FIFO,
                  (R T + B(s, X)) / (R - r(X))       under any other scheduler.

B(s, G), the burst of G that enters s, adds the bursts of G's flows that start at s and, for each group H
of the others that comes from one server, B(u1, H) + r(H) * sum of theta(u, H), over the servers u1 ... uk
that all of H crossed together on its way to s.

    TFA(f) = sum over f's path of theta(s, no flow)
    SFA(f) = sum over f's path of theta(s, {f}), plus burst(f) / the least rate left to f

Sets of flows are bit masks. The sets that are needed are listed downstream first, then worked out upstream
first, so nothing recurses.
"""

import math
from collections import defaultdict
from functools import cache
from itertools import pairwise

import networkx as nx
import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.bounds.obstacles import port_graph
from hopcast.bounds.servers import ServerGraph

SOURCE = "built-in network calculus"
MAX_SETS = 2_000_000


class TooManySetsError(HopcastError):
    pass


def _total(values: list[float], flows: int) -> float:
    total = 0.0
    while flows:
        last = flows.bit_length() - 1
        total += values[last]
        flows ^= 1 << last
    return total


class _Analysis:
    def __init__(self, graph: ServerGraph) -> None:
        self._servers = graph.servers
        rates = [flow.rate_bps for flow in graph.flows]
        bursts = [flow.burst_bits for flow in graph.flows]
        self.rate = cache(lambda flows: _total(rates, flows))
        self._burst = cache(lambda flows: _total(bursts, flows))
        self.at: dict[int, int] = defaultdict(int)
        self._starting: dict[int, int] = defaultdict(int)
        self._coming: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for number, flow in enumerate(graph.flows):
            self._starting[flow.route[0]] |= 1 << number
            for server in flow.route:
                self.at[server] |= 1 << number
            for previous, server in pairwise(flow.route):
                self._coming[server][previous] |= 1 << number

        # B(s, G), and the burst with which a group H leaves the server u.
        self._entering: dict[int, dict[int, float]] = {
            server: {flows: 0.0} for server, flows in self.at.items()
        }
        self._leaving: dict[int, dict[int, float]] = {server: {} for server in self.at}
        for number, flow in enumerate(graph.flows):
            for server in flow.route:
                self._entering[server][self.at[server] ^ (1 << number)] = 0.0
        order = list(nx.topological_sort(port_graph(graph)))
        self._list_sets(order[::-1])
        self._work_out(order)

    def _list_sets(self, downstream_first: list[int]) -> None:
        count = 0
        for server in downstream_first:
            entering = self._entering[server]
            everyone = self.at[server]
            for group in self._leaving[server]:
                entering[group] = entering[everyone ^ group] = 0.0
            for previous, turn in self._coming[server].items():
                self._leaving[previous].update(dict.fromkeys({flows & turn for flows in entering} - {0}, 0.0))
            if (count := count + len(entering)) > MAX_SETS:
                raise TooManySetsError(
                    f"the analysis needs over {MAX_SETS:,} sets of flows, which is the limit"
                )

    def _work_out(self, upstream_first: list[int]) -> None:
        """A group's burst grows by r(H) theta(u, H) at each server, which gives the sum over u1 ... uk."""
        for server in upstream_first:
            entering = self._entering[server]
            starting = self._starting[server]
            turns = [(self._leaving[previous], turn) for previous, turn in self._coming[server].items()]
            for flows in entering:
                upstream = sum(leaving[flows & turn] for leaving, turn in turns if flows & turn)
                entering[flows] = self._burst(flows & starting) + upstream
            for group in self._leaving[server]:
                self._leaving[server][group] = entering[group] + self.rate(group) * self.theta(server, group)

    def rate_left(self, server: int, flows: int) -> float:
        return self._servers[server].rate_bps - self.rate(self.at[server]) + self.rate(flows)

    def theta(self, server: int, flows: int) -> float:
        curve = self._servers[server]
        burst = self._entering[server][self.at[server] ^ flows]
        if curve.fifo:
            return curve.latency_s + burst / curve.rate_bps
        left = self.rate_left(server, flows)
        return (curve.rate_bps * curve.latency_s + burst) / left if left > 0 else math.inf


def analyse(graph: ServerGraph) -> pd.DataFrame:
    """`tfa_s` and `sfa_s` of each flow. The graph has no cycle and no overloaded server."""
    analysis = _Analysis(graph)
    rows = []
    for number, flow in enumerate(graph.flows):
        alone = 1 << number
        paying_once = flow.burst_bits / min(analysis.rate_left(server, alone) for server in flow.route)
        total = sum(analysis.theta(server, 0) for server in flow.route)
        rows.append((total, paying_once + sum(analysis.theta(server, alone) for server in flow.route)))
    return pd.DataFrame(rows, columns=["tfa_s", "sfa_s"], dtype=float)
