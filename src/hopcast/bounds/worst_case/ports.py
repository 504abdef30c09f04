"""One port's queues, with the traffic that reaches them and what is known of their worst cases."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from hopcast.bounds.worst_case.arrivals import Arrivals, Shaped, Streams, Total
from hopcast.bounds.worst_case.curves import Line
from hopcast.bounds.worst_case.repeating import Spans
from hopcast.bounds.worst_case.streams import Obstacle, Visit, gap_ps
from hopcast.network.link import Link
from hopcast.network.scheduling import Place

if TYPE_CHECKING:
    from hopcast.bounds.worst_case.timetable import QueueFrames


class Service(NamedTuple):
    delay_ps: float
    credit_ps: float = 0.0
    gain: float = 0.0
    """A packet's delay is so much less for each picosecond that it is longer than the queue's shortest."""


@dataclass
class QueueBound:
    visits: list[Visit] = field(default_factory=list)
    delay_ps: float = 0.0
    """From a packet's arrival to the end of its frame."""
    at_any_phase: Service = Service(0.0)  # noqa: RUF009 (frozen)
    """What holds whatever the streams' offsets are."""
    obstacle: Obstacle | None = None
    """Why the delay is infinite."""
    frames: "QueueFrames | None" = None
    """Those of its streams that a timetable follows."""
    kept: dict[str, Arrivals] = field(default_factory=dict)
    """What lower classes have asked of its traffic since that last changed."""

    @property
    def credit_ps(self) -> float:
        """The highest of its credit-based shaper."""
        return self.at_any_phase.credit_ps

    def delay_of(self, visit: Visit) -> float:
        """Return the delay of one of its streams at any phase."""
        return self.at_any_phase.delay_ps - self.at_any_phase.gain * (visit.shortest_ps - self.shortest_ps)

    @cached_property
    def longest_ps(self) -> int:
        return max(visit.longest_ps for visit in self.visits)

    @cached_property
    def shortest_ps(self) -> int:
        return min(visit.shortest_ps for visit in self.visits)


class Port:
    def __init__(self, link: Link, everyone: Mapping[int, "Port"], latency_ps: float) -> None:
        """`everyone` are all ports, by link. A packet may take up to `latency_ps` more to reach each."""
        self.link = link
        self.gap_ps = gap_ps(link.frames, link.rate_bps)
        self.queues: dict[int, QueueBound] = {}
        """Those that carry traffic."""
        self.kept: dict[object, Any] = {}
        """What follows from its gates and its frames' sizes alone."""
        self._everyone = everyone
        self._latency_ps = latency_ps
        self._slopes = [
            min(link.real_idle_slope_bps(queue) / link.rate_bps, 1.0)
            for queue in range(len(link.idle_slopes_bps))
        ]

    def slope(self, queue: int) -> float:
        """The idle slope while the gate is open, as a share of the link, or 0 if the queue has no shaper."""
        return self._slopes[queue] if self._slopes else 0.0

    def windows(self, queue: int) -> Spans | None:
        """Return None if its gate never closes. Queues that open and close together get the same object."""
        return self._windows[queue]

    @cached_property
    def _windows(self) -> dict[int, Spans | None]:
        found: dict[int, Spans | None] = dict.fromkeys(self.queues)
        known: dict[bytes, Spans] = {}
        for queue in self.queues if self.link.gates else ():
            shares = self.link.window_shares
            if not shares.never_closes(queue):
                starts_ps, ends_ps = shares.edges_ps[queue]
                spans = Spans(starts_ps.astype(float), ends_ps.astype(float), float(shares.cycle_ps))
                found[queue] = known.setdefault(starts_ps.tobytes() + ends_ps.tobytes(), spans)
        return found

    def is_blocked(self, queue: int) -> bool:
        """Return whether the queue has a frame that fits no window."""
        windows = self.windows(queue)
        frame_ps = self.queues[queue].longest_ps - self.gap_ps
        return windows is not None and not (windows.lengths_ps >= frame_ps).any()

    def open_with(self, queue: int) -> list[int]:
        """Return the higher queues that can be open at the same time."""
        higher = self.link.window_shares.overlapping[queue] if self.link.gates else range(queue)
        return [number for number in higher if number in self.queues]

    def is_open_throughout(self, other: int, queue: int) -> bool:
        """Return whether another queue is open whenever this one is."""
        theirs = self.windows(other)
        own = self.windows(queue)
        if theirs is None or theirs is own:
            return True
        return own is not None and bool(
            (theirs.last_end_ps(own.starts.values_ps) >= own.ends.values_ps).all()
        )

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
        if self.slope(queue) and own.credit_ps < math.inf:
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
        if own.frames and own.frames.is_whole_queue:
            most_packets, most_bits = own.frames.backlog()
            packets = min(packets, most_packets)
            bits = min(bits, most_bits)
        return packets, math.floor(min(bits, packets * largest_bits) * (1 + 1e-12))
