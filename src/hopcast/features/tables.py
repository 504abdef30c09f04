"""The feature tables: all that a model may see of a network, and its labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import pandas as pd
import pyarrow as pa

from hopcast.files import StrPath
from hopcast.latency_tables import CLIP_FIELD, FLOW_KEY, FLOW_KEY_FIELDS, STATISTIC_FIELDS
from hopcast.network.tables import LINKS, NODES
from hopcast.statistics import STATISTICS
from hopcast.tables import COUNT, NUMBER, TEXT, Table, optional, required


def simulated(statistic: str) -> str:
    """The column of a simulated statistic. A label's column has the statistic's own name."""
    return f"sim_{statistic}"


# A parameter that the flow's traffic model lacks is null.
TRAFFIC_COLUMNS = (
    "packets_per_s",
    "packet_size_bits",
    "packet_size_sd_bits",
    "on_packets_per_s",
    "on_s",
    "off_s",
    "correlation",
    "sigma",
)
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
        optional("overloaded", pa.bool_()),
        optional("traffic", TEXT),
        *(optional(name, NUMBER) for name in TRAFFIC_COLUMNS),
        optional("queues", pa.list_(COUNT)),
        *(column.with_name(simulated(column.name)) for column in STATISTIC_FIELDS),
        *STATISTIC_FIELDS,
        CLIP_FIELD,
    ),
)
LINK_FEATURES = Table(
    "link_features",
    LINKS.key,
    (
        *(required(name, TEXT) for name in LINKS.key),
        *(required(name, NUMBER) for name in ("rate_bps", "usable_rate_bps", "sim_rate_bps", "utilisation")),
        optional("scheduler", TEXT),
        optional("delay_s", NUMBER),
    ),
)
NODE_FEATURES = Table("node_features", NODES.key, NODES.fields)
# The queues that carry a flow. `sim_load_ratio` is the packets that their flows sent, over those expected.
SIMULATED_QUEUE_COLUMNS = (
    "sim_packets",
    "sim_dropped",
    "sim_wait_s",
    "sim_wait_variance_s2",
    "sim_load_ratio",
)
QUEUE_FEATURES = Table(
    "queue_features",
    (*LINKS.key, "queue"),
    (
        *(required(name, TEXT) for name in LINKS.key),
        required("queue", COUNT),
        required("scheduler", TEXT),
        required("rate_bps", NUMBER),
        required("share", NUMBER),
        *(optional(name, NUMBER) for name in ("buffer_packets", "buffer_bits", *SIMULATED_QUEUE_COLUMNS)),
    ),
)
_TABLES = (FLOW_FEATURES, LINK_FEATURES, NODE_FEATURES, QUEUE_FEATURES)


@dataclass(frozen=True)
class Features:
    """Several networks. The rows of one network stand together, in the same order in each table."""

    flows: pd.DataFrame
    links: pd.DataFrame
    nodes: pd.DataFrame
    sources: dict[str, str]
    """Where the `labels` and the `simulation` came from."""
    queues: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=QUEUE_FEATURES.columns))
    """Only for the models of schedulers and buffers."""

    @property
    def networks(self) -> list[str]:
        return list(self.flows["network"].unique())

    @property
    def _frames(self) -> tuple[pd.DataFrame, ...]:
        return self.flows, self.links, self.nodes, self.queues

    def select(self, networks: Iterable[str]) -> "Features":
        wanted = list(networks)
        flows, links, nodes, queues = (
            frame[frame["network"].isin(wanted)].reset_index(drop=True) for frame in self._frames
        )
        return Features(flows, links, nodes, self.sources, queues)

    def each_network(self) -> Iterator["Features"]:
        links, nodes, queues = (dict(iter(frame.groupby("network"))) for frame in self._frames[1:])
        for name, flows in self.flows.groupby("network", sort=False):
            yield Features(flows, links[name], nodes[name], self.sources, queues.get(name, self.queues))

    def without_labels(self) -> "Features":
        return replace(self, flows=self.flows.drop(columns=[*STATISTICS, "clip_s"], errors="ignore"))

    def write(self, paths: Iterable[StrPath]) -> None:
        """`paths`, here and in `read`, are those of the flows, links, nodes and perhaps queues."""
        for table, frame, path in zip(_TABLES, self._frames, paths, strict=False):
            table.write(frame, path, **self.sources)

    @classmethod
    def read(cls, paths: Iterable[StrPath]) -> "Features":
        flows, links, nodes, *queues = (table.read(path) for table, path in zip(_TABLES, paths, strict=False))
        return cls(flows, links, nodes, {key: flows.attrs[key] for key in ("labels", "simulation")}, *queues)
