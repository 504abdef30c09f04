"""Networks with a short simulation's view of each flow and each queue."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hopcast.config.simulate import BuiltinSimulation
from hopcast.features.describe import describe, queue_routes
from hopcast.features.join import with_simulation
from hopcast.features.tables import SIMULATED_QUEUE_COLUMNS, Features
from hopcast.network.model import Network
from hopcast.simulate.builtin import simulate_hops


def estimate(networks: Sequence[Network], settings: BuiltinSimulation) -> Features:
    statistics, queues = [], []
    for network in networks:
        flows, hops = simulate_hops(network, settings)
        statistics.append(flows)
        queues.append(_pooled(network, flows["packets_sent"].to_numpy(), hops, settings.duration_s))
    features = with_simulation(describe(networks), pd.concat(statistics, ignore_index=True))
    columns = dict(zip(SIMULATED_QUEUE_COLUMNS, np.hstack(queues), strict=True))
    return replace(features, queues=features.queues.assign(**columns))


def _pooled(network: Network, sent: np.ndarray, hops: pd.DataFrame, duration_s: float) -> np.ndarray:
    """[SIMULATED_QUEUE_COLUMNS, queues]. A queue sees far more packets than a flow, so it is less noisy."""
    visits = [hop for route in queue_routes(network) for hop in route]
    numbers = {hop: number for number, hop in enumerate(sorted(set(visits)))}
    queue, lengths = np.array([numbers[hop] for hop in visits]), [flow.hops for flow in network.flows]
    packets, dropped, waits_s, squares_s2 = (
        np.bincount(queue, hops[name].to_numpy(np.float64))
        for name in ("packets", "dropped", "waits_s", "squares_s2")
    )
    expected = [flow.packets_per_s * duration_s for flow in network.flows]
    ratio = np.bincount(queue, np.repeat(sent, lengths)) / np.bincount(queue, np.repeat(expected, lengths))
    wait_s = waits_s / np.maximum(packets, 1)
    variance_s2 = np.maximum(squares_s2 / np.maximum(packets, 1) - wait_s**2, 0)
    return np.array([packets, dropped, wait_s, variance_s2, ratio])
