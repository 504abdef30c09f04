"""Where a flow spends its time, and whether that is queueing or distance."""

from typing import Any

import numpy as np

from hopcast.answers.forecast_table import SHAPER_HOP
from hopcast.base.arrays import Floats
from hopcast.network.model import Network


def hop_columns(
    network: Network, index: int, hops_s: Floats, shaper_wait_s: float = 0.0, added_s: Floats | float = 0.0
) -> dict[str, Any]:
    """Return columns of the forecast table. A hop is a node with the link that leaves it, or the shaper.

    `hops_s` has the simulation's mean time at each node of the path, and `added_s` what a model adds there.
    """
    flow = network.flows[index]
    links = [network.links[link] for link in network.routes[index]]
    causes_s = {
        "distance": np.array([*(link.delay_s for link in links), 0]),
        "sending": np.array(
            [*(link.passing_s(link.mean_frame_bits(flow)) - link.delay_s for link in links), 0]
        ),
        "node": np.array([network.node_delays_s[node] for node in flow.path]),
    }
    causes_s["queueing"] = np.maximum(hops_s - sum(causes_s.values()), 0)
    causes_s["node"] = causes_s["node"] + added_s
    # A node that processes its packets has a link to itself, which belongs to the hop that follows.
    firsts = [0, *(hop + 1 for hop, link in enumerate(links) if not link.processing)]
    causes_s = {cause: np.add.reduceat(times_s, firsts) for cause, times_s in causes_s.items()}
    names = [*(link.name for link in links if not link.processing), flow.path[-1]]
    if flow.can_wait_at_shaper:
        names.append(SHAPER_HOP)
        causes_s = {
            cause: np.append(times_s, shaper_wait_s if cause == "queueing" else 0)
            for cause, times_s in causes_s.items()
        }
    slowest = int(np.sum(list(causes_s.values()), axis=0).argmax())
    return {
        "slowest_hop": names[slowest],
        "slowest_cause": max(causes_s, key=lambda cause: causes_s[cause][slowest]),
        "queueing_hop": names[int(causes_s["queueing"].argmax())],
        "propagation_s": float(causes_s["distance"].sum()),
        "queueing_s": float(causes_s["queueing"].sum()),
        "shaper_wait_s": shaper_wait_s if flow.can_wait_at_shaper else np.nan,
    }
