"""The search: each stream takes the best free place, and those that find none push others out.

A stream weighs more each time that it finds no place, so the easy ones end up giving way.
"""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hopcast.schedule.placement.gate_lists import streams_to_clear
from hopcast.schedule.placement.offsets import in_the_way
from hopcast.schedule.placement.ports import STREAM, Port
from hopcast.schedule.placement.streams import Stream
from hopcast.schedule.placement.timetable import Timetable
from hopcast.schedule.placement.timing import Fit
from hopcast.schedule.placement.untangling import untangled

# A few pushes often do, and leave the other traffic more room than untangling does.
_BRIEF_PATIENCE = 10
_ROUNDS = 2
_STEPS_PER_PUSH = 100
_KEPT_WEIGHT = 30.0
_STATED_WEIGHT = 1e6
_PROGRESS_EVERY_S = 1.0


def _bits_on_links(stream: Stream) -> int:
    return stream.flows[0].largest_bits * len({index for route in stream.routes for index in route})


@dataclass
class Search:
    timetable: Timetable
    streams: Sequence[Stream]
    """By number."""
    offsets_ps: Mapping[Stream, int]
    """Those that are stated."""
    kept: Mapping[Stream, Fit]
    """The places that streams have before a repair."""
    importance: Sequence[float]
    patience: int
    time_limit_s: float
    on_progress: Callable[[str], None]
    _started_s: float = field(default_factory=time.monotonic)
    _told_s: float = field(default_factory=time.monotonic)

    _most_placed: int = 0

    def __post_init__(self) -> None:
        self._ordered = sorted(self.streams, key=self._order)
        self._rng = np.random.default_rng(0)
        self._failures = np.zeros(len(self.streams))
        # The more of the links' time a stream takes, the harder it is to find it another place.
        sizes = np.sqrt([_bits_on_links(stream) / stream.period_ps for stream in self.streams])
        self._weights = sizes * self.importance
        self._weights /= self._weights.max(initial=1e-300)
        self._weights[[stream.number for stream in self.kept]] = _KEPT_WEIGHT
        self._weights[[stream.number for stream in self.offsets_ps]] = _STATED_WEIGHT

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() - self._started_s > self.time_limit_s

    def _goes_on(self) -> bool:
        """Tell of the progress now and then, and return whether time is left."""
        if time.monotonic() - self._told_s >= _PROGRESS_EVERY_S:
            self._told_s = time.monotonic()
            self.on_progress(
                f"placing {len(self.streams):,} streams; at best {self._most_placed:,} have a place"
            )
        return not self.is_out_of_time

    def _order(self, stream: Stream) -> tuple[bool, bool, int, int]:
        """Those with the least choice come first."""
        is_free = stream not in self.offsets_ps
        return stream not in self.kept, is_free, stream.period_ps, -_bits_on_links(stream)

    def _go_back(self, stream: Stream) -> bool:
        fit = self.kept.get(stream)
        return fit is not None and not len(in_the_way(fit)) and self.timetable.try_to_add(stream, fit)

    def _take_free_place(self, stream: Stream, may_hold: bool) -> bool:
        self._most_placed = max(self._most_placed, len(self.timetable.fits))
        if not self._goes_on():
            return False
        fits = self.timetable.free_fits(stream, self.offsets_ps.get(stream), may_hold)
        return self._go_back(stream) or any(self.timetable.try_to_add(stream, fit) for fit in fits)

    def _clear(self, ports: Sequence[Port], spared: Stream | None = None) -> list[Stream]:
        """Take light streams off each port until its gate list will do, and return them."""
        removed = []
        for port in ports:
            while not self.timetable.will_do(port):
                self.timetable.watched.add(port.index)
                weights = self._weights * (1 + self._failures)
                streams = [self.streams[number] for number in streams_to_clear(port)]
                removed.append(min(streams, key=lambda each: (each is spared, weights[each.number])))
                self.timetable.remove(removed[-1])
        return removed

    def _clear_all(self) -> list[Stream]:
        """A stream that leaves can shorten a cycle, and so change the list of a port that was cleared."""
        removed = []
        while more := self._clear(self.timetable.ports):
            removed += more
        return removed

    def _push_in(self, stream: Stream) -> list[Stream] | None:
        """Return the streams that lose their place to this one, or None if it has none even alone."""
        self._failures[stream.number] += 1
        weights = self._weights * (1 + self._failures) * self._rng.uniform(1, 1.5, len(self.streams))
        fit = self.timetable.cheapest_fit(stream, self.offsets_ps.get(stream), weights)
        if fit is None:
            return None
        pushed = [self.streams[number] for number in np.unique(in_the_way(fit)[:, STREAM]).tolist()]
        for other in pushed:
            self.timetable.remove(other)
        self.timetable.add(stream, fit)
        return pushed + self._clear(
            [port for port in fit.ports if port.index in self.timetable.watched], stream
        )

    def _score(self) -> tuple[int, float, int]:
        fits = self.timetable.fits
        importance = sum(self.importance[stream.number] for stream in self.streams if stream in fits)
        unmoved = sum(fits.get(stream) is fit for stream, fit in self.kept.items())
        return sum(stream in fits for stream in self.kept), importance, unmoved

    def _push(self, patience: int) -> None:
        """It ends with the best timetable that it has seen."""
        waiting = deque(stream for stream in self._ordered if stream not in self.timetable.fits)
        best = dict(self.timetable.fits)
        best_score = self._score()
        pushes = 0
        while waiting and pushes <= patience and not self.is_out_of_time:
            stream = waiting.popleft()
            if not self._take_free_place(stream, may_hold=True):
                pushes += 1
                waiting += self._push_in(stream) or []
            if not waiting:
                waiting += self._clear_all()
            if (score := self._score()) > best_score:
                if score[:2] > best_score[:2]:
                    pushes = 0
                best, best_score = dict(self.timetable.fits), score
        if waiting:
            self._restore(best)
            self._clear_all()

    def _restore(self, fits: Mapping[Stream, Fit]) -> None:
        for stream in list(self.timetable.fits):
            self.timetable.remove(stream)
        for stream, fit in fits.items():
            self.timetable.add(stream, fit)

    def _move_back(self) -> None:
        for stream, fit in self.kept.items():
            present = self.timetable.fits.get(stream)
            if present is not None and present is not fit:
                self.timetable.remove(stream)
                if not self._go_back(stream):
                    self.timetable.add(stream, present)

    def _start(self, streams: Sequence[Stream]) -> None:
        self._restore({})
        # Streams with a place keep it, before any other takes one.
        for stream in [stream for stream in streams if not self._go_back(stream)]:
            self._take_free_place(stream, may_hold=stream in self.offsets_ps)
        self._clear_all()

    def _untangle(self, patience: int) -> None:
        timetable = self.timetable
        fixed = set(timetable.fits)
        for stream in self.streams:
            if (
                stream not in self.offsets_ps
                and stream not in self.kept
                and (fit := timetable.plain_fit(stream))
            ):
                if stream in timetable.fits:
                    timetable.remove(stream)
                timetable.add(stream, fit)
                fixed.discard(stream)
        if len(fixed) < len(timetable.fits):
            steps = _STEPS_PER_PUSH * patience
            self._restore(untangled(timetable.fits, fixed, timetable.error_ps, steps, self._goes_on))
            self._clear_all()

    def run(self, can_all_fit: bool) -> None:
        """Place as many streams as it can. If they cannot all fit, the most important come first."""
        streams = self._ordered
        patience = self.patience
        if not can_all_fit:
            streams.sort(key=lambda stream: (stream not in self.kept, -self.importance[stream.number]))
            patience = 0
        ports = self.timetable.ports
        # Other traffic that would not fit beside the bare frames gets no room at their cost.
        loads = np.zeros(len(ports))
        for stream in streams if any(port.others.load for port in ports) else ():
            for hop in self.timetable.tree(stream, stream.routes).hops:
                loads[hop.port.index] += (hop.most_frame_ps + hop.port.gap_ps) / stream.period_ps
        for port, load in zip(ports, loads, strict=True):
            port.wanted_room = port.others.load if port.others.load < 1 - min(load, 0.5) else 0.0

        brief = min(patience, _BRIEF_PATIENCE)
        self._start(streams)
        self._improve(self._push, brief)
        self.timetable.packs = True
        # Pushes change paths and let frames wait, which gives the untangling a new start.
        for _ in range(_ROUNDS):
            self._improve(self._untangle, patience // _ROUNDS)
            self._improve(self._push, patience // _ROUNDS)
        if self.timetable.watched and len(self.timetable.fits) < len(streams):
            # A stream's deadline counts for more than the load of the other traffic.
            for port in ports:
                port.wanted_room = 0.0
            self._improve(self._push, brief)
        self._move_back()

    def _improve(self, method: Callable[[int], None], patience: int) -> None:
        """Try a method if streams lack a place, and keep its result if that is better."""
        if len(self.timetable.fits) < len(self.streams) and not self.is_out_of_time:
            before, score = dict(self.timetable.fits), self._score()
            method(patience)
            if self._score() <= score:
                self._restore(before)
