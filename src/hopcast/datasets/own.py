"""A user's folder of networks and measurements."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from hopcast.base.errors import HopcastError, some
from hopcast.base.logs import warn
from hopcast.config.dataset_settings import DatasetSettings, ShardName
from hopcast.formats.measured_folder import measured_files
from hopcast.tables.statistics import LATENCIES

if TYPE_CHECKING:
    from hopcast.network.shard_data import ShardData

MOST_FOLDS = 5
LEAST_NETWORKS = 3
_NAMES_FILES = re.compile(rb"trace|transfers", re.IGNORECASE)


class OwnDataset(DatasetSettings):
    """Your networks and measurements; see docs/own-data.md."""

    has_distributions = False
    has_partial_labels = True
    is_exported = True
    kind: Literal["own"]
    folder: str = Field(min_length=1)
    """It holds a network file `NAME.yaml` for each network, and `NAME.csv`, `NAME.parquet` or `NAME/`."""
    equipment: str = Field("the user's own measurements", min_length=1, max_length=200)
    """What was measured. Every table, figure and prediction names it."""

    @cached_property
    def files(self) -> dict[str, list[Path]]:
        """By network, its file and then its measurements."""
        return measured_files(Path(self.folder).expanduser())

    @model_validator(mode="after")
    def _has_networks(self) -> Self:
        if not Path(self.folder).expanduser().is_dir():
            raise ValueError(f"there is no folder {self.folder}")
        if len(self.files) < LEAST_NETWORKS:
            raise ValueError(
                f"{self.folder} has {len(self.files)} network files, "
                f"and a study needs at least {LEAST_NETWORKS}"
            )
        return self

    @property
    def network_names(self) -> list[str]:
        return list(self.files)

    @property
    def default_experiments(self) -> list[dict[str, Any]]:
        return [{"name": "cross-validation"}]

    @property
    def experiment_defaults(self) -> dict[str, Any]:
        measured = sum(len(files) > 1 for files in self.files.values())
        folds = min(max(measured, LEAST_NETWORKS), MOST_FOLDS)
        return {"targets": list(LATENCIES), "models": ["hopcast"], "split": {"folds": folds}}

    def own_files(self, shard: ShardName) -> list[Path]:
        paths = [path for files in self.files.values() for path in files]
        own = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        return own + self._traces

    @cached_property
    def _traces(self) -> list[Path]:
        """Every job reads the config, so only the files that can name a trace or transfers are parsed."""
        from hopcast.formats.network_file.document import read_document, trace_paths

        networks = [file for file, *_ in self.files.values() if _NAMES_FILES.search(file.read_bytes())]
        return [trace for file in networks for trace in trace_paths(read_document(file)) if trace.is_file()]

    def read(self, shard: ShardName, inputs: Sequence[str]) -> "ShardData":
        """A network is named after its file. One without measurements is left out."""
        import pandas as pd

        from hopcast.formats.measurements.read import read_measurements
        from hopcast.formats.readers import read_cases
        from hopcast.network.shard_data import ShardData

        networks = []
        labels = []
        left_out = {}
        for name, (file, *measurements) in self.files.items():
            if len(measurements) > 1:
                raise HopcastError(f"{name} has several measurements: {some(measurements)}. Keep one.")
            if not measurements:
                left_out[name] = "it has no measurements"
                continue
            (case,) = read_cases(file)
            network = replace(case.network, name=name)
            measured = read_measurements(measurements[0], network)
            if measured[list(LATENCIES)].isna().all(axis=None):
                raise HopcastError(f"{measurements[0]} holds no latency, so a model cannot learn from it")
            for note in measured.attrs.pop("notes"):
                warn(note)
            networks.append(network)
            labels.append(measured)
        if not networks:
            raise HopcastError(
                f"no network NAME.yaml in {self.folder} has a NAME.csv, NAME.parquet or NAME/ beside it"
            )
        return ShardData(networks, pd.concat(labels, ignore_index=True), self.equipment, left_out=left_out)
