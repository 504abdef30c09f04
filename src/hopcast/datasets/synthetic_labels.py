"""Synthetic labels for generated networks: a stand-in for equipment that is slower than the simulation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from hopcast.base.seeds import stream
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.model import Network, Node
from hopcast.simulate.builtin import simulate_networks
from hopcast.tables.latency_tables import LatencyTables

SOURCE = "synthetic (built-in simulator with added node delays)"


def synthesize_labels(
    networks: Sequence[Network],
    duration_s: float,
    node_delay_s: float,
    delay_per_gbps_s: float,
    spread: float,
    seed: int,
) -> LatencyTables:
    """Labels of equipment whose busy nodes are slower, as virtual routers are. No two nodes are alike."""

    def slowed(network: Network) -> Network:
        load_gbps: Counter[str] = Counter()
        for flow in network.flows:
            load_gbps.update(dict.fromkeys(flow.path, flow.rate_bps / 1e9))
        factors = stream(seed, "node delay", network.name).lognormal(0, spread, len(network.nodes))
        nodes = tuple(
            Node(node.name, factor * (node_delay_s + delay_per_gbps_s * load_gbps[node.name]))
            for node, factor in zip(network.nodes, factors.tolist(), strict=True)
        )
        return replace(network, nodes=nodes)

    # A simulation that serves as an input must not replay the packets behind the labels.
    run = BuiltinSimulation(duration_s=duration_s, seed=int(stream(seed, "labels").integers(2**32)))
    return replace(simulate_networks(map(slowed, networks), run), source=SOURCE)
