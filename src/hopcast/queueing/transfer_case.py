"""Where the transfers of one case go. They spread over too many paths to have steps in a route table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.model import Network
from hopcast.queueing.network_arrays import LinkArrays
from hopcast.queueing.variant import Variant, without_own_transfers

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def _sparse(entries: list[tuple[int, Ints, Floats]], shape: tuple[int, int]) -> "csr_array":
    """Each entry has a row, with some of its columns and their values."""
    from scipy.sparse import csr_array  # slow to load

    if not entries:
        return csr_array(shape)
    rows, columns, values = zip(*entries, strict=True)
    places = np.repeat(rows, [len(each) for each in columns]), np.concatenate(columns)
    return csr_array((np.concatenate(values), places), shape)


@dataclass(frozen=True)
class TransferCase:
    """Its flows and links are numbered as in the intact network, and its queues as in `Visits.places`."""

    takes: "csr_array"
    """[flows, queues]: 1 where a flow's segments or acknowledgements may go."""
    offered_bps: "csr_array"
    """[flows, queues], with framing. A list is played once, so it offers nothing in the long run."""
    cut_shares: Floats
    """By flow, the share of its transfers whose ends no path joins."""
    is_gone: Flags
    """By flow, whether all its transfers were the failed node's own."""
    shape: tuple[int, int]
    """That of `LinkArrays`."""

    @classmethod
    def of(cls, network: Network, links: LinkArrays, variant: Variant) -> "TransferCase":
        """Only the variant's failures count."""
        count = len(network.flows)
        flows = network.transfer_flows
        is_gone = np.zeros(count, bool)
        cut_shares = np.zeros(count)
        for index, flow in flows.items():
            is_gone[index] = without_own_transfers(flow, variant.failed_node) is None
            cut_shares[index] = 0 if is_gone[index] else 1

        case = variant.of(replace(network, flows=tuple(flows.values()))) if variant.failed else network
        left = np.setdiff1d(np.arange(len(network.links)), list(variant.failed))
        indices = {flow.name: index for index, flow in flows.items()}
        takes = []
        offered_bps = []
        for own, flow in case.transfer_flows.items():
            index = indices[flow.name]
            routes = case.transfer_routes
            cut_shares[index] = routes.spreads[own].cut_share
            taken = routes.links_of(own)
            places = left[taken] * links.queue_count + routes.queues(flow)[taken]
            takes.append((index, places, np.ones(len(places))))
            for taken, queues, loads in case.transfer_loads_of(own):
                places = left[taken] * links.queue_count + queues
                offered_bps.append((index, places, loads * links.rates_bps[left[taken]]))
        shape = count, len(network.links) * links.queue_count
        return cls(_sparse(takes, shape), _sparse(offered_bps, shape), cut_shares, is_gone, links.shape)

    def summed_bps(self, is_counted: Flags) -> Floats:
        """Return what some of the flows offer to each queue, as [links, queues]."""
        return (self.offered_bps.T @ is_counted.astype(np.float64)).reshape(self.shape)

    @cached_property
    def all_bps(self) -> Floats:
        return self.summed_bps(np.ones(len(self.is_gone), bool))

    def having(self, is_chosen: Flags) -> Flags:
        """For each flow, return whether it may take one of these [links, queues]."""
        return self.takes @ is_chosen.ravel().astype(np.float64) > 0

    def crossing(self, is_chosen: Flags) -> Flags:
        """For each flow, return whether it may take one of these links."""
        return self.having(np.broadcast_to(is_chosen[:, None], self.shape))

    def places_of(self, flow: int) -> Ints:
        return self.takes.indices[self.takes.indptr[flow] : self.takes.indptr[flow + 1]].astype(np.int64)

    @cached_property
    def links(self) -> dict[int, Ints]:
        """For each flow that has any transfers left, the links that they may take."""
        flows = np.flatnonzero(np.diff(self.takes.indptr)).tolist()
        return {flow: self.places_of(flow) // self.shape[1] for flow in flows}

    def links_of_largest(self, of_links: Floats) -> Ints:
        """For each flow, return its link with the largest value, or -1 if it has no transfers."""
        found = np.full(len(self.is_gone), -1)
        for flow, links in self.links.items():
            found[flow] = links[of_links[links].argmax()]
        return found
