"""One network's flows, queues and links as arrays, joined by the hops of the flows."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats, Ints
from hopcast.base.errors import HopcastError
from hopcast.features.feature_tables import Features


@dataclass(frozen=True)
class Hops:
    """A hop is a flow in a queue."""

    flows: pd.DataFrame
    queues: pd.DataFrame
    """A link's queues stand together, in the order of their priority."""
    flow: Ints
    """The flow of each hop. A flow's hops stand together, in the order of its path."""
    queue: Ints
    """The queue of each hop."""
    link: Ints
    """The link of each queue, counting only those that carry a flow."""

    @classmethod
    def of(cls, network: Features) -> "Hops":
        flows = network.flows
        queues = network.queues
        keys = list(zip(*(queues[name].tolist() for name in ("source", "target", "queue")), strict=True))
        order = sorted(range(len(keys)), key=keys.__getitem__)
        rows = {keys[old]: row for row, old in enumerate(order)}
        queue = [
            rows[*ends, number]
            for path, numbers in zip(flows["path"].tolist(), flows["queues"].tolist(), strict=True)
            for ends, number in zip(pairwise(path.tolist()), numbers.tolist(), strict=True)
        ]
        link = np.cumsum([0, *(a[:2] != b[:2] for a, b in pairwise(rows))])
        flow = np.repeat(np.arange(len(flows)), flows["hops"].to_numpy())
        return cls(flows, queues.take(order), flow, np.array(queue), link)

    def of_flows(self, column: str) -> Floats:
        return self.flows[column].to_numpy(np.float64)

    def of_queues(self, column: str) -> Floats:
        return self.queues[column].to_numpy(np.float64)

    def per_queue(self, of_flows: Floats) -> Floats:
        """The sum over each queue's flows."""
        return np.bincount(self.queue, of_flows[self.flow], len(self.queues)).astype(np.float64)

    def per_flow(self, of_queues: Floats) -> Floats:
        """The sum over each flow's queues."""
        return np.bincount(self.flow, of_queues[self.queue], len(self.flows)).astype(np.float64)

    def per_link(self, of_queues: Floats) -> Floats:
        return np.bincount(self.link, of_queues).astype(np.float64)

    def idle_s(self) -> Floats:
        """Each flow's mean latency if it met no other packet."""
        sending_s = self.of_flows("packet_size_bits") * self.per_flow(1 / self.of_queues("rate_bps"))
        return sending_s + np.nan_to_num(self.of_flows("fixed_delay_s"))

    def payload_rate_bps(self) -> Floats:
        """The rate of each queue's link, less what framing takes."""
        return np.fmin(self.of_queues("payload_rate_bps"), self.of_queues("rate_bps"))

    def packet_size_bits(self) -> Floats:
        """The mean over each queue's packets."""
        packets_per_s = self.of_flows("packets_per_s")
        return self.per_queue(packets_per_s * self.of_flows("packet_size_bits")) / self.per_queue(
            packets_per_s
        )

    def buffer_bits(self) -> Floats:
        """Each queue's buffer; one in packets holds packets of the queue's mean size."""
        bits = np.fmin(
            self.of_queues("buffer_bits"), self.of_queues("buffer_packets") * self.packet_size_bits()
        )
        if np.isnan(bits).any():
            network, source, target = self.queues[["network", "source", "target"]][np.isnan(bits)].iloc[0]
            raise HopcastError(
                f"{network}: link {source}->{target} has an unlimited buffer. "
                "Models of queues need its size: give the link a buffer"
            )
        return bits
