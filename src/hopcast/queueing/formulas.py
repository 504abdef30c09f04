"""All answers that need no packets, for a network that is intact or has failed links."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from hopcast.answers.answer import Answer, Basis, Cause, text_where, texts_of
from hopcast.answers.judge import NEGLIGIBLE_LOSS, judge
from hopcast.answers.slos import NEEDS_PROOF, Slos
from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.equal_paths import in_parts
from hopcast.network.model import Network
from hopcast.network.shaping import longest_shaper_wait_s
from hopcast.queueing.bundles import Bundles
from hopcast.queueing.cases import CaseAnswers, CaseLoad
from hopcast.queueing.envelopes import Envelopes
from hopcast.queueing.floors import Distances, cut_off, cut_transfers, link_losses, no_way_back
from hopcast.queueing.network_arrays import FlowArrays, LinkArrays, Visits, first_nodes_s
from hopcast.queueing.offered import Offered
from hopcast.queueing.overloads import (
    Overloads,
    PilingUp,
    TcpLoads,
    possible_overloads,
    sure_overloads,
    uncounted_overloads,
)
from hopcast.queueing.path_bounds import NO_PROOF_BESIDE_TRANSFERS, no_proof, path_bounds
from hopcast.queueing.port_bounds import PortBounds, port_bounds
from hopcast.queueing.route_table import Routes, RouteTable
from hopcast.queueing.settled import Bounds, Settled
from hopcast.queueing.transfer_case import TransferCase
from hopcast.queueing.variant import Variant
from hopcast.simulate.overload import overloaded_shapers
from hopcast.tables.statistics import LATENCIES

TOO_FAR_BY_HASH = "it depends on the hashes that pick among equal paths, and some of those are too long"
# If the routes have more steps, a plan bundles the flows, and judges only those that a case can break.
MOST_PLAIN_STEPS = 100_000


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
        self._is_large = len(self.routes.intact.steps) > MOST_PLAIN_STEPS
        self._settled: dict[tuple[float, bytes], Settled] = {}

    @cached_property
    def envelopes(self) -> Envelopes:
        return Envelopes(self.network)

    @cached_property
    def bundles(self) -> Bundles:
        return Bundles(self.network, self.visits(self.routes.intact), self.envelopes, self.routes.targets)

    def visits(self, table: RouteTable) -> Visits:
        return Visits(table, self.flows, self.links)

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

    def without(self, failed: frozenset[int], failed_node: str | None = None) -> CaseLoad:
        if not failed:
            return self.intact
        rerouted = self.routes.rerouted(failed)
        before = self._offered(self.routes.intact.only(rerouted.flows))
        after = self._offered(rerouted)
        intact = self.intact.without_transfers, self.intact.open_loop
        offered, open_loop = map(Offered.with_moved, intact, before, after)
        return CaseLoad(self, failed, offered, open_loop, rerouted, failed_node)

    def answers(self, load: CaseLoad, variant: Variant, finds_overloads: bool) -> CaseAnswers:
        """Return the answers for all flows, or at least for those that may break if it `finds_overloads`.

        A simulation knows better which flows an overload hurts, so only a plan `finds_overloads` here.
        """
        rates_bps = self._rates_of(variant)
        overloads = self._overloads(load, variant, rates_bps) if finds_overloads else None
        leaves_flows_out = overloads is not None and self._has_only_ports(overloads)
        if leaves_flows_out and not self.slos.has_slo.any():
            return self.faults(load, variant)

        bounds = {}
        for basis in self._bases():
            # Bundles take longer to make than one case takes, so they pay only in a plan.
            streams = load.bundled_streams if finds_overloads and self._is_large else load.streams
            allows_chance = basis != Basis.PROOF
            bounds[basis] = port_bounds(streams, rates_bps, variant.scale, allows_chance, self.slos.stated)
        if overloads and leaves_flows_out and self._is_large:
            settled = self._settled_for(variant, bounds)
            is_wanted = self._may_have_fault(load, overloads) | ~settled.is_settled
            is_wanted[self.routes.flows_over(settled.links_beyond(bounds))] = True
            visits = self.visits(load.table_of(is_wanted))
        else:
            visits = load.visits

        found = self._faults(load, visits, variant, overloads)
        if not finds_overloads:
            found = replace(found, answers=found.answers + self._uncounted_overloads(load, variant))
        distances = self._distances(visits, rates_bps)
        names = found.slos.stated if finds_overloads else LATENCIES
        answers = found.answers + self._ranges(visits, found.slos, variant.scale, distances, bounds, names)
        if load.transfers:
            answers += self._beside_transfers(load.transfers, visits.table.flows)
        strains = found.strains
        if bounds:
            delays_s = bounds[self._bases()[0]].delays_s
            strains = np.where(delays_s < np.inf, delays_s.clip(max=1e3), 1e3 + strains)
        return replace(found, answers=answers, nearest_s=distances.nearest_s, strains=strains)

    def faults(self, load: CaseLoad, variant: Variant) -> CaseAnswers:
        """Return only what cuts, shapers and overloads show, at least for the flows that they may break."""
        overloads = self._overloads(load, variant, self._rates_of(variant))
        if not self._has_only_ports(overloads):
            return self._faults(load, load.visits, variant, overloads)
        visits = self.visits(load.table_of(self._may_have_fault(load, overloads)))
        return self._faults(load, visits, variant, overloads)

    def _beside_transfers(self, transfers: TransferCase, flows: Ints) -> list[Answer]:
        """Return why no maximum is confirmed, and what the input leaves open of the transfers' links."""
        answers = [no_proof(len(flows), NO_PROOF_BESIDE_TRANSFERS)]
        if self._link_doubts is not None:
            links = transfers.links_of_largest(self._link_doubts.astype(bool).astype(np.float64))
            answers.append(self._doubts_of(links[flows]))
        return answers

    def _doubts_of(self, links: Ints) -> Answer:
        """`links` has one for each flow, or -1."""
        assert self._link_doubts is not None
        doubts = np.where(links >= 0, self._link_doubts[links], "")
        return Answer.of(Basis.PROOF, len(links), Cause.UNKNOWN_DELAY, doubts=doubts)

    def _uncounted_overloads(self, load: CaseLoad, variant: Variant) -> list[Answer]:
        """An overload breaks an SLO that cannot count lost packets, but a simulation sees only a loss."""
        is_blind = self.slos.has_slo & ~self.slos.counts_loss
        if not is_blind.any():
            return []
        overloads = self._overloads(load, variant, self._rates_of(variant))
        sure = self._faults(load, load.visits, variant, overloads).overloads
        return [] if sure is None else [uncounted_overloads(sure, is_blind[load.visits.table.flows])]

    def _rates_of(self, variant: Variant) -> Floats:
        return self.links.rates_bps if variant.rates_bps is None else variant.rates_bps

    def _may_have_fault(self, load: CaseLoad, overloads: Overloads) -> Flags:
        is_so = self._has_shaper_fault | self.flows.has_transfers
        is_so[self.routes.flows_over(overloads.suspects)] = True
        if load.rerouted:
            is_so[load.rerouted.flows] = True
        return is_so

    def _faults(
        self, load: CaseLoad, visits: Visits, variant: Variant, overloads: Overloads | None
    ) -> CaseAnswers:
        """The `visits` must have every flow that may take an overloaded link."""
        rates_bps = self._rates_of(variant)
        table = visits.table
        slos = self.slos.only(table.flows).scaled(variant.scale)
        answers = [cut_off((table.counts == 0) & ~self.flows.has_transfers[table.flows])]
        if load.transfers:
            answers.append(cut_transfers(load.transfers.cut_shares[table.flows]))
        if (is_one_way := load.one_way_steps(visits)).any():
            answers.append(no_way_back(visits, is_one_way))
        if self._has_shaper_fault.any():
            faults = self._shaper_faults[table.flows]
            answers.append(Answer.of(Basis.PROOF, len(slos), Cause.SHAPER, faults=faults))
        least = most = np.zeros(len(table.links))
        overloaded = None
        if overloads:
            least, most = self._lost_at_steps(visits, overloads, variant.scale, rates_bps)
            is_starved, may_starve = overloads.starved(table.flows)
            piling = PilingUp.nowhere(len(slos))
            if load.transfers and len(overloads.suspects):
                whole_loads = self._whole_loads(visits, variant.scale, rates_bps)
                piling = overloads.piling_up(visits, whole_loads, most).only(table.flows)
            if is_starved.any() or piling.has_overload or (least.any() and visits.surely(least).any()):
                overloaded = sure_overloads(visits, least, is_starved, piling.surely, slos.has_slo)
                answers.append(overloaded)
            if most.any() or may_starve.any() or piling.possibly.any():
                answers.append(possible_overloads(visits, most, may_starve, piling.possibly, slos.has_slo))
        loads = variant.scale * load.offered.mean_bps.sum(axis=1, keepdims=True) / rates_bps[:, None]
        strains = np.broadcast_to(loads, self.links.shape)
        at_steps = least + 1e-3 * most
        return CaseAnswers(
            visits, slos, answers, overloaded, np.zeros(len(slos)), at_steps, strains, load.transfers
        )

    def _ranges(
        self,
        visits: Visits,
        slos: Slos,
        scale: float,
        distances: Distances,
        bounds: Bounds,
        names: Iterable[str],
    ) -> list[Answer]:
        """Return the floors of the statistics with these `names`, and what follows from the ports' bounds."""
        answers = self._floors(visits, slos, distances, names)
        return answers + [
            self._bound(visits, ports, basis, scale, distances) for basis, ports in bounds.items()
        ]

    def _settled_for(self, variant: Variant, bounds: Bounds) -> Settled:
        """The first case with this traffic and these rates sets the ceilings for those that follow it."""
        rates_bps = self._rates_of(variant)

        def meet(flows: Ints, ceilings: Bounds) -> Flags:
            visits = self.visits(self.routes.intact.only(flows))
            slos = self.slos.only(flows).scaled(variant.scale)
            distances = self._distances(visits, rates_bps)
            return judge(
                slos, self._ranges(visits, slos, variant.scale, distances, ceilings, slos.stated)
            ).meets

        key = variant.scale, rates_bps.tobytes()
        if key not in self._settled:
            self._settled = {key: Settled.of(bounds, len(self.slos), meet)}
        return self._settled[key]

    def _overloads(self, load: CaseLoad, variant: Variant, rates_bps: Floats) -> Overloads:
        tcp = None
        if self.flows.is_tcp.any():
            unanswered = set(load.visits.flows[load.one_way_steps(load.visits)].tolist())
            flows = tuple(flow for index, flow in enumerate(self.network.flows) if index not in unanswered)
            network = variant.of(replace(self.network, flows=flows) if unanswered else self.network)
            tcp = TcpLoads.of(in_parts(network)) if network.flows else None
        per_bps = variant.scale / rates_bps[:, None]
        offered = load.open_loop
        least, most = per_bps * offered.least_bps, per_bps * offered.crowded_bps
        gated = {link: port.at_rate(float(rates_bps[link])) for link, port in load.gated_ports.items()}
        return Overloads(self.network, self.links, least, most, tcp, load.transfers, per_bps, gated)

    def _whole_loads(self, visits: Visits, scale: float, rates_bps: Floats) -> Floats:
        """For each step of an open-loop flow, return the share of its link that the whole flow would take."""
        loads = scale * self._rates_bps(visits) / rates_bps[visits.table.links]
        return np.where(self.flows.is_tcp[visits.flows], 0, loads)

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
            answers.append(self._doubts_of(links))
        return answers

    # Measured equipment changes the methods below. Their `visits` may hold only some of the flows, in any
    # order. They hold all flows whenever `_has_only_ports` is false.

    def _has_only_ports(self, overloads: Overloads) -> bool:
        """Return whether only an overloaded port can break a flow that has a path and no SLO."""
        return overloads.tcp is None

    def _lost_at_steps(
        self, visits: Visits, overloads: Overloads, scale: float, rates_bps: Floats
    ) -> tuple[Floats, Floats]:
        """Return the least and the most that each step loses through an overload."""
        if not len(overloads.suspects):
            return np.zeros(len(visits.places)), np.zeros(len(visits.places))
        return overloads.lost_at_steps(visits, self._whole_loads(visits, scale, rates_bps))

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
        if self.flows.has_transfers.any():
            return []
        if not self.envelopes.is_poisson.any():
            return [Basis.PROOF]
        limits = self.slos.stated
        needs_proof = not limits.keys().isdisjoint(NEEDS_PROOF)
        needs_proof |= "loss" in limits and bool((limits["loss"] < NEGLIGIBLE_LOSS).any())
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
        self._first_nodes_s = first_nodes_s(network)
        self._losses = np.array([link.loss for link in network.links])

    @property
    def _stated_losses(self) -> Floats:
        return self._losses

    def _distances(self, visits: Visits, rates_bps: Floats) -> Distances:
        steps_s = self._stated_s[visits.table.links]
        return Distances(visits, self._first_nodes_s[visits.table.flows], steps_s, steps_s)

    def _bases(self) -> list[Basis]:
        return []
