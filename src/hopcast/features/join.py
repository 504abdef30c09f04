"""Joining networks, a simulation, bounds and labels. Each flow must be in each table exactly once."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from hopcast.errors import HopcastError, some
from hopcast.features.describe import describe
from hopcast.features.tables import FLOW_FEATURES, Features, simulated
from hopcast.latency_tables import FLOW_KEY
from hopcast.network.model import Network
from hopcast.statistics import STATISTICS
from hopcast.tables import key_names


def join_flows(flows: pd.DataFrame, statistics: pd.DataFrame, what: str) -> pd.DataFrame:
    """Add the columns of `statistics` to `flows`, in the order of `flows`."""
    key = list(FLOW_KEY)
    if (doubled := statistics.duplicated(key)).any():
        raise HopcastError(f"the {what} have flow {key_names(statistics[doubled], FLOW_KEY)} twice")
    ours, theirs = pd.MultiIndex.from_frame(flows[key]), pd.MultiIndex.from_frame(statistics[key])
    if (lost := ~ours.isin(theirs)).any():
        raise HopcastError(f"the {what} lack flow {key_names(flows[lost], FLOW_KEY)}")
    if (stray := ~theirs.isin(ours)).any():
        raise HopcastError(
            f"the {what} have flow {key_names(statistics[stray], FLOW_KEY)}, which no network has"
        )
    return flows.merge(statistics, on=key, how="left", validate="one_to_one")


def _with(features: Features, columns: pd.DataFrame, what: str, **sources: str) -> Features:
    known = features.flows.drop(columns=columns.columns.drop(list(FLOW_KEY)))
    flows = FLOW_FEATURES.conform(join_flows(known, columns, what))
    return replace(features, flows=flows, sources=features.sources | sources)


def with_simulation(features: Features, statistics: pd.DataFrame) -> Features:
    inputs = statistics.filter([*FLOW_KEY, *STATISTICS]).rename(columns={n: simulated(n) for n in STATISTICS})
    return _with(features, inputs, "simulated statistics", simulation=statistics.attrs["source"])


def with_bounds(features: Features, bounds: pd.DataFrame) -> Features:
    return _with(features, bounds[[*FLOW_KEY, "tfa_s", "sfa_s", "overloaded"]], "bounds")


def with_labels(features: Features, labels: pd.DataFrame) -> Features:
    known = labels.filter([*FLOW_KEY, *STATISTICS, "clip_s"])
    return _with(features, known, "labels", labels=labels.attrs["source"])


def join_features(
    networks: Sequence[Network],
    simulation: pd.DataFrame,
    bounds: pd.DataFrame,
    labels: pd.DataFrame,
    sim_rate_bps: float | None,
) -> Features:
    """`sim_rate_bps` is the rate at which the simulation ran every link, if it did not use their own."""
    if (silent := simulation["mean_s"].isna()).any():
        reasons = some(simulation.reindex(columns=["note"])["note"][silent].dropna().unique(), most=2)
        raise HopcastError(
            f"the simulation has no latency for flow {key_names(simulation[silent], FLOW_KEY)}: {reasons}. "
            "Set simulate.buffer_packets for an overload, or raise simulate.duration_s for too few packets."
        )
    return with_bounds(
        with_labels(with_simulation(describe(networks, sim_rate_bps), simulation), labels), bounds
    )
