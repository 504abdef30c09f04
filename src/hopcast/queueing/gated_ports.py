"""What the windows of a gated port carry in one case. That depends on the frames that are routed there."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Flags
from hopcast.network.flow import Flow
from hopcast.network.gate_capacity import surely_served_share, with_frame_sizes
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.scheduling import served_shares
from hopcast.queueing.network_arrays import Visits
from hopcast.queueing.transfer_case import TransferCase


@dataclass(frozen=True)
class GatedPort:
    with_certain: Link
    """With the frames of the flows that come whatever the hashes do."""
    with_possible: Link

    def at_rate(self, rate_bps: float) -> "GatedPort":
        if rate_bps == self.with_certain.rate_bps:
            return self
        return GatedPort(*(replace(link, rate_bps=rate_bps) for link in vars(self).values()))

    def most_served(self, offered: Sequence[float]) -> list[float]:
        """Return for each queue the share of the link that it cannot exceed."""
        return list(map(max, *(served_shares(link, offered) for link in vars(self).values())))

    def least_served(self, offered: Sequence[float]) -> list[float]:
        """Return for each queue the share of the link that it gets however its frames come."""
        return [
            min(asked, surely_served_share(self.with_possible, offered, queue))
            for queue, asked in enumerate(offered)
        ]


def gated_ports(network: Network, visits: Visits, transfers: TransferCase | None) -> dict[int, GatedPort]:
    """By link. The `visits` are those of all flows."""
    reverses = visits.of_links.reverses

    def with_frames(is_counted: Flags, of_transfers: dict[int, list[int]]) -> dict[int, Link]:
        pairs = set(
            zip(visits.table.links[is_counted].tolist(), visits.flows[is_counted].tolist(), strict=True)
        )
        pairs |= {(link, flow) for flow, links in of_transfers.items() for link in links}
        sent: dict[int, list[Flow]] = defaultdict(list)
        acknowledged: dict[int, list[Flow]] = defaultdict(list)
        for link, index in pairs:
            flow = network.flows[index]
            sent[link].append(flow)
            if flow.is_tcp or flow.transfers:
                acknowledged[int(reverses[link])].append(flow)
        return {
            link: with_frame_sizes(network.links[link], sent[link], acknowledged[link])
            for link in np.flatnonzero(visits.of_links.is_gated).tolist()
        }

    of_transfers = {flow: links.tolist() for flow, links in transfers.links.items()} if transfers else {}
    possible = with_frames(np.ones(len(visits.flows), bool), of_transfers)
    is_open = bool(of_transfers) or visits.is_left_to_hash.any()
    certain = with_frames(~visits.is_left_to_hash, {}) if is_open else possible
    return {link: GatedPort(certain[link], possible[link]) for link in possible}
