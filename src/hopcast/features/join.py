"""Joining networks, a simulation, bounds and labels. Each flow must be in each table exactly once."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hopcast.errors import HopcastError, some
from hopcast.features.tables import FLOW_FEATURES, LINK_FEATURES, NODE_FEATURES, Features, simulated
from hopcast.latency_tables import FLOW_KEY
from hopcast.network.model import Flow, Network
from hopcast.network.traffic import Gamma, Poisson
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


def join_features(
    networks: Sequence[Network],
    simulation: pd.DataFrame,
    bounds: pd.DataFrame,
    labels: pd.DataFrame,
    sim_rate_bps: float | None,
) -> Features:
    """`sim_rate_bps` is the rate at which the simulation ran every link, if it did not use their own."""
    flow_rows: list[dict[str, Any]] = []
    link_rows: list[dict[str, Any]] = []
    for network in networks:
        loads = network.link_loads_bps()
        utilisation = [load / link.rate_bps for link, load in zip(network.links, loads, strict=True)]
        for link, share in zip(network.links, utilisation, strict=True):
            link_rows.append(
                {
                    "network": network.name,
                    "source": link.source,
                    "target": link.target,
                    "rate_bps": link.rate_bps,
                    "usable_rate_bps": link.usable_rate_bps or link.rate_bps,
                    "sim_rate_bps": sim_rate_bps or link.rate_bps,
                    "utilisation": share,
                }
            )
        for flow, route in zip(network.flows, network.routes, strict=True):
            busiest = max(utilisation[link] for link in route)
            flow_rows.append(
                {"network": network.name, "max_link_utilisation": busiest} | _flow_features(flow)
            )
    node_rows = [(network.name, node.name, node.delay_s) for network in networks for node in network.nodes]

    if (silent := simulation["mean_s"].isna()).any():
        reasons = some(simulation.reindex(columns=["note"])["note"][silent].dropna().unique(), most=2)
        raise HopcastError(
            f"the simulation has no latency for flow {key_names(simulation[silent], FLOW_KEY)}: {reasons}. "
            "Set simulate.buffer_packets for an overload, or raise simulate.duration_s for too few packets."
        )
    inputs, known = (table.filter([*FLOW_KEY, *STATISTICS]) for table in (simulation, labels))
    inputs = inputs.rename(columns={name: simulated(name) for name in STATISTICS})
    flows = join_flows(join_flows(pd.DataFrame(flow_rows), inputs, "simulated statistics"), known, "labels")
    flows = join_flows(flows, bounds[[*FLOW_KEY, "tfa_s", "sfa_s", "overloaded"]], "bounds")
    return Features(
        FLOW_FEATURES.conform(flows),
        LINK_FEATURES.conform(pd.DataFrame(link_rows)),
        NODE_FEATURES.conform(pd.DataFrame(node_rows, columns=NODE_FEATURES.columns)),
        {"labels": labels.attrs["source"], "simulation": simulation.attrs["source"]},
    )


def _flow_features(flow: Flow) -> dict[str, Any]:
    row = {"flow": flow.name, "path": list(flow.path), "hops": flow.hops, "rate_bps": flow.rate_bps}
    row["burst_bits"] = flow.assumed_burst_bits
    if isinstance(flow.traffic, Gamma | Poisson):
        shape = flow.traffic.shape if isinstance(flow.traffic, Gamma) else 1.0
        row |= {"gamma_shape": shape, "gamma_scale_s": 1 / (shape * flow.packets_per_s)}
    return row
