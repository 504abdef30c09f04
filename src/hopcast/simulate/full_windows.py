"""Gated queues of which only a run can tell whether their windows carry their traffic.

That depends on the order of the frames, and on what gets in their way. A frame that misses its window takes
the place of the next one, so one late frame in each cycle is enough for a backlog that grows for ever.
"""

from dataclasses import dataclass, replace

from hopcast.base.units import format_time
from hopcast.network.gate_capacity import surely_served_share
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, Place
from hopcast.network.traffic import Clocked
from hopcast.simulate.engine.run import Outcome
from hopcast.simulate.fluid import Fluid
from hopcast.simulate.overload import MOST_STAND_IN_PACKETS, Overload, with_buffers

# A backlog shows an overload if its oldest frame has waited for this many cycles of its gate and its flows.
LEAST_CYCLES = 4
# However many queues are doubtful, no burst is to fill their stand-in buffers.
LEAST_BUFFER_PACKETS = 100_000


@dataclass(frozen=True)
class FullWindows:
    places: list[list[Place]]
    """For each flow, the queues of its path."""
    longest_waits_s: dict[Place, float]
    """For each doubtful queue, the wait from which on it may count as overloaded."""

    @classmethod
    def of(cls, network: Network, overload: Overload) -> "FullWindows":
        if not network.has_gates:
            return cls([], {})
        fluid = Fluid.of(network)
        longest_waits_s = {}
        for (index, queue), visits in fluid.visitors().items():
            link = network.links[index]
            if not link.gates or not link.queues[queue].unlimited or (index, queue) in overload.queues:
                continue
            flows = [network.flows[flow] for flow, _ in visits]
            if any(flow.is_tcp or flow.transfers for flow in flows):  # they keep a backlog of their own
                continue
            offered = fluid.offered[index]
            if offered[queue] > surely_served_share(link, offered, queue) + TOLERANCE:
                cycles_s = (flow.cycle_s for flow in flows if isinstance(flow.traffic, Clocked))
                longest_waits_s[index, queue] = LEAST_CYCLES * max([link.scheduling.cycle_s(link), *cycles_s])
        return cls(fluid.places, longest_waits_s)

    def contained(self, network: Network) -> Network:
        """Return the network with buffers that only an overload fills, so that it cannot stop the run."""
        packets = max(MOST_STAND_IN_PACKETS // max(len(self.longest_waits_s), 1), LEAST_BUFFER_PACKETS)
        return with_buffers(network, dict.fromkeys(self.longest_waits_s, packets))

    def added_to(self, overload: Overload, network: Network, outcome: Outcome) -> Overload:
        """Return the overload with the queues that held a long backlog for the run's whole second half."""
        queues = {}
        for (link, queue), longest_s in self.longest_waits_s.items():
            backlog = outcome.backlogs.get((link, queue))
            if backlog and backlog.wait_s > longest_s and backlog.lasted_s > outcome.simulated_s / 2:
                queues[link, queue] = (
                    f"queue {queue} of port {network.links[link].name} is overloaded or close to it: too few "
                    f"frames fit its windows, and their wait grew to {format_time(backlog.wait_s)}"
                )
        flows = {
            flow: queues[place]
            for flow, places in enumerate(self.places)
            for place in reversed(places)
            if place in queues
        }
        return replace(overload, queues=overload.queues | queues, flows=flows | overload.flows)
