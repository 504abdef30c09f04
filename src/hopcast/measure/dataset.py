"""The testbed data set: its networks, and its tables from their measurements."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from hopcast.config.datasets import Measuring
from hopcast.errors import HopcastError
from hopcast.files import StrPath
from hopcast.histogram_table import HISTOGRAMS
from hopcast.latency_tables import LatencyTables
from hopcast.measure.run import measure
from hopcast.measure.tabulate import MEASUREMENT, measured, reduced
from hopcast.network.generate import generate_testbed_network
from hopcast.network.tables import write_networks
from hopcast.seeds import stream


def measure_once(name: str, repeat: int, seed: int, duration_s: float, path: StrPath) -> None:
    """Repeat 1 has other random traffic. Repeat 2 sends the very packets of repeat 0 again."""
    network = generate_testbed_network(name, seed)
    records = measure(network, duration_s, int(stream(seed, "measurement", repeat % 2).integers(2**32)))
    HISTOGRAMS.write(reduced(network, records), path)


def tabulate_testbed(settings: Measuring, runs: Sequence[StrPath], folder: StrPath, labels: Path) -> None:
    """`runs` are each network's first measurement, then the repeats 1, then the repeats 2."""
    networks = [generate_testbed_network(name, settings.seed) for name in settings.network_names]
    again = networks[: settings.repeated]
    tables, parts = zip(
        *(measured(n, HISTOGRAMS.read(run)) for n, run in zip(networks + 2 * again, runs, strict=True)),
        strict=True,
    )
    if len(sources := {part.source for part in parts}) > 1:
        raise HopcastError(f"the measurements come from several machines: {' and '.join(sorted(sources))}")
    write_networks(networks, {}, folder, source="generated")
    first = LatencyTables.concat(parts[: len(networks)], parts[0].source)
    first.write(labels / "statistics.parquet", labels / "distribution.parquet")
    remaining = iter(tables)
    for name, count in (("measurement", len(networks)), ("repeats", len(again)), ("replays", len(again))):
        table = pd.concat(islice(remaining, count), ignore_index=True)
        MEASUREMENT.write(table, labels / f"{name}.parquet", source=first.source)
