"""Each flow's longest and shortest latency on its one path. It is quick, and needs no table."""

import math

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.units import PS_PER_S
from hopcast.bounds.worst_case.fixed_point import Analysis
from hopcast.bounds.worst_case.ports import QueueBound
from hopcast.bounds.worst_case.streams import ROUNDING_S, Obstacle, Visit
from hopcast.bounds.worst_case.timed.hyperperiods import keeps_time
from hopcast.bounds.worst_case.timed.queue_frames import FrameTimes
from hopcast.network.model import Network
from hopcast.network.scheduling import CODEL_TARGET_S, Place

# A frame may wait this long for one whose end it meets, since the simulator parts simultaneous releases.
_TIES_PS = 2000


class WorstCase:
    """It leaves out the wait in a flow's own shaper, and does not check that all keys are covered."""

    def __init__(self, network: Network, node_latency_s: float = 0.0) -> None:
        self._network = network
        self._node_latency_s = node_latency_s
        analysis = Analysis(network, node_latency_s)
        self.ports = analysis.ports
        self._visits = [stream.visits for stream in analysis.streams[: len(network.flows)]]
        self._pooling = {node.name for node in network.nodes if node.shared_buffer_bits}
        self._backlogs: dict[Place, tuple[float, float]] = {}
        lasts = [visits[-1] for visits in self._visits]
        self._ages_ps = {last: analysis.phases.ages_ps(last) for last in lasts if last in analysis.phases}
        for frames in {self._queue(last).frames for last in lasts}:
            if frames:
                self._ages_ps |= zip(frames.visits, zip(*frames.ages_ps(), strict=True), strict=True)
        both_s = np.array([self._latencies_s(flow) for flow in range(len(network.flows))]).reshape(-1, 2)
        self.shortest_s: Floats = both_s[:, 0]
        self.longest_s: Floats = both_s[:, 1]
        """It is infinite for a flow that has an `obstacle`."""

    def _queue(self, visit: Visit) -> QueueBound:
        return self.ports[visit.place[0]].queues[visit.place[1]]

    def _latencies_s(self, flow: int) -> tuple[float, float]:
        network = self._network
        visits = self._visits[flow]
        path = network.flows[flow].path
        rounding_s = ROUNDING_S * len(path)
        ports = [self.ports[visit.place[0]] for visit in visits]
        if visits[-1] in self._ages_ps:
            youngest_ps, oldest_ps = self._ages_ps[visits[-1]]
            after_s = ports[-1].link.delay_s + network.node_delays_s[path[-1]] - ports[-1].gap_ps / PS_PER_S
            return youngest_ps / PS_PER_S + after_s - rounding_s, oldest_ps / PS_PER_S + after_s + rounding_s
        least_s = sum(
            (visit.shortest_ps - port.gap_ps) / PS_PER_S + port.link.delay_s
            for visit, port in zip(visits, ports, strict=True)
        )
        least_s += sum(network.node_delays_s[node] for node in path)
        return least_s - rounding_s, sum(self.hops_s(flow)) + network.node_delays_s[path[-1]] + rounding_s

    def hops_s(self, flow: int) -> list[float]:
        """Return the most that each hop can cost. Under gates or offsets, no frame may meet all of that."""
        hops_s = []
        for visit in self._visits[flow]:
            link = self.ports[visit.place[0]].link
            node_s = self._network.node_delays_s[link.source] + self._node_latency_s
            hops_s.append(node_s + visit.delay_ps / PS_PER_S + link.delay_s)
        return hops_s

    def obstacle(self, flow: int) -> Obstacle | None:
        if self.longest_s[flow] < math.inf:
            return None
        return next(filter(None, (self._queue(visit).obstacle for visit in self._visits[flow])))

    @property
    def queue_delays_s(self) -> dict[Place, float]:
        """From a packet's arrival to the end of its frame."""
        return {
            (link, queue): own.delay_ps / PS_PER_S
            for link, port in sorted(self.ports.items())
            for queue, own in sorted(port.queues.items())
        }

    def backlog(self, place: Place) -> tuple[float, float]:
        """Return the most packets and bits that a queue holds."""
        if place not in self._backlogs:
            self._backlogs[place] = self.ports[place[0]].backlog(place[1])
        return self._backlogs[place]

    def may_overflow(self, place: Place) -> bool:
        """At a node with a shared buffer, the other ports may leave a queue no room."""
        link = self.ports[place[0]].link
        buffer = link.queues[place[1]]
        if link.source in self._pooling or buffer.unlimited:
            return link.source in self._pooling
        packets, bits = self.backlog(place)
        return packets > (buffer.buffer_packets or math.inf) or bits > (buffer.buffer_bits or math.inf)

    def may_lose(self, flow: int) -> str | None:
        """Return where and why the flow can lose a packet, if it can."""
        return next(filter(None, (self._loss_at(visit) for visit in self._visits[flow])), None)

    def _loss_at(self, visit: Visit) -> str | None:
        link = self.ports[visit.place[0]].link
        if link.loss:
            return f"link {link.name} loses packets at random"
        if self.may_overflow(visit.place):
            packets, bits = self.backlog(visit.place)
            if packets == math.inf:
                return f"the buffer of link {link.name} may overflow"
            in_packets = link.queues[visit.place[1]].buffer_packets
            needed = f"{packets:,.0f} packets" if in_packets else f"{math.ceil(bits / 8):,} B"
            return f"the buffer of link {link.name} may overflow, and {needed} would not"
        if link.scheduler == "fq-codel" and self._queue(visit).delay_ps / PS_PER_S >= CODEL_TARGET_S:
            return f"the wait at link {link.name} may be long enough for CoDel to drop a packet"
        return None

    @property
    def never_waits(self) -> bool:
        """Whether offsets keep each frame out of the way of all others, so that no analysis can do better."""
        return all(
            visit.is_timed and visit.delay_ps <= visit.longest_ps + _TIES_PS
            for visits in self._visits
            for visit in visits
        )

    def has_unused_offset(self, flow: int) -> bool:
        """Return whether it keeps time, but has too long a hyperperiod with the flows that it may meet."""
        return keeps_time(self._network.flows[flow]) and not self._visits[flow][0].is_timed

    def frames(self, flow: int, hop: int) -> FrameTimes | None:
        """Return the times of a timed flow's frames at one of its ports."""
        visit = self._visits[flow][hop]
        frames = self._queue(visit).frames
        return frames.times_of(visit) if frames and visit.is_timed else None
