"""The slots of one frame along its tree, and the latencies that follow from them."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.schedule.placement.ports import PERIOD, Port
from hopcast.schedule.placement.streams import Hop, Stream, Tree


class Slot(NamedTuple):
    """The times that one frame can take at one port, whichever clocks are late."""

    enters_ps: int
    """From here it has its queue to itself."""
    opens_ps: int
    """The start of its window, on the port's clock. A frame is held if that is after `enters_ps`."""
    starts_ps: int
    """Its sending starts no earlier."""
    ends_ps: int
    """The gap after it ends no later."""
    wait_ps: int
    """How long it waits if it comes as early as it can."""
    is_delayed: bool
    """Whether it can have waited here or before."""


class Fit(NamedTuple):
    """A stream's place."""

    tree: Tree
    offset_ps: int
    slots: Ints
    """Rows for the ports' tables: for each frame until the pattern repeats, one for each hop."""

    @property
    def period_ps(self) -> int:
        return int(self.slots[0, PERIOD])

    @property
    def ports(self) -> list[Port]:
        """For each row."""
        return [hop.port for hop in self.tree.hops] * (len(self.slots) // len(self.tree.hops))


def fit_of(stream: Stream, tree: Tree, offset_ps: int, frames: Sequence[Sequence[Slot]]) -> Fit:
    period_ps = stream.period_ps * len(frames)
    rows = [
        (stream.number, hop.port.index, hop.queue, period_ps, *slot[:4])
        for slots in frames
        for hop, slot in zip(tree.hops, slots, strict=True)
    ]
    return Fit(tree, offset_ps, np.array(rows, np.int64))


def _under_stated_gates(
    hop: Hop, is_first: bool, early_ps: int, late_ps: int, error_ps: int
) -> tuple[int, int] | None:
    """Return the earliest and the latest start of a frame that arrives between these times."""
    gates = hop.port.stated_gates(hop.queue)
    # A frame that waits for a late clock leaves later by as much.
    first_ps = gates.first_start(early_ps if is_first else early_ps - error_ps, hop.least_frame_ps)
    arrivals_ps = [late_ps - error_ps] if is_first else [late_ps - error_ps, late_ps]
    lasts_ps = [gates.last_start(time_ps, hop.most_frame_ps) for time_ps in arrivals_ps]
    if first_ps is None or None in lasts_ps:
        return None
    last_ps = late_ps if lasts_ps == arrivals_ps else max(each or 0 for each in lasts_ps) + error_ps
    return max(early_ps, first_ps), last_ps


def walk(
    tree: Tree,
    sent_ps: int,
    error_ps: int,
    holds: Mapping[int, int],
    aligned: Collection[int] = (),
    follows_gates: bool = False,
) -> list[Slot] | None:
    """Return a slot for each hop, or None if a stated gate list never lets the frame pass for sure.

    `holds` has, by hop, the time before which the frame's gate stays closed. At the `aligned` hops it stays
    closed until the latest arrival, so that all sizes leave together. With `follows_gates` every gate list
    counts as stated.
    """
    slots: list[Slot] = []
    for number, (hop, before) in enumerate(zip(tree.hops, tree.parents, strict=True)):
        port = hop.port
        early_ps = sent_ps + hop.least_delay_ps
        late_ps = sent_ps + error_ps + hop.most_delay_ps
        is_delayed = False
        if before >= 0:
            parent = tree.hops[before]
            early_ps = slots[before].starts_ps + parent.least_frame_ps + hop.least_delay_ps
            late_ps = slots[before].ends_ps - parent.port.gap_ps + hop.most_delay_ps
            is_delayed = slots[before].is_delayed
        # A held frame starts up to this much after its window: by a late clock, and by another frame's gap.
        lead_ps = error_ps + port.gap_ps
        first_ps, last_ps = early_ps, late_ps
        if port.is_stated or (follows_gates and port.link.gates):
            starts_ps = _under_stated_gates(hop, before < 0, early_ps, late_ps, error_ps)
            if starts_ps is None:
                return None
            first_ps, last_ps = starts_ps
        else:
            opens_ps = max(holds.get(number, early_ps), late_ps - lead_ps if number in aligned else early_ps)
            if opens_ps > early_ps:
                first_ps, last_ps = opens_ps, max(late_ps, opens_ps + lead_ps)
        ends_ps = last_ps + hop.most_frame_ps + port.gap_ps
        # On a late clock the frame comes earlier, but not at its sender.
        local_ps = early_ps - error_ps if before >= 0 else early_ps
        if first_ps == early_ps:
            enters_ps, opens_ps = early_ps, local_ps - port.gap_ps
        elif port.takes_gates:
            enters_ps, opens_ps = min(early_ps - error_ps, first_ps - port.shortest_entry_ps), first_ps
        else:
            enters_ps, opens_ps = early_ps - error_ps, first_ps
        is_delayed = is_delayed or first_ps > early_ps or last_ps > late_ps
        slots.append(Slot(enters_ps, opens_ps, first_ps, ends_ps, first_ps - early_ps, is_delayed))
    return slots


# The simulator sends up to 1 ns early, and the bounds round outwards.
_MARGIN_PS = 3000


def excess_ps(tree: Tree, frames: Sequence[Sequence[Slot]], sent_ps: Sequence[int], error_ps: int) -> float:
    """Return by how much these frames exceed a deadline or a variation, or 0 if they keep them all."""
    excess: float = 0
    for receiver in tree.receivers:
        hop = tree.hops[receiver.hop]
        least = []
        most = []
        for slots, time_ps in zip(frames, sent_ps, strict=True):
            slot = slots[receiver.hop]
            if slot.is_delayed:
                first_ps = slot.starts_ps + hop.least_frame_ps + receiver.delay_ps - time_ps - error_ps
                least.append(max(first_ps - _MARGIN_PS, receiver.least_idle_ps))
                most.append(slot.ends_ps - hop.port.gap_ps + receiver.delay_ps - time_ps + _MARGIN_PS)
            else:
                least.append(receiver.least_idle_ps)
                most.append(receiver.most_idle_ps)
        excess = max(excess, max(most) - receiver.deadline_ps, max(most) - min(least) - receiver.variation_ps)
    return excess
