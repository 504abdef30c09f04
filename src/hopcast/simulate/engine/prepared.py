"""What all runs of one network share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.network.model import Network
from hopcast.network.tcp_load import check_tcp_buffers
from hopcast.simulate.engine.feed_forward import port_order
from hopcast.simulate.engine.layout import Layout
from hopcast.simulate.engine.tcp.opening import TransferTables
from hopcast.simulate.engine.test_packets import Sampling
from hopcast.simulate.engine.transfer_run import PreparedTransfers
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.propagation import with_short_cables
from hopcast.simulate.traffic.clocks import Clocks
from hopcast.simulate.traffic.transfer_starts import clocks_of, with_tokens
from hopcast.tables.histogram import PS_PER_S


@dataclass(frozen=True)
class Prepared:
    """For a large network, it takes longer to work out than a short run."""

    layout: Layout
    order: Ints | None
    clocks: Clocks
    left_out_ps: Ints | None
    """For each flow, the delays of long cables that the layout lacks."""
    sampling: Sampling | None
    """The test packets, if any flow has them."""
    packet_hops_per_s: float
    """The work of a simulated second, with the test packets."""
    of_sources: Network
    """With tokens in place of transfers."""
    transfer_tables: TransferTables
    transfers: PreparedTransfers | None

    @classmethod
    def of(cls, network: Network, test_packets_per_s: Mapping[int, float] | None = None) -> "Prepared":
        """`test_packets_per_s` is by flow. `can_take_test_packets` says where they are a valid sample."""
        check_tcp_buffers(network)
        short = with_short_cables(network)
        layout = Layout.of(short)
        left_out_ps = None
        if short is not network:
            left_out_s = np.subtract(network.stated_delays_s(), short.stated_delays_s())
            left_out_ps = np.rint(left_out_s * PS_PER_S).astype(np.int64)
        work_per_s = packet_hops(network, 1)
        sampling = None
        if test_packets_per_s:
            sampling = Sampling.of(network, test_packets_per_s)
            work_per_s += packet_hops(sampling.network, 1)
        return cls(
            layout,
            port_order(layout),
            clocks_of(network),
            left_out_ps,
            sampling,
            work_per_s,
            with_tokens(network),
            TransferTables.of(network, layout),
            PreparedTransfers.of(network, layout) if layout.has_transfers else None,
        )
