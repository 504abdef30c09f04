"""The feature tables: all that a model may see of a network, and its labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from hopcast.files import StrPath
from hopcast.latency_tables import FLOW_KEY, FLOW_KEY_FIELDS, STATISTIC_FIELDS
from hopcast.network.tables import LINKS, NODES
from hopcast.statistics import STATISTICS
from hopcast.tables import COUNT, NUMBER, TEXT, Table, optional, required


def simulated(statistic: str) -> str:
    """The column of a simulated statistic. A label's column has the statistic's own name."""
    return f"sim_{statistic}"


FLOW_FEATURES = Table(
    "flow_features",
    FLOW_KEY,
    (
        *FLOW_KEY_FIELDS,
        required("path", pa.list_(TEXT)),
        required("hops", COUNT),
        required("rate_bps", NUMBER),
        required("max_link_utilisation", NUMBER),
        optional("gamma_shape", NUMBER),
        optional("gamma_scale_s", NUMBER),
        required("burst_bits", NUMBER),
        optional("tfa_s", NUMBER),
        optional("sfa_s", NUMBER),
        required("overloaded", pa.bool_()),
        *(field.with_name(simulated(field.name)) for field in STATISTIC_FIELDS),
        *STATISTIC_FIELDS,
    ),
)
LINK_FEATURES = Table(
    "link_features",
    LINKS.key,
    (
        *(required(name, TEXT) for name in LINKS.key),
        *(required(name, NUMBER) for name in ("rate_bps", "usable_rate_bps", "sim_rate_bps", "utilisation")),
    ),
)
NODE_FEATURES = Table("node_features", NODES.key, NODES.fields)
_TABLES = (FLOW_FEATURES, LINK_FEATURES, NODE_FEATURES)


@dataclass(frozen=True)
class Features:
    """Several networks. The rows of one network stand together, in the same order in each table."""

    flows: pd.DataFrame
    links: pd.DataFrame
    nodes: pd.DataFrame
    sources: dict[str, str]
    """Where the `labels` and the `simulation` came from."""

    @property
    def networks(self) -> list[str]:
        return list(self.flows["network"].unique())

    def select(self, networks: Iterable[str]) -> "Features":
        wanted = list(networks)
        flows, links, nodes = (
            frame[frame["network"].isin(wanted)].reset_index(drop=True)
            for frame in (self.flows, self.links, self.nodes)
        )
        return Features(flows, links, nodes, self.sources)

    def each_network(self) -> Iterator["Features"]:
        links, nodes = (dict(iter(frame.groupby("network"))) for frame in (self.links, self.nodes))
        for name, flows in self.flows.groupby("network", sort=False):
            yield Features(flows, links[name], nodes[name], self.sources)

    def without_labels(self) -> "Features":
        return replace(self, flows=self.flows.drop(columns=list(STATISTICS), errors="ignore"))

    def write(self, paths: Iterable[StrPath]) -> None:
        """`paths`, here and in `read`, are those of the flows, the links and the nodes."""
        for table, frame, path in zip(_TABLES, (self.flows, self.links, self.nodes), paths, strict=True):
            table.write(frame, path, **self.sources)

    @classmethod
    def read(cls, paths: Iterable[StrPath]) -> "Features":
        flows, links, nodes = (table.read(path) for table, path in zip(_TABLES, paths, strict=True))
        return cls(flows, links, nodes, {key: flows.attrs[key] for key in ("labels", "simulation")})
