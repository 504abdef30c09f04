"""The three sentences with which a study's report says what was asked and what was found."""

import math

import pandas as pd

from hopcast.config.study import Study
from hopcast.evaluation.evaluate import ALL_TARGETS, against
from hopcast.report.main_scores import main_scores, scored_on
from hopcast.tables.statistics import LATENCIES, is_slowdown
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _question(study: Study) -> str:
    targets = {target for experiment in study.experiments for target in experiment.targets}
    names = {
        "latency": targets.intersection(LATENCIES),
        "jitter": targets & {"variance_s2"},
        "loss": targets & {"loss"},
        "completion time": {
            name for name in targets.intersection(TRANSFER_STATISTICS) if not is_slowdown(name)
        },
        "slowdown": set(filter(is_slowdown, targets)),
    }
    models = {model.name for experiment in study.experiments for model in experiment.models}
    who = f"{len(models)} models predict" if len(models) > 1 else "one model predicts"
    kind = "measured" if study.dataset.is_measured else "simulated"
    what = _listed([name for name, own in names.items() if own])
    whose = "each flow's transfers" if study.dataset.has_transfers else "each flow"
    return (
        f"This study asks how well {who} the {kind} {what} of {whose}, "
        "in networks that were kept out of all training and fitting."
    )


def _best(row: "pd.Series") -> str:
    start = (
        f"In experiment {row['experiment']}, on {row['networks']} such networks, the best is {row['model']}"
    )
    if row["target"] == "loss":
        return f"{start}: its loss is off by {row['mae_points']:.2f} points on average."
    of_what = "" if row["target"] == ALL_TARGETS else f" of the {scored_on(row.to_frame().T)}"
    return (
        f"{start}: half of its predictions{of_what} are within {row['mdape_percent']:.1f}%, "
        f"and its mean error is {row['mape_percent']:.1f}%."
    )


def _comparison(rows: pd.DataFrame, baselines: list[str]) -> str:
    """Of the best trained model with the best baseline, or else of the two best."""
    is_baseline = rows["model"].isin(baselines)
    if len(rows) == 1:
        return "There is no other model to compare it with."
    first, second = rows.iloc[0], rows.iloc[1]
    subject, other = "It", f"the next best, {second['model']}"
    if is_baseline.any() and not is_baseline.all():
        first, second = rows[~is_baseline].iloc[0], rows[is_baseline].iloc[0]
        subject = "It" if first.name == rows.index[0] else f"The best trained model, {first['model']},"
        other = f"the best baseline, {second['model']}"
    gap, low, high = (
        float(first.get(against(second["model"], end), math.nan)) for end in ("", "_low", "_high")
    )
    if pd.isna(low):
        return f"There are too few networks to tell {first['model']} from {other}."
    if low <= 0 <= high:
        return f"{subject} is not clearly different from {other}."
    points = f"{abs(gap):,.{2 if first['target'] == 'loss' else 1}f} points"
    return f"{subject} is {'better' if gap < 0 else 'worse'} than {other}, by {points} of mean error."


def opening(study: Study, metrics: pd.DataFrame) -> list[str]:
    """It speaks of the first experiment that has the most models."""
    scores = main_scores(metrics)
    if scores.empty:
        return [
            _question(study),
            "Those networks have no labels, so nothing is scored.",
            "The predictions are in predictions.parquet.",
        ]
    _, rows = max(scores.groupby("experiment", sort=False), key=lambda pair: len(pair[1]))
    baselines = study.experiment(rows["experiment"].iloc[0]).baselines
    return [_question(study), _best(rows.iloc[0]), _comparison(rows, baselines)]
