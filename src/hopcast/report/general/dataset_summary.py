"""What a data set holds, and how its simulation relates to its labels."""

from collections.abc import Sequence

import pandas as pd

from hopcast.features.feature_tables import Features, simulated
from hopcast.tables.statistics import LATENCIES


def egress_interfaces(features: Features) -> "pd.Series[int]":
    """Per network, the links that carry a flow."""
    return features.links[features.links["utilisation"] > 0].groupby("network").size()


def dataset_metrics(features: Features) -> pd.DataFrame:
    """Table 2 of Sim2HW, and of the network-calculus paper."""
    flows = features.flows
    metrics = {
        "Nodes per network": features.nodes.groupby("network").size(),
        "Flows per network": flows.groupby("network").size(),
        "Egress interfaces per network": egress_interfaces(features),
        "Nodes on a flow's path": flows["hops"] + 1,
        "Flow rate (Mbit/s)": flows["rate_bps"] / 1e6,
        "Highest link utilisation on a flow's path (%)": flows["max_link_utilisation"] * 100,
    }
    if flows["packets"].notna().all():
        metrics["Packets per network"] = flows.groupby("network")["packets"].sum()
    rows = [(name, values.min(), values.median(), values.max()) for name, values in metrics.items()]
    return pd.DataFrame(rows, columns=["metric", "min", "median", "max"]).assign(
        networks=len(features.networks), flows=len(flows), labels=features.sources["labels"]
    )


def shared_latencies(flows: pd.DataFrame) -> Sequence[str]:
    """The latency statistics that both the labels and the simulation have."""
    return [name for name in LATENCIES if flows[name].notna().any() and flows[simulated(name)].notna().any()]


def _pearson(first: "pd.Series[float]", second: "pd.Series[float]") -> float:
    """NaN where one side is constant, as the simulated minimum is if every flow has one hop."""
    varies = all(side.std() > 1e-12 * side.mean() for side in (first, second))
    return first.corr(second) if varies else float("nan")


def correlations(features: Features) -> pd.DataFrame:
    """Per network and statistic, Pearson's r between the labels and the simulation over the flows.

    A statistic's own column has |r|, which is what Sim2HW reports; `signed_<statistic>` has r.
    """
    names = shared_latencies(features.flows)
    rows = [
        {"network": network} | {name: _pearson(flows[name], flows[simulated(name)]) for name in names}
        for network, flows in features.flows.groupby("network", sort=False)
    ]
    signed = pd.DataFrame(rows).set_index("network")
    return signed.abs().join(signed.add_prefix("signed_")).reset_index().assign(**features.sources)
