"""The flows that offer a port more than it can send."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hopcast.answers.answer import Answer, Basis, Cause, Estimate, text_where, texts
from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.gate_capacity import unfit_frame
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, served_shares
from hopcast.network.tcp_load import SURE_SHARE, is_greedy, loss_limit_per_s, most_segments_per_s
from hopcast.network.traffic import Tcp
from hopcast.queueing.gated_ports import GatedPort
from hopcast.queueing.network_arrays import LinkArrays, Visits
from hopcast.queueing.transfer_case import TransferCase
from hopcast.simulate.fluid import Fluid, fair_level

OVERLOADED = "a port on its path is offered more than it can send"
MAY_BE_OVERLOADED = "a port on its path is overloaded if the hashes collide, or if enough gets that far"
MAY_NOT_FIT = "a gate on its path may let too few of its frames through"
STARVED = "it cannot get its rate"
MAY_STARVE = "its links' random loss may keep it from getting its rate"
_ROUNDS = 2
# A TCP transfer without a rate is starved if its queue gets less than this share of what it tries to send.
_STARVED_SHARE = 0.5


@dataclass(frozen=True)
class TcpLoads:
    """What the TCP flows of one case take, by their fair shares of what the other traffic leaves."""

    loads: dict[tuple[str, str, int], Floats]
    """By link and queue, with the acknowledgements."""
    starved: set[str]
    may_starve: set[str]
    """Those whose links' random loss may keep them below their rate."""

    @classmethod
    def of(cls, network: Network) -> "TcpLoads":
        """`network` is that of the case."""
        loads = {link.key: np.zeros(len(link.queues)) for link in network.links}
        for (index, queue), load in network.acknowledgement_loads().items():
            loads[network.links[index].key][queue] += load
        fluid = Fluid.of(network)
        starved = set()
        may_starve = set()
        for index in network.return_routes:
            flow = network.flows[index]
            assert isinstance(flow.traffic, Tcp)
            for number, queue in fluid.places[index]:
                link = network.links[number]
                loads[link.key][queue] += link.utilisation_by(flow)
                offered = fluid.offered[number]
                if served_shares(link, offered)[queue] < _STARVED_SHARE * offered[queue]:
                    starved.add(flow.name)
            ways_back = (network.links[link] for link in network.return_routes[index])
            if any(unfit_frame(link, link.queue_of(flow.traffic_class) or 0) for link in ways_back):
                starved.add(flow.name)
            if flow.traffic.limit_bps and is_greedy(network, index):
                starved.add(flow.name)
            if most_segments_per_s(network, index) > SURE_SHARE * loss_limit_per_s(network, index) / 2:
                may_starve.add(flow.name)
        limited = {
            flow.name for flow in network.flows if isinstance(flow.traffic, Tcp) and flow.traffic.limit_bps
        }
        return cls(loads, starved, may_starve & limited)


class PilingUp(NamedTuple):
    surely: Flags
    possibly: Flags
    """By flow."""
    has_overload: bool
    """Whether a queue is surely offered too much, even if it is open which of its flows that breaks."""

    @classmethod
    def nowhere(cls, count: int) -> "PilingUp":
        return cls(np.zeros(count, bool), np.zeros(count, bool), False)

    def only(self, flows: Ints) -> "PilingUp":
        return self._replace(surely=self.surely[flows], possibly=self.possibly[flows])


@dataclass(frozen=True)
class Overloads:
    """Of one case. Loads are shares of a link."""

    network: Network
    links: LinkArrays
    least_loads: Floats
    most_loads: Floats
    """Of open-loop traffic by queue, if the hashes avoid it and if they collide there."""
    tcp: TcpLoads | None
    transfers: TransferCase | None
    loads_per_bps: Floats
    """[links, 1]: what a bit a second of the intact network's traffic is in this case."""
    gated_ports: Mapping[int, GatedPort]

    def _transfer_loads(self, avoiding: Flags | None = None) -> Floats:
        """Return the loads of all flows of transfers, or of those that take none of these queues."""
        if self.transfers is None:
            return np.zeros(self.links.shape)
        if avoiding is None:
            return self.loads_per_bps * self.transfers.all_bps
        return self.loads_per_bps * self.transfers.summed_bps(~self.transfers.having(avoiding))

    def _lost(self, loads: Floats, at_worst: bool = False) -> Floats:
        """Return the share of these loads that each queue cannot send.

        TCP gives way to the other flows of its queue, but takes its part from the other queues.
        What a gate lets through depends on the order of the frames, which is the best unless `at_worst`.
        """
        served = np.minimum(loads, 1)
        for index in np.flatnonzero(~self.links.is_fifo & loads.any(axis=1)):
            link = self.network.links[index]
            queues = len(link.queues)
            offered = loads[index, :queues] + (self.tcp.loads.get(link.key, 0) if self.tcp else 0)
            if port := self.gated_ports.get(int(index)):
                served[index, :queues] = (port.least_served if at_worst else port.most_served)(
                    offered.tolist()
                )
            else:
                served[index, :queues] = served_shares(link, offered.tolist())
        return np.where(loads > served + TOLERANCE, 1 - served / np.maximum(loads, 1e-300), 0)

    @cached_property
    def _is_suspect(self) -> Flags:
        """By queue, whether it may be overloaded."""
        return self._lost(self.most_loads + self._transfer_loads(), at_worst=True) > 0

    @cached_property
    def suspects(self) -> Ints:
        """The links that may be overloaded."""
        return np.flatnonzero(self._is_suspect.any(axis=1))

    def piling_up(self, visits: Visits, whole_loads: Floats, most_lost: Floats) -> "PilingUp":
        """Return the flows whose transfers start faster than they can end. The arguments are by step.

        Transfers that pile up at one queue bring less than their load to all others. So a flow counts against
        another only if that one takes every queue at which it may pile up. At a port that is fair to flows,
        enough transfers take what they need from the packets.
        """
        assert self.transfers
        may = self.transfers.having(self._is_suspect)
        packet_loads = self._least_arriving(visits, whole_loads, self._least_left(visits, most_lost))
        flows_by_suspects = defaultdict(list)
        for flow in np.flatnonzero(may).tolist():
            places = self.transfers.places_of(flow)
            flows_by_suspects[tuple(places[self._is_suspect.ravel()[places]].tolist())].append(flow)
        surely = np.zeros(len(may), bool)
        rival_loads = np.where(self.links.is_fair_to_flows[:, None], 0, packet_loads)
        for own, flows in flows_by_suspects.items():
            elsewhere = self._is_suspect.copy()
            elsewhere.ravel()[list(own)] = False
            lost = self._lost(rival_loads + self._transfer_loads(avoiding=elsewhere))
            surely[flows] = (self.transfers.offered_bps @ lost.ravel())[flows] > 0
        return PilingUp(surely, may, bool(self._lost(packet_loads + self._transfer_loads()).any()))

    def starved(self, flows: Ints) -> tuple[Flags, Flags]:
        """Return which of these flows are TCP flows that cannot get their rate, and which may not."""
        if not self.tcp:
            return np.zeros(len(flows), bool), np.zeros(len(flows), bool)
        names = [self.network.flows[flow].name for flow in flows]
        return np.isin(names, list(self.tcp.starved)), np.isin(names, list(self.tcp.may_starve))

    def _at_steps(self, visits: Visits, loads: Floats, step_loads: Floats, at_worst: bool = False) -> Floats:
        lost = self._lost(loads, at_worst)
        table = visits.table
        at_steps = np.where(step_loads > 0, visits.at_steps(lost), 0)
        for index in np.flatnonzero(lost.any(axis=1)):
            if self.links.is_fair_to_flows[index]:  # it takes only from the largest flows
                steps = np.flatnonzero((table.links == index) & (step_loads > 0))
                level = fair_level(visits.once(step_loads)[steps].tolist())
                at_steps[steps] = (1 - level / step_loads[steps]).clip(min=0)
        return at_steps

    def _thinning(self, visits: Visits, lost: Floats) -> Floats:
        """For each step, return minus the logarithm of the share that gets past its port and its link."""
        of_links = self.links.losses[visits.table.links]
        return -np.log((1 - lost).clip(min=1e-12)) - np.log((1 - of_links).clip(min=1e-12))

    def _least_left(self, visits: Visits, most_lost: Floats) -> Floats:
        """For each step, return the share of its packets that surely gets there."""
        return np.exp(-visits.table.largest_before(self._thinning(visits, most_lost)))

    def _least_arriving(self, visits: Visits, whole_loads: Floats, left: Floats) -> Floats:
        lost_loads = visits.summed(visits.once(whole_loads) * visits.table.shares * (1 - left))
        return (self.least_loads - lost_loads).clip(min=0)

    def _most_at_steps(self, visits: Visits, loads: Floats, step_loads: Floats) -> Floats:
        """Transfers that pile up send ever more at once, and may then take all of their queue."""
        if self.transfers is None:
            return self._at_steps(visits, loads, step_loads, at_worst=True)
        transfer_loads = self._transfer_loads()
        loads = loads + transfer_loads
        is_full = self._lost(loads, at_worst=True) > 0
        is_swamped = visits.at_steps((transfer_loads > 0) & is_full) & (step_loads > 0)
        return np.where(is_swamped, 1, self._at_steps(visits, loads, step_loads, at_worst=True))

    def lost_at_steps(self, visits: Visits, whole_loads: Floats) -> tuple[Floats, Floats]:
        """Return the least and the most that each step loses. `whole_loads` has its whole flow's load.

        A port passes on only what it sends. So the most that is lost upstream gives the least loads behind
        it, and those give the most loads again.
        """
        table = visits.table
        is_hashed = visits.is_left_to_hash
        step_loads = whole_loads * np.where(is_hashed, 1, table.shares)
        certain_loads = visits.once(np.where(is_hashed, 0, step_loads))
        # Transfers that nothing holds back take their whole load from the other queues of their ports.
        unhindered_loads = self._transfer_loads(avoiding=self._is_suspect)

        most = self._most_at_steps(visits, self.most_loads, step_loads)
        for _ in range(_ROUNDS):
            left = self._least_left(visits, most)
            loads = self._least_arriving(visits, whole_loads, left) + unhindered_loads
            least = self._at_steps(visits, loads, step_loads * left)
            # Whichever link a hash picks for a flow, the flow itself is there.
            with_itself = visits.at_steps(visits.summed(certain_loads * left)) + step_loads * left
            alone = np.where(is_hashed & self.links.is_fifo[table.links], 1 - 1 / with_itself.clip(min=1), 0)
            least = np.maximum(least, alone[visits.carriers])
            left = np.exp(table.largest_before(-self._thinning(visits, least)))
            loads = self.most_loads - visits.summed(certain_loads * (1 - left))
            most = self._most_at_steps(visits, loads, step_loads * left)
        return least, most


def _shares_losses(visits: Visits) -> Flags:
    """Return the steps that surely lose their queue's share.

    Small packets fit into a buffer in bytes when large ones do not, and bursts lose most of their own.
    """
    flows = visits.of_flows
    sizes_bits = visits.wire_bits(flows.smallest_bits)
    is_smaller = sizes_bits < visits.at_steps(visits.largest(visits.wire_bits(flows.largest_bits)))
    counts_bytes = visits.at_steps(visits.of_links.counts_bytes)
    is_bursty = flows.is_bursty[visits.flows].astype(np.float64)
    meets_bursts = visits.at_steps(visits.summed(visits.once(is_bursty))) > is_bursty
    return ~(is_smaller & counts_bytes) & ~meets_bursts


def sure_overloads(
    visits: Visits, lost: Floats, is_starved: Flags, piles_up: Flags, has_slo: Flags
) -> Answer:
    """`lost` is by step, and the flags are by flow. An unlimited queue loses nothing, but grows for ever.

    A flow with an SLO whose own loss is not sure is left to a simulation.
    """
    table = visits.table
    grows = (lost > 0) & visits.at_steps(visits.of_links.is_unlimited)
    faults = text_where((visits.surely(grows.astype(np.float64)) > 0) | piles_up, OVERLOADED)
    faults[is_starved] = STARVED
    if has_slo.any() and not visits.of_links.is_unlimited.all():
        lost = np.where(_shares_losses(visits) | ~has_slo[table.rows], lost, 0)
    # The mean over its overloaded ports is no more than what it loses at all of them.
    least_loss = visits.surely(lost) / table.largest((lost > 0).astype(np.float64)).clip(min=1)
    loss = Estimate.at_least(least_loss, texts(len(faults), OVERLOADED))
    return Answer.of(Basis.PROOF, len(faults), Cause.OVERLOAD, faults=faults, statistics={"loss": loss})


def uncounted_overloads(sure: Answer, is_blind_to_loss: Flags) -> Answer:
    """Keep of `sure_overloads` only that the flows whose SLOs cannot count lost packets do lose some."""
    loses = is_blind_to_loss & (sure.estimate("loss").sure.low > 0)
    loss = Estimate.at_least(np.where(loses, np.finfo(float).tiny, 0), texts(len(loses), OVERLOADED))
    return Answer.of(Basis.PROOF, len(loses), Cause.OVERLOAD, statistics={"loss": loss})


def possible_overloads(
    visits: Visits, lost: Floats, may_starve: Flags, may_pile_up: Flags, has_slo: Flags
) -> Answer:
    """Return a doubt for the flows without an SLO. The others need a bound or a simulation anyway."""
    may_lose = visits.table.having(lost > 0) | may_pile_up
    doubts = text_where(may_lose & ~has_slo, MAY_BE_OVERLOADED)
    if visits.of_links.is_gated.any():
        at_gates = visits.table.having((lost > 0) & visits.of_links.is_gated[visits.table.links])
        doubts[at_gates & ~has_slo] = MAY_NOT_FIT
    doubts[may_starve & ~has_slo] = MAY_STARVE
    return Answer.of(Basis.PROOF, len(doubts), Cause.POSSIBLE_OVERLOAD, doubts=doubts)
