"""Transfers that another program has simulated too: the built-in engine times each one."""

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.model import Network
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.run import run
from hopcast.tables.histogram import PS_PER_S


def completions_s(network: Network, prepared: Prepared | None = None) -> Floats:
    """Return the completion time of each listed transfer: by flow, and then in the order of their starts."""
    batches = []

    def keep(ended: np.ndarray, is_finished: bool) -> None:
        assert is_finished, f"{network.name}: {len(ended)} transfers did not finish"
        batches.append(ended)

    last_start_s = max(flow.transfers.listed.times_s[-1] for flow in network.flows)
    run(network, last_start_s + 1e-9, 0, prepared=prepared, sink=keep)
    ended = np.concatenate(batches)
    return ended["completion_ps"][np.lexsort((ended["start_ps"], ended["flow"]))] / PS_PER_S
