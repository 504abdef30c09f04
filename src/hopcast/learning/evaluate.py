"""Scoring predictions, and comparing each model with the best baseline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hopcast.errors import HopcastError
from hopcast.learning.bootstrap import Bootstrap, Estimate
from hopcast.learning.metrics import (
    absolute_error,
    mae_points,
    mape_percent,
    mdape_percent,
    r_squared,
    relative_error,
    under_half_percent,
)
from hopcast.statistics import LATENCIES

ALL_TARGETS = "all"
# What an interval says of the training's own variance.
INCLUDED = "included"
LEFT_OUT = "left out"
NOT_TRAINED = "not trained"


def evaluate(predictions: pd.DataFrame, baselines: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """A row per experiment, model and target, and one for `all` targets if they are all latencies.

    `baselines` names each experiment's. Each figure is a mean over seeds. The loss has an MAE for a MAPE.
    """
    rows = []
    for experiment, runs in predictions.dropna(subset="actual").groupby("experiment", sort=False):
        bootstrap, own_baselines = Bootstrap(runs["network"]), baselines[str(experiment)]
        for target, of_target, reported in _by_target(runs):
            measure, unit = measure_of(target)
            models = {str(name): part for name, part in of_target.groupby("model", sort=False)}
            errors = {name: bootstrap.mean(part, _errors(part), name) for name, part in models.items()}
            targets = of_target["target"].nunique()
            rivals = [n for n in own_baselines if n in models and models[n]["target"].nunique() == targets]
            if not rivals:
                raise HopcastError(f"no baseline of {experiment} predicts all that {reported[0]} does")
            baseline = min(rivals, key=lambda name: errors[name].value)
            for name in reported:
                part, gap = models[name], errors[name] - errors[baseline]
                row = {"experiment": experiment, "model": name, "target": target} | _scores(part, target)
                row |= _ends(measure, unit, errors[name].interval(least=0))
                if target == ALL_TARGETS:
                    median = bootstrap.median(part, _errors(part), name)
                    row |= _ends("mdape", "percent", median.interval(least=0))
                row |= {"best_baseline": baseline, f"{measure}_gap_points": gap.value}
                row |= _ends(f"{measure}_gap", "points", gap.interval())
                row["training_variance"] = NOT_TRAINED if name in own_baselines else training_variance(part)
                rows.append(row)
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=["experiment", "model", "target"])
    return table.assign(labels=predictions.attrs["labels"])


def measure_of(target: str) -> tuple[str, str]:
    """The name and the unit of a target's mean error."""
    return ("mae", "points") if target == "loss" else ("mape", "percent")


def training_variance(runs: pd.DataFrame) -> str:
    """Whether an interval from these predictions of a trained model takes in the training's own variance."""
    return INCLUDED if runs["seed"].nunique() > 1 else LEFT_OUT


def paired_gap(first: pd.DataFrame, second: pd.DataFrame, of_medians: bool = False) -> Estimate:
    """The mean or median error of one set of predictions minus another's, in points."""
    bootstrap = Bootstrap(pd.concat([first["network"], second["network"]]))
    score = bootstrap.median if of_medians else bootstrap.mean
    return score(first, _errors(first), "first") - score(second, _errors(second), "second")


def _by_target(runs: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, list[str]]]:
    """A target, its rows, and the models to report. A model of fewer targets meets the baselines on those."""
    targets_of = {
        str(name): frozenset(rows.unique()) for name, rows in runs.groupby("model", sort=False)["target"]
    }
    for targets in dict.fromkeys(targets_of.values()) if runs["target"].isin(LATENCIES).all() else ():
        yield (
            ALL_TARGETS,
            runs[runs["target"].isin(targets)],
            [n for n, own in targets_of.items() if own == targets],
        )
    for target, part in runs.groupby("target", sort=False):
        yield str(target), part, [name for name, own in targets_of.items() if target in own]


def _scores(runs: pd.DataFrame, target: str) -> dict[str, Any]:
    seeds = [(part["actual"], part["predicted"]) for _, part in runs.groupby("seed")]
    scores = {
        "seeds": len(seeds),
        "networks": runs["network"].nunique(),
        "targets": runs["target"].nunique(),
        "flows": len(runs.drop_duplicates(["network", "flow"])),
        "r2": np.nan if target == ALL_TARGETS else np.mean([r_squared(*seed) for seed in seeds]),
    }
    for metric in [mae_points] if target == "loss" else [mape_percent, mdape_percent]:
        values = pd.Series([metric(*seed) for seed in seeds])
        scores[metric.__name__] = values.mean()
        scores[f"{metric.__name__.partition('_')[0]}_seed_sd_points"] = values.std()
    if target != "loss":
        scores["under_half_percent"] = under_half_percent(runs["actual"], runs["predicted"])
    return scores


def _errors(runs: pd.DataFrame) -> NDArray[np.float64]:
    """Of rows that are all of the loss, or none."""
    error = absolute_error if runs["target"].iloc[0] == "loss" else relative_error
    return 100 * error(runs["actual"], runs["predicted"])


def _ends(name: str, unit: str, interval: tuple[float, float]) -> dict[str, float]:
    low, high = interval
    return {f"{name}_low_{unit}": low, f"{name}_high_{unit}": high}
