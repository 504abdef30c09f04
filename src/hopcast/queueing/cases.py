"""Where the traffic of one case goes, and what the formulas answer for it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hopcast.answers.answer import Answer, Cause
from hopcast.answers.slos import Slos
from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.queueing.envelopes import Amounts, Streams
from hopcast.queueing.gated_ports import GatedPort, gated_ports
from hopcast.queueing.network_arrays import Visits
from hopcast.queueing.offered import Offered
from hopcast.queueing.route_table import RouteTable
from hopcast.queueing.transfer_case import TransferCase
from hopcast.queueing.variant import Variant

if TYPE_CHECKING:
    from hopcast.queueing.formulas import Formulas


@dataclass(frozen=True)
class CaseLoad:
    """Where the traffic goes after some links have failed. Only the flows that used them were routed anew."""

    formulas: "Formulas"
    failed: frozenset[int]
    without_transfers: Offered
    """With the rates of the TCP flows that have one."""
    open_loop: Offered
    """Without any TCP."""
    rerouted: RouteTable | None = None
    failed_node: str | None = None

    def variant(self, scale: float = 1.0, rates_bps: Floats | None = None) -> Variant:
        return Variant(self.failed, scale, rates_bps, self.failed_node)

    @cached_property
    def transfers(self) -> TransferCase | None:
        if not self.formulas.flows.has_transfers.any():
            return None
        return TransferCase.of(self.formulas.network, self.formulas.links, self.variant())

    @cached_property
    def offered(self) -> Offered:
        if self.transfers is None:
            return self.without_transfers
        return self.without_transfers.plus(self.transfers.all_bps)

    @cached_property
    def gated_ports(self) -> dict[int, GatedPort]:
        network = self.formulas.network
        return gated_ports(network, self.visits, self.transfers) if network.has_gates else {}

    def crossing(self, table: RouteTable, is_chosen: Flags) -> Flags:
        """For each flow of the table, return whether it or its transfers may take one of these links."""
        if self.transfers is None:
            return table.crossing(is_chosen)
        return table.crossing(is_chosen) | self.transfers.crossing(is_chosen)[table.flows]

    def links_of(self, is_wanted: Flags) -> Ints:
        """Return the links that any of these flows may take."""
        of_transfers = self.transfers.links if self.transfers else {}
        wanted = (links for flow, links in of_transfers.items() if is_wanted[flow])
        return np.unique(np.concatenate([self.table_of(is_wanted).links, *wanted]))

    def turns(self) -> tuple[Ints, Ints]:
        """Return each two links of which the first can affect the second.

        TCP ties a link to its way back. All links of a flow's transfers are tied, as are a shared buffer's.
        """
        table = self.visits.table
        links = self.formulas.links
        of_tcp = table.only(np.flatnonzero(self.formulas.flows.is_tcp[table.flows]))
        there = np.unique(of_tcp.links)
        answered, answering = of_tcp.turns(links.shape[0])
        pairs = [table.turns(links.shape[0]), (answering, answered)]
        ties = [(there, links.reverses[there])]
        for own in (*links.pools, *(self.transfers.links.values() if self.transfers else ())):
            ties.append((np.full(len(own), own[0]), own))
        feeders, fed = np.hstack([*pairs, *ties, *(tie[::-1] for tie in ties)])
        return feeders, fed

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

    def one_way_steps(self, visits: Visits) -> Flags:
        """Return the steps of rerouted TCP flows whose links have no way back."""
        is_meant = self.formulas.flows.is_tcp[visits.flows]
        if self.rerouted is None or not is_meant.any():
            return np.zeros(len(is_meant), bool)
        links = self.formulas.network.links
        hops = {(link.source, link.target) for index, link in enumerate(links) if index not in self.failed}
        is_one_way = np.array([(link.target, link.source) not in hops for link in links])
        return is_meant & is_one_way[visits.table.links] & np.isin(visits.flows, self.rerouted.flows)

    @property
    def flow_counts(self) -> Ints:
        """For each link, how many flows may take it."""
        routes = self.formulas.routes
        counts = routes.flow_counts.copy()
        for links in self.transfers.links.values() if self.transfers else ():
            counts[links] += 1
        if self.rerouted is None:
            return counts
        before, after = (
            np.bincount(table.links, minlength=len(routes.flow_counts))
            for table in (routes.intact.only(self.rerouted.flows), self.rerouted)
        )
        return counts - before + after

    @cached_property
    def streams(self) -> Streams:
        envelopes = self.formulas.envelopes
        return Streams(self.visits, envelopes, Amounts.of(self.visits, envelopes))

    @cached_property
    def bundled_streams(self) -> Streams:
        return self.formulas.bundles.streams(self.rerouted)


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
    transfers: TransferCase | None

    def blamed_links(self, causes: Ints) -> Ints:
        """For each flow, return the link that is most to blame for its cause."""
        table = self.visits.table
        of_loss = self.visits.of_links.losses[table.links]
        of_load = np.where(
            self.lost_at_steps > 0, 1e6 * (1 + self.lost_at_steps), self.visits.at_steps(self.strains)
        )
        links = table.links_of_largest(np.where(causes[table.rows] == Cause.LINK_LOSS, of_loss, of_load))
        if self.transfers is None:
            return links
        return np.maximum(links, self.transfers.links_of_largest(self.strains.max(axis=1))[table.flows])
