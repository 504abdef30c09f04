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
from itertools import pairwise

import networkx as nx
import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.bounds.obstacles import port_graph
from hopcast.bounds.servers import ServerGraph

SOURCE = "built-in network calculus"
COLUMNS = ("tfa_s", "sfa_s")
MAX_SETS = 2_000_000


class TooManySetsError(HopcastError):
    pass


class _Totals(dict[int, float]):
    """By a set of flows, the sum of their values.

    All sets are halved at the same places, so one that differs little from a known one costs little.
    """

    def __init__(self, values: list[float]) -> None:
        super().__init__({1 << number: value for number, value in enumerate(values)})
        self[0] = 0.0

    def __missing__(self, flows: int) -> float:
        first = (flows & -flows).bit_length() - 1
        last = flows.bit_length() - 1
        level = (first ^ last).bit_length() - 1
        middle = last >> level << level
        upper = flows >> middle << middle
        total = self[flows] = self[upper] + self[flows ^ upper]
        return total


class _Analysis:
    def __init__(self, graph: ServerGraph) -> None:
        self._servers = graph.servers
        self._rates = _Totals([flow.rate_bps for flow in graph.flows])
        self._bursts = _Totals([flow.burst_bits for flow in graph.flows])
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
                burst = self._bursts[flows & starting]
                for leaving, turn in turns:
                    if group := flows & turn:
                        burst += leaving[group]
                entering[flows] = burst
            leaving = self._leaving[server]
            for group in leaving:
                leaving[group] = entering[group] + self._rates[group] * self.theta(server, group)

    def rate_left(self, server: int, flows: int) -> float:
        return self._servers[server].rate_bps - self._rates[self.at[server]] + self._rates[flows]

    def theta(self, server: int, flows: int) -> float:
        curve = self._servers[server]
        burst = self._entering[server][self.at[server] ^ flows]
        if curve.fifo:
            return curve.latency_s + burst / curve.rate_bps
        left = self.rate_left(server, flows)
        return (curve.rate_bps * curve.latency_s + burst) / left if left > 0 else math.inf


def analyse(graph: ServerGraph) -> Floats:
    """Return the bounds as [flows, `COLUMNS`]. The graph has no cycle and no overloaded server."""
    analysis = _Analysis(graph)
    delays_s = {server: analysis.theta(server, 0) for server in analysis.at}
    rows = []
    for number, flow in enumerate(graph.flows):
        alone = 1 << number
        total_s = 0.0
        separate_s = 0.0
        least_bps = math.inf
        for server in flow.route:
            total_s += delays_s[server]
            separate_s += analysis.theta(server, alone)
            least_bps = min(least_bps, analysis.rate_left(server, alone))
        rows.append((total_s, flow.burst_bits / least_bps + separate_s))
    return np.array(rows).reshape(-1, len(COLUMNS))
