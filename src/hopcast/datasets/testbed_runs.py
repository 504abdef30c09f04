"""Measuring the testbed's networks, and making a shard of the measurements."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.base.seeds import stream
from hopcast.datasets.random_networks import generate_testbed_network
from hopcast.measure.measurement_tables import MEASUREMENT, measured, reduced
from hopcast.measure.send import measure
from hopcast.network.model import Network
from hopcast.network.network_tables import read_networks
from hopcast.network.shard_data import ShardData
from hopcast.tables.histogram_table import HISTOGRAMS
from hopcast.tables.latency_tables import DISTRIBUTION, LABELS, LatencyTables
from hopcast.tables.table import Table

_TABLE_OF_REPEAT = ("measurement", "repeats", "replays")


def measure_once(name: str, repeat: int, seed: int, duration_s: float, path: StrPath) -> None:
    """Measure a network into a histograms table.

    Repeat 1 has other random traffic. Repeat 2 sends the very packets of repeat 0 again.
    """
    network = generate_testbed_network(name, seed)
    records = measure(network, duration_s, int(stream(seed, "measurement", repeat % 2).integers(2**32)))
    HISTOGRAMS.write(reduced(network, records), path)


def read_runs(runs: Mapping[tuple[str, int], StrPath], seed: int) -> ShardData:
    """`runs` are the files of `measure_once`, by network and repeat."""
    networks = {name: generate_testbed_network(name, seed) for name, _ in runs}
    results = {
        (name, repeat): measured(networks[name], HISTOGRAMS.read(path))
        for (name, repeat), path in runs.items()
    }
    sources = sorted({labels.source for _, labels in results.values()})
    if len(sources) > 1:
        raise HopcastError(f"the measurements come from several machines: {' and '.join(sources)}")
    extra_tables = {}
    for number, name in enumerate(_TABLE_OF_REPEAT):
        tables = [table for (_, repeat), (table, _) in results.items() if repeat == number]
        extra_tables[f"labels/{name}"] = MEASUREMENT, pd.concat(tables, ignore_index=True)
    first = LatencyTables.concat(
        [labels for (_, repeat), (_, labels) in results.items() if repeat == 0], sources[0]
    )
    return _shard(list(networks.values()), first, extra_tables)


def read_stored(folder: Path) -> ShardData:
    """From a copy of the tables that a study wrote."""
    labels = LABELS.read(folder / "statistics.parquet")
    tables = LatencyTables(labels, DISTRIBUTION.read(folder / "distribution.parquet"), labels.attrs["source"])
    extra_tables = {
        f"labels/{name}": (MEASUREMENT, MEASUREMENT.read(folder / f"{name}.parquet"))
        for name in _TABLE_OF_REPEAT
    }
    return _shard(read_networks(folder), tables, extra_tables)


def _shard(
    networks: list[Network], labels: LatencyTables, extra_tables: Mapping[str, tuple[Table, pd.DataFrame]]
) -> ShardData:
    return ShardData(
        networks,
        labels.statistics,
        labels.source,
        "generated",
        distribution=labels.distribution,
        extra_tables=extra_tables,
    )
