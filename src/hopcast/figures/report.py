"""The report of a study of latency quantiles."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from hopcast.config.experiment import Experiment
from hopcast.config.figures import BOUNDS_FIGURES
from hopcast.config.models import BASELINES
from hopcast.config.study import Study
from hopcast.figures.page import compared, embedded, write_page
from hopcast.files import StrPath
from hopcast.learning.evaluate import ALL_TARGETS
from hopcast.statistics import short_name


def verdict(row: Mapping[Any, Any], is_baseline: bool = False) -> str:
    gaps = (row[f"mape_gap{edge}_points"] for edge in ("", "_low", "_high"))
    return "baseline" if is_baseline else compared(row["best_baseline"], *gaps)


def _experiment(settings: Experiment, metrics: pd.DataFrame, split: pd.DataFrame) -> dict[str, Any]:
    rows = metrics[metrics["experiment"] == settings.name]
    per_target = rows[rows["target"] != ALL_TARGETS]
    first_fold = split[split["fold"] == 0]
    left_out = first_fold[first_fold["role"] == "left-out"]
    return {
        "settings": settings,
        "overall": [
            row | {"verdict": verdict(row, settings.model(row["model"]).kind in BASELINES)}
            for row in rows[rows["target"] == ALL_TARGETS].to_dict("records")
        ],
        "targets": [short_name(target) for target in per_target["target"].unique()],
        "per_target": {
            model: part.to_dict("records") for model, part in per_target.groupby("model", sort=False)
        },
        "training_networks": int((first_fold["role"] == "train").sum()),
        "left_out": {reason: list(part["network"]) for reason, part in left_out.groupby("reason")},
    }


def write_report(
    study: Study,
    metrics: pd.DataFrame,
    splits: Sequence[pd.DataFrame],
    datasets: Mapping[str, pd.DataFrame],
    claims: pd.DataFrame | None,
    figures: Sequence[tuple[StrPath, str]],
    path: StrPath,
) -> None:
    """`splits` has one table for each experiment. `figures` are PNG files with their captions."""
    write_page(
        "report.html.j2",
        path,
        study=study,
        labels=metrics["labels"].iloc[0],
        experiments=[
            _experiment(settings, metrics, split)
            for settings, split in zip(study.experiments, splits, strict=True)
        ],
        datasets={name: table.to_dict("records") for name, table in datasets.items()},
        claims=[] if claims is None else claims.to_dict("records"),
        bounds_figures=BOUNDS_FIGURES,
        figures=embedded(figures),
    )
