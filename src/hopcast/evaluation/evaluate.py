"""Scoring predictions, and comparing each model with the best baseline and with every other."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hopcast.base.error_measures import (
    absolute_error,
    mae_points,
    mape_percent,
    mdape_percent,
    r_squared,
    relative_error,
    under_half_percent,
)
from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.evaluation.bootstrap import Bootstrap, Estimate
from hopcast.evaluation.curves import SIZE, each_point
from hopcast.tables.statistics import DURATIONS

ALL_TARGETS = "all"
# What an interval says of the training's own variance.
INCLUDED = "included"
LEFT_OUT = "left out"
NOT_TRAINED = "not trained"


def evaluate(predictions: pd.DataFrame, baselines: Sequence[str]) -> pd.DataFrame:
    """One experiment's scores: a row per model and target, and one for `all` if all are durations.

    Each figure is a mean over seeds. The loss has an MAE for a MAPE. Each point of a learning curve has rows
    of its own, and its models meet the baselines of that point.
    """
    rows = []
    for _, size, runs in each_point(predictions.dropna(subset="actual")):
        bootstrap = Bootstrap(runs["network"])
        for target, of_target, reported in _by_target(runs):
            comparison = _Comparison(target, of_target, bootstrap, baselines)
            rows += [comparison.row(model) | {SIZE: size} for model in reported]
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=["experiment", "model", "target", SIZE])
    return _in_order(table.astype({SIZE: "Int64"}).assign(labels=predictions.attrs["labels"]))


def with_sweeps(metrics: pd.DataFrame, sweeps: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """Add the columns that `sweeps` has for some models. They are empty for the others."""
    columns = pd.DataFrame([sweeps.get(model, {}) for model in metrics["model"]], index=metrics.index)
    return _in_order(metrics.join(columns))


def gathered(paths: Iterable[StrPath]) -> pd.DataFrame:
    """Several experiments' metrics as one table of text, so that 16 does not become 16.0 beside a gap."""
    return _in_order(pd.concat(pd.read_csv(Path(path), dtype=str, keep_default_na=False) for path in paths))


def _in_order(metrics: pd.DataFrame) -> pd.DataFrame:
    """With the comparisons between models as the last columns."""
    return metrics[sorted(metrics.columns, key=lambda name: name.startswith("against."))]


def against(model: str, end: str = "") -> str:
    """The column of a row's gap to this model; with `end` '_low' or '_high', that of its interval."""
    return f"against.{model}.gap{end}_points"


class _Comparison:
    """The models' errors on one target, or on several pooled."""

    def __init__(
        self, target: str, runs: pd.DataFrame, bootstrap: Bootstrap, baselines: Sequence[str]
    ) -> None:
        self._target = target
        self._bootstrap = bootstrap
        self._baselines = baselines
        self._runs = {
            str(name): part
            for name, part in runs.groupby("model", sort=False)
            if part["target"].nunique() == runs["target"].nunique()
        }
        self._errors = {name: bootstrap.mean(part, _errors(part), name) for name, part in self._runs.items()}

    def row(self, model: str) -> dict[str, Any]:
        runs = self._runs[model]
        experiment = runs["experiment"].iloc[0]
        rivals = [name for name in self._baselines if name in self._runs]
        if not rivals:
            raise HopcastError(f"no baseline of {experiment} predicts all that {model} does")
        baseline = min(rivals, key=lambda name: self._errors[name].value)
        gaps = {name: self._errors[model] - errors for name, errors in self._errors.items()}
        measure, unit = measure_of(self._target)

        row = {"experiment": experiment, "model": model, "target": self._target} | _scores(runs, self._target)
        row |= _ends(measure, unit, self._errors[model].interval(least=0))
        if self._target == ALL_TARGETS:
            row |= _ends(
                "mdape", "percent", self._bootstrap.median(runs, _errors(runs), model).interval(least=0)
            )
        row |= {"best_baseline": baseline, f"{measure}_gap_points": gaps[baseline].value}
        row |= _ends(f"{measure}_gap", "points", gaps[baseline].interval())
        row["training_variance"] = NOT_TRAINED if model in self._baselines else training_variance(runs)
        for name, gap in gaps.items():
            if name != model:
                low, high = gap.interval()
                row |= {against(name): gap.value, against(name, "_low"): low, against(name, "_high"): high}
        return row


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
    for targets in dict.fromkeys(targets_of.values()) if runs["target"].isin(DURATIONS).all() else ():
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
    """Each row's error, in percent or points. The rows are all of the loss, or none is."""
    error = absolute_error if runs["target"].iloc[0] == "loss" else relative_error
    return 100 * error(runs["actual"], runs["predicted"])


def _ends(name: str, unit: str, interval: tuple[float, float]) -> dict[str, float]:
    low, high = interval
    return {f"{name}_low_{unit}": low, f"{name}_high_{unit}": high}
