"""Free-running clocks, which take the periodic flows of one run through all their phases.

Each clock runs a little slow, and those that share a link do so by different amounts. None ever runs fast, so
no flow exceeds its token bucket, and the bounds hold. The lag takes a little load away, so it shrinks where
a queue is close to 100%.

A flow of `bursts` has too few cycles for so small a lag. Its silences are longer and shorter by turns
instead, which keeps its mean rate. Flows with an offset keep exact time.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import or_

from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE
from hopcast.network.shaping import longest_shaper_wait_s
from hopcast.network.traffic import Bursts
from hopcast.simulate.fluid import Fluid

# A flow's gaps grow by at most the first share; or by up to the second, to slip `PERIODS` in a short run.
USUAL_LAG = 0.002
LARGEST_LAG = 0.01
PERIODS = 40
# The load that the lags take from a queue is at most this share of its distance from 100%.
SHARE_OF_SPARE = 0.02
# A clock wanders over this share of the lags. Steps of the golden ratio keep the clocks of a link apart.
WANDER = 0.15
GOLDEN_RATIO = 0.618034
# A cycle of bursts is longer or shorter by at most this share of itself, its silence and what is spare.
SWING_OF_CYCLE = 0.1
SWING_OF_SILENCE = 0.5
SWING_OF_SPARE = 0.25


@dataclass(frozen=True)
class Lag:
    """The share by which a clock's gaps are too long wanders from `least` to `least + width`."""

    least: float
    width: float


def _spares(network: Network) -> dict[int, float]:
    """By link, how far from 100% its closest queue is."""
    fluid = Fluid.of(network)
    visitors = fluid.visitors()
    # Constant flows alone build no backlog, even at 100%.
    unsteady = {
        link
        for (link, _), flows in visitors.items()
        if not all(network.flows[f].is_constant for f, _ in flows)
    }
    spares: dict[int, float] = defaultdict(lambda: 1.0)
    for link, queue in visitors:
        spare = fluid.spare((link, queue))
        if (link, queue) in fluid.filled_by_tcp:  # TCP takes up whatever a lag frees
            continue
        if link in unsteady or sum(fluid.offered[link]) > 1 + TOLERANCE or spare < 0:
            spares[link] = min(spares[link], abs(spare))
    return spares


def _harmless_lags(network: Network, clocked: list[int], spares: dict[int, float]) -> dict[int, float]:
    lags = dict.fromkeys(clocked, LARGEST_LAG)
    clocked_loads: dict[int, float] = defaultdict(float)
    for index in clocked:
        for link in network.routes[index]:
            clocked_loads[link] += network.links[link].utilisation_by(network.flows[index])
    for index in clocked:
        for link in network.routes[index]:
            lags[index] = min(lags[index], SHARE_OF_SPARE * spares[link] / clocked_loads[link])
        lags[index] = min(lags[index], SHARE_OF_SPARE * _shaper_spare(network.flows[index]))
    return lags


def _shaper_spare(flow: Flow) -> float:
    """The lag that would take away most of the counted wait in the flow's shaper."""
    longest_s = longest_shaper_wait_s(flow)
    if flow.shaper is None or flow.is_backlogged or not longest_s:
        return 1.0
    spare = 1 - flow.rate_bps / flow.shaper.rate_bps
    if longest_s == math.inf:
        return max(spare, 0.0)
    return max(spare, longest_s / flow.traffic.burstiness(flow.packets_per_s).cycle_s)


def _swings(network: Network, spares: dict[int, float]) -> dict[int, float]:
    """Of the free-running flows of bursts. One that meets no other clock has none."""
    clocks = Counter(
        link
        for flow, route in zip(network.flows, network.routes, strict=True)
        if flow.runs_free or flow.offset_s is not None
        for link in set(route)
    )
    swings = {}
    for index, (flow, route) in enumerate(zip(network.flows, network.routes, strict=True)):
        if isinstance(flow.traffic, Bursts) and flow.runs_free and not flow.shaper:
            silence = flow.traffic.off_s / (flow.traffic.on_s + flow.traffic.off_s)
            spare = min(spares[link] for link in route)
            swing = min(SWING_OF_CYCLE, SWING_OF_SILENCE * silence, SWING_OF_SPARE * spare)
            swings[index] = swing if any(clocks[link] > 1 for link in route) else 0.0
    return swings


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
    swings: dict[int, float]

    @classmethod
    def of(cls, network: Network) -> "Clocks":
        free = [index for index, flow in enumerate(network.flows) if flow.runs_free]
        shared_clocks = int(any(flow.offset_s is not None for flow in network.flows))
        if not free or len(free) + shared_clocks < 2:
            return cls({}, {}, {}, {})
        spares = _spares(network)
        swings = _swings(network, spares)
        lagging = [index for index in free if index not in swings]
        rates = {index: network.flows[index].shaped_packets_per_s for index in lagging}
        # Rank 0 has hardly any lag, so it belongs to the shared clock.
        ranks = {index: rank + shared_clocks for index, rank in _ranks(network, lagging).items()}
        return cls(rates, _harmless_lags(network, lagging, spares), ranks, swings)

    def slip(self, flow: int) -> float:
        """By about this share of the time, a free-running flow moves against the others."""
        return max(self.swings.get(flow, 0) / 2, USUAL_LAG)

    def lags(self, duration_s: float) -> dict[int, Lag]:
        """For a run of this length."""
        lags = {index: Lag(-swing, 2 * swing) for index, swing in self.swings.items()}
        for index, rank in self.ranks.items():
            wanted = max(USUAL_LAG, PERIODS / (duration_s * self.packets_per_s[index]))
            largest = min(wanted, self.harmless_lags[index])
            position = rank * GOLDEN_RATIO % 1
            lags[index] = Lag(largest * position * (1 - WANDER), largest * WANDER)
        return lags
