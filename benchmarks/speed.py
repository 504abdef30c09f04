"""Packet-hops per CPU second on one core: OMNeT++ and the built-in engine in turn; then scaling."""

import os
import resource
import statistics
import tempfile
import time

import networkx as nx
import numpy as np
from public_data import hvnet, mirrored

from hopcast.config.installations import Omnet
from hopcast.config.simulate import BuiltinSimulation, OmnetSimulation
from hopcast.formats.bnnet.samples import read_samples
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.omnet.execute import Installation
from hopcast.simulate.omnet.omnet_runs import check_installation, write_model

ROUNDS = 3
FLOWS = ((100, 600), (1000, 60), (10_000, 6), (10_000, 60))  # and seconds


def builtin_rate(network: Network, duration_s: float) -> float:
    """From the network to its table of statistics."""
    start = time.process_time()
    simulate_network(network, BuiltinSimulation(duration_s=duration_s))
    return packet_hops(network, duration_s) / (time.process_time() - start)


def omnet_rate(network: Network, duration_s: float, installation: Installation) -> float:
    """opp_run alone, without the export."""
    with tempfile.TemporaryDirectory() as folder:
        write_model(network, OmnetSimulation(engine="omnet", duration_s=duration_s), folder)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        installation.opp_run(folder)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return packet_hops(network, duration_s) / (sum(after[:2]) - sum(before[:2]))


def grid(flows: int) -> Network:
    """A 10 by 10 grid with 1 Mbit/s flows, whose busiest link is 80% full whatever their number."""
    graph = nx.grid_2d_graph(10, 10).to_directed()
    rng = np.random.default_rng(0)
    places = list(graph)
    paths = [
        nx.shortest_path(graph, *(places[i] for i in rng.choice(100, 2, replace=False))) for _ in range(flows)
    ]
    network = Network(
        "grid",
        tuple(Node(str(place)) for place in places),
        tuple(Link(str(a), str(b), 1, 1e-6, "none") for a, b in graph.edges),
        tuple(Flow(f"f{i}", tuple(map(str, path)), 1e6, 8000) for i, path in enumerate(paths)),
    )
    return network.overridden(max(network.link_loads_bps()) / 0.8)


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    installation = check_installation(Omnet())
    nw0 = hvnet("nw-0")
    gbn = next(
        sample.network
        for sample in read_samples(mirrored("gnnet-2020/data/sample_data/validation"))
        if len({link.scheduler for link in sample.network.links}) == 3
    )
    for network in (nw0, gbn):
        builtin_rate(network, 0.01)  # compiles, or loads the cache
    rounds = [
        (omnet_rate(nw0, 1, installation), builtin_rate(nw0, 60), builtin_rate(gbn, 30_000))
        for _ in range(ROUNDS)
    ]
    print(f"median of {ROUNDS} rounds: packet-hops a second, and times OMNeT++ on nw-0 (lowest to highest)")
    for column, name in enumerate(["OMNeT++, nw-0", "built-in, nw-0", f"built-in, GBN {gbn.name}"]):
        rate = statistics.median(row[column] for row in rounds)
        ratios = [row[column] / row[0] for row in rounds]
        low, middle, high = np.quantile(ratios, [0, 0.5, 1])
        print(f"  {name}: {rate:,.0f}, {middle:,.0f} ({low:,.0f} to {high:,.0f})")

    print("nanoseconds a packet-hop, and the peak memory so far")
    cases = [(f"nw-0, {seconds} s", nw0, seconds) for seconds in (10, 100, 1000)]
    cases += [(f"grid, {flows:,} flows, {seconds} s", grid(flows), seconds) for flows, seconds in FLOWS]
    for name, network, seconds in cases:
        nanoseconds = 1e9 / builtin_rate(network, seconds)
        memory_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"  {name}: {nanoseconds:.0f} ns, {memory_mb:.0f} MB")


if __name__ == "__main__":
    main()
