"""The size of each flow's episodes, with those that begin upstream.

A port upstream holds traffic back and lets it go in a bunch. So a flow is late in episodes as long and as
rare as those of any queue in its cone, although its own ports may forget at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.network.cones import Cones
from hopcast.network.model import Network
from hopcast.predict.simulation.run_plan import RunPlan
from hopcast.simulate.elephants import Unmet
from hopcast.simulate.timescales import Timescales


def episodes_s(timescales: Timescales) -> Floats:
    """For each flow, return how long one spell of congestion in its cone lasts."""
    lengths_s = {place: times.spell_s + times.memory_s for place, times in timescales.queues.items()}
    return Cones(timescales.fluid.network).largest_of_queues(lengths_s)


def _sampled_per_s(network: Network, test_packets_per_s: Mapping[int, float]) -> Floats:
    return np.array(
        [test_packets_per_s.get(index, flow.shaped_packets_per_s) for index, flow in enumerate(network.flows)]
    )


def with_upstream(timescales: Timescales, test_packets_per_s: Mapping[int, float]) -> Timescales:
    """Return the timescales over each flow's cone. An episode counts test packets where it has those."""
    fluid = timescales.fluid
    cones = Cones(fluid.network)

    def largest(name: str) -> Floats:
        return cones.largest_of_queues(
            {place: getattr(times, name) for place, times in timescales.queues.items()}
        )

    packets_per_s = _sampled_per_s(fluid.network, test_packets_per_s)
    is_tested = np.zeros(len(packets_per_s), bool)
    is_tested[list(test_packets_per_s)] = True
    late_packets = np.maximum(timescales.late_packets, 1 + packets_per_s * episodes_s(timescales))
    has_buffer = [any(timescales.queues[place].buffer_s < np.inf for place in own) for own in fluid.places]
    lost_packets = np.where(is_tested, late_packets, packets_per_s * largest("spell_s"))
    return replace(
        timescales,
        late_packets=late_packets,
        lost_packets=np.maximum(timescales.lost_packets, np.where(has_buffer, lost_packets, 0)),
        **{
            name: np.maximum(getattr(timescales, name), largest(name))
            for name in ("surplus_s", "burst_wait_s", "overloaded_share")
        },
    )


def unmet_in_cones(timescales: Timescales, duration_s: float) -> Unmet | None:
    """For each flow, return what the rare transfers of its cone can add to a sample of this length."""
    if not timescales.transfers:
        return None
    cones = Cones(timescales.fluid.network)
    return Unmet(*map(cones.largest_of_links, timescales.transfers.elephants.unmet(duration_s)))


@dataclass(frozen=True)
class Blockers:
    """What light, bursty flows and the other queues of a cone's ports can do to each flow.

    They cannot make its queues grow. But their packets get in its way, and they may be busy only in rare,
    long spells that no run has met.
    """

    late_packets: Floats
    """How many of its packets such a spell lasts for."""
    settled: Flags
    blocking_s: Floats
    """The most that they add to its latency. Among other queues, only lower priorities have a limit."""
    buffers_s: Floats
    """The work that the smallest buffer of its path holds."""

    @classmethod
    def of(cls, plan: RunPlan, test_packets_per_s: Mapping[int, float]) -> "Blockers | None":
        """Return None if there are none."""
        timescales = plan.timescales
        network = timescales.fluid.network
        queue_counts = np.bincount([link for link, _ in timescales.queues], minlength=len(network.links))
        if queue_counts.max() <= 1 and not any(each.light_burst_s for each in timescales.queues.values()):
            return None
        lengths_s = np.zeros(len(network.links))
        packet_s = np.zeros(len(network.links))
        for (link, _), times in timescales.queues.items():
            lengths_s[link] = max(lengths_s[link], times.spell_s + times.memory_s, times.light_burst_s)
            if times.light_burst_s:
                packet_s[link] = max(packet_s[link], times.service_s)
            if queue_counts[link] > 1:
                has_priorities = network.links[link].scheduling.has_priorities
                packet_s[link] = max(packet_s[link], times.service_s if has_priorities else np.inf)
        cones = Cones(network)
        # What arrives while one packet blocks a port takes that time over the spare share to clear.
        spares = [min(timescales.queues[place].spare for place in own) for own in timescales.fluid.places]
        hops = np.array([flow.hops for flow in network.flows])
        blocking_s = hops * cones.largest_of_links(packet_s) / np.maximum(spares, 1e-9)
        if network.has_gates:  # a packet in the way can cost a window at any later gate
            blocking_s[cones.behind_gates() & (blocking_s > 0)] = np.inf
        spell_packets = _sampled_per_s(network, test_packets_per_s) * cones.largest_of_links(lengths_s)
        buffers_s = [
            min(timescales.queues[place].buffer_s for place in own) for own in timescales.fluid.places
        ]
        unsettled = np.flatnonzero(~plan.settled & ~plan.lacks_phases)
        is_clear = ~cones.hold_any(link for flow in unsettled for link in network.routes[flow])
        return cls(1 + spell_packets, is_clear, blocking_s, np.array(buffers_s))
