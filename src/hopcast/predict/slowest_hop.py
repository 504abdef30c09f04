"""Where a flow spends its time, and whether that is queueing or distance."""

from typing import Any

import numpy as np

from hopcast.answers.forecast_table import SHAPER_HOP
from hopcast.base.arrays import Floats
from hopcast.network.model import Network

_CAUSES = ("distance", "sending", "node", "queueing")
_DISTANCE, _, _NODE, _QUEUEING = range(len(_CAUSES))


def hop_columns(
    network: Network, index: int, hops_s: Floats, shaper_wait_s: float = 0.0, added_s: Floats | float = 0.0
) -> dict[str, Any]:
    """Return columns of the forecast table. A hop is a node with the link that leaves it, or the shaper.

    `hops_s` has the simulation's mean time at each node of the path, and `added_s` what a model adds there.
    """
    flow = network.flows[index]
    links = [network.links[link] for link in network.routes[index]]
    distance_s = [*(link.delay_s for link in links), 0.0]
    sending_s = [*(link.passing_s(link.mean_frame_bits(flow)) - link.delay_s for link in links), 0.0]
    node_s = [network.node_delays_s[node] for node in flow.path]
    queueing_s = [
        max(hop_s - sum(own_s), 0.0)
        for hop_s, *own_s in zip(hops_s.tolist(), distance_s, sending_s, node_s, strict=True)
    ]
    times_s = np.array([distance_s, sending_s, node_s, queueing_s])
    times_s[_NODE] += added_s
    names = [*(link.name for link in links if not link.processing), flow.path[-1]]
    if len(names) < len(flow.path):
        # A node that processes its packets has a link to itself, which belongs to the hop that follows.
        firsts = [0, *(hop + 1 for hop, link in enumerate(links) if not link.processing)]
        times_s = np.add.reduceat(times_s, firsts, axis=1)
    if flow.can_wait_at_shaper:
        names.append(SHAPER_HOP)
        times_s = np.column_stack(
            [times_s, [shaper_wait_s if cause == "queueing" else 0 for cause in _CAUSES]]
        )
    slowest = times_s.sum(axis=0).argmax()
    totals_s = times_s.sum(axis=1).tolist()
    return {
        "slowest_hop": names[slowest],
        "slowest_cause": _CAUSES[times_s[:, slowest].argmax()],
        "queueing_hop": names[times_s[_QUEUEING].argmax()],
        "propagation_s": totals_s[_DISTANCE],
        "queueing_s": totals_s[_QUEUEING],
        "shaper_wait_s": shaper_wait_s if flow.can_wait_at_shaper else np.nan,
    }
