"""Synthetic labels for generated networks: a stand-in for equipment that is slower than the simulation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from hopcast.config.datasets import SyntheticLabels
from hopcast.config.simulate import BuiltinSimulation
from hopcast.latency_tables import LatencyTables
from hopcast.network.model import Network
from hopcast.seeds import stream
from hopcast.simulate.builtin import simulate_networks

SOURCE = "synthetic (built-in simulator with added node delays)"


def with_node_delays(network: Network, settings: SyntheticLabels) -> Network:
    """Busy nodes are slower, as virtual routers are, and no two are alike."""
    load_gbps: Counter[str] = Counter()
    for flow in network.flows:
        load_gbps.update(dict.fromkeys(flow.path, flow.rate_bps / 1e9))
    factors = stream(settings.seed, "node delay", network.name).lognormal(
        0, settings.spread, len(network.nodes)
    )
    nodes = tuple(
        replace(
            node, delay_s=factor * (settings.node_delay_s + settings.delay_per_gbps_s * load_gbps[node.name])
        )
        for node, factor in zip(network.nodes, factors.tolist(), strict=True)
    )
    return replace(network, nodes=nodes)


def synthesize_labels(networks: Sequence[Network], settings: SyntheticLabels) -> LatencyTables:
    slowed = [with_node_delays(network, settings) for network in networks]
    simulation = BuiltinSimulation(duration_s=settings.duration_s, seed=settings.seed)
    return replace(simulate_networks(slowed, simulation), source=SOURCE)
