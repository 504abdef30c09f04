"""A user's folder of networks and measurements, as a study's tables."""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hopcast.config.datasets import OwnDataset
from hopcast.data.measurements.read import read_measurements
from hopcast.errors import HopcastError, some
from hopcast.files import StrPath
from hopcast.latency_tables import DISTRIBUTION, LatencyTables
from hopcast.logs import log
from hopcast.network.model import Network
from hopcast.network.sources import read_cases
from hopcast.network.tables import write_networks
from hopcast.statistics import LATENCIES


def _labels(path: Path, network: Network) -> pd.DataFrame:
    labels = read_measurements(path, network)
    if labels[list(LATENCIES)].isna().all(axis=None):
        raise HopcastError(f"{path} holds no latency, so a model cannot learn from it")
    for note in labels.attrs.pop("notes"):
        log.warning("%s", note)
        print(f"hopcast: {note}", file=sys.stderr)
    return labels


def import_own(dataset: OwnDataset, folder: StrPath, statistics: StrPath, distribution: StrPath) -> None:
    """A network is named after its file. One without measurements is left out."""
    networks, labels, left_out = [], [], {}
    for name, (file, *measurements) in dataset.files.items():
        if len(measurements) > 1:
            raise HopcastError(f"{name} has several measurements: {some(measurements)}. Keep one.")
        if not measurements:
            left_out[name] = "it has no measurements"
            continue
        (case,) = read_cases(Path(file))
        networks.append(replace(case.network, name=name))
        labels.append(_labels(measurements[0], networks[-1]))
    if not networks:
        raise HopcastError(
            f"no network NAME.yaml in {dataset.folder} has a NAME.csv, NAME.parquet or NAME/ beside it"
        )
    write_networks(networks, left_out, folder, source=dataset.equipment)
    tables = LatencyTables(
        pd.concat(labels, ignore_index=True), DISTRIBUTION.conform(pd.DataFrame()), dataset.equipment
    )
    tables.write(statistics, distribution)
