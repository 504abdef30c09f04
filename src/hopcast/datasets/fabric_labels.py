"""The labels of generated fabrics, from long runs of the built-in simulator."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hopcast.base.seeds import stream
from hopcast.config.simulate import BuiltinSimulation
from hopcast.datasets.fabric_parts import LEAST_SPELLS, LEAST_TIME_OUTS, FabricPart
from hopcast.network.model import Network
from hopcast.network.shard_data import ShardData
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.transfer_times import TransferTimes
from hopcast.tables.statistics import is_supported
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS

SOURCE = "built-in simulator, on generated fabrics"
# A run that leaves a transfer unfinished is repeated, this many times as long.
_LENGTHENING = 3


def duration_s(network: Network, transfers_per_flow: int) -> float:
    """Return how long a run takes to have so many transfers of each flow, and to forget its empty start."""
    rarest_per_s = min(map(network.transfers_per_s, network.transfer_flows))
    # Their number is random, so it allows for three standard deviations less.
    starting_s = (transfers_per_flow + 3 * transfers_per_flow**0.5) / rarest_per_s
    return max(
        starting_s,
        LEAST_SPELLS * TransferTimes.of(network).spells_s.max(),
        LEAST_TIME_OUTS * max(flow.transfers.min_rto_s for flow in network.flows if flow.transfers),
    )


def without_unsound(statistics: pd.DataFrame) -> pd.DataFrame:
    """Return them without the statistics that are infinite, or that too few transfers lie beyond."""
    sound = {}
    for name in TRANSFER_STATISTICS:
        has_enough = np.array([is_supported(name, count) for count in statistics["transfers"]])
        sound[name] = statistics[name].where(np.isfinite(statistics[name]) & has_enough)
    return statistics.assign(**sound)


def _labels(network: Network, part: FabricPart) -> pd.DataFrame:
    # A simulation that serves as an input must not replay the transfers behind the labels.
    seed = int(stream(part.seed, "labels").integers(2**32))
    least_s = duration_s(network, part.transfers_per_flow)
    for run_s in (least_s, _LENGTHENING * least_s):
        statistics = simulate_network(network, BuiltinSimulation(duration_s=run_s, seed=seed)).statistics
        if not statistics["transfers_unfinished"].any():
            break
    return without_unsound(statistics)


def labelled(networks: Sequence[Network], part: FabricPart) -> ShardData:
    return ShardData(
        networks, pd.concat([_labels(each, part) for each in networks], ignore_index=True), SOURCE
    )
