"""The report of a study of MHNet and its baselines."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from hopcast.config.experiment import Experiment
from hopcast.config.models import NeuralSettings
from hopcast.config.study import Study
from hopcast.figures.page import compared, embedded, summarised, write_page
from hopcast.files import StrPath
from hopcast.learning.claims import LEAST_SEEDS
from hopcast.learning.trials import Trial

PAPER_NETWORKS_SEEN = 100 * 2000


def _experiment(settings: Experiment, metrics: pd.DataFrame, split: pd.DataFrame) -> dict[str, Any]:
    rows, first_fold = metrics[metrics["experiment"] == settings.name], split[split["fold"] == 0]
    counts = first_fold["role"].value_counts()
    models = []
    for name, part in rows.groupby("model", sort=False):
        scores = {row["target"]: row for row in part.to_dict("records")}
        model, delay, verdict, seen = settings.model(str(name)), scores.get("mean_s"), "baseline", None
        if isinstance(model, NeuralSettings):
            verdict = compared(delay) if delay else ""
            seen = model.epochs * (model.networks_per_epoch or counts.get("train", 0))
        seeds = part["seeds"].iloc[0]
        models.append({"name": name, "scores": scores, "verdict": verdict, "seen": seen, "seeds": seeds})
    return {
        "settings": settings,
        "models": models,
        "targets": [target for target in settings.targets if target in set(rows["target"])],
        "training": counts.get("train", 0),
        "tested": (split["role"] == "test").sum(),
        "left_out": first_fold["reason"].value_counts().to_dict(),
    }


def write_mhnet_report(
    study: Study,
    metrics: pd.DataFrame,
    splits: Sequence[pd.DataFrame],
    tables: Mapping[str, pd.DataFrame],
    searches: Mapping[str, Sequence[Trial]],
    figures: Sequence[tuple[StrPath, str]],
    path: StrPath,
) -> None:
    """`splits` has one table for each experiment. `tables` are the paper's, by name."""
    write_page(
        "mhnet_report.html.j2",
        path,
        study=study,
        experiments=[
            _experiment(each, metrics, split) for each, split in zip(study.experiments, splits, strict=True)
        ],
        tables={name: table.to_dict("records") for name, table in tables.items()},
        searches=summarised(searches),
        figures=embedded(figures),
        least_seeds=LEAST_SEEDS,
        paper_networks_seen=PAPER_NETWORKS_SEEN,
    )
