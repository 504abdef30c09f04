"""All answers that need no packets, for a network that is intact or has failed links."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopcast.answers.answer import Answer, Basis, Cause, text_where, texts_of
from hopcast.answers.judge import NEGLIGIBLE_LOSS, judge
from hopcast.answers.slos import Slos
from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.equal_paths import in_parts
from hopcast.network.model import Network
from hopcast.network.shaping import longest_shaper_wait_s
from hopcast.queueing.envelopes import Envelopes, Streams
from hopcast.queueing.floors import Distances, cut_off, link_losses
from hopcast.queueing.network_arrays import FlowArrays, LinkArrays, Visits
from hopcast.queueing.offered import Offered
from hopcast.queueing.overloads import Overloads, TcpLoads, possible_overloads, sure_overloads
from hopcast.queueing.path_bounds import path_bounds
from hopcast.queueing.port_bounds import PortBounds, port_bounds
from hopcast.queueing.route_table import Routes, RouteTable
from hopcast.queueing.variant import Variant
from hopcast.simulate.overload import overloaded_shapers
from hopcast.tables.statistics import LATENCIES

TOO_FAR_BY_HASH = "it depends on the hashes that pick among equal paths, and some of those are too long"


@dataclass(frozen=True)
class CaseLoad:
    """Where the traffic goes after some links have failed. Only the flows that used them were routed anew."""

    formulas: "Formulas"
    failed: frozenset[int]
    offered: Offered
    """With the rates of the TCP flows that have one."""
    open_loop: Offered
    """Without TCP."""
    rerouted: RouteTable | None = None

    def table_of(self, is_wanted: Flags) -> RouteTable:
        """Return the routes of some flows. Those that were rerouted come last."""
        intact = self.formulas.routes.intact
        if self.rerouted is None:
            return intact if is_wanted.all() else intact.only(np.flatnonzero(is_wanted))
        stays = is_wanted.copy()
        stays[self.rerouted.flows] = False
        moved = self.rerouted.only(np.flatnonzero(is_wanted[self.rerouted.flows]))
        return intact.only(np.flatnonzero(stays)).joined(moved)

    @cached_property
    def visits(self) -> Visits:
        """Of all flows."""
        return self.formulas.visits(self.table_of(np.ones(len(self.formulas.slos), bool)))

    @cached_property
    def streams(self) -> Streams:
        return Streams(self.visits, self.formulas.envelopes)


@dataclass(frozen=True)
class CaseAnswers:
    """The answers and the SLOs have an entry for each flow of the `visits`."""

    visits: Visits
    slos: Slos
    answers: list[Answer]
    overloads: Answer | None
    """One of the `answers`, if any port is overloaded."""
    nearest_s: Floats
    lost_at_steps: Floats
    strains: Floats
    """By queue, a rank of how much it is to blame for a flow that waits too long."""

    def blamed_links(self, causes: Ints) -> Ints:
        """For each flow, return the link that is most to blame for its cause."""
        table = self.visits.table
        of_loss = self.visits.of_links.losses[table.links]
        of_load = np.where(
            self.lost_at_steps > 0, 1e6 * (1 + self.lost_at_steps), self.visits.at_steps(self.strains)
        )
        return table.links_of_largest(np.where(causes[table.rows] == Cause.LINK_LOSS, of_loss, of_load))


class Formulas:
    """For the network as its file describes it."""

    def __init__(self, network: Network, link_doubts: Sequence[str] = ()) -> None:
        """`link_doubts` has what the input leaves open of each link."""
        self.network = network
        self.flows = FlowArrays(network)
        self.links = LinkArrays(network)
        self.routes = Routes(network)
        self.slos = Slos.of(network.flows)
        self._link_doubts = texts_of(link_doubts) if any(link_doubts) else None
        overloaded = overloaded_shapers(network)
        self._shaper_faults = texts_of(map(overloaded.get, range(len(network.flows))))
        self._has_shaper_fault = self._shaper_faults.astype(bool)
        self._shaped = [index for index, flow in enumerate(network.flows) if flow.can_wait_at_shaper]
        self.intact = CaseLoad(self, frozenset(), *self._offered(self.routes.intact))

    @cached_property
    def envelopes(self) -> Envelopes:
        return Envelopes(self.network)

    def visits(self, table: RouteTable) -> Visits:
        return Visits(table, self.flows, self.links)

    def turns(self, table: RouteTable) -> tuple[Ints, Ints]:
        """Return each two links of which the first feeds the second. TCP ties a link to its way back."""
        feeders, fed = table.turns(len(self.network.links))
        there = np.unique(table.links[self.flows.is_tcp[table.flows[table.rows]]])
        back = self.links.reverses[there]
        answered, answering = table.only(np.flatnonzero(self.flows.is_tcp[table.flows])).turns(
            len(self.network.links)
        )
        return np.concatenate([feeders, there, back, answering]), np.concatenate([fed, back, there, answered])

    def _rates_bps(self, visits: Visits) -> Floats:
        return self.flows.packets_per_s[visits.flows] * visits.wire_bits(self.flows.mean_bits)

    def _offered(self, table: RouteTable) -> tuple[Offered, Offered]:
        visits = self.visits(table)
        visits.check_queues(self.network)
        rates_bps = self._rates_bps(visits)
        offered = Offered.of(visits, rates_bps)
        if not self.flows.is_tcp.any():
            return offered, offered
        return offered, Offered.of(visits, np.where(self.flows.is_tcp[visits.flows], 0, rates_bps))

    def without(self, failed: frozenset[int]) -> CaseLoad:
        if not failed:
            return self.intact
        rerouted = self.routes.rerouted(failed)
        before = self._offered(self.routes.intact.only(rerouted.flows))
        after = self._offered(rerouted)
        intact = self.intact.offered, self.intact.open_loop
        offered, open_loop = map(Offered.with_moved, intact, before, after)
        return CaseLoad(self, failed, offered, open_loop, rerouted)

    def answers(self, load: CaseLoad, variant: Variant, finds_overloads: bool) -> CaseAnswers:
        """Return the answers for all flows. If no flow has an SLO, they are only for those that may break.

        A simulation knows better which flows an overload hurts, so only a plan `finds_overloads` here.
        """
        rates_bps = self.links.rates_bps if variant.rates_bps is None else variant.rates_bps
        loads = variant.scale * load.offered.mean_bps.sum(axis=1, keepdims=True) / rates_bps[:, None]
        overloads = self._overloads(load, variant, rates_bps) if finds_overloads else None
        only_breaks = (
            overloads is not None and not self.slos.has_slo.any() and self._has_only_ports(overloads)
        )
        visits = self._visits_that_may_break(load, overloads) if overloads and only_breaks else load.visits

        table = visits.table
        slos = self.slos.only(table.flows).scaled(variant.scale)
        answers = [cut_off(table.counts == 0)]
        if self._has_shaper_fault.any():
            faults = self._shaper_faults[table.flows]
            answers.append(Answer.of(Basis.PROOF, len(slos), Cause.SHAPER, faults=faults))
        least = most = np.zeros(len(table.links))
        overloaded = None
        if overloads:
            least, most = self._lost_at_steps(visits, overloads, variant.scale, rates_bps)
            is_starved, may_starve = overloads.starved(table.flows)
            if is_starved.any() or (least.any() and visits.surely(least).any()):
                overloaded = sure_overloads(visits, least, is_starved, slos.has_slo)
                answers.append(overloaded)
            if most.any() or may_starve.any():
                answers.append(possible_overloads(visits, most, may_starve, slos.has_slo))
        at_steps = least + 1e-3 * most
        strains = np.broadcast_to(loads, self.links.shape)
        if only_breaks:
            return CaseAnswers(visits, slos, answers, overloaded, np.zeros(len(slos)), at_steps, strains)

        distances = self._distances(visits, rates_bps)
        answers += self._floors(visits, slos, distances, slos.stated if finds_overloads else LATENCIES)
        for basis in self._bases():
            ports = port_bounds(load.streams, rates_bps, variant.scale, basis != Basis.PROOF, slos.stated)
            answers.append(self._bound(visits, ports, basis, variant.scale, distances))
            if basis == self._bases()[0]:
                strains = np.where(ports.delays_s < np.inf, ports.delays_s.clip(max=1e3), 1e3 + loads)
        return CaseAnswers(visits, slos, answers, overloaded, distances.nearest_s, at_steps, strains)

    def _visits_that_may_break(self, load: CaseLoad, overloads: Overloads) -> Visits:
        is_wanted = self._has_shaper_fault.copy()
        is_wanted[self.routes.flows_over(overloads.suspects)] = True
        if load.rerouted:
            is_wanted[load.rerouted.flows] = True
        return self.visits(load.table_of(is_wanted))

    def _overloads(self, load: CaseLoad, variant: Variant, rates_bps: Floats) -> Overloads:
        tcp = None
        if self.flows.is_tcp.any() and (network := variant.of(self.network)).flows:
            tcp = TcpLoads.of(in_parts(network))
        per_bps = variant.scale / rates_bps[:, None]
        offered = load.open_loop
        return Overloads(
            self.network, self.links, per_bps * offered.least_bps, per_bps * offered.crowded_bps, tcp
        )

    def _floors(self, visits: Visits, slos: Slos, distances: Distances, names: Iterable[str]) -> list[Answer]:
        table = visits.table
        answers = [distances.on_any_path(names)]
        if self._stated_losses.any():
            answers.append(link_losses(visits, self._stated_losses))
        if visits.is_left_to_hash.any():
            doubts = text_where(judge(slos, [distances.on_longest_path(slos.stated)]).misses, TOO_FAR_BY_HASH)
            answers.append(
                Answer.of(Basis.PROOF, len(slos), Cause.DISTANCE_ON_SOME_EQUAL_PATHS, doubts=doubts)
            )
        if self._link_doubts is not None:
            links = table.links_of_largest(self._link_doubts.astype(bool)[table.links].astype(np.float64))
            answers.append(
                Answer.of(Basis.PROOF, len(slos), Cause.UNKNOWN_DELAY, doubts=self._link_doubts[links])
            )
        return answers

    # Measured equipment changes the methods below.

    def _has_only_ports(self, overloads: Overloads) -> bool:
        """Return whether only an overloaded port can break a flow that has a path and no SLO."""
        return overloads.tcp is None

    def _lost_at_steps(
        self, visits: Visits, overloads: Overloads, scale: float, rates_bps: Floats
    ) -> tuple[Floats, Floats]:
        """Return the least and the most that each step loses through an overload."""
        if not len(overloads.suspects):
            return np.zeros(len(visits.places)), np.zeros(len(visits.places))
        loads = scale * self._rates_bps(visits) / rates_bps[visits.table.links]
        return overloads.lost_at_steps(visits, np.where(self.flows.is_tcp[visits.flows], 0, loads))

    @property
    def _stated_losses(self) -> Floats:
        return self.links.losses

    def _distances(self, visits: Visits, rates_bps: Floats) -> Distances:
        links = visits.table.links
        least_s, mean_s = (
            self.links.delays_s[links] + visits.frame_bits(bits) / rates_bps[links]
            for bits in (self.flows.smallest_bits, self.flows.mean_bits)
        )
        # A full buffer may drop the large packets first, which lowers the mean of those that arrive.
        mean_s = np.where(self.links.is_unlimited.all(), mean_s, least_s)
        return Distances(visits, self.flows.first_node_s[visits.table.flows], least_s, mean_s)

    def _bases(self) -> list[Basis]:
        """Return the kinds of bound to work out. A proof beside Poisson traffic is of use to few limits."""
        if not self.envelopes.is_poisson.any():
            return [Basis.PROOF]
        limits = self.slos.stated
        needs_proof = "max_s" in limits or ("loss" in limits and (limits["loss"] < NEGLIGIBLE_LOSS).any())
        return [Basis.STOCHASTIC_BOUND, Basis.PROOF] if needs_proof else [Basis.STOCHASTIC_BOUND]

    def _bound(
        self, visits: Visits, ports: PortBounds, basis: Basis, scale: float, distances: Distances
    ) -> Answer:
        before_s = self.flows.first_node_s.copy()
        for index in self._shaped:
            before_s[index] += longest_shaper_wait_s(self.network.flows[index].scaled(scale))
        flows = visits.table.flows
        is_unbiased = self.envelopes.is_unbiased[flows]
        return path_bounds(visits, ports, basis, before_s[flows], distances.nearest_s, is_unbiased)


class StatedFormulas(Formulas):
    """For equipment other than the simulator's. Only what the file states is sure, and nothing is bounded."""

    def __init__(self, network: Network, link_doubts: Sequence[str], equipped: Network | None = None) -> None:
        """`equipped` is the same network with what is known of its ports."""
        super().__init__(equipped or network, link_doubts)
        nodes_s = network.node_delays_s
        self._stated_s = np.array(
            [nodes_s[link.target] + (0 if link.lacks_delay else link.delay_s) for link in network.links]
        )
        self._first_nodes_s = np.array([nodes_s[flow.path[0]] for flow in network.flows])
        self._losses = np.array([link.loss for link in network.links])

    @property
    def _stated_losses(self) -> Floats:
        return self._losses

    def _distances(self, visits: Visits, rates_bps: Floats) -> Distances:
        steps_s = self._stated_s[visits.table.links]
        return Distances(visits, self._first_nodes_s[visits.table.flows], steps_s, steps_s)

    def _bases(self) -> list[Basis]:
        return []
