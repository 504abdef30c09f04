"""One case that a plan asks about."""

from dataclasses import dataclass, replace

from hopcast.base.arrays import Floats
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.what_if import scaled, without_links


def without_own_transfers(flow: Flow, node: str | None) -> Flow | None:
    """Return a flow without the transfers that this node sends or receives, or None if it has no others.

    The other pairs keep their rates. With a period, all rounds go to the receivers that are left.
    """
    if not flow.transfers or (node not in flow.senders and node not in flow.receivers):
        return flow
    senders = tuple(each for each in flow.senders if each != node)
    receivers = tuple(each for each in flow.receivers if each != node)
    left = replace(flow.transfers, senders=senders, receivers=receivers)
    if not (senders and left.pairs):
        return None
    offered_bps = left.offered_bps and left.offered_bps * left.pairs / flow.transfers.pairs
    return replace(flow, traffic=replace(left, offered_bps=offered_bps))


@dataclass(frozen=True)
class Variant:
    """A network with failed links, more or less traffic, and perhaps faster links."""

    failed: frozenset[int] = frozenset()
    scale: float = 1.0
    rates_bps: Floats | None = None
    failed_node: str | None = None
    """All of its links must be among the `failed`."""

    def of(self, network: Network) -> Network:
        if self.rates_bps is not None:
            rates_bps = zip(network.links, self.rates_bps.tolist(), strict=True)
            network = replace(network, links=tuple(replace(link, rate_bps=rate) for link, rate in rates_bps))
        if self.failed_node is not None and network.transfer_flows:
            flows = (without_own_transfers(flow, self.failed_node) for flow in network.flows)
            network = replace(network, flows=tuple(filter(None, flows)))
        return without_links(network if self.scale == 1 else scaled(network, self.scale), self.failed)
