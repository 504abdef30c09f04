"""The slots that are taken, and the ways to find one more stream a place among them."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.model import Network
from hopcast.schedule.placement.gate_lists import gate_lists, needs_gates
from hopcast.schedule.placement.offsets import (
    cheapest_offset,
    free_offsets,
    in_the_way,
    overlaps,
    shifted,
)
from hopcast.schedule.placement.paths import Paths
from hopcast.schedule.placement.patterns import MOST_FRAMES, is_too_long
from hopcast.schedule.placement.ports import ENDS, ENTERS, OPENS, PERIOD, PORT, STARTS, STREAM, Port, ticks_up
from hopcast.schedule.placement.streams import Stream, Tree, Trees
from hopcast.schedule.placement.timing import Fit, excess_ps, fit_of, walk
from hopcast.schedule.placement.waiting import Waiting, frames_per_cycle

_OFFSETS_TRIED = 6


class Timetable:
    def __init__(self, network: Network, ports: list[Port], longest_closure_ps: int | None) -> None:
        self.ports = ports
        self.fits: dict[Stream, Fit] = {}
        self.error_ps = ticks_up(network.clock_error_s)
        self.watched: set[int] = set()
        """The ports at which each new stream is checked for leaving a gate list that will do."""
        self.packs = False
        """Whether streams take the earliest offset. That fits more in, and leaves longer closures."""
        self._frames: Counter[int] = Counter()
        """Those of all fits, by the time after which they repeat."""
        self._paths = Paths(network)
        self._longest_closure_ps = longest_closure_ps
        self.tree = Trees(ports, network.node_delays_s).of

    def add(self, stream: Stream, fit: Fit) -> None:
        self.fits[stream] = fit
        self._frames[fit.period_ps] += fit.period_ps // stream.period_ps
        for row, (port, share) in enumerate(zip(fit.ports, _shares(fit), strict=True)):
            port.slots = np.concatenate((port.slots, fit.slots[row : row + 1]))
            port.load += share

    def remove(self, stream: Stream) -> None:
        fit = self.fits.pop(stream)
        self._frames -= Counter({fit.period_ps: fit.period_ps // stream.period_ps})
        for port, share in zip(fit.ports, _shares(fit), strict=True):
            port.slots = port.slots[port.slots[:, STREAM] != stream.number]
            port.load -= share

    def will_do(self, port: Port) -> bool:
        """Return whether the port can hold a gate list for its slots that leaves the other traffic room."""
        return not needs_gates(port) or any(
            found.room > 0 and found.room >= port.wanted_room for found in gate_lists(port)
        )

    def try_to_add(self, stream: Stream, fit: Fit) -> bool:
        self.add(stream, fit)
        if all(self.will_do(hop.port) for hop in fit.tree.hops if hop.port.index in self.watched):
            return True
        self.remove(stream)
        return False

    def trees(self, stream: Stream) -> Iterator[Tree]:
        """Yield trees on which the stream could meet its deadlines, the preferred first."""
        seen = set()
        traffic_class = stream.flows[0].traffic_class
        for routes in self._paths.choices(stream, self.ports):
            if routes in seen:
                continue
            seen.add(routes)
            tree = self.tree(stream, routes)
            is_refused = any(hop.port.refusal(traffic_class) for hop in tree.hops)
            if tree.is_fast_enough and not is_refused and not self.too_long_cycle(stream, tree):
                yield tree

    def too_long_cycle(self, stream: Stream, tree: Tree) -> Port | None:
        """Return a port whose pattern would be past the limits with this stream."""
        period_ps = stream.period_ps * frames_per_cycle(stream, tree)
        if not is_too_long({**self._frames, stream.period_ps: self._frames[stream.period_ps] + 1}, period_ps):
            return None
        for hop in tree.hops:
            if is_too_long(Counter([stream.period_ps, *hop.port.slots[:, PERIOD].tolist()]), period_ps):
                return hop.port
        return None

    def _alignments(self, tree: Tree) -> Iterator[Collection[int]]:
        """Yield sets of hops at which frames of mixed sizes may wait for the largest, the preferred first.

        That shortens their windows, and on the last hop it takes most of the variation away.
        """
        if all(hop.most_frame_ps - hop.least_frame_ps <= 2 * hop.port.gap_ps + 2000 for hop in tree.hops):
            yield ()
            return
        able = {
            number
            for number, hop in enumerate(tree.hops)
            if tree.parents[number] >= 0 and hop.port.takes_gates
        }
        ports = [hop.port for hop in tree.hops]
        cheap = {n for n in able if ports[n].others.queues and ports[n].link.max_gate_entries is None}
        last = able & {receiver.hop for receiver in tree.receivers}
        yield from dict.fromkeys(map(frozenset, (cheap, (), cheap | last, last, able)))

    def _patterns(self, stream: Stream, tree: Tree) -> Iterator[Fit]:
        """Yield fits for offset 0 that any other offset only shifts, on a tree without stated ports."""
        for aligned in self._alignments(tree):
            slots = walk(tree, 0, self.error_ps, {}, aligned)
            if slots and not excess_ps(tree, [slots], [0], self.error_ps):
                fit = fit_of(stream, tree, 0, [slots])
                if keeps_apart(fit):
                    yield fit

    def _waiting(
        self, stream: Stream, tree: Tree, offset_ps: int | None, may_hold: bool, is_alone: bool = False
    ) -> Iterator[Fit]:
        for aligned in self._alignments(tree):
            waiting = Waiting(stream, tree, self.error_ps, aligned, may_hold, is_alone)
            fit = waiting.earliest(offset_ps or 0, is_fixed=offset_ps is not None)
            if fit and keeps_apart(fit):
                yield fit

    def free_fits(self, stream: Stream, offset_ps: int | None, may_hold: bool) -> Iterator[Fit]:
        """Yield places that overlap no slot, the preferred first. Only `may_hold` lets frames give way."""
        trees = []
        for tree in self.trees(stream):
            trees.append(tree)
            if tree.has_stated_ports or offset_ps is not None:
                yield from self._waiting(stream, tree, offset_ps, may_hold=False)
                continue
            for pattern in self._patterns(stream, tree):
                for free_ps in free_offsets(pattern, self._longest_closure_ps, self.packs)[:_OFFSETS_TRIED]:
                    yield shifted(pattern, free_ps)
        if may_hold:
            for tree in trees:
                yield from self._waiting(stream, tree, offset_ps, may_hold=True)

    def cheapest_fit(self, stream: Stream, offset_ps: int | None, weights: Floats) -> Fit | None:
        """Return the place with the least sum of the weights of the streams in its way.

        It is None if the stream has no place even alone.
        """
        fits: list[Fit] = []
        for tree in self.trees(stream):
            if tree.has_stated_ports or offset_ps is not None:
                fits += self._waiting(stream, tree, offset_ps, may_hold=False, is_alone=True)
                continue
            for pattern in self._patterns(stream, tree):
                fits.append(shifted(pattern, cheapest_offset(pattern, weights)))
        return min(fits, key=lambda fit: weights[np.unique(in_the_way(fit)[:, STREAM])].sum(), default=None)

    def plain_fit(self, stream: Stream) -> Fit | None:
        """Return a fit in which no frame gives way, though it may overlap others. A placed tree stays."""
        present = self.fits.get(stream)
        for tree in [present.tree] if present else self.trees(stream):
            for pattern in () if tree.has_stated_ports else self._patterns(stream, tree):
                return shifted(pattern, present.offset_ps if present else 0)
        return None

    def _fit_with(
        self, stream: Stream, tree: Tree, offset_ps: int, holds: Sequence[Mapping[int, int]]
    ) -> Fit | None:
        """Return the fit with these holds for each frame, counted from its sending, if it will do."""
        is_refused = any(hop.port.refusal(stream.flows[0].traffic_class) for hop in tree.hops)
        if is_refused or len(holds) % frames_per_cycle(stream, tree):
            return None
        sent_ps = [offset_ps + turn * stream.period_ps for turn in range(len(holds))]
        frames = []
        for time_ps, own in zip(sent_ps, holds, strict=True):
            slots = walk(tree, time_ps, self.error_ps, {hop: time_ps + after for hop, after in own.items()})
            if slots is None:
                return None
            frames.append(slots)
        fit = fit_of(stream, tree, offset_ps, frames)
        return fit if keeps_apart(fit) and not excess_ps(tree, frames, sent_ps, self.error_ps) else None

    def present_fit(self, stream: Stream) -> Fit | None:
        """Return the place that the stream's offset and the links' gate lists give it, if it will do."""
        tree = self.tree(stream, stream.routes)
        if stream.offset_ps is None or self.too_long_cycle(stream, tree):
            return None
        count = frames_per_cycle(stream, tree, follows_gates=True)
        if count > MOST_FRAMES:
            return None
        holds = []
        for time_ps in range(stream.offset_ps, stream.offset_ps + count * stream.period_ps, stream.period_ps):
            if (present := walk(tree, time_ps, self.error_ps, {}, follows_gates=True)) is None:
                return None
            holds.append({hop: slot.opens_ps - time_ps for hop, slot in enumerate(present) if slot.wait_ps})
        if all(each == holds[0] for each in holds):
            holds = holds[: frames_per_cycle(stream, tree)]
        return self._fit_with(stream, tree, stream.offset_ps, holds)

    def same_fit(self, stream: Stream, earlier: Fit) -> Fit | None:
        """Return the place that the stream had in another timetable of these links, if it will do."""
        tree = self.tree(stream, earlier.tree.routes)
        times_ps = earlier.slots[: len(tree.hops), [ENTERS, OPENS]] - earlier.offset_ps
        holds = {hop: opens for hop, (enters, opens) in enumerate(times_ps.tolist()) if opens > enters}
        return self._fit_with(stream, tree, earlier.offset_ps, [holds] * frames_per_cycle(stream, tree))


def _shares(fit: Fit) -> list[float]:
    shares: Floats = (fit.slots[:, ENDS] - fit.slots[:, STARTS]) / fit.slots[:, PERIOD]
    return shares.tolist()


def keeps_apart(fit: Fit) -> bool:
    """Return whether a stream's own slots overlap nowhere, also if its paths cross one link twice."""
    slots = fit.slots
    count = len(fit.tree.hops)
    enters_again = np.concatenate((slots[count:, ENTERS], slots[:count, ENTERS] + fit.period_ps))
    if (slots[:, ENDS] > enters_again).any():
        return False
    ports = slots[:count, PORT].tolist()
    if len(set(ports)) == count:
        return True
    for first, second in combinations(range(count), 2):
        if ports[first] == ports[second]:
            these, those = slots[first::count], slots[second::count]
            if len(overlaps(np.repeat(these, len(those), axis=0), np.tile(those, (len(these), 1)))):
                return False
    return True
