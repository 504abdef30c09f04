"""The test packets of a run, window by window."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Ints
from hopcast.base.seeds import stream
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.traffic import Poisson
from hopcast.simulate.engine.layout import PACKET, SEND, Layout, Records
from hopcast.simulate.engine.state import WAITS
from hopcast.simulate.engine.test_packets.passage import Log, Ports, Tally, merged, pass_ports
from hopcast.simulate.engine.test_packets.validity import is_plain_port
from hopcast.simulate.traffic.sources import Sources

# A window's test packets are made in batches of about this many, however many there are.
BATCH_PACKETS = 65_536
# The flow and the latency of each packet that has arrived.
Arrivals = tuple[NDArray[np.int32], Ints]


def _test_flow(flow: Flow, packets_per_s: float) -> Flow:
    """Its name gives it a random stream of its own."""
    return replace(
        flow,
        name=f"test packets of {flow.name}",
        rate_bps=packets_per_s * flow.packet_size_bits,
        traffic=Poisson(),
        whole=None,
    )


@dataclass(frozen=True)
class Sampling:
    """Which test packets a network's runs have."""

    flows: Ints
    ports: Ints
    """Those on the flows' paths."""
    network: Network
    """It has only the test packets, as a flow for each of `flows`."""

    @classmethod
    def of(cls, network: Network, packets_per_s: Mapping[int, float]) -> "Sampling":
        flows = sorted(packets_per_s)
        for index in flows:
            has_plain_ports = all(is_plain_port(network.links[link]) for link in network.routes[index])
            if network.flows[index].is_tcp or not has_plain_ports or not packets_per_s[index] > 0:
                name = network.flows[index].name
                raise ValueError(f"flow {name} cannot take {packets_per_s[index]:g} test packets a second")
        ports = sorted({link for index in flows for link in network.routes[index]})
        test_flows = tuple(_test_flow(network.flows[index], packets_per_s[index]) for index in flows)
        return cls(np.array(flows, np.int64), np.array(ports, np.int64), replace(network, flows=test_flows))


def _wins_ties(layout: Layout) -> NDArray[np.bool_]:
    """At one instant the event loop takes the ports in their order, and the sources after them.

    The row before a flow's first hop is another flow's end, whose number is higher than any port's.
    """
    ports = layout.hops["port"]
    wins: NDArray[np.bool_] = np.roll(ports, 1) < ports
    return wins


class Sampler:
    def __init__(self, sampling: Sampling, layout: Layout, held_ps: Ints, seed: int) -> None:
        """`held_ps` is by port: until when it sends nothing."""
        self.flows = sampling.flows
        self.is_sampled_hop = np.isin(layout.hops["flow"], sampling.flows)
        self.dropped: Ints = np.zeros(len(layout.hops), np.int64)
        self.waits: Records = np.zeros(len(layout.hops), WAITS)
        self._layout = layout
        self._is_sampled_flow = self.is_sampled_hop[layout.first_hops]
        self._sources = Sources(sampling.network, layout.first_hops[sampling.flows], seed, {})
        self._ports = Ports(layout.ports, layout.queues, layout.hops, held_ps, _wins_ties(layout))
        random = stream(seed, "loss of test packets", sampling.network.name).integers(2**63)
        self._tally = Tally(self.dropped, self.waits, np.array([random], np.uint64))
        self._queues_per_port = (layout.ports["end_queue"] - layout.ports["first_queue"]).astype(np.int64)
        self._sends = np.empty(0, SEND)
        self._in_flight = np.empty(0, PACKET)
        self._now_ps = 0

    @property
    def sent(self) -> Ints:
        """For each of `flows`."""
        return self._sources.sent

    def in_flight_hops(self) -> NDArray[np.uint32]:
        return self._in_flight["hop"]

    def advance(self, real: Arrivals, sends: Records, end_ps: int) -> Iterator[Arrivals]:
        """Yield a window's arrivals in batches, with the test packets in place of their flows' real ones."""
        flows, latencies_ps = real
        is_kept = ~self._is_sampled_flow[flows]
        yield flows[is_kept], latencies_ps[is_kept]

        hops = self._layout.hops
        log = Log(*merged(hops, self._sends, sends, self._needed_from_ps()))
        in_flight = []
        for packets in self._batches(end_ps):
            pass_ports(log, self._ports, self._tally, packets, end_ps)
            reached = hops.take(packets["hop"])
            has_arrived = (reached["port"] >= len(self._layout.ports)) & (packets["time_ps"] < end_ps)
            in_flight.append(packets[~has_arrived & (packets["bits"] > 0)])
            latencies_ps = packets["time_ps"] - packets["sent_ps"]
            yield reached["flow"][has_arrived].astype(np.int32), latencies_ps[has_arrived]
        self._in_flight = np.concatenate(in_flight)
        self._sends = log.sends
        self._now_ps = end_ps

    def _batches(self, end_ps: int) -> Iterator[Records]:
        yield self._in_flight
        while True:
            packets = self._sources.until(end_ps, BATCH_PACKETS)
            yield packets
            if len(packets) <= BATCH_PACKETS:
                return

    def _needed_from_ps(self) -> Ints:
        """By queue: the earliest time at which a test packet may still need the log of its port."""
        ports = len(self._layout.ports)
        from_ps = np.full(ports + 1, self._now_ps)  # the last stands for the flows' ends
        np.minimum.at(from_ps, self._layout.hops["port"][self._in_flight["hop"]], self._in_flight["time_ps"])
        return np.repeat(from_ps[:ports], self._queues_per_port)
