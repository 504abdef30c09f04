"""What a simulator or a measurement answers with. Both tables name their origin in `attrs["source"]`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from hopcast.base.files import StrPath
from hopcast.tables.statistics import LATENCIES
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, optional, required
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS

FLOW_KEY = ("network", "flow")
FLOW_KEY_FIELDS = (required("network", TEXT), required("flow", TEXT))
STATISTIC_FIELDS = (
    *(optional(name, NUMBER) for name in (*LATENCIES, "variance_s2", "loss")),
    optional("packets", COUNT),
)
# A simulation accounts for every packet, and notes why a flow has no latency.
_ACCOUNT_FIELDS = (
    *(optional(f"packets_{fate}", COUNT) for fate in ("sent", "dropped", "in_flight")),
    optional("note", TEXT),
    optional("assumptions", TEXT),
    optional("goodput_bps", NUMBER),
)
# Of a flow of transfers. One that does not finish takes for ever.
TRANSFER_FIELDS = (
    *(optional(name, COUNT) for name in ("transfers", "transfers_unfinished")),
    *(optional(name, NUMBER) for name in (*TRANSFER_STATISTICS, "completion_max_s", "slowdown_max")),
)

FLOW_STATISTICS = Table(
    "statistics", FLOW_KEY, (*FLOW_KEY_FIELDS, *STATISTIC_FIELDS, *_ACCOUNT_FIELDS, *TRANSFER_FIELDS)
)
# The statistics that models learn from. Their source may have capped each packet's latency at `clip_s`.
CLIP_FIELD = optional("clip_s", NUMBER)
LABELS = Table("labels", FLOW_KEY, (*FLOW_STATISTICS.fields, CLIP_FIELD), also_reads=FLOW_STATISTICS.name)
# The latency of all of a network's packets together, for HDR plots.
DISTRIBUTION = Table(
    "distribution",
    ("network", "quantile"),
    (required("network", TEXT), required("quantile", NUMBER), required("latency_s", NUMBER)),
)


@dataclass(frozen=True)
class LatencyTables:
    statistics: pd.DataFrame
    distribution: pd.DataFrame
    source: str

    def __post_init__(self) -> None:
        self.statistics.attrs["source"] = self.distribution.attrs["source"] = self.source

    def select(self, networks: Iterable[str]) -> "LatencyTables":
        wanted = list(networks)
        statistics, distribution = (
            frame[frame["network"].isin(wanted)].reset_index(drop=True)
            for frame in (self.statistics, self.distribution)
        )
        return LatencyTables(statistics, distribution, self.source)

    def write(self, statistics: StrPath, distribution: StrPath) -> None:
        FLOW_STATISTICS.write(self.statistics, statistics)
        DISTRIBUTION.write(self.distribution, distribution)

    @classmethod
    def read(cls, statistics: StrPath, distribution: StrPath) -> "LatencyTables":
        frame = FLOW_STATISTICS.read(statistics)
        return cls(frame, DISTRIBUTION.read(distribution), frame.attrs["source"])

    @classmethod
    def concat(cls, parts: Sequence["LatencyTables"], source: str) -> "LatencyTables":
        if not parts:
            return cls(FLOW_STATISTICS.conform(pd.DataFrame()), DISTRIBUTION.conform(pd.DataFrame()), source)
        return cls(
            pd.concat([part.statistics for part in parts], ignore_index=True),
            pd.concat([part.distribution for part in parts], ignore_index=True),
            source,
        )


def gather(
    statistics: Sequence[StrPath], distributions: Sequence[StrPath], outputs: Sequence[StrPath]
) -> None:
    """Put the tables of several jobs together."""
    parts = [LatencyTables.read(*paths) for paths in zip(statistics, distributions, strict=True)]
    LatencyTables.concat(parts, parts[0].source).write(*outputs)
