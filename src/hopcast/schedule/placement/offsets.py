"""The choice among all offsets at once, for a stream whose slots keep their distances from its offset."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.schedule.placement.intervals import folded, gaps, merged
from hopcast.schedule.placement.ports import ENDS, ENTERS, OPENS, PERIOD, QUEUE, STARTS, STREAM, TICK_PS
from hopcast.schedule.placement.timing import Fit

# A rough figure for a list of several periods.
_ENTRIES_PER_SLOT = 4
_MOST_GAPS_TRIED = 48
# Unless told otherwise, a closure lasts for so many of the other traffic's largest frames.
_CLOSURE_FRAMES = 8


def shifted(fit: Fit, offset_ps: int) -> Fit:
    slots = fit.slots.copy()
    slots[:, ENTERS:] += offset_ps - fit.offset_ps
    return Fit(fit.tree, offset_ps, slots)


@dataclass(frozen=True)
class Clashes:
    """The open intervals of shifts at which one of a stream's slots overlaps one that is taken."""

    starts: Ints
    ends: Ints
    rows: Ints
    """For each, the stream's slot."""
    streams: Ints
    """For each, the stream that it clashes with."""
    period_ps: int

    def by_stream(self) -> tuple[Ints, Ints, Ints]:
        """Return streams, starts and ends, with each stream's intervals at all ports merged."""
        stretch = 4 * self.period_ps
        bases = self.streams * stretch
        ends = np.minimum(self.ends, self.starts + self.period_ps + 1)
        starts, ends = merged(bases + self.starts, bases + ends, least_gap=0)
        streams = starts // stretch
        return streams, starts - streams * stretch, ends - streams * stretch


def least_covered(starts: Ints, lengths: Ints, weights: Floats, period: int, draw: float) -> int:
    """Return a time within the period at which the open intervals that cover it weigh least.

    It is an end of a best stretch, which leaves the rest in one piece. `draw`, from 0 to 1, picks it.
    """
    if not len(starts):
        return 0
    weights = weights * (lengths <= period)
    times = np.concatenate((starts + lengths, starts)) % period
    order = np.argsort(times, kind="stable")
    sums = np.cumsum(np.concatenate((-weights, weights))[order])
    best = np.flatnonzero(sums <= sums.min() + 1e-6)
    stretch, end = divmod(int(draw * 2 * len(best)), 2)
    return int(times[order[(best[stretch] + end) % len(order)]])


def _periods_on_short_lists(fit: Fit, own: Ints, taken: Ints, rows: Ints) -> Ints:
    """Return the periods with which taken slots count, so that a short list can have the shortest period.

    In such a list, a gate that holds one frame is closed in every cycle.
    """
    is_held = (own[:, OPENS] > own[:, ENTERS]) | (taken[:, OPENS] > taken[:, ENTERS])
    if not is_held.any():
        return taken[:, PERIOD]
    cycles = [
        port.slots[:, PERIOD].min() if port.link.max_gate_entries and len(port.slots) else 0
        for port in fit.ports
    ]
    return np.gcd(taken[:, PERIOD], np.where(is_held, np.array(cycles)[rows], 0))


def clashes_of(fit: Fit, minds_lists: bool = False) -> Clashes:
    """A held frame counts here as if it kept other queues from sending too."""
    tables = [port.slots for port in fit.ports]
    taken = np.concatenate(tables)
    rows = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    own = fit.slots[rows]
    begins = np.where(taken[:, QUEUE] == own[:, QUEUE], taken[:, ENTERS], taken[:, STARTS])
    period_ps = fit.period_ps
    periods = _periods_on_short_lists(fit, own, taken, rows) if minds_lists else taken[:, PERIOD]
    starts, ends, origins = folded(begins - own[:, ENDS], taken[:, ENDS] - own[:, ENTERS], periods, period_ps)
    return Clashes(starts, ends, rows[origins], taken[origins, STREAM], period_ps)


def _lost_room(shifts: Ints, clashes: Clashes, fit: Fit, longest_closure_ps: int | None) -> Floats:
    """Return for each shift an estimate of the time that the other traffic loses, over all ports.

    Before each closure it loses up to its largest frame, so a window costs least next to another. What a
    closure grows beyond the longest that is wanted counts as lost twice.
    """
    ports = [hop.port for hop in fit.tree.hops]
    period_ps = clashes.period_ps
    guards = np.array([port.others.largest_ps for port in ports])
    longest = guards * _CLOSURE_FRAMES if longest_closure_ps is None else longest_closure_ps
    # A list that is running out of entries cannot keep its closures short.
    is_short = [
        len(port.slots) * _ENTRIES_PER_SLOT >= (port.link.max_gate_entries or np.inf) for port in ports
    ]
    longest = np.where(is_short, 8 * period_ps, longest)
    lengths = fit.slots[:, ENDS] - fit.slots[:, OPENS]
    # Each hop gets a stretch of its own on one axis, with a period before and one after.
    bases = (np.arange(len(ports)) * 8 + 2) * period_ps
    turns = np.array([[-period_ps], [0], [period_ps]]) + bases[clashes.rows]
    starts, ends = merged(
        (clashes.starts + turns).ravel(),
        (clashes.ends + turns).ravel(),
        np.tile(np.minimum(guards - lengths, period_ps)[clashes.rows], 3),
    )
    far = np.iinfo(np.int64).max // 4
    starts = np.concatenate(([-far], starts, [far]))
    ends = np.concatenate(([-far], ends, [far]))
    places = shifts[:, None] + bases
    after = np.searchsorted(starts, places)
    left = np.clip(places - ends[after - 1], 0, guards)
    right = np.minimum(starts[after] - places, guards)
    is_inside = places < ends[after - 1]
    lost = np.where(is_inside, 0, left + right + lengths - np.minimum(left + right + lengths, guards))
    closures = ends - starts
    joined = np.where(left < guards, closures[after - 1], 0) + np.where(right < guards, closures[after], 0)
    too_long = np.where(is_inside, 0, np.maximum(joined - longest, 0))
    return np.asarray((lost + 2.0 * too_long) @ (guards > 0))


def _cuts_a_hold_short(shifts: Ints, fit: Fit) -> Flags:
    """Return for each shift whether the start of a gate list would leave an entry that is too short."""
    held = fit.slots[:, OPENS] > fit.slots[:, ENTERS]
    shortest = np.array([port.shortest_entry_ps for port in fit.ports])[held, None]
    times = shifts[:, None, None] + fit.slots[held][:, [ENTERS, OPENS]]
    return np.asarray(((times + shortest) % fit.period_ps < 2 * shortest).any(axis=(1, 2)))


def free_offsets(fit: Fit, longest_closure_ps: int | None, packs: bool) -> list[int]:
    """Return some offsets at which a fit for offset 0 overlaps no slot.

    The best for the other traffic comes first, or with `packs` the earliest.
    """
    clashes = clashes_of(fit, minds_lists=not packs)
    has_others = any(hop.port.others.queues for hop in fit.tree.hops)
    if not len(clashes.starts):
        # A window that starts with the list takes an entry less.
        return [max(-int(fit.slots[0, OPENS]), 0) if fit.ports[0].others.queues else 0]
    period_ps = clashes.period_ps
    firsts, lasts = gaps(clashes.starts, clashes.ends, period_ps, least_gap=0)
    if packs or not has_others or not len(firsts):
        shifts = np.concatenate((firsts, lasts)) % period_ps
    else:
        step = len(firsts) // _MOST_GAPS_TRIED + 1
        firsts, lasts = firsts[::step], lasts[::step]
        widest = np.argsort(firsts - lasts, kind="stable")
        middles = (firsts + (lasts - firsts) // (2 * TICK_PS) * TICK_PS)[widest]
        shifts = np.concatenate((firsts, middles, lasts)) % period_ps
        shifts = shifts[np.argsort(_lost_room(shifts, clashes, fit, longest_closure_ps), kind="stable")]
    if (fit.slots[:, OPENS] > fit.slots[:, ENTERS]).any():
        shifts = shifts[np.argsort(_cuts_a_hold_short(shifts, fit), kind="stable")]
    return shifts.tolist()


def cheapest_offset(fit: Fit, weights: Floats) -> int:
    """Return where a fit for offset 0 has the least sum of the weights of the streams in its way."""
    clashes = clashes_of(fit)
    streams, starts, ends = clashes.by_stream()
    return least_covered(starts, ends - starts, weights[streams], clashes.period_ps, draw=0)


def in_the_way(fit: Fit) -> Ints:
    """Return the rows of the tables' slots that overlap the fit's."""
    tables = [port.slots for port in fit.ports]
    taken = np.concatenate(tables)
    own = np.repeat(fit.slots, [len(table) for table in tables], axis=0)
    return taken[overlaps(own, taken)]


def overlaps(these: Ints, those: Ints) -> Ints:
    """Return the numbers of the rows at which two tables' slots would overlap, at one port."""
    is_same_queue = these[:, QUEUE] == those[:, QUEUE]
    this_begins = np.where(is_same_queue, these[:, ENTERS], these[:, STARTS])
    that_begins = np.where(is_same_queue, those[:, ENTERS], those[:, STARTS])
    steps = np.gcd(these[:, PERIOD], those[:, PERIOD])
    later = (that_begins - this_begins) % steps
    return np.flatnonzero(
        (later < these[:, ENDS] - this_begins) | (later + those[:, ENDS] - that_begins > steps)
    )
