"""The earliest place for a stream whose frames wait at gates: at stated ones, or to let other frames pass.

Each obstacle names a time before which the frame must not come. That delays the last gate before it, or else
the offset. Nothing ever moves back, so the first place without an obstacle is the earliest.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from hopcast.schedule.placement.intervals import Busy, folded
from hopcast.schedule.placement.ports import ENDS, ENTERS, PERIOD, QUEUE, STARTS, TICK_PS
from hopcast.schedule.placement.streams import Stream, Tree
from hopcast.schedule.placement.timing import Fit, Slot, excess_ps, fit_of, walk

_MOST_FRAMES_WALKED = 2000


def frames_per_cycle(stream: Stream, tree: Tree, follows_gates: bool = False) -> int:
    """Return after how many frames the stream meets the stated gate lists in the same way again."""
    ports = [(hop.port, hop.queue) for hop in tree.hops]
    cycles_ps = [
        port.stated_gates(queue).cycle_ps for port, queue in ports if port.is_stated or follows_gates
    ]
    return math.lcm(stream.period_ps, *cycles_ps) // stream.period_ps


@dataclass
class Waiting:
    stream: Stream
    tree: Tree
    error_ps: int
    aligned: Collection[int]
    may_hold: bool
    """Whether gates that the search writes may hold the frame."""
    is_alone: bool = False
    """Whether the slots that are taken do not count."""
    _holds: dict[int, int] = field(default_factory=dict)
    """Those of the first frame."""
    _busy: dict[int, tuple[Busy, Busy]] = field(default_factory=dict)

    def earliest(self, offset_ps: int, is_fixed: bool) -> Fit | None:
        """Return the first fit from this offset on."""
        period_ps = self.stream.period_ps
        count = frames_per_cycle(self.stream, self.tree)
        last_offset_ps = offset_ps if is_fixed else offset_ps + period_ps - 1
        for _ in range(max(_MOST_FRAMES_WALKED // count, 20)):
            sent_ps = range(offset_ps, offset_ps + count * period_ps, period_ps)
            frames = []
            later_ps: float | None = None
            for turn, time_ps in enumerate(sent_ps):
                holds = {hop: opens_ps + turn * period_ps for hop, opens_ps in self._holds.items()}
                if (slots := walk(self.tree, time_ps, self.error_ps, holds, self.aligned)) is None:
                    return None
                frames.append(slots)
                later_ps = self._too_long_ps(slots, time_ps) or self._evade(slots, turn, count, is_fixed)
                if later_ps is not None:
                    break
            else:
                later_ps = excess_ps(self.tree, frames, sent_ps, self.error_ps)
                if not later_ps:
                    return fit_of(self.stream, self.tree, offset_ps, frames)
                later_ps = max(later_ps, period_ps / _MOST_FRAMES_WALKED)
            offset_ps += math.ceil(later_ps / TICK_PS) * TICK_PS
            if offset_ps > last_offset_ps:
                break
        return None

    def _too_long_ps(self, slots: list[Slot], sent_ps: int) -> float:
        """Return how much later the frame must be sent, to wait less."""
        for receiver in self.tree.receivers:
            late_ps = slots[receiver.hop].ends_ps - self.tree.hops[receiver.hop].port.gap_ps
            late_ps += receiver.delay_ps - sent_ps
            if slots[receiver.hop].is_delayed and late_ps > receiver.deadline_ps:
                return late_ps - receiver.deadline_ps
        return 0

    def _evade(self, slots: list[Slot], turn: int, count: int, is_fixed: bool) -> int | None:
        """Get past the first obstacle. Return how much later the offset must be, or None if there is none."""
        period_ps = self.stream.period_ps
        for number, slot in enumerate(slots):
            in_queue, on_link = self._taken(number, count * period_ps)
            past_next_frame_ps = slot.ends_ps - slot.enters_ps - period_ps
            later_ps = max(in_queue.overlap(slot.enters_ps, slot.ends_ps), past_next_frame_ps)
            if later_ps:  # holding it here would not free the queue
                number = self.tree.parents[number]
            elif not (later_ps := on_link.overlap(slot.starts_ps, slot.ends_ps)):
                continue
            while number >= 0:
                parent = self.tree.parents[number]
                if self.may_hold and self.tree.hops[number].port.takes_gates and (parent >= 0 or is_fixed):
                    self._holds[number] = slots[number].starts_ps + later_ps - turn * period_ps
                    return 0
                later_ps += slots[number].wait_ps
                number = parent
            return later_ps
        return None

    def _taken(self, number: int, period_ps: int) -> tuple[Busy, Busy]:
        """Return when a hop's queue is taken, and when its link is taken by other queues."""
        if number not in self._busy:
            hop = self.tree.hops[number]
            slots = hop.port.slots[:0] if self.is_alone else hop.port.slots
            own = slots[:, QUEUE] == hop.queue
            least_gap_ps = hop.most_frame_ps + hop.port.gap_ps
            in_queue, on_link = (
                Busy(
                    *folded(rows[:, begins], rows[:, ENDS], rows[:, PERIOD], period_ps)[:2],
                    period_ps,
                    least_gap_ps,
                )
                for rows, begins in ((slots[own], ENTERS), (slots[~own], STARTS))
            )
            self._busy[number] = in_queue, on_link
        return self._busy[number]
