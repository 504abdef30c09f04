"""What a study found, as its report and its tables need it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from hopcast.base.files import StrPath
from hopcast.config.experiment import Experiment
from hopcast.config.models import Model
from hopcast.config.study import Study
from hopcast.evaluation.curves import SIZE, at_largest_size
from hopcast.evaluation.evaluate import ALL_TARGETS, LEFT_OUT, measure_of
from hopcast.report.main_scores import main_target
from hopcast.report.report_table import Row
from hopcast.tables.table import all_sources, read_csv
from hopcast.training.search.trials import Trial, best_trial, read_trials
from hopcast.training.splits import SPLIT


def _gap(row: Row, end: str = "") -> float:
    measure, _ = measure_of(row["target"])
    return row[f"{measure}_gap{end}_points"]


def compared(row: Row) -> str:
    """What a row of the metrics allows one to say of its model's error, against the best baseline's."""
    low = _gap(row, "_low")
    high = _gap(row, "_high")
    if pd.isna(low):
        return "too few test networks to tell"
    if high < 0:
        word = "better than"
    elif low > 0:
        word = "worse than"
    else:
        word = "not clearly different from"
    digits = 2 if row["target"] == "loss" else 1
    numbers = f"{_gap(row):+.{digits}f} points ({low:+.{digits}f} to {high:+.{digits}f})".replace("-", "−")
    verdict = f"{word} {row['best_baseline']}: {numbers}"
    if row["training_variance"] == LEFT_OUT:
        return f"{verdict}. From one seed, so the interval leaves out the training's own variance."
    return verdict


@dataclass(frozen=True)
class ModelResults:
    settings: Model
    networks_shown: int
    scores: Mapping[str, Row]
    """Its rows of the metrics, by target."""

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def main_score(self) -> Row:
        return self.scores[main_target(list(self.scores))]

    @property
    def verdict(self) -> str:
        return "baseline" if self.settings.is_baseline else compared(self.main_score)

    @property
    def beats_baseline(self) -> bool:
        return _gap(self.main_score, "_high") < 0


@dataclass(frozen=True)
class ExperimentResults:
    """An experiment's scores. A learning curve has those of its last point."""

    settings: Experiment
    metrics: pd.DataFrame
    split: pd.DataFrame

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def training_count(self) -> int:
        """The networks that a model was trained and validated on."""
        if self.settings.training_networks and len(self.metrics):
            return int(self.metrics[SIZE].iloc[0])
        return int((self.split["fold"].eq(0) & self.split["role"].eq("train")).sum())

    @property
    def test_count(self) -> int:
        return int((self.split["role"] == "test").sum())

    @cached_property
    def models(self) -> list[ModelResults]:
        """Those that have a score."""
        models = []
        for name, rows in self.metrics.groupby("model", sort=False):
            model = self.settings.model(str(name))
            scores: dict[str, Row] = {row["target"]: row for row in rows.to_dict("records")}
            models.append(ModelResults(model, model.networks_shown(self.training_count), scores))
        return models

    @property
    def is_pooled(self) -> bool:
        """Whether its targets are scored together."""
        return ALL_TARGETS in set(self.metrics["target"])

    @property
    def targets(self) -> list[str]:
        """Those that have a score."""
        return [target for target in self.settings.targets if target in set(self.metrics["target"])]

    @property
    def left_out(self) -> dict[str, list[str]]:
        """By reason, the networks that it leaves out."""
        first_fold = self.split[self.split["fold"] == 0]
        return {str(reason): list(rows["network"]) for reason, rows in first_fold.groupby("reason")}


@dataclass(frozen=True)
class SearchResults:
    name: str
    model: Model
    trials: list[Trial]

    @property
    def best(self) -> Trial:
        return best_trial(self.trials)

    @property
    def scored_count(self) -> int:
        return sum(trial.error is not None for trial in self.trials)

    @property
    def failed_count(self) -> int:
        return sum(trial.error is None and trial.settings is not None for trial in self.trials)


@dataclass(frozen=True)
class StudyResults:
    study: Study
    files: Mapping[str, pd.DataFrame]
    """By name: `metrics`, and those of its other CSV files that apply."""
    splits: Mapping[str, pd.DataFrame]
    """By experiment."""
    datasets: Mapping[str, pd.DataFrame]
    """By experiment, a summary of its networks, if there is one."""
    searches: Sequence[SearchResults]

    @classmethod
    def read(
        cls,
        study: Mapping[str, Any],
        searches: Sequence[Sequence[str]],
        files: Mapping[str, Sequence[StrPath]],
    ) -> "StudyResults":
        """The arguments come from `hopcast.pipeline.report_plan`."""
        checked = Study(**study)
        return cls(
            checked,
            {Path(path).stem: read_csv(path) for path in files["results"]},
            {Path(path).parent.name: SPLIT.read(path) for path in files["splits"]},
            {Path(path).parent.name: read_csv(path) for path in files["datasets"]},
            [
                SearchResults(name, checked.experiment(experiment).model(model), read_trials([path]))
                for (name, experiment, model), path in zip(searches, files["searches"], strict=True)
            ],
        )

    @property
    def labels(self) -> str:
        return all_sources(self.files["metrics"]["labels"])

    @cached_property
    def experiments(self) -> dict[str, ExperimentResults]:
        metrics = at_largest_size(self.files["metrics"])
        return {
            each.name: ExperimentResults(
                each, metrics[metrics["experiment"] == each.name], self.splits[each.name]
            )
            for each in self.study.experiments
        }

    def rows(self, file: str, experiment: str | None = None) -> list[Row]:
        """Return the rows of one of its files, or only an experiment's. A file that it lacks has none."""
        rows: list[Row] = [*self.files[file].to_dict("records")] if file in self.files else []
        return [row for row in rows if experiment is None or row["experiment"] == experiment]
