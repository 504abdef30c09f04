"""A study's report: one page that needs no other file."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hopcast import __version__
from hopcast.config.figures import BOUNDS_FIGURES
from hopcast.config.models import BASELINES
from hopcast.config.study import Experiment, Study
from hopcast.files import StrPath, atomic
from hopcast.learning.evaluate import ALL_TARGETS
from hopcast.statistics import short_name


def verdict(row: Mapping[Any, Any], is_baseline: bool = False) -> str:
    """What the paired interval of the gap in MAPE allows one to say."""
    if is_baseline:
        return "baseline"
    baseline, low, high = row["best_baseline"], row["mape_gap_low_points"], row["mape_gap_high_points"]
    if pd.isna(low):
        return "too few test networks to tell"
    word = "better than" if high < 0 else "worse than" if low > 0 else "not clearly different from"
    gap = f"{row['mape_gap_points']:+.1f} points ({low:+.1f} to {high:+.1f})".replace("-", "−")
    return f"{word} {baseline}: {gap}"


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
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["known"] = pd.notna
    page = templates.get_template("report.html.j2").render(
        study=study,
        version=__version__,
        labels=metrics["labels"].iloc[0],
        experiments=[
            _experiment(settings, metrics, split)
            for settings, split in zip(study.experiments, splits, strict=True)
        ],
        datasets={name: table.to_dict("records") for name, table in datasets.items()},
        claims=[] if claims is None else claims.to_dict("records"),
        bounds_figures=BOUNDS_FIGURES,
        figures=[
            {
                "name": Path(png).stem,
                "png": base64.b64encode(Path(png).read_bytes()).decode(),
                "caption": caption,
            }
            for png, caption in figures
        ],
    )
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8")
