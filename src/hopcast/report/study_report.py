"""A study's report: one page, made of the sections that apply. Each is a template beside this file."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hopcast.base.files import StrPath
from hopcast.config import mhnet_paper
from hopcast.config.experiment import Experiment
from hopcast.config.study import Study
from hopcast.evaluation.evaluate import ALL_TARGETS, LEFT_OUT, against, measure_of
from hopcast.report.netcalc.claims import LEAST_SEEDS
from hopcast.report.opening import opening
from hopcast.report.page import write_page
from hopcast.tables.table import all_sources
from hopcast.training.search.trials import Trial, best_trial

Row = Mapping[Any, Any]


@dataclass(frozen=True)
class Picture:
    png: StrPath
    heading: str
    caption: str
    width_in: float

    @property
    def name(self) -> str:
        return Path(self.png).stem

    @property
    def base64(self) -> str:
        return base64.b64encode(Path(self.png).read_bytes()).decode()


@dataclass(frozen=True)
class StudyResults:
    study: Study
    tables: Mapping[str, pd.DataFrame]
    """By name: `metrics`, and those of the other tables that apply."""
    splits: Mapping[str, pd.DataFrame]
    """By experiment."""
    datasets: Mapping[str, pd.DataFrame]
    """By experiment, a summary of its networks, if there is one."""
    searches: Mapping[str, Sequence[Trial]]
    pictures: Sequence[Picture]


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
class _Model:
    name: str
    is_baseline: bool
    networks_shown: int
    scores: dict[str, Row]
    """By target."""

    @property
    def main_score(self) -> Row:
        """That of all targets together, or else of the mean delay, or else of its first target."""
        return self.scores.get(ALL_TARGETS) or self.scores.get("mean_s") or next(iter(self.scores.values()))

    @property
    def verdict(self) -> str:
        return "baseline" if self.is_baseline else compared(self.main_score)

    @property
    def beats_baseline(self) -> bool:
        return _gap(self.main_score, "_high") < 0

    def gap_to(self, other: str, target: str) -> list[Any] | None:
        """The gap in error, with the ends of its interval, if the two were compared on this target."""
        gap = [self.scores.get(target, {}).get(against(other, end)) for end in ("", "_low", "_high")]
        return None if pd.isna(gap[0]) else gap


def _experiment(settings: Experiment, metrics: pd.DataFrame, split: pd.DataFrame) -> dict[str, Any]:
    rows = metrics[metrics["experiment"] == settings.name]
    first_fold = split[split["fold"] == 0]
    training = int((first_fold["role"] == "train").sum())
    models = []
    for name, part in rows.groupby("model", sort=False):
        model = settings.model(str(name))
        scores: dict[str, Row] = {row["target"]: row for row in part.to_dict("records")}
        models.append(_Model(model.name, model.is_baseline, model.networks_shown(training), scores))
    scored = set(rows["target"])
    return {
        "settings": settings,
        "models": models,
        "is_pooled": ALL_TARGETS in scored,
        "targets": [target for target in settings.targets if target in scored],
        "unscored": [target for target in settings.targets if target not in scored],
        "training": training,
        "tested": int((split["role"] == "test").sum()),
        "left_out": {reason: list(part["network"]) for reason, part in first_fold.groupby("reason")},
    }


def _search(trials: Sequence[Trial]) -> dict[str, Any]:
    return {
        "best": best_trial(list(trials)),
        "scored": sum(trial.error is not None for trial in trials),
        "failed": sum(trial.error is None and trial.settings is not None for trial in trials),
    }


def write_report(results: StudyResults, path: StrPath) -> None:
    study = results.study
    metrics = results.tables["metrics"]
    write_page(
        "study_report.html.j2",
        path,
        study=study,
        labels=all_sources(metrics["labels"]),
        is_generated=all(map(study.dataset.is_generated, study.dataset.shards())),
        experiments=[_experiment(each, metrics, results.splits[each.name]) for each in study.experiments],
        tables={name: table.to_dict("records") for name, table in results.tables.items()},
        datasets={name: table.to_dict("records") for name, table in results.datasets.items()},
        searches={name: _search(trials) for name, trials in results.searches.items()},
        pictures=results.pictures,
        least_seeds=LEAST_SEEDS,
        paper_networks_seen=mhnet_paper.NETWORKS_SEEN,
        size_differences=mhnet_paper.size_differences,
        opening=opening(study, metrics),
    )
