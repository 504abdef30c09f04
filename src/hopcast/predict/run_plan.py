"""How the runs of model `simulation` start, so that what they count is the network's long run.

As a rule a run starts empty, and its warm-up lasts until every queue has settled. A queue near 100% with a
large buffer would take longer than any budget. Its port is held at the start instead, until it has a backlog
drawn from queueing theory. Flows for which neither is enough are not `settled`, and get no upper ends.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hopcast.seeds import stream
from hopcast.simulate.engine.run import MAX_IN_FLIGHT, WarmUp
from hopcast.simulate.fluid import Place
from hopcast.simulate.timescales import MEMORIES_TO_SETTLE, Timescales, idle_hops_s

# The backlog at this quantile is the largest that a held port gets.
_HIGHEST_LEVEL = 0.9999


@dataclass(frozen=True)
class _Hold:
    load: float
    empty_s: float
    """The mean time that its traffic takes to reach it."""


@dataclass(frozen=True)
class RunPlan:
    timescales: Timescales
    warm_up_s: float
    settled: NDArray[np.bool_]
    """For each flow."""
    holds: dict[Place, _Hold]

    @classmethod
    def of(cls, timescales: Timescales, longest_warm_up_s: float) -> "RunPlan":
        fluid, queues = timescales.fluid, timescales.queues
        reached_s = [np.cumsum([0, *hops_s]) for hops_s in idle_hops_s(fluid.network)]
        visitors = fluid.visitors()
        slow = {place for place, times in queues.items() if times.settling_s > longest_warm_up_s}
        # One held port would starve the next, and a port has one hold.
        tangled = {place for places in fluid.places if len(slow.intersection(places)) > 1 for place in places}
        slow_per_link = Counter(link for link, _ in slow)

        holds, needs_s = {}, {}
        for place, times in queues.items():
            arrivals_s = [reached_s[flow][hop] for flow, hop in visitors[place]]
            settling_s, offered = times.settling_s, fluid.offered[place[0]]
            if place in slow and place not in tangled and slow_per_link[place[0]] == 1 and offered[place[1]]:
                fullest_s = max(times.backlog_s(0), times.backlog_s(_HIGHEST_LEVEL))
                link, flows = (
                    fluid.network.links[place[0]],
                    [fluid.network.flows[f] for f, _ in visitors[place]],
                )
                held_s = fullest_s / offered[place[1]]
                if held_s * sum(flow.shaped_packets_per_s for flow in flows) < MAX_IN_FLIGHT / 2:
                    loads = [link.utilisation_by(flow) for flow in flows]
                    holds[place] = _Hold(sum(offered), float(np.average(arrivals_s, weights=loads)))
                    settling_s = 2 * held_s  # the backlog is built, and then passes through
            needs_s[place] = (settling_s, max(arrivals_s) + MEMORIES_TO_SETTLE * times.burst_s)

        flow_needs_s = np.array(
            [
                sum(needs_s[place][0] for place in places)
                + max(needs_s[place][1] for place in places)
                + path_s[-1]
                for places, path_s in zip(fluid.places, reached_s, strict=True)
            ]
        )
        settled = flow_needs_s <= longest_warm_up_s
        warm_up_s = float(flow_needs_s.max()) if settled.all() else longest_warm_up_s
        return cls(timescales, warm_up_s, settled, holds)

    def warm_ups(self, runs: int, seed: int) -> list[WarmUp]:
        """One for each run. Together they spread each held port's backlog evenly over its distribution."""
        held_s: list[dict[int, float]] = [{} for _ in range(runs)]
        for place, hold in self.holds.items():
            rng = stream(seed, "backlog", *place)
            levels = np.minimum((rng.permutation(runs) + rng.random(runs)) / runs, _HIGHEST_LEVEL)
            for own, level in zip(held_s, levels, strict=True):
                backlog_s = self.timescales.queues[place].backlog_s(level)
                own[place[0]] = min(hold.empty_s + backlog_s / hold.load, self.warm_up_s)
        return [WarmUp(self.warm_up_s, own) for own in held_s]


def longest_latencies_s(timescales: Timescales) -> NDArray[np.float64]:
    """What no delivered packet of a flow can exceed: finite if it meets only FIFO ports with buffers."""
    network, waits_s = timescales.fluid.network, {}
    for place, visits in timescales.fluid.visitors().items():
        link, queue = network.links[place[0]], network.links[place[0]].queues[place[1]]
        smallest_bits = min(min(network.flows[flow].sizes)[0] for flow, _ in visits)
        slowest_s_per_bit = (link.frame_bits(smallest_bits) + link.gap_bits) / smallest_bits / link.rate_bps
        full_s = min(
            (queue.buffer_packets or math.inf) * timescales.queues[place].service_s,
            (queue.buffer_bits or math.inf) * slowest_s_per_bit,
        )
        waits_s[place] = full_s + link.delay_s if link.scheduler == "fifo" else math.inf
    nodes_s = {node.name: node.delay_s for node in network.nodes}
    return np.array(
        [
            sum(waits_s[place] for place in places) + sum(nodes_s[node] for node in flow.path)
            for flow, places in zip(network.flows, timescales.fluid.places, strict=True)
        ]
    )
