"""Compile the engine for the usual kinds of network, so that their first run need not.

`make install` runs this: python -m hopcast.simulate.precompile
"""

from collections.abc import Iterator
from dataclasses import replace

from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Gamma, Tcp
from hopcast.simulate.engine.run import run


def _usual_networks() -> Iterator[Network]:
    """Yield one network for each version of the engine's loops."""
    flow = Flow("flow", ("a", "b"), rate_bps=1e6, packet_size_bits=8000)
    links = (Link("a", "b", rate_bps=1e7, delay_s=1e-3), Link("b", "a", rate_bps=1e7, delay_s=1e-3))
    fifo = Network("usual", (Node("a"), Node("b")), links, (flow,))
    buffered = tuple(replace(link, queues=(Queue(buffer_packets=100),)) for link in links)
    yield fifo
    yield replace(fifo, flows=(replace(flow, traffic=Gamma(shape=0.5)),))
    yield replace(fifo, links=tuple(replace(link, scheduler="sp", queues=(Queue(),) * 2) for link in links))
    yield replace(fifo, links=buffered, flows=(replace(flow, traffic=Tcp()),))


def precompile() -> None:
    for network in _usual_networks():
        run(network, duration_s=0.1, seed=0)


if __name__ == "__main__":
    precompile()
