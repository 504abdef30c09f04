"""A shard of a data set: a folder with the tables of some networks, and their labels."""

from collections.abc import Sequence

import pandas as pd

from hopcast.files import StrPath
from hopcast.latency_tables import SHARD_LABELS
from hopcast.network.model import Network
from hopcast.network.tables import table_path, write_networks


def write_shard(
    networks: Sequence[Network],
    labels: Sequence[pd.DataFrame],
    left_out: dict[str, str],
    folder: StrPath,
    source: str,
) -> None:
    """`labels` has a frame for each network."""
    write_networks(
        networks, left_out, folder, source, [bool(each["mean_s"].notna().any()) for each in labels]
    )
    SHARD_LABELS.write(pd.concat(labels, ignore_index=True), table_path(folder, SHARD_LABELS), source=source)
