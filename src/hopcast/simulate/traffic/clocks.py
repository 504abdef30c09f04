"""Free-running clocks, which take the periodic flows of one run through all their phases.

Each clock runs a little slow, and those that share a link do so by different amounts. None ever runs fast, so
no flow exceeds its token bucket, and the bounds hold. The lag takes a little load away, so it shrinks where
a queue is close to 100%.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import or_

from hopcast.network.model import Network
from hopcast.simulate.fluid import TOLERANCE, Fluid

# A flow's gaps grow by at most the first share; or by up to the second, to slip `PERIODS` in a short run.
USUAL_LAG = 0.002
LARGEST_LAG = 0.01
PERIODS = 40
# The load that the lags take from a queue is at most this share of its distance from 100%.
SHARE_OF_SPARE = 0.02
# A clock wanders over this share of the lags. Steps of the golden ratio keep the clocks of a link apart.
WANDER = 0.15
GOLDEN_RATIO = 0.618034


@dataclass(frozen=True)
class Lag:
    """The share by which a clock's gaps are too long wanders from `least` to `least + width`."""

    least: float
    width: float


def _harmless_lags(network: Network, clocked: list[int]) -> dict[int, float]:
    fluid = Fluid.of(network)
    lags = dict.fromkeys(clocked, LARGEST_LAG)
    clocked_loads: dict[int, float] = defaultdict(float)
    for index in clocked:
        for link in network.routes[index]:
            clocked_loads[link] += network.links[link].utilisation_by(network.flows[index])
    visitors = fluid.visitors()
    # Constant flows alone build no backlog, even at 100%.
    unsteady = {
        link
        for (link, _), flows in visitors.items()
        if not all(network.flows[f].is_constant for f, _ in flows)
    }
    spares: dict[int, float] = defaultdict(lambda: 1.0)
    for link, queue in visitors:
        if link in unsteady or sum(fluid.offered[link]) > 1 + TOLERANCE:
            spares[link] = min(spares[link], abs(fluid.spare((link, queue))))
    for index in clocked:
        for link in network.routes[index]:
            lags[index] = min(lags[index], SHARE_OF_SPARE * spares[link] / clocked_loads[link])
    return lags


def _ranks(network: Network, clocked: list[int]) -> dict[int, int]:
    """A number for each flow, from 0, which differs from that of every flow that shares a link with it."""
    taken: dict[int, int] = defaultdict(int)  # by link, with a bit for each rank
    ranks = {}
    for index in clocked:
        route = network.routes[index]
        used = reduce(or_, (taken[link] for link in route))
        first_free = (used + 1) & ~used
        ranks[index] = first_free.bit_length() - 1
        for link in route:
            taken[link] |= first_free
    return ranks


@dataclass(frozen=True)
class Clocks:
    """Of a network, by flow. A single clock has no other to meet, so it is left out and keeps exact time."""

    packets_per_s: dict[int, float]
    harmless_lags: dict[int, float]
    ranks: dict[int, int]

    @classmethod
    def of(cls, network: Network) -> "Clocks":
        clocked = [index for index, flow in enumerate(network.flows) if flow.runs_free]
        if len(clocked) < 2:
            return cls({}, {}, {})
        rates = {index: network.flows[index].shaped_packets_per_s for index in clocked}
        return cls(rates, _harmless_lags(network, clocked), _ranks(network, clocked))

    def lags(self, duration_s: float) -> dict[int, Lag]:
        """For a run of this length."""
        lags = {}
        for index, rank in self.ranks.items():
            wanted = max(USUAL_LAG, PERIODS / (duration_s * self.packets_per_s[index]))
            largest = min(wanted, self.harmless_lags[index])
            position = rank * GOLDEN_RATIO % 1
            lags[index] = Lag(largest * position * (1 - WANDER), largest * WANDER)
        return lags
