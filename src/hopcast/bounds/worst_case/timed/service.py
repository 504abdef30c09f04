"""What the frames of a timed queue have to wait for at their port, on its own clock and in true time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.worst_case.gates.port_slots import slots_of, ways_to_count, window_blockers
from hopcast.bounds.worst_case.gates.queue_traffic import output_of
from hopcast.bounds.worst_case.gates.slots import Blocker, Slots, narrowed
from hopcast.bounds.worst_case.repeating import Spans
from hopcast.bounds.worst_case.timed.busy_periods import NoEndError, TimedQueue
from hopcast.bounds.worst_case.timed.higher_traffic import HigherTraffic
from hopcast.bounds.worst_case.timed.queue_frames import Ends, QueueFrames
from hopcast.network.scheduling import TOLERANCE


def _timed_frames(
    queues: Sequence[QueueFrames], windows: Spans | None, is_local: bool
) -> tuple[Floats, Floats, Floats] | None:
    """Return the frames of these higher queues that can be in the way within the `windows`."""
    if not queues:
        return None
    starts_ps, ends_ps = np.concatenate([frames.on_link_ps(is_local) for frames in queues], axis=1)
    amounts_ps = np.concatenate([frames.longest_ps for frames in queues])
    if windows is not None:
        amounts_ps = np.minimum(amounts_ps, windows.within_ps(ends_ps) - windows.within_ps(starts_ps))
    matters = amounts_ps > 0
    return (starts_ps[matters], ends_ps[matters], amounts_ps[matters]) if matters.any() else None


def _blockers(frames: QueueFrames, timed: Mapping[int, QueueFrames], is_local: bool) -> list[Blocker]:
    port = frames.port
    error_ps = 0.0 if is_local else frames.error_ps
    lower = [number for number in port.queues if number > frames.queue]
    blockers = window_blockers(port, [number for number in lower if number not in timed], error_ps)
    for number in lower:
        if number in timed and port.blocks_by_times(number, frames.queue):
            on_link = Spans.of_any(*timed[number].on_link_ps(is_local), frames.hyperperiod_ps)
            for blocker in window_blockers(port, [number], error_ps):
                blockers.append(Blocker(blocker.longest_ps, (*blocker.times, on_link)))
    return blockers


def _may_carry(slots: Slots | None, load: float) -> bool:
    if slots is None:
        return load <= 1 + TOLERANCE
    room_ps = (slots.ends.values_ps - slots.starts.values_ps).sum()
    return bool(load <= min(room_ps / slots.cycle_ps, 1.0) + TOLERANCE)


def _on_one_clock(frames: QueueFrames, is_local: bool) -> Iterator[Ends]:
    """Yield what each way to count finds. In true time a gate counts only when open on every clock."""
    port = frames.port
    queue = frames.queue
    error_ps = 0.0 if is_local else frames.error_ps
    windows = port.windows(queue)
    if windows is not None and not (windows := narrowed(windows, error_ps)):
        return
    timed = {
        number: other.frames
        for number, other in port.queues.items()
        if number != queue and other.frames and other.frames.are_known
    }
    blockers = _blockers(frames, timed, is_local)
    ahead = _timed_frames([each for number, each in timed.items() if number < queue], windows, is_local)
    untimed = [number for number in port.queues if number < queue and number not in timed]
    rivals = [number for number in port.open_with(queue) if number not in timed]
    limited = [number for number in rivals if output_of(port, number).line.rate < 1]
    # The queue's streams that are not timed count as if they had a higher class.
    own = port.queues[queue]
    others = [visit for visit in own.visits if not visit.is_timed]
    beside = [port.arrivals_at_any_phase(others, own.at_any_phase.delay_ps + port.gap_ps)] if others else []
    for counted in ways_to_count(port, queue, limited, rivals):
        slots = slots_of(port, queue, [number for number in untimed if number not in counted], error_ps)
        higher = HigherTraffic(
            ahead, frames.hyperperiod_ps, [*beside, *(output_of(port, each) for each in counted)]
        )
        lengths_ps: Floats | None = frames.longest_ps
        while lengths_ps is not None and _may_carry(
            slots, lengths_ps.sum() / frames.hyperperiod_ps + higher.rate
        ):
            analysis = TimedQueue(frames, is_local, lengths_ps, slots, blockers, higher)
            with suppress(NoEndError):
                yield (
                    analysis.shaped_ends(port.slope(queue), windows) if port.slope(queue) else analysis.ends()
                )
            lengths_ps = analysis.as_longest_ps() if analysis.spans_slots else None


def timed_ends(frames: QueueFrames) -> Sequence[Ends]:
    """Return all that follows from the frames' times. A queue of which nothing does is not tried again."""
    port = frames.port
    own = port.queues[frames.queue]
    found: list[Ends] = []
    if (
        frames.is_followed
        and (own.is_timed or own.at_any_phase.delay_ps < math.inf)
        and frames.arrivals_ps(is_local=False)[1].max() < math.inf
        and not port.is_blocked(frames.queue)
    ):
        if port.link.gates or frames.is_at_sender or not frames.error_ps:
            found += _on_one_clock(frames, is_local=True)
        if frames.error_ps and not any(ends.are_alone for ends in found):
            found += _on_one_clock(frames, is_local=False)
    frames.is_followed = bool(found)
    return found
