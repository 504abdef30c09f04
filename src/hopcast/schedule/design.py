"""The best draft for one choice of gated streams."""

import math
from collections.abc import Collection
from dataclasses import replace

from hopcast.network.model import Network
from hopcast.schedule.classes import Classes, demoted
from hopcast.schedule.freedom import Freedom
from hopcast.schedule.offsets import next_to_stagger, staggered, taken_back
from hopcast.schedule.paths import in_trouble, rerouted
from hopcast.schedule.placement.place import Placement, Task, place
from hopcast.schedule.present import shaped_places
from hopcast.schedule.proofs import Proof, Prover
from hopcast.schedule.request import Setback
from hopcast.schedule.reservations import Reservations, against_slopes
from hopcast.schedule.slopes import bursty_places, lowered, tuned, widened
from hopcast.schedule.streams import (
    flow_names,
    flows_by_place,
    frame_s,
    stream_of,
    streams_named,
    with_flows,
)

_CLASS_ROUNDS = 8
# The choice of classes ends after so many rounds without a gain.
_CLASS_MISSES = 2
_PATH_ROUNDS = 2
_LONG_CLOSURE_S = 1.0
# One placement may take this share of the time that is left.
_PLACING_SHARE = 0.5
# A placement ends after so many pushes without a gain.
_PUSHES_PER_STREAM = 10
_MOST_PUSHES = 1000


class Design:
    """It starts from priorities alone. Each step keeps a change only if that brings the deadlines closer."""

    def __init__(self, network: Network, freedom: Freedom, gated: Collection[str], prover: Prover) -> None:
        self._given = network
        self._freedom = freedom
        self._prover = prover
        self._longest_closure_s: float | None = None
        self._more_shaped = set(shaped_places(network))
        """The queues that have shapers, beside those of the shaped classes."""
        self.gated = frozenset(gated)
        self.setbacks: list[Setback] = []
        """Why streams have no windows. Some of those may be proved all the same, in another class."""
        placement = None
        while True:
            self._classes = Classes(network, freedom, self.gated)
            self._levels = self._classes.first_levels(network)
            placement = self._placed(self._classes.applied(network, self._levels), None, placement)
            refused = against_slopes(placement.network, freedom.kept_slopes, self.gated)
            self.setbacks += refused
            self.setbacks += (each for each in placement.setbacks if each.streams[0] in placement.unplaced)
            left_out = streams_named(network, placement.unplaced) & freedom.classes
            left_out |= streams_named(network, {name for each in refused for name in each.streams})
            if not left_out:
                break
            self.gated -= left_out
        self._unplaced = placement.unplaced
        """The flows that must stay in a gated class, but have no windows."""
        self.proof = self._bounded(placement.network, "bounding a first draft")

    def _placed(
        self, network: Network, longest_closure_s: float | None, earlier: Placement | None = None
    ) -> Placement:
        if not self.gated:
            return Placement(network, (), ())
        task = Task(
            network,
            flow_names(network, self.gated),
            is_repair=self._freedom.is_repair,
            displaced=flow_names(network, self.gated & (self._freedom.displaced or set())),
            longest_closure_s=longest_closure_s,
            importance={flow.name: self._prover.worth(flow.name) for flow in network.flows},
            interrupted=earlier.interrupted if earlier else {},
            patience=min(_PUSHES_PER_STREAM * len(self.gated), _MOST_PUSHES),
            time_limit_s=_PLACING_SHARE * self._prover.left_s,
            on_progress=self._prover.report,
        )
        return place(task)

    def _reservations(self, network: Network) -> Reservations:
        shaped = set(self._more_shaped)
        if classes := self._freedom.shaped_classes:
            for own, flows in flows_by_place(network).items():
                if any(flow.traffic_class in classes for flow in flows):
                    shaped.add(own)
        shaped = {(link, queue) for link, queue in shaped if network.links[link].scheduler == "sp"}
        return Reservations(network, shaped - self._freedom.kept_slopes)

    def _bounded(self, network: Network, doing: str) -> Proof:
        return self._prover.prove(self._reservations(network).mended(), doing)

    def _tuned(self, proof: Proof, is_brief: bool = True) -> Proof:
        return tuned(proof, self._reservations(proof.network), self._prover, is_brief)

    def _keeps(self, proof: Proof) -> bool:
        """Take a draft if it is closer than the best one, and return whether it was."""
        self.proof = self._prover.closer(self.proof, proof)
        return self.proof is proof

    def _try_placed(self, network: Network, longest_closure_s: float | None, doing: str) -> None:
        """Place a draft's gated streams anew, and take the result if it is closer."""
        given = self._given
        flows = {
            index: replace(given.flows[index], traffic_class=flow.traffic_class)
            for index, flow in enumerate(network.flows)
            if stream_of(flow) in self.gated
        }
        links = (replace(link, gates=own.gates) for link, own in zip(network.links, given.links, strict=True))
        placement = self._placed(with_flows(replace(network, links=tuple(links)), flows), longest_closure_s)
        placed = placement.network
        if len(placement.unplaced) > len(self._unplaced) or placed == self.proof.network:
            return
        if against_slopes(placed, self._freedom.kept_slopes, self.gated):
            return
        if not self._keeps(self._bounded(placed, doing)):
            return
        self._unplaced = placement.unplaced
        self._longest_closure_s = longest_closure_s

    @property
    def with_windows(self) -> frozenset[str]:
        """The names of the flows that have a place."""
        return flow_names(self._given, self.gated).difference(self._unplaced)

    def improve(self) -> None:
        if not self._freedom.is_repair:  # a repair has just chosen the paths that it may
            self._choose_paths()
        elif self._outdated and self._prover.goes_on(self.proof):
            self._keeps(self._with_offsets(self.proof, self._outdated))
        self._choose_classes()
        self.proof = self._tuned(self.proof)
        self._add_shapers()

    def finish(self) -> None:
        """Take the means that cost the search or the user most."""
        if not self._freedom.is_repair:
            self._choose_closures()
        self._move_single_classes()
        self._stagger()
        self.proof = self._tuned(self.proof, is_brief=False)

    def _other_closures_s(self) -> list[float]:
        """Return other aims for how long the gates close at a stretch, if those could help the other traffic.

        Short closures shorten its waits. Long ones need fewer windows, whose ends it cannot use.
        """
        network = self.proof.network
        frames_s = [
            frame_s(network.links[link], network.flows[index])
            for index in self._prover.open_flows(self.proof)
            for link in network.routes[index]
            if network.links[link].gates and stream_of(network.flows[index]) not in self.gated
        ]
        shorter_s = [2 * max(frames_s), 0.0] if frames_s else []
        return [*shorter_s, _LONG_CLOSURE_S] if self.proof.overloads else shorter_s

    def _choose_closures(self) -> None:
        for closure_s in self._other_closures_s() if self.gated else ():
            if self._prover.can_gain(self.proof):
                self._try_placed(self.proof.network, closure_s, "choosing the gates' closures")
        if self._longest_closure_s is not None:
            self.improve()

    def _choose_classes(self) -> None:
        proof = self.proof
        levels = self._levels
        tried = [levels]
        misses = 0
        for _ in range(_CLASS_ROUNDS):
            levels = self._classes.next_levels(proof, levels)
            if levels in tried or misses == _CLASS_MISSES or not self._prover.goes_on(self.proof):
                return
            tried.append(levels)
            proof = self._bounded(self._classes.applied(proof.network, levels), "choosing classes")
            if self._keeps(proof):
                self._levels = levels
            else:
                misses += 1

    def _move_single_classes(self) -> None:
        """Give one stream at a time another class, while that brings the deadlines closer."""
        prover = self._prover
        moves = self._classes.single_moves(self.proof, prover.open_flows(self.proof))
        for _ in prover.spare_drafts(self._given):
            if (network := next(moves, None)) is None:
                return
            if self._keeps(self._bounded(network, "choosing classes")):
                moves = self._classes.single_moves(self.proof, prover.open_flows(self.proof))

    def _choose_paths(self) -> None:
        """Move the streams that are in trouble, and then those that cross the slowest ports of such."""
        tried = set()
        for moves_others in (False, True) * _PATH_ROUNDS:
            network = self.proof.network
            names = in_trouble(self.proof, self._prover.open_flows(self.proof), moves_others)
            streams = (streams_named(network, names) & self._freedom.paths) - self.gated
            tried.add(network.routes)
            if streams and self._prover.left_s and (moved := rerouted(network, streams)).routes not in tried:
                tried.add(moved.routes)
                self._try_placed(moved, self._longest_closure_s, "choosing paths")

    def _add_shapers(self) -> None:
        if not self._freedom.may_shape_more or not self._prover.goes_on(self.proof):
            return
        before = self._more_shaped
        self._more_shaped = before | bursty_places(self.proof, self._prover.open_flows(self.proof))
        if self._more_shaped == before:
            return
        proof = self._tuned(self._bounded(self.proof.network, "choosing idle slopes"), is_brief=False)
        if self._prover.better(self.proof, proof) is proof:
            self.proof = proof
        else:
            self._more_shaped = before

    @property
    def _outdated(self) -> set[str]:
        """The streams without windows whose offsets were chosen for a path that has failed."""
        timed = {stream_of(flow) for flow in self._given.flows if flow.offset_s is not None}
        return (timed & self._freedom.offsets & (self._freedom.displaced or set())) - self.gated

    def _with_offsets(self, proof: Proof, streams: Collection[str]) -> Proof:
        return self._prover.prove(staggered(proof, streams, self.gated), "choosing offsets")

    def _stagger(self) -> None:
        """Give offsets to ever more streams while deadlines are open."""
        proof = self.proof
        free = self._freedom.offsets - self.gated
        chosen: set[str] = set()
        while self._prover.goes_on(self.proof):
            more = next_to_stagger(proof, self._prover.open_flows(proof), free - chosen)
            if not (more or chosen):
                return
            chosen |= more | self._outdated
            proof = self._tuned(self._with_offsets(proof, chosen))
            self.proof = self._prover.better(self.proof, proof)
            if not more:  # that was a second try for the same streams, by the bounds of the first
                return

    def take_back(self) -> None:
        """Undo the needless offsets of streams that have no windows and were not displaced."""
        streams = self._freedom.offsets - self.gated - (self._freedom.displaced or set())
        self.proof = taken_back(self.proof, self._given, streams, self._prover)

    def give_up(self, streams: Collection[str]) -> None:
        """Put late ones of these streams below all others, if that saves deadlines. The lowest go first."""
        prover = self._prover
        proof = self.proof
        given_up: set[str] = set()
        while prover.left_s:
            flows = proof.network.flows
            late = [index for index in proof.late if stream_of(flows[index]) not in given_up]
            late.sort(
                key=lambda index: (
                    flows[index].name in prover.hopeless,
                    prover.ranks[flows[index].name],
                    proof.excess[index],
                ),
                reverse=True,
            )
            names = list(dict.fromkeys(stream_of(flows[index]) for index in late))
            next_ones = [name for name in names if name in streams and name not in self.gated]
            if len(names) < 2 or not next_ones:
                return
            given_up.update(next_ones[: math.ceil(len(next_ones) / 3)])
            network = demoted(proof.network, given_up)
            if network is not proof.network:
                proof = self._bounded(network, "giving up deadlines")
                self.proof = prover.better(self.proof, proof)

    def leave_room(self) -> None:
        reservations = self._reservations(self.proof.network)
        self.proof = widened(lowered(self.proof, reservations, self._prover), reservations, self._prover)
