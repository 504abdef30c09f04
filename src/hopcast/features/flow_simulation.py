"""Networks with each flow's simulated statistics and its bounds."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.bounds.bound_engines import bound_networks
from hopcast.config.bounds import BuiltinBound
from hopcast.config.installations import Dnc
from hopcast.config.recipe import Recipe
from hopcast.features.describe import describe
from hopcast.features.feature_tables import Features, simulated
from hopcast.features.input_run import input_run
from hopcast.features.join import with_bounds, with_simulation
from hopcast.network.model import Network
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.timescales import idle_hops_s
from hopcast.tables.latency_tables import FLOW_KEY
from hopcast.tables.statistics import LATENCIES
from hopcast.tables.table import key_names

# A simulation in which more of the flows deliver no packet is too short to learn from.
MAX_SILENT_SHARE = 0.1


def with_flow_statistics(
    networks: Sequence[Network], recipe: Recipe, statistics: pd.DataFrame | None, bounds: pd.DataFrame | None
) -> Features:
    assert recipe.simulation
    if statistics is None:
        runs = [simulate_network(*input_run(network, recipe)).statistics for network in networks]
        statistics = pd.concat(runs, ignore_index=True)
    else:
        _check_for_training(statistics)
    if bounds is None:
        bounds = bound_networks(networks, BuiltinBound(node_latency_s=recipe.node_latency_s), Dnc())
    features = with_simulation(describe(networks, recipe.simulation.link_rate_bps), statistics)
    return with_bounds(_silent_flows_as_idle(features, networks), bounds)


def _check_for_training(statistics: pd.DataFrame) -> None:
    counts = statistics.reindex(columns=["packets_sent", "loss", "note"])
    is_silent = statistics["mean_s"].isna()
    is_overloaded = is_silent & counts["packets_sent"].gt(0) & counts["loss"].isna()
    refused = is_silent if is_silent.mean() > MAX_SILENT_SHARE else is_overloaded
    if refused.any():
        reasons = some(counts["note"][refused].dropna().unique(), most=2)
        raise HopcastError(
            f"the simulation has no latency for flow {key_names(statistics[refused], FLOW_KEY)}: {reasons}. "
            "Set simulate.buffer_packets for an overload, or raise simulate.duration_s for too few packets."
        )


def _silent_flows_as_idle(features: Features, networks: Sequence[Network]) -> Features:
    """A flow that delivered no packet in the simulation gets the statistics of an idle path."""
    is_silent = features.flows[simulated("mean_s")].isna()
    if not is_silent.any():
        return features
    idle_s = pd.Series([hops_s.sum() for network in networks for hops_s in idle_hops_s(network)])
    idle = dict.fromkeys(LATENCIES, idle_s) | {"variance_s2": 0 * idle_s, "loss": 0 * idle_s}
    flows = features.flows.copy()
    for name, values in idle.items():
        flows[simulated(name)] = flows[simulated(name)].fillna(values[is_silent])
    return replace(features, flows=flows)
