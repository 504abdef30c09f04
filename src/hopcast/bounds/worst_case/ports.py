"""One port's queues, with the traffic that reaches them and what is known of their worst cases."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hopcast.bounds.worst_case.arrivals import Arrivals, Shaped, Streams, Total
from hopcast.bounds.worst_case.curves import Line
from hopcast.bounds.worst_case.streams import Obstacle, Visit, gap_ps
from hopcast.network.link import Link
from hopcast.network.scheduling import Place


@dataclass
class QueueBound:
    visits: list[Visit] = field(default_factory=list)
    delay_ps: float = 0.0
    """From a packet's arrival to the end of its frame."""
    credit_ps: float = 0.0
    """The highest of its credit-based shaper."""
    obstacle: Obstacle | None = None
    """Why the delay is infinite."""

    @property
    def longest_ps(self) -> int:
        return max(visit.longest_ps for visit in self.visits)

    @property
    def shortest_ps(self) -> int:
        return min(visit.shortest_ps for visit in self.visits)


class Port:
    def __init__(self, link: Link, everyone: Mapping[int, "Port"], latency_ps: float) -> None:
        """`everyone` are all ports, by link. A packet may take up to `latency_ps` more to reach each."""
        self.link = link
        self.gap_ps = gap_ps(link.frames, link.rate_bps)
        self.queues: dict[int, QueueBound] = {}
        """Those that carry traffic."""
        self._everyone = everyone
        self._latency_ps = latency_ps

    def slope(self, queue: int) -> float:
        """The idle slope as a share of the link, or 0 if the queue has no shaper."""
        is_shaped = self.link.idle_slopes_bps and self.link.idle_slopes_bps[queue]
        return self.link.most_share(queue) if is_shaped else 0.0

    def arrivals(self, queues: Iterable[int], later_ps: float = 0.0) -> Arrivals:
        """Of these queues together, or what leaves them if none holds a packet for longer than `later_ps`."""
        starting = []
        by_link: dict[int, list[Visit]] = defaultdict(list)
        for visit in (visit for queue in queues for visit in self.queues[queue].visits):
            if visit.before:
                by_link[visit.before.place[0]].append(visit)
            else:
                starting.append(visit)
        parts = [self._over_link(link, visits, later_ps) for link, visits in by_link.items()]
        if starting:
            parts.append(Streams(starting, later_ps))
        return Total(parts)

    def _over_link(self, link: int, visits: list[Visit], later_ps: float) -> Arrivals:
        """After a first packet, no more can arrive than the link before sends, or its shapers let through."""
        feeder = self._everyone[link]
        spread_ps = later_ps + self._latency_ps
        traffic: Arrivals = Streams(visits, later_ps)
        if any(feeder.link.idle_slopes_bps):
            by_queue: dict[Place, list[Visit]] = defaultdict(list)
            for visit in visits:
                assert visit.before
                by_queue[visit.before.place].append(visit)
            parts: list[Arrivals] = []
            for (_, queue), own in by_queue.items():
                parts.append(Streams(own, later_ps))
                shaper = feeder.queues[queue]
                if feeder.slope(queue) and shaper.credit_ps < math.inf:
                    output = Line(shaper.credit_ps + shaper.longest_ps, feeder.slope(queue))
                    stretch = max(visit.stretch for visit in own)
                    parts[-1] = Shaped(parts[-1], Line(stretch * output.at(spread_ps), stretch * output.rate))
            traffic = Total(parts)
        stretch = max(visit.stretch for visit in visits)
        first_ps = max(visit.longest_ps for visit in visits)
        return Shaped(traffic, Line(first_ps + stretch * spread_ps, stretch))

    def backlog(self, queue: int) -> tuple[float, float]:
        """The most packets and bits that a queue holds, with the packet being sent.

        They have all arrived within its delay, and will all have been sent within it.
        """
        own = self.queues[queue]
        held_ps = own.delay_ps + self.gap_ps
        if held_ps == math.inf:
            return math.inf, math.inf
        waiting_ps = held_ps
        if self.slope(queue):
            waiting_ps = min(held_ps, own.credit_ps + own.longest_ps + self.slope(queue) * held_ps)
        bits_per_ps = max(
            bits / time_ps
            for visit in own.visits
            for bits, time_ps in zip(visit.stream.sizes_bits, visit.packets_ps, strict=True)
        )
        largest_bits = max(visit.stream.sizes_bits[-1] for visit in own.visits)
        packets = min(
            sum(visit.most_packets(held_ps) for visit in own.visits), waiting_ps // own.shortest_ps + 1
        )
        bits = min(
            sum(visit.most_bits(held_ps) for visit in own.visits), waiting_ps * bits_per_ps + largest_bits
        )
        return packets, math.floor(min(bits, packets * largest_bits) * (1 + 1e-12))
