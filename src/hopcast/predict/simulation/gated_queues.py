"""What gates add to a queue's times, and the queues whose long run no sample shows.

The end of a window is wasted if the next frame does not fit, so how much a gate lets through depends on
the order of the frames. A queue is *tight* if it is offered more than it surely gets, though no more than it
may get. One late frame can then leave it a window behind for good, and a run need not meet that frame.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.base.units import PS_PER_S
from hopcast.network import gates
from hopcast.network.cones import Cones
from hopcast.network.flow import Flow
from hopcast.network.gate_capacity import surely_served_share
from hopcast.network.link import Link
from hopcast.network.scheduling import Place
from hopcast.simulate.timescales import Timescales

TIGHT = "a gate's windows may have no room to spare, so one late frame could leave a queue behind for good"
# A queue that surely has less than this share of its load to spare is tight too, since it hardly catches up.
_LEAST_SPARE = 0.01
# A queue without chance counts as steady if it would have grown by this many times its longest latency.
_GROWTH_TO_SHOW = 10


def _closed_s(link: Link, queue: int, frame_s: float) -> float:
    """Return the longest that such a frame waits for its gate, if it misses a window."""
    if gates.never_closes(link.gates, queue):
        return 0.0
    cycle_ps = gates.cycle_ps(link.gates)
    usable = [own for own in gates.windows(link.gates, queue) if own.length_ps >= frame_s * PS_PER_S]
    apart_ps = ((later.start_ps - own.end_ps) % cycle_ps for own, later in pairwise([*usable, *usable[:1]]))
    return frame_s + max(apart_ps, default=cycle_ps) / PS_PER_S


def _leaves_to_chance(flow: Flow) -> bool:
    return flow.offset_s is None or bool(flow.clock or flow.whole) or flow.runs_free or flow.has_random_sizes


@dataclass(frozen=True)
class GatedQueue:
    spare: float
    """The share of the link that it surely has to spare."""
    is_tight: bool
    closed_s: float
    setback_s: float
    """For how long one missed window delays its traffic."""

    @classmethod
    def of(cls, timescales: Timescales, place: Place, flows: list[Flow]) -> "GatedQueue":
        fluid = timescales.fluid
        link = fluid.network.links[place[0]]
        offered = fluid.offered[place[0]]
        spare = surely_served_share(link, offered, place[1]) - offered[place[1]]
        closed_s = _closed_s(link, place[1], max(map(link.largest_frame_bits, flows)) / link.rate_bps)
        if spare > _LEAST_SPARE * offered[place[1]]:
            return cls(spare, False, closed_s, closed_s * (1 + offered[place[1]] / spare))
        is_full = place in fluid.filled_by_tcp or fluid.spare(place) < 0
        return cls(0.0, not is_full, closed_s, closed_s)


class GatedQueues:
    """Of one network."""

    def __init__(self, timescales: Timescales, feels_clock_error: Flags) -> None:
        self._network = network = timescales.fluid.network
        self._visitors: dict[Place, list[int]] = defaultdict(list)
        for flow, places in enumerate(timescales.fluid.places if network.has_gates else ()):
            for place in places:
                if network.links[place[0]].gates:
                    self._visitors[place].append(flow)
        self.queues = {
            place: GatedQueue.of(timescales, place, [network.flows[flow] for flow in flows])
            for place, flows in self._visitors.items()
        }
        self._tight = [place for place, queue in self.queues.items() if queue.is_tight]
        self._showing_factors = self._find_showing_factors(feels_clock_error) if self._tight else {}

    @cached_property
    def _cones(self) -> Cones:
        return Cones(self._network)

    def _held_s(self, timescales: Timescales) -> dict[Place, float]:
        """For each queue with periodic traffic, return the longest that a gate holds any of that back."""
        closed_s = self._cones.largest_of_rivals({place: own.closed_s for place, own in self.queues.items()})
        held_s: dict[Place, float] = defaultdict(float)
        for flow, places, own_s in zip(self._network.flows, timescales.fluid.places, closed_s, strict=True):
            for place in places if flow.runs_free or flow.offset_s is not None else ():
                held_s[place] = max(held_s[place], own_s)
        return held_s

    def added_to(self, timescales: Timescales) -> Timescales:
        """A closed gate makes a batch of packets late together, which is an episode.

        It also lets periodic flows collide that are that far apart, so they keep colliding for longer.
        """
        if not self.queues:
            return timescales
        queues = dict(timescales.queues)
        for place, held_s in self._held_s(timescales).items():
            times = queues[place]
            queues[place] = replace(times, phase_s=times.phase_s * (1 + held_s / (4 * times.service_s)))
        for place, gated in self.queues.items():
            times = queues[place]
            queues[place] = replace(
                times,
                # No warm-up would settle a tight queue, so none is spent on it.
                variance_s=0.0 if gated.is_tight else times.variance_s,
                surplus_s=max(times.surplus_s, gated.setback_s),
                phase_s=times.phase_s + gated.setback_s,
                lead_s=max(times.lead_s, 2 * gated.setback_s),
            )
        return replace(timescales, queues=queues)

    def _find_showing_factors(self, feels_clock_error: Flags) -> dict[Place, float]:
        """Return how many times its latencies a run must last, to show that a tight queue is steady.

        Without chance in its cone, it repeats itself in each hyperperiod, or else grows by a frame or more.
        """
        network = self._network
        by_chance = {index for index, link in enumerate(network.links) if link.loss}
        periods_ps = defaultdict(set)
        for flow, route in zip(network.flows, network.routes, strict=True):
            if _leaves_to_chance(flow):
                by_chance.add(route[0])
            else:
                periods_ps[route[0]].add(flow.cycle_ps)
        is_random = self._cones.behind(by_chance)
        for index, link in enumerate(network.links):
            if link.gates:
                periods_ps[index].add(gates.cycle_ps(link.gates))
        hyperperiod_ps = math.lcm(
            *(each for link, own in periods_ps.items() if not is_random[link] for each in own)
        )
        hyperperiod_s = min(hyperperiod_ps, 10**30) / PS_PER_S
        return {
            place: _GROWTH_TO_SHOW
            * hyperperiod_s
            * sum(network.flows[flow].packets_per_s for flow in self._visitors[place])
            for place in self._tight
            if not (is_random[place[0]] or feels_clock_error[self._visitors[place]].any())
        }

    def may_fall_behind(self, longest_s: Floats, run_s: float) -> Flags:
        """Return the flows whose long run may be worse than runs this long, with these longest latencies.

        Besides the flows of a tight queue, those are the scheduled flows that its frames could then meet.
        """
        flows = self._network.flows
        unsteady = [
            place
            for place in self._tight
            if not self._showing_factors.get(place, math.inf)
            * max(longest_s[self._visitors[place]].max(), 1e-9)
            <= run_s
        ]
        if not unsteady:
            return np.zeros(len(flows), bool)
        is_timed = np.array([flow.offset_s is not None for flow in flows])
        is_so = is_timed & (self._cones.largest_of_rivals(dict.fromkeys(unsteady, 1.0)) > 0)
        is_so[[flow for place in unsteady for flow in self._visitors[place]]] = True
        return is_so
