"""A finished study's files, for Python."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hopcast.base.errors import HopcastError, did_you_mean
from hopcast.tables.table import read_csv

# Below a study's folder. The others hold inputs, logs and the parts of jobs.
_TABLES = ("*.csv", "*.parquet", "mhnet/*.csv", "experiments/**/*.csv", "experiments/**/*.parquet")


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise HopcastError(f"{folder} is no study's folder, such as results/example")


class Results(Mapping[str, pd.DataFrame]):
    """A study's tables, by their paths in its folder without the ending. Each is read on demand."""

    def __init__(self, folder: Path) -> None:
        _check_folder(folder)
        files = sorted(path for pattern in _TABLES for path in folder.glob(pattern))
        self._paths = {path.relative_to(folder).with_suffix("").as_posix(): path for path in files}
        if not self._paths:
            raise HopcastError(f"{folder} has no tables: run its study first")

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._paths:
            raise KeyError(f"there is no table {name} ({did_you_mean(name, self._paths)})")
        path = self._paths[name]
        return read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def __repr__(self) -> str:
        return f"Results({', '.join(self._paths)})"


def recorded_experiment(folder: Path, name: str | None) -> tuple[dict[str, Any], list[Path]]:
    """An experiment's settings and the folders of its features, as the study last finished."""
    _check_folder(folder)
    path = folder / "provenance.json"
    record = json.loads(path.read_bytes()) if path.is_file() else {}
    if "features" not in record:
        raise HopcastError(f"the study in {folder} has not been finished by this version: run its target all")
    (study,) = record["config"]["studies"]
    experiments = {each["name"]: each for each in study["experiments"]}
    name = name or next(iter(experiments))
    if name not in experiments:
        raise HopcastError(f"{folder} has no experiment {name} ({did_you_mean(name, experiments)})")
    return experiments[name], [folder / each for each in record["features"][name]]
