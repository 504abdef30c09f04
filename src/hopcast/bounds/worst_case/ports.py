"""One port's queues, with the traffic that reaches them and what is known of their worst cases."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hopcast.base.units import PS_PER_S
from hopcast.bounds.worst_case.arrivals import UNLIMITED, Arrivals, Least, Shaped, Streams, Total
from hopcast.bounds.worst_case.curves import Line
from hopcast.bounds.worst_case.gates.slots import widened
from hopcast.bounds.worst_case.repeating import Spans
from hopcast.bounds.worst_case.streams import Obstacle, Visit, gap_ps
from hopcast.bounds.worst_case.timed.arrivals import TimedArrivals
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import Place

if TYPE_CHECKING:
    from hopcast.bounds.worst_case.timed.queue_frames import QueueFrames


class Service(NamedTuple):
    delay_ps: float
    credit_ps: float = 0.0
    of_visits_ps: tuple[float, ...] = ()
    """The delay of each of the queue's streams, unless all have the same."""
    works_ps: tuple[float, ...] = ()
    """What the port may have to send during a frame's stay, where that is of use."""


NO_SERVICE = Service(math.inf, math.inf)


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
    def is_timed(self) -> bool:
        """Whether a timetable follows all of its frames."""
        return self.frames is not None and self.frames.is_whole_queue

    @property
    def credit_ps(self) -> float:
        """The highest of its credit-based shaper."""
        return self.at_any_phase.credit_ps

    @property
    def delays_at_any_phase_ps(self) -> Sequence[float]:
        """By visit."""
        return self.at_any_phase.of_visits_ps or [self.at_any_phase.delay_ps] * len(self.visits)

    @cached_property
    def longest_ps(self) -> int:
        return max(visit.longest_ps for visit in self.visits)

    @cached_property
    def shortest_ps(self) -> int:
        return min(visit.shortest_ps for visit in self.visits)


def _most_open(windows: Spans) -> Line:
    """Return a line above the part of any time that lies in the windows."""
    share = windows.total_ps / windows.period_ps
    ahead_ps = windows.lengths_ps.cumsum() - share * windows.ends.values_ps
    return Line(float(ahead_ps.max() - (ahead_ps - (1 - share) * windows.lengths_ps).min()), share)


class Port:
    def __init__(self, link: Link, everyone: Mapping[int, "Port"], latency_ps: float) -> None:
        """`everyone` are all ports, by link. A packet may take up to `latency_ps` more to reach each."""
        self.link = link
        self.gap_ps = gap_ps(link.frames, link.rate_bps)
        self.has_priorities = link.scheduling.has_priorities or bool(link.gates)
        """Whether a lower class can be in the way only with a frame that has started."""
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

    def by_credit(self, queue: int) -> Line | None:
        """Return the most that a queue's shaper lets it send within any open time, if that has a limit."""
        own = self.queues[queue]
        if not self.slope(queue) or own.credit_ps == math.inf:
            return None
        return Line(own.credit_ps + own.longest_ps, self.slope(queue))

    def rounded_up(self, delay_ps: float) -> float:
        """A share counts exact bits, while the simulator rounds each frame and each gap to a picosecond."""
        return delay_ps * (1 + 2 / min(each.shortest_ps for each in self.queues.values()))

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
        return (
            own is not None
            and len(theirs) > 0
            and bool((theirs.last_end_ps(own.starts.values_ps) >= own.ends.values_ps).all())
        )

    def blocks_by_times(self, lower: int, queue: int) -> bool:
        """Return whether a timed class can be in a queue's way when no untimed one can, or for longer."""
        own = self.queues[lower]
        return own.is_timed and not any(
            number > queue
            and not other.is_timed
            and other.longest_ps >= own.longest_ps
            and self.is_open_throughout(number, lower)
            for number, other in self.queues.items()
        )

    def arrivals(self, queues: Iterable[int], later_ps: float = 0.0) -> Arrivals:
        """Of these queues together, or what leaves them if none holds a packet for longer than `later_ps`."""
        owns = [self.queues[queue] for queue in queues]
        visits = [visit for own in owns for visit in own.visits]
        at_any_phase = self.arrivals_at_any_phase(visits, later_ps)
        timed = [own.frames for own in owns if own.frames]
        if sum(len(frames.visits) for frames in timed) < 2 or at_any_phase.line == UNLIMITED:
            return at_any_phase
        is_local = all(visit.before is None for frames in timed for visit in frames.visits)
        firsts_ps, lasts_ps = np.concatenate([frames.arrivals_ps(is_local) for frames in timed], axis=1)
        if lasts_ps.max() == math.inf:
            return at_any_phase
        lengths_ps = np.concatenate([frames.longest_ps for frames in timed])
        traffic: Arrivals = TimedArrivals(firsts_ps, lasts_ps + later_ps, lengths_ps, timed[0].hyperperiod_ps)
        if others := [visit for visit in visits if not visit.is_timed]:
            traffic = Total([traffic, self.arrivals_at_any_phase(others, later_ps)])
        return Least(at_any_phase, traffic)

    def arrivals_at_any_phase(self, visits: list[Visit], later_ps: float = 0.0) -> Arrivals:
        starting = []
        by_link: dict[int, list[Visit]] = defaultdict(list)
        for visit in visits:
            if visit.before:
                by_link[visit.before.place[0]].append(visit)
            else:
                starting.append(visit)
        parts = [self._over_link(link, visits, later_ps) for link, visits in by_link.items()]
        if starting:
            parts.append(Streams(starting, later_ps))
        return Total(parts)

    def _over_link(self, link: int, visits: list[Visit], later_ps: float) -> Arrivals:
        """After a first packet, no more can arrive than the link before sends, or its queues let through."""
        feeder = self._everyone[link]
        spread_ps = later_ps + self._latency_ps
        traffic: Arrivals = Streams(visits, later_ps)
        if feeder.link.gates or any(feeder.link.idle_slopes_bps):
            by_queue: dict[Place, list[Visit]] = defaultdict(list)
            for visit in visits:
                assert visit.before
                by_queue[visit.before.place].append(visit)
            parts: list[Arrivals] = []
            for (_, queue), own in by_queue.items():
                parts.append(Streams(own, later_ps))
                stretch = max(visit.stretch for visit in own)
                for output in feeder.output_limits(queue):
                    parts[-1] = Shaped(parts[-1], Line(stretch * output.at(spread_ps), stretch * output.rate))
            traffic = Total(parts)
        stretch = max(visit.stretch for visit in visits)
        first_ps = max(visit.longest_ps for visit in visits)
        return Shaped(traffic, Line(first_ps + stretch * spread_ps, stretch))

    def output_limits(self, queue: int) -> Iterator[Line]:
        """Yield what its shaper and its gate let a queue send, of frames that end within any time."""
        if shaper := self.by_credit(queue):
            yield shaper
        if windows := self.windows(queue):
            if ("open", windows) not in self.kept:
                self.kept["open", windows] = _most_open(widened(windows, self.gap_ps))
            most_open = self.kept["open", windows]
            open_ps = most_open.at(self.queues[queue].longest_ps)
            if shaper:
                yield Line(shaper.at(open_ps), shaper.rate * most_open.rate)
            else:
                yield Line(open_ps, most_open.rate)

    def backlog(self, queue: int) -> tuple[float, float]:
        """The most packets and bits that a queue holds, with the packet being sent.

        They have all arrived within its delay, and will all have been sent within it.
        """
        own = self.queues[queue]
        held_ps = own.delay_ps + self.gap_ps
        if held_ps == math.inf:
            return math.inf, math.inf
        waiting_ps = held_ps
        if shaper := self.by_credit(queue):
            waiting_ps = min(held_ps, shaper.at(held_ps))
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
        if own.frames and own.is_timed:
            most_packets, most_bits = own.frames.backlog()
            packets = min(packets, most_packets)
            bits = min(bits, most_bits)
        return packets, math.floor(min(bits, packets * largest_bits) * (1 + 1e-12))


def transit_ps(network: Network, ports: Mapping[int, Port], visit: Visit) -> int:
    """Return the time to this port from a frame's release, or from the end of its gap at the one before."""
    node_s = network.node_delays_s[ports[visit.place[0]].link.source]
    if visit.before is None:
        return round(node_s * PS_PER_S)
    feeder = ports[visit.before.place[0]]
    return round((feeder.link.delay_s + node_s) * PS_PER_S) - feeder.gap_ps
