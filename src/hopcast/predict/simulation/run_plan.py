"""How the runs of model `simulation` start, so that what they count is the network's long run.

As a rule a run starts empty, and its warm-up lasts until every queue has settled. A queue near 100% with a
large buffer would take longer than any budget. Its port is held at the start instead, until it has a backlog
drawn from queueing theory. Flows for which neither is enough are not `settled`, and get no upper ends.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Floats
from hopcast.base.seeds import stream
from hopcast.network.cones import Cones
from hopcast.predict.simulation.gate_phases import sweeps_s
from hopcast.simulate.engine.run import MAX_IN_FLIGHT, WarmUp
from hopcast.simulate.propagation import with_short_cables
from hopcast.simulate.queue_times import MEMORIES_TO_SETTLE, QueueTimes
from hopcast.simulate.timescales import Timescales, idle_hops_s

# The backlog at this quantile is the largest that a held port gets.
_HIGHEST_LEVEL = 0.9999


@dataclass(frozen=True)
class _Hold:
    """A port that sends nothing at first, so that one of its queues starts with a backlog."""

    times: QueueTimes
    load: float
    reached_s: float
    """The mean time that its traffic takes to get there."""
    settling_s: float
    """Until even the largest backlog has been built, and has passed through."""

    def until_s(self, level: float) -> float:
        return self.reached_s + self.times.backlog_s(level) / self.load


def _holds(timescales: Timescales, reached_s: list[Floats], longest_s: float) -> dict[int, _Hold]:
    """By link. `reached_s` is when each flow's first packets get to each node of its path."""
    fluid = timescales.fluid
    visitors = timescales.fluid.visitors()
    slow = {place for place, times in timescales.queues.items() if times.settling_s > longest_s}
    # One held port would starve the next, and a port has one hold.
    tangled = {place for places in fluid.places if len(slow.intersection(places)) > 1 for place in places}
    slow_queues = Counter(link for link, _ in slow)
    holds = {}
    for index, queue in slow - tangled:
        times = timescales.queues[index, queue]
        offered = fluid.offered[index]
        link = fluid.network.links[index]
        # A hold would only earn a shaper credit, make CoDel drop, or make TCP time out.
        reacts = link.scheduling.reacts_to_backlog or (index, queue) in fluid.filled_by_tcp
        reacts |= timescales.transfers is not None
        if slow_queues[index] > 1 or not offered[queue] or reacts:
            continue
        flows = [fluid.network.flows[flow] for flow, _ in visitors[index, queue]]
        if all(flow.bucket for flow in flows):  # theory ignores their limits, and could exceed their bound
            continue
        filling_s = max(times.backlog_s(0), times.backlog_s(_HIGHEST_LEVEL)) / offered[queue]
        backlog_packets = filling_s * sum(flow.shaped_packets_per_s for flow in flows)
        arrivals_s = [reached_s[flow][hop] for flow, hop in visitors[index, queue]]
        if max(arrivals_s) + 2 * filling_s <= longest_s and backlog_packets < MAX_IN_FLIGHT / 2:
            loads = [fluid.network.links[index].utilisation_by(flow) for flow in flows]
            holds[index] = _Hold(
                times, sum(offered), float(np.average(arrivals_s, weights=loads)), 2 * filling_s
            )
    return holds


@dataclass(frozen=True)
class RunPlan:
    timescales: Timescales
    warm_up_s: float
    settled: NDArray[np.bool_]
    """For each flow."""
    holds: dict[int, _Hold]
    cycle_s: float
    """Each run must last this long, to see all of each pattern and schedule."""
    lacks_phases: NDArray[np.bool_]
    """For each flow, whether it is not `settled` only for the sake of its phases against the gates."""

    @classmethod
    def of(cls, timescales: Timescales, longest_warm_up_s: float, longest_run_s: float) -> "RunPlan":
        fluid = timescales.fluid
        cones = Cones(fluid.network)
        reached_s = [np.cumsum([0, *hops_s]) for hops_s in idle_hops_s(with_short_cables(fluid.network))]
        holds = _holds(timescales, reached_s, longest_warm_up_s)
        queue_s = {}
        traffic_s = {}
        for place, visits in fluid.visitors().items():
            times = timescales.queues[place]
            hold = holds.get(place[0])
            queue_s[place] = times.settling_s
            if hold:  # it delays the port's other queues too
                queue_s[place] = hold.settling_s + (0 if hold.times is times else times.settling_s)
            last_arrival_s = max(reached_s[flow][hop] for flow, hop in visits)
            traffic_s[place] = last_arrival_s + max(MEMORIES_TO_SETTLE * times.burst_s, times.lead_s)
        needs_s = np.array(
            [
                max(traffic_s[place] for place in places)
                + sum(queue_s[place] for place in places)
                + path_s[-1]
                for places, path_s in zip(fluid.places, reached_s, strict=True)
            ]
        )
        # What reaches a flow's ports is in its long run only once the queues upstream are.
        upstream_s = cones.largest_of_queues({place: traffic_s[place] + queue_s[place] for place in queue_s})
        needs_s = np.maximum(needs_s, upstream_s)
        cycles_s = cones.largest_of_queues(
            {place: times.cycle_s for place, times in timescales.queues.items()}
        )
        has_settled = (needs_s <= longest_warm_up_s) & (cycles_s <= longest_run_s)
        cycles_s = np.maximum(cycles_s, sweeps_s(fluid.network, cones))
        fits = cycles_s <= longest_run_s
        return cls(
            timescales,
            warm_up_s=min(float(needs_s.max()), longest_warm_up_s),
            settled=has_settled & fits,
            holds=holds,
            cycle_s=float(cycles_s[fits].max(initial=0)),
            lacks_phases=has_settled & ~fits,
        )

    def warm_ups(self, runs: int, seed: int) -> list[WarmUp]:
        """One for each run. Together they spread each held port's backlog evenly over its distribution."""
        held_s: list[dict[int, float]] = [{} for _ in range(runs)]
        for link, hold in self.holds.items():
            rng = stream(seed, "backlog", link)
            levels = np.minimum((rng.permutation(runs) + rng.random(runs)) / runs, _HIGHEST_LEVEL)
            for own, level in zip(held_s, levels, strict=True):
                own[link] = hold.until_s(level)
        shares = {flow: own.cycle_s / own.lead_s for flow, own in self.timescales.sawteeth.items()}
        return [WarmUp(self.warm_up_s, own, tcp_start_shares=shares) for own in held_s]
