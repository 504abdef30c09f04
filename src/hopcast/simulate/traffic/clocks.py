"""Free-running clocks, which take the periodic flows of one run through all their phases.

Each clock runs a little slow, and those that share a link do so by different amounts. None ever runs fast, so
no flow exceeds its token bucket, and the bounds hold. The lag takes a little load away, so it shrinks where
a queue is close to 100%.

A flow of `bursts` has too few cycles for so small a lag. Its silences are longer and shorter by turns
instead, which keeps its mean rate. The shared clock of the offsets and gates keeps exact time.

A named clock keeps exact time too, unless it meets the shared clock or an earlier named one. Then it takes
its lag in pauses: every few cycles, all its flows stand still for the same moment. Longer gaps would thin out
each of its bursts and pull its offsets apart, while a pause leaves most cycles exactly as they were stated.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import or_

from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, Place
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
# A named clock pauses after about so many of its longest cycles.
CYCLES_PER_PAUSE = 8


@dataclass(frozen=True)
class Lag:
    """The share by which a clock's gaps are too long wanders from `least` to `least + width`."""

    least: float
    width: float
    between_pauses_s: float = 0.0
    """If given, the gaps stay as they are, and the clock loses that share in pauses about so far apart."""


def _driven_links(network: Network) -> list[list[int]]:
    """By flow, the links that its source's packets take. A multicast has all of them on its first flow."""
    links: list[list[int]] = [[] for _ in network.flows]
    for sender, route in zip(network.sending_flows, network.own_routes, strict=True):
        links[sender] += route
    return links


def _gated_links(network: Network) -> list[int]:
    return [index for index, link in enumerate(network.links) if link.gates]


def _place(network: Network, link: int, flow: Flow) -> Place:
    """Return where a flow's load counts: on its whole link, unless gates divide that among the queues."""
    port = network.links[link]
    return link, (port.queue_of(flow.traffic_class) or 0) if port.gates else 0


def _spares(network: Network) -> dict[Place, float]:
    """By `_place`, how far from 100% the closest queue is that its load bears on."""
    fluid = Fluid.of(network)
    visitors = fluid.visitors()
    # Constant flows alone build no backlog, even at 100%.
    unsteady = {
        _place(network, link, network.flows[flow])
        for (link, _), visits in visitors.items()
        for flow, _ in visits
        if not network.flows[flow].is_constant
    }
    spares: dict[Place, float] = defaultdict(lambda: 1.0)
    for link, queue in visitors:
        spare = fluid.spare((link, queue))
        if (link, queue) in fluid.filled_by_tcp:  # TCP takes up whatever a lag frees
            continue
        port = network.links[link]
        rivals = (queue, *port.window_shares.overlapping[queue]) if port.gates else (0,)
        places = [(link, rival) for rival in rivals]
        if unsteady.intersection(places) or sum(fluid.offered[link]) > 1 + TOLERANCE or spare < 0:
            for place in places:
                spares[place] = min(spares[place], abs(spare))
    return spares


def _harmless_lags(network: Network, clocked: list[int], spares: dict[Place, float]) -> dict[int, float]:
    lags = dict.fromkeys(clocked, LARGEST_LAG)
    driven = _driven_links(network)
    places = {
        index: [_place(network, link, network.flows[index]) for link in driven[index]] for index in clocked
    }
    clocked_loads: dict[Place, float] = defaultdict(float)
    for index in clocked:
        for place in places[index]:
            clocked_loads[place] += network.links[place[0]].utilisation_by(network.flows[index])
    for index in clocked:
        for place in places[index]:
            lags[index] = min(lags[index], SHARE_OF_SPARE * spares[place] / clocked_loads[place])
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
    return max(spare, longest_s / flow.cycle_s)


def _swings(network: Network, spares: dict[Place, float], all_meet: bool) -> dict[int, float]:
    """Of the free-running flows of bursts. One that meets no other clock has none."""
    driven = _driven_links(network)
    clocks = Counter(
        link
        for flow, route in zip(network.flows, driven, strict=True)
        if flow.runs_free or flow.offset_s is not None
        for link in set(route)
    )
    clocks.update(_gated_links(network))
    swings = {}
    for index, (flow, route) in enumerate(zip(network.flows, driven, strict=True)):
        if route and isinstance(flow.traffic, Bursts) and flow.runs_free and not flow.shaper:
            silence = flow.traffic.off_s / (flow.traffic.on_s + flow.traffic.off_s)
            spare = min(spares[_place(network, link, flow)] for link in route)
            swing = min(SWING_OF_CYCLE, SWING_OF_SILENCE * silence, SWING_OF_SPARE * spare)
            swings[index] = swing if all_meet or any(clocks[link] > 1 for link in route) else 0.0
    return swings


def _links_of(driven: list[list[int]], flows: Iterable[int]) -> set[int]:
    return {link for index in flows for link in driven[index]}


class _Ranks:
    """Numbers for clocks, from 0. Clocks that share a link get different ones."""

    def __init__(self, all_meet: bool) -> None:
        self._all_meet = all_meet
        self._taken: dict[int, int] = defaultdict(int)  # by link, with a bit for each rank

    def take(self, links: Collection[int], least: int = 0) -> int:
        """Return the lowest rank that is free on all these links."""
        if self._all_meet and links:
            links = [0]
        used = reduce(or_, (self._taken[link] for link in links), (1 << least) - 1)
        first_free = (used + 1) & ~used
        for link in links:
            self._taken[link] |= first_free
        return first_free.bit_length() - 1


@dataclass(frozen=True)
class _Lagging:
    """A clock that runs slow: that of one flow, or a named one."""

    flows: list[int]
    ticks_per_s: float
    harmless_lag: float
    rank: int
    between_pauses_s: float = 0.0

    def lag(self, duration_s: float) -> Lag:
        wanted = max(USUAL_LAG, PERIODS / (duration_s * self.ticks_per_s))
        largest = min(wanted, self.harmless_lag)
        position = self.rank * GOLDEN_RATIO % 1
        return Lag(largest * position * (1 - WANDER), largest * WANDER, self.between_pauses_s)


@dataclass(frozen=True)
class Clocks:
    """Of a network. A single clock has no other to meet, so it is left out and keeps exact time."""

    own: list[_Lagging]
    """Of the flows that run free by themselves."""
    named: dict[str, _Lagging]
    """The named clocks that pause."""
    swings: dict[int, float]
    """By flow."""

    @classmethod
    def of(cls, network: Network, all_meet: bool = False) -> "Clocks":
        """With `all_meet`, any two clocks may meet, also where their paths do not."""
        flows = network.flows
        sending = [(index, flow) for index, flow in enumerate(flows) if index not in network.branches]
        free = [index for index, flow in sending if flow.runs_free]
        shared = [index for index, flow in sending if flow.offset_s is not None and not flow.clock]
        by_name = defaultdict(list)
        for index, flow in sending:
            if flow.clock and not flow.runs_free:
                by_name[flow.clock].append(index)
        has_shared = bool(shared) or network.has_gates
        if len(free) + len(by_name) + has_shared < 2:
            return cls([], {}, {})
        driven = _driven_links(network)
        spares = _spares(network)
        swings = _swings(network, spares, all_meet)
        lagging = [index for index in free if index not in swings]

        # Rank 0 has hardly any lag, so it belongs to the clocks that keep exact time.
        ranks = _Ranks(all_meet)
        ranks.take(_links_of(driven, shared).union(_gated_links(network)))
        named_ranks = {name: ranks.take(_links_of(driven, own)) for name, own in by_name.items()}
        pausing = {name: own for name, own in by_name.items() if named_ranks[name]}
        harmless = _harmless_lags(network, [*lagging, *chain.from_iterable(pausing.values())], spares)
        named = {}
        for name, members in pausing.items():
            cycle_s = max(flows[index].cycle_s for index in members)
            lag = min(harmless[index] for index in members)
            named[name] = _Lagging(members, 1 / cycle_s, lag, named_ranks[name], CYCLES_PER_PAUSE * cycle_s)
        own = []
        for index in lagging:
            rank = ranks.take(driven[index], least=1 if has_shared else 0)
            own.append(_Lagging([index], flows[index].shaped_packets_per_s, harmless[index], rank))
        return cls(own, named, swings)

    def slip(self, flow: int) -> float:
        """By about this share of the time, a free-running flow moves against the others."""
        return max(self.swings.get(flow, 0) / 2, USUAL_LAG)

    def held_s(self, flow: Flow) -> float:
        """For how long the flow's named clock keeps its phase between two pauses."""
        return self.named[flow.clock].between_pauses_s if flow.clock in self.named else 0.0

    def lags(self, duration_s: float) -> dict[int, Lag]:
        """By flow, for a run of this length."""
        lags = {index: Lag(-swing, 2 * swing) for index, swing in self.swings.items()}
        for clock in (*self.own, *self.named.values()):
            lags |= dict.fromkeys(clock.flows, clock.lag(duration_s))
        return lags
