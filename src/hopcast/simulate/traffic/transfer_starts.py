"""When transfers start, and with which size, ends and path.

An ordinary source sends a token for each random start or each period, so that offsets and clocks work as they
do for packets. All draws are made in the order of the starts, so they do not depend on the run's windows.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.base.seeds import stream
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.traffic import Cbr, Poisson
from hopcast.network.transfer_routes import NO_LINK, TransferRoutes
from hopcast.simulate.engine.layout import Records
from hopcast.simulate.traffic.clocks import Clocks
from hopcast.tables.histogram import PS_PER_S

_TOKEN_BITS = 1.0
# A list needs no tokens.
_NEVER_PER_S = 1e-30
# Lists that start together lag by up to this in each run of a prediction, so that either may be first.
TIE_SPAN_PS = 100
_LISTED = np.dtype([("time_ps", "i8"), ("template", "i8"), ("size_bits", "i8")])


def _token_flow(flow: Flow) -> Flow:
    """A random start draws any sender and any receiver, and is void if both are the same node."""
    transfers = flow.transfers
    if not transfers:
        return flow
    tokens = replace(flow, packet_size_bits=_TOKEN_BITS, rate_bps=_NEVER_PER_S, traffic=Poisson())
    if transfers.period_s:
        periodic = Cbr(is_periodic=True, offset_s=transfers.offset_s)
        return replace(tokens, rate_bps=_TOKEN_BITS / transfers.period_s, traffic=periodic)
    if transfers.offered_bps:
        draws_per_start = len(flow.senders) * len(flow.receivers) / transfers.pairs
        starts_per_s = transfers.offered_bps / transfers.distribution.mean_bits
        return replace(tokens, rate_bps=_TOKEN_BITS * starts_per_s * draws_per_start)
    return tokens


def with_tokens(network: Network) -> Network:
    """Return the network that the sources follow: it has a flow of tokens for each flow of transfers."""
    if not network.transfer_flows:
        return network
    return replace(network, flows=tuple(map(_token_flow, network.flows)))


def clocks_of(network: Network) -> Clocks:
    """Return the clocks of its sources. Transfers may meet anywhere, and not only on their flows' paths."""
    return Clocks.of(with_tokens(network), all_meet=bool(network.transfer_flows))


class _Groups(NamedTuple):
    """One group for each flow of transfers, all in a row."""

    members: Ints
    firsts: Ints
    counts: Ints

    @classmethod
    def of(cls, groups: list[Ints]) -> "_Groups":
        counts = np.array([len(group) for group in groups])
        return cls(np.concatenate(groups), np.cumsum(counts) - counts, counts)

    def ranks(self, flows: Ints, chances: Floats) -> Ints:
        return (chances * self.counts[flows]).astype(np.int64)

    def at(self, flows: Ints, ranks: Ints) -> Ints:
        return self.members[self.firsts[flows] + ranks]


@dataclass(frozen=True)
class StartTables:
    """What all runs of a network draw from. A flow of transfers has the number of its template here."""

    routes: TransferRoutes
    templates_by_hop: Ints
    """For the first hop of each flow of transfers; -1 for all others."""
    senders: _Groups
    goals: _Groups
    is_periodic: Flags
    size_cdf: Floats
    """Those of all flows in a row, each raised by twice its number."""
    size_bits: Floats
    listed: Records
    """In the order of time."""

    @property
    def has_tied_lists(self) -> bool:
        """Whether the lists of two flows start a transfer at the same instant."""
        return bool(((np.diff(self.listed["time_ps"]) == 0) & (np.diff(self.listed["template"]) != 0)).any())

    @classmethod
    def of(cls, network: Network, first_hops: Ints, hop_count: int) -> "StartTables":
        routes = network.transfer_routes
        templates_by_hop = np.full(hop_count, -1)
        templates_by_hop[first_hops[list(routes.spreads)]] = np.arange(len(routes.spreads))
        all_transfers = [flow.transfers for flow in network.flows if flow.transfers]
        cdfs = [np.zeros(1) - 1]
        sizes_bits = [np.zeros(1)]
        lists = [np.zeros(0, _LISTED)]
        for number, transfers in enumerate(all_transfers):
            if transfers.listed:
                own = np.zeros(len(transfers.listed.bits), _LISTED)
                own["time_ps"] = np.rint(transfers.listed.times_s * PS_PER_S)
                own["template"] = number
                own["size_bits"] = transfers.listed.bits
                lists.append(own)
            else:
                cdfs.append(np.array(transfers.distribution.cumulative) + 2 * number)
                sizes_bits.append(np.array(transfers.distribution.bits))
        listed = np.concatenate(lists)
        return cls(
            routes,
            templates_by_hop,
            _Groups.of([spread.senders for spread in routes.spreads.values()]),
            _Groups.of([spread.goals for spread in routes.spreads.values()]),
            np.array([bool(transfers.period_s) for transfers in all_transfers]),
            np.concatenate(cdfs),
            np.concatenate(sizes_bits),
            listed[np.argsort(listed["time_ps"], kind="stable")],
        )


class Starts(NamedTuple):
    """In the order of time."""

    times_ps: Ints
    templates: Ints
    size_bits: Ints
    paths: Ints
    """[starts, hops]."""
    seeds: Ints


class TransferStarts:
    def __init__(
        self, tables: StartTables, name: str, seed: int, lists_begin_ps: int, is_long_run: bool
    ) -> None:
        self._tables = tables
        self._token_rng = stream(seed, "tokens", name)
        self._transfer_rng = stream(seed, "transfers", name)
        self._listed = tables.listed.copy()
        self._listed["time_ps"] += lists_begin_ps
        if is_long_run and tables.has_tied_lists:
            lags_ps = stream(seed, "ties", name).integers(TIE_SPAN_PS, size=len(tables.is_periodic))
            self._listed["time_ps"] += lags_ps[self._listed["template"]]
            self._listed = self._listed[np.argsort(self._listed["time_ps"], kind="stable")]
        self._list_times_ps = self._listed["time_ps"].copy()
        self._played = 0

    def end_lists(self) -> None:
        self._played = len(self._list_times_ps)

    def split(self, packets: Records, end_ps: int) -> tuple[Records, Starts]:
        """Return the sources' packets without their tokens, and the starts up to `end_ps`."""
        templates = self._tables.templates_by_hop[packets["hop"]]
        is_token = templates >= 0
        tokens = np.zeros(is_token.sum(), _LISTED)
        tokens["time_ps"] = packets["sent_ps"][is_token]
        tokens["template"] = templates[is_token]
        until = max(int(self._list_times_ps.searchsorted(end_ps)), self._played)
        tokens = np.concatenate([tokens, self._listed[self._played : until]])
        self._played = until
        return packets[~is_token], self._drawn(tokens[np.argsort(tokens["time_ps"], kind="stable")])

    def _drawn(self, tokens: Records) -> Starts:
        tables = self._tables
        flows = tokens["template"]
        for_sender, for_receiver = self._token_rng.random((len(tokens), 2)).T
        goals = tables.goals.at(flows, tables.goals.ranks(flows, for_receiver))
        is_periodic = tables.is_periodic[flows]
        counts = np.where(is_periodic, tables.senders.counts[flows], 1)
        first_ranks = np.where(is_periodic, 0, tables.senders.ranks(flows, for_sender))
        owners = np.repeat(np.arange(len(tokens)), counts)
        ranks = np.arange(len(owners)) + (first_ranks - (np.cumsum(counts) - counts))[owners]
        flows = flows[owners]

        chances = self._transfer_rng.random((len(owners), 2 + tables.routes.most_hops))
        drawn_bits = np.interp(chances[:, 0] + 2 * flows, tables.size_cdf, tables.size_bits)
        whole_bytes = np.maximum(np.ceil(drawn_bits / 8), 1).astype(np.int64)
        listed_bits = tokens["size_bits"][owners]
        size_bits = np.where(listed_bits > 0, listed_bits, 8 * whole_bytes)
        seeds = (chances[:, 1] * 2**53).astype(np.int64)
        paths = tables.routes.drawn_paths(tables.senders.at(flows, ranks), goals[owners], chances[:, 2:])
        has_path = paths[:, 0] != NO_LINK
        return Starts(
            *(each[has_path] for each in (tokens["time_ps"][owners], flows, size_bits, paths, seeds))
        )
