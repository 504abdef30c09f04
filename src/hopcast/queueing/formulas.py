"""All answers that need no packets, for a network that is intact or has failed links."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopcast.answers.answer import Answer, Basis, Cause, text_where, texts_of
from hopcast.answers.judge import NEGLIGIBLE_LOSS, judge
from hopcast.answers.slos import Slos
from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.model import Network
from hopcast.network.shaping import longest_shaper_wait_s
from hopcast.queueing.envelopes import Envelopes, Streams
from hopcast.queueing.floors import Distances, cut_off, link_losses
from hopcast.queueing.network_arrays import FlowArrays, LinkArrays, Visits
from hopcast.queueing.offered import Offered
from hopcast.queueing.overloads import TcpLoads, lost_at_steps, lost_shares, overloads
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
        tcp = self._tcp_loads(variant) if finds_overloads else None
        least_loads = variant.scale * load.open_loop.least_bps / rates_bps[:, None]
        lost = lost_shares(self.network, least_loads, self.links.is_fifo, tcp)
        only_breaks = finds_overloads and not self.slos.has_slo.any() and self._has_only_ports(tcp)
        visits = self._visits_that_may_break(load, lost) if only_breaks else load.visits

        table = visits.table
        slos = self.slos.only(table.flows).scaled(variant.scale)
        answers = [cut_off(table.counts == 0)]
        if self._has_shaper_fault.any():
            answers.append(
                Answer.of(Basis.PROOF, len(slos), Cause.SHAPER, faults=self._shaper_faults[table.flows])
            )
        at_steps = np.zeros(len(table.links))
        overloaded = None
        if finds_overloads:
            at_steps = self._lost_at_steps(visits, lost, variant.scale, rates_bps)
            is_starved = np.zeros(len(slos), bool)
            if tcp:
                is_starved[:] = [self.network.flows[flow].name in tcp.starved for flow in table.flows]
            if at_steps.any() or is_starved.any():
                overloaded = overloads(visits, at_steps, is_starved)
                answers.append(overloaded)
        strains = np.broadcast_to(loads, self.links.shape)
        if only_breaks:
            return CaseAnswers(visits, slos, answers, overloaded, np.zeros(len(slos)), at_steps, strains)

        distances = self._distances(visits, rates_bps)
        answers += self._floors(visits, slos, distances, slos.stated if finds_overloads else LATENCIES)
        for basis in self._bases():
            ports = port_bounds(load.streams, rates_bps, variant.scale, allows_chance=basis != Basis.PROOF)
            answers.append(self._bound(visits, ports, basis, variant.scale, distances))
            if basis == self._bases()[0]:
                strains = np.where(ports.delays_s < np.inf, ports.delays_s.clip(max=1e3), 1e3 + loads)
        return CaseAnswers(visits, slos, answers, overloaded, distances.nearest_s, at_steps, strains)

    def _visits_that_may_break(self, load: CaseLoad, lost: Floats) -> Visits:
        is_wanted = self._has_shaper_fault.copy()
        is_wanted[self.routes.flows_over(np.flatnonzero(lost.any(axis=1)))] = True
        if load.rerouted:
            is_wanted[load.rerouted.flows] = True
        return self.visits(load.table_of(is_wanted))

    def _tcp_loads(self, variant: Variant) -> TcpLoads | None:
        if not self.flows.is_tcp.any():
            return None
        network = variant.of(self.network)
        return TcpLoads.of(network) if network.flows else None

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

    def _has_only_ports(self, tcp: TcpLoads | None) -> bool:
        """Return whether only an overloaded port can break a flow that has a path and no SLO."""
        return tcp is None

    def _lost_at_steps(self, visits: Visits, lost: Floats, scale: float, rates_bps: Floats) -> Floats:
        if not lost.any():
            return np.zeros(len(visits.places))
        step_loads = scale * self._rates_bps(visits) / rates_bps[visits.table.links]
        return lost_at_steps(
            self.network, visits, lost, np.where(self.flows.is_tcp[visits.flows], 0, step_loads)
        )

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
        return path_bounds(visits, ports, basis, before_s[visits.table.flows], distances.nearest_s)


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
