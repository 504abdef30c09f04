"""Compile each version of the engine's loops, or load it from the cache."""

from collections.abc import Iterator
from dataclasses import replace

from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Gamma, Tcp
from hopcast.simulate.engine.run import run


def _networks() -> Iterator[Network]:
    """Yield one network for each version, but for the rare one that has both gates and TCP."""
    flow = Flow("flow", ("a", "b"), rate_bps=1e6, packet_size_bits=8000)
    buffer = Queue(buffer_packets=100)
    fifo = Link("a", "b", rate_bps=1e7, delay_s=1e-3, queues=(buffer,))
    priorities = replace(fifo, scheduler="sp", queues=(buffer, buffer))
    lossy = replace(fifo, loss=0.01)
    gated = replace(priorities, gates=(GateEntry(0.01, (0,)), GateEntry(0.01, (1,))))
    tcp = replace(flow, traffic=Tcp())
    versions = [(link, flow) for link in (fifo, priorities, lossy, gated)]
    versions += [(fifo, replace(flow, traffic=Gamma(shape=0.5))), (fifo, tcp), (lossy, tcp)]
    for link, sender in versions:
        links = link, replace(link, source="b", target="a")
        yield Network("precompiled", (Node("a"), Node("b")), links, (sender,))


def precompile() -> None:
    for network in _networks():
        run(network, duration_s=0.1, seed=0)
