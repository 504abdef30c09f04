"""Networks with their labels: what every data set gives, shard by shard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from hopcast.base.files import StrPath
from hopcast.network.model import Network
from hopcast.network.network_tables import write_networks
from hopcast.tables.latency_tables import DISTRIBUTION, LABELS
from hopcast.tables.statistics import LATENCIES
from hopcast.tables.table import Table


@dataclass(frozen=True)
class ShardData:
    networks: Sequence[Network]
    labels: pd.DataFrame
    """Rows of the labels table."""
    source: str
    """Where the labels came from."""
    network_source: str = ""
    """Where the networks came from, if that is elsewhere."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why each of the shard's other networks is not among these."""
    distribution: pd.DataFrame = field(default_factory=pd.DataFrame)
    extra_tables: Mapping[str, tuple[Table, pd.DataFrame]] = field(default_factory=dict)
    """By the names that the data set declares."""

    def write(self, paths: Mapping[str, StrPath]) -> None:
        """`paths` are by table. The other tables of the networks go beside `networks`."""
        timed = self.labels.reindex(columns=LATENCIES).notna().any(axis=1)
        labelled = set(self.labels.loc[timed, "network"])
        write_networks(
            self.networks,
            self.left_out,
            Path(paths["networks"]).parent,
            self.network_source or self.source,
            [network.name in labelled for network in self.networks],
        )
        LABELS.write(self.labels, paths["labels"], source=self.source)
        DISTRIBUTION.write(self.distribution, paths["distribution"], source=self.source)
        for name, (table, frame) in self.extra_tables.items():
            table.write(frame, paths[Path(name).name])
