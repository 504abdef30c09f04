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
from hopcast.simulate.engine.run import MAX_DURATION_S, packet_hops

# About a second's work.
AFFORDABLE_PACKET_HOPS = 5e6


def lengthened(settings: BuiltinSimulation, network: Network) -> BuiltinSimulation:
    """A longer run, if that costs little. A small network sends too few packets in the usual time."""
    affordable_s = min(AFFORDABLE_PACKET_HOPS / packet_hops(network, 1), MAX_DURATION_S)
    return settings.model_copy(update={"duration_s": max(settings.duration_s, affordable_s)})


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
