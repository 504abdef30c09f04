"""The feature tables: all that a model may see of a network, and its labels."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hopcast.base.files import StrPath
from hopcast.config.recipe import Recipe
from hopcast.network.network_tables import LINK_ENDS, NODES
from hopcast.tables.latency_tables import (
    CLIP_FIELD,
    FLOW_KEY,
    FLOW_KEY_FIELDS,
    STATISTIC_FIELDS,
    TRANSFER_FIELDS,
)
from hopcast.tables.statistics import STATISTICS
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, optional, required
from hopcast.tables.transfer_statistics import SUMMARIES

# What the labels of packets or of transfers give the features, and a simulation too.
RESULT_COLUMNS = (*STATISTICS, *(column.name for column in TRANSFER_FIELDS))


def simulated(statistic: str) -> str:
    """The column of a simulated statistic. A label's column has the statistic's own name."""
    return f"sim_{statistic}"


def idle(summary: str) -> str:
    """The column of a summary of the time that a flow's transfers take alone in the network."""
    return f"idle_{summary}_s"


IDLE_COLUMNS = tuple(map(idle, SUMMARIES))
SIZE_COLUMNS = tuple(f"size_{summary}_bits" for summary in SUMMARIES)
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
        optional("fixed_delay_s", NUMBER),
        *(column.with_name(simulated(column.name)) for column in STATISTIC_FIELDS),
        *STATISTIC_FIELDS,
        CLIP_FIELD,
    ),
)
LINK_FEATURES = Table(
    "link_features",
    LINK_ENDS,
    (
        *(required(name, TEXT) for name in LINK_ENDS),
        *(required(name, NUMBER) for name in ("rate_bps", "usable_rate_bps", "sim_rate_bps", "utilisation")),
        optional("scheduler", TEXT),
        optional("framing", TEXT),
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
    (*LINK_ENDS, "queue"),
    (
        *(required(name, TEXT) for name in LINK_ENDS),
        required("queue", COUNT),
        required("scheduler", TEXT),
        required("rate_bps", NUMBER),
        required("share", NUMBER),
        optional("payload_rate_bps", NUMBER),
        *(optional(name, NUMBER) for name in ("buffer_packets", "buffer_bits", *SIMULATED_QUEUE_COLUMNS)),
    ),
)
# Each network whole, as `network_tables.as_json` writes it.
DEFINITIONS = Table("definitions", ("network",), (required("network", TEXT), required("definition", TEXT)))
# By the name of its file, and of its field in `Features`.
FEATURE_TABLES = {
    "flows": FLOW_FEATURES,
    "links": LINK_FEATURES,
    "nodes": NODE_FEATURES,
    "queues": QUEUE_FEATURES,
    "definitions": DEFINITIONS,
}

# A flow of transfers has no path. Its three lists have an entry for each link that it may take:
# the link's row among its network's links, the share of its transfers that cross it, and the share that is
# acknowledged over it.
TRANSFER_FLOW_FEATURES = Table(
    "transfer_flow_features",
    FLOW_KEY,
    (
        *FLOW_KEY_FIELDS,
        required("links", pa.list_(COUNT)),
        required("shares", pa.list_(NUMBER)),
        required("acknowledgement_shares", pa.list_(NUMBER)),
        required("congestion_control", TEXT),
        *(required(name, COUNT) for name in ("senders", "receivers")),
        *(required(name, NUMBER) for name in ("rate_bps", "transfers_per_s", "starts_at_once")),
        optional("period_s", NUMBER),
        *(required(name, NUMBER) for name in (*SIZE_COLUMNS, "size_sd_bits", "segment_bits")),
        *(required(name, NUMBER) for name in ("initial_window_bits", "min_rto_s")),
        optional("max_window_bits", NUMBER),
        *(required(name, NUMBER) for name in ("mean_hops", "round_trip_s", "slowest_link_bps")),
        *(required(name, NUMBER) for name in ("max_link_utilisation", "summed_utilisation", *IDLE_COLUMNS)),
        *(column.with_name(simulated(column.name)) for column in TRANSFER_FIELDS),
        *TRANSFER_FIELDS,
    ),
)
# A buffer or a threshold that a port lacks is null.
PORT_COLUMNS = ("buffer_bits", "shared_buffer_bits", "buffer_alpha", "ecn_bits")
TRANSFER_LINK_FEATURES = Table(
    "transfer_link_features",
    LINK_ENDS,
    (
        *(required(name, TEXT) for name in LINK_ENDS),
        *(required(name, NUMBER) for name in ("rate_bps", "delay_s", "utilisation")),
        *(optional(name, NUMBER) for name in PORT_COLUMNS),
    ),
)


def feature_tables(recipe: Recipe | None) -> dict[str, Table]:
    if recipe and recipe.has_transfers:
        return FEATURE_TABLES | {"flows": TRANSFER_FLOW_FEATURES, "links": TRANSFER_LINK_FEATURES}
    return FEATURE_TABLES


def sources_of(frame: pd.DataFrame) -> dict[str, str]:
    """Where the `labels` and the `simulation` of a stored table came from."""
    return {key: frame.attrs[key] for key in ("labels", "simulation")}


def recipe_of(frame: pd.DataFrame) -> Recipe | None:
    return Recipe.model_validate_json(frame.attrs["recipe"]) if "recipe" in frame.attrs else None


def _rows_of(frame: pd.DataFrame, networks: set[str]) -> pd.DataFrame:
    """Return these networks' rows. `isin` would convert each name by itself, which is slow."""
    numbers, names = frame["network"].factorize()
    is_wanted = np.array([name in networks for name in names.tolist()], bool)
    return (frame if is_wanted.all() else frame[is_wanted[numbers]]).reset_index(drop=True)


@dataclass(frozen=True)
class Features:
    """Several networks. The rows of one network stand together, in the same order in each table."""

    flows: pd.DataFrame
    links: pd.DataFrame
    nodes: pd.DataFrame
    sources: dict[str, str]
    """Where the `labels` and the `simulation` came from."""
    queues: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=QUEUE_FEATURES.columns))
    recipe: Recipe | None = None
    """What `features.build` made them by."""
    definitions: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=DEFINITIONS.columns))
    """Empty unless the recipe keeps the networks."""

    @property
    def networks(self) -> list[str]:
        return list(self.flows["network"].unique())

    @property
    def _frames(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in FEATURE_TABLES}

    def _with(self, frames: Mapping[str, Any]) -> "Features":
        return replace(self, **frames)

    def select(self, networks: Iterable[str]) -> "Features":
        wanted = set(networks)
        return self._with({name: _rows_of(frame, wanted) for name, frame in self._frames.items()})

    def each_network(self) -> Iterator["Features"]:
        networks = self.networks
        if len(networks) == 1:  # as each prediction for one network asks, and grouping is slow
            yield self._with({name: frame.copy(deep=False) for name, frame in self._frames.items()})
            return
        groups = {name: dict(iter(frame.groupby("network"))) for name, frame in self._frames.items()}
        for network in networks:
            yield self._with({name: rows[network] for name, rows in groups.items() if rows})

    def without_labels(self) -> "Features":
        return replace(self, flows=self.flows.drop(columns=[*RESULT_COLUMNS, "clip_s"], errors="ignore"))

    def write(self, folder: StrPath) -> None:
        notes = self.sources | ({"recipe": self.recipe.model_dump_json()} if self.recipe else {})
        for name, frame in self._frames.items():
            feature_tables(self.recipe)[name].write(frame, Path(folder, f"{name}.parquet"), **notes)

    @classmethod
    def read(cls, folder: StrPath) -> "Features":
        """The tables of a folder, which may lack the last two."""
        nodes = NODE_FEATURES.read(Path(folder, "nodes.parquet"))
        tables = feature_tables(recipe_of(nodes))
        flows, links = (tables[name].read(Path(folder, f"{name}.parquet")) for name in ("flows", "links"))
        features = cls(flows, links, nodes, sources_of(flows), recipe=recipe_of(flows))
        others = {name: Path(folder, f"{name}.parquet") for name in ("queues", "definitions")}
        return features._with(
            {name: FEATURE_TABLES[name].read(path) for name, path in others.items() if path.exists()}
        )
