"""The report of a study of latency quantiles."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from hopcast.config.experiment import Experiment
from hopcast.config.figures import BOUNDS_FIGURES, FEATURED_FIGURES, INTERVAL_FIGURES
from hopcast.config.study import Study
from hopcast.figures.page import compared, embedded, summarised, write_page
from hopcast.files import StrPath
from hopcast.learning.evaluate import ALL_TARGETS
from hopcast.learning.trials import Trial


def _judged(row: Mapping[Any, Any], settings: Experiment) -> dict[str, Any]:
    is_baseline = row["model"] in settings.baselines
    return {
        **row,
        "is_baseline": is_baseline,
        "beats_baseline": row["mape_gap_high_points"] < 0,
        "verdict": "baseline" if is_baseline else compared(row),
    }


def _experiment(settings: Experiment, metrics: pd.DataFrame, split: pd.DataFrame) -> dict[str, Any]:
    rows = metrics[metrics["experiment"] == settings.name]
    per_target = rows[rows["target"] != ALL_TARGETS]
    first_fold = split[split["fold"] == 0]
    left_out = first_fold[first_fold["role"] == "left-out"]
    return {
        "settings": settings,
        "overall": [_judged(row, settings) for row in rows[rows["target"] == ALL_TARGETS].to_dict("records")],
        "targets": list(per_target["target"].unique()),
        "per_target": {
            model: part.set_index("target").to_dict("index")
            for model, part in per_target.groupby("model", sort=False)
        },
        "training_networks": int((first_fold["role"] == "train").sum()),
        "left_out": {reason: list(part["network"]) for reason, part in left_out.groupby("reason")},
    }


def _headings(study: Study) -> dict[str, str]:
    """By the figure that they stand above."""
    headings = {
        "search": "Trials",
        INTERVAL_FIGURES[0]: "Intervals, probes and inputs of model hopcast",
        FEATURED_FIGURES[
            2 * (study.dataset.kind == "own")
        ]: f"Figures of {study.featured_model.name} in {study.featured_experiment.name}",
    }
    if comparison := study.bounds_comparison:
        headings[BOUNDS_FIGURES[0]] = f"Figures of {comparison.with_bounds} in {comparison.experiment}"
    return headings


def write_report(
    study: Study,
    metrics: pd.DataFrame,
    splits: Sequence[pd.DataFrame],
    datasets: Mapping[str, pd.DataFrame],
    coverage: pd.DataFrame,
    noise: pd.DataFrame | None,
    claims: pd.DataFrame | None,
    searches: Mapping[str, Sequence[Trial]],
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
        coverage=coverage.to_dict("records"),
        noise=[] if noise is None else noise.to_dict("records"),
        headings=_headings(study),
        searches=summarised(searches),
        figures=embedded(figures),
    )
