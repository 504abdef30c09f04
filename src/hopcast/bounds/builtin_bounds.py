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

Sets of flows are bit masks. The sets that are needed are numbered downstream first, then worked out upstream
first, so nothing recurses.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.bounds.servers import Server, ServerGraph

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


def _numbers(known: dict[int, int], sets: Iterable[int]) -> list[int]:
    """Return the number of each set. A new one gets the next."""
    return [known.setdefault(flows, len(known)) for flows in sets]


class _Port:
    """A server with its sets of flows: those that enter it, and the groups that leave it together."""

    def __init__(self, curve: Server) -> None:
        self._curve = curve
        self.flows: list[int] = []
        self.starting = 0
        self.coming: dict[_Port, int] = defaultdict(int)
        """By the port before, the flows that come from there."""
        self.groups = {0: 0}
        """The number of each group that a later port asks about."""
        self.spare_bps = curve.rate_bps
        # By set: the rate and the burst of the flows that start here, and its group at each port before.
        self._rates: list[float] = []
        self._bursts: list[float] = []
        self._parts: dict[_Port, list[int]] = {}
        # By group, from number 1 on: its own set, and that of all other flows.
        self._own: list[int] = []
        self._others: list[int] = []
        # By group, as it leaves.
        self._group_rates = [0.0]
        self._group_bursts = [0.0]

    def list_sets(self, rates: _Totals, bursts: _Totals) -> int:
        """Number the sets that enter, once all later ports have asked for their groups. Return their count.

        The first has all flows. Each of the next lacks one of them.
        """
        everyone = self.starting | sum(self.coming.values())
        entering = {everyone ^ (1 << flow): number for number, flow in enumerate(self.flows, 1)}
        entering = {everyone: 0, **entering}
        if groups := list(self.groups)[1:]:
            self._own = _numbers(entering, groups)
            self._others = _numbers(entering, [everyone ^ group for group in groups])
            self.groups.clear()
        self._parts = {
            before: _numbers(before.groups, [flows & turn for flows in entering])
            for before, turn in self.coming.items()
        }
        starting = [flows & self.starting for flows in entering]
        self._rates = list(map(rates.__getitem__, starting))
        self._bursts = list(map(bursts.__getitem__, starting))
        return len(entering)

    def work_out(self, flow_rates: list[float]) -> list[float]:
        """Return theta of no flow, and then of each of its flows alone. The ports before must be worked out.

        A group's burst grows by r(H) theta(u, H) at each server, which gives the sum over u1 ... uk.
        """
        rates = self._rates
        bursts = self._bursts
        for before, parts in self._parts.items():
            rates = [rate + before._group_rates[part] for rate, part in zip(rates, parts, strict=True)]
            bursts = [burst + before._group_bursts[part] for burst, part in zip(bursts, parts, strict=True)]
        self.spare_bps = self._curve.rate_bps - rates[0]
        own_rates = [rates[own] for own in self._own]
        thetas_s = self._thetas_s(own_rates, [bursts[others] for others in self._others])
        leaving = zip(self._own, own_rates, thetas_s, strict=True)
        self._group_rates += own_rates
        self._group_bursts += [bursts[own] + rate * theta_s for own, rate, theta_s in leaving]
        single_rates = [0.0, *(flow_rates[flow] for flow in self.flows)]
        return self._thetas_s(single_rates, bursts[: len(single_rates)])

    def _thetas_s(self, rates: list[float], others_bursts: list[float]) -> list[float]:
        """Return theta of some sets, from their rates and the bursts of all other flows."""
        rate_bps = self._curve.rate_bps
        latency_s = self._curve.latency_s
        if self._curve.fifo:
            return [latency_s + burst / rate_bps for burst in others_bursts]
        lefts_bps = (self.spare_bps + rate for rate in rates)
        return [
            (rate_bps * latency_s + burst) / left_bps if left_bps > 0 else math.inf
            for burst, left_bps in zip(others_bursts, lefts_bps, strict=True)
        ]


def _ports_of(graph: ServerGraph) -> list[_Port]:
    """Return those that carry a flow, upstream first."""
    ports = {server: _Port(graph.servers[server]) for server in graph.upstream_first}
    for number, flow in enumerate(graph.flows):
        before = None
        for server in flow.route:
            port = ports[server]
            port.flows.append(number)
            if before:
                port.coming[before] |= 1 << number
            else:
                port.starting |= 1 << number
            before = port
    return list(ports.values())


def analyse(graph: ServerGraph) -> Floats:
    """Return the bounds as [flows, `COLUMNS`]. The graph has no cycle and no overloaded server."""
    rates_bps = [flow.rate_bps for flow in graph.flows]
    bursts_bits = [flow.burst_bits for flow in graph.flows]
    totals = _Totals(rates_bps), _Totals(bursts_bits)
    ports = _ports_of(graph)
    count = 0
    for port in reversed(ports):
        if (count := count + port.list_sets(*totals)) > MAX_SETS:
            raise TooManySetsError(f"the analysis needs over {MAX_SETS:,} sets of flows, which is the limit")
    total_s = [0.0] * len(rates_bps)
    separate_s = [0.0] * len(rates_bps)
    spare_bps = [math.inf] * len(rates_bps)
    for port in ports:
        delay_s, *thetas_s = port.work_out(rates_bps)
        for flow, theta_s in zip(port.flows, thetas_s, strict=True):
            total_s[flow] += delay_s
            separate_s[flow] += theta_s
            if port.spare_bps < spare_bps[flow]:
                spare_bps[flow] = port.spare_bps
    paying_once_s = np.divide(bursts_bits, np.add(spare_bps, rates_bps))
    return np.column_stack([total_s, paying_once_s + separate_s])
