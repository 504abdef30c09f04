"""Joining networks, a simulation, bounds and labels. Each flow must be in each table exactly once."""

from dataclasses import replace

import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.features.feature_tables import RESULT_COLUMNS, Features, feature_tables, simulated
from hopcast.tables.latency_tables import FLOW_KEY
from hopcast.tables.table import key_names


def join_flows(flows: pd.DataFrame, statistics: pd.DataFrame, what: str) -> pd.DataFrame:
    """Add the columns of `statistics` to `flows`, in the order of `flows`."""
    key = list(FLOW_KEY)
    if (doubled := statistics.duplicated(key)).any():
        raise HopcastError(f"the {what} have flow {key_names(statistics[doubled], FLOW_KEY)} twice")
    ours = pd.MultiIndex.from_frame(flows[key])
    theirs = pd.MultiIndex.from_frame(statistics[key])
    if (lost := ~ours.isin(theirs)).any():
        raise HopcastError(f"the {what} lack flow {key_names(flows[lost], FLOW_KEY)}")
    if (stray := ~theirs.isin(ours)).any():
        raise HopcastError(
            f"the {what} have flow {key_names(statistics[stray], FLOW_KEY)}, which no network has"
        )
    return flows.merge(statistics, on=key, how="left", validate="one_to_one")


def _with(features: Features, columns: pd.DataFrame, what: str, **sources: str) -> Features:
    """Of the `columns`, it takes those that its kind of flow has."""
    table = feature_tables(features.recipe)["flows"]
    columns = columns.filter(table.columns)
    known = features.flows.drop(columns=columns.columns.drop(list(FLOW_KEY)))
    flows = table.conform(join_flows(known, columns, what))
    return replace(features, flows=flows, sources=features.sources | sources)


def with_simulation(features: Features, statistics: pd.DataFrame) -> Features:
    inputs = statistics.filter([*FLOW_KEY, *RESULT_COLUMNS])
    inputs = inputs.rename(columns={name: simulated(name) for name in RESULT_COLUMNS})
    return _with(features, inputs, "simulated statistics", simulation=statistics.attrs["source"])


def with_bounds(features: Features, bounds: pd.DataFrame) -> Features:
    return _with(features, bounds[[*FLOW_KEY, "tfa_s", "sfa_s", "overloaded"]], "bounds")


def with_labels(features: Features, labels: pd.DataFrame) -> Features:
    known = labels.filter([*FLOW_KEY, *RESULT_COLUMNS, "clip_s"])
    return _with(features, known, "labels", labels=labels.attrs["source"])
