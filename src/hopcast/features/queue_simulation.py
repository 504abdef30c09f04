"""Networks with a short simulation's view of each flow and each queue."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hopcast.base.arrays import Floats
from hopcast.config.recipe import Recipe
from hopcast.features.describe import describe, queue_routes
from hopcast.features.feature_tables import SIMULATED_QUEUE_COLUMNS, Features
from hopcast.features.input_run import input_run
from hopcast.features.join import with_simulation
from hopcast.network.model import Network
from hopcast.simulate.builtin import simulate_hops


def with_queue_statistics(networks: Sequence[Network], recipe: Recipe) -> Features:
    """A queue that states no buffer is described with the one that the simulation gave it."""
    described = []
    statistics = []
    queues = []
    for network in networks:
        simulated, settings = input_run(network, recipe)
        flows, hops = simulate_hops(simulated, settings)
        described.append(simulated.with_limited_buffers(settings.buffer_packets))
        statistics.append(flows)
        queues.append(_pooled(network, flows["packets_sent"].to_numpy(), hops, settings.duration_s))
    features = with_simulation(describe(described), pd.concat(statistics, ignore_index=True))
    columns = {name: np.concatenate([each[name] for each in queues]) for name in SIMULATED_QUEUE_COLUMNS}
    return replace(features, queues=features.queues.assign(**columns))


def _pooled(network: Network, sent: Floats, hops: pd.DataFrame, duration_s: float) -> dict[str, Floats]:
    """The statistics of each queue. It sees far more packets than a flow, so they are less noisy."""
    visits = [hop for route in queue_routes(network) for hop in route]
    numbers = {hop: number for number, hop in enumerate(sorted(set(visits)))}
    queue = np.array([numbers[hop] for hop in visits])

    def over_hops(column: str) -> Floats:
        return np.bincount(queue, hops[column].to_numpy(np.float64)).astype(np.float64)

    def over_flows(values: ArrayLike) -> Floats:
        return np.bincount(queue, np.repeat(values, [flow.hops for flow in network.flows])).astype(np.float64)

    packets = over_hops("packets")
    wait_s = over_hops("waits_s") / np.maximum(packets, 1)
    expected = [flow.packets_per_s * duration_s for flow in network.flows]
    return {
        "sim_packets": packets,
        "sim_dropped": over_hops("dropped"),
        "sim_wait_s": wait_s,
        "sim_wait_variance_s2": np.maximum(over_hops("squares_s2") / np.maximum(packets, 1) - wait_s**2, 0),
        "sim_load_ratio": over_flows(sent) / over_flows(expected),
    }
