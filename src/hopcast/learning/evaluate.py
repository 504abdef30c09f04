"""Scoring predictions, with intervals that resample whole networks, since errors cluster by network."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hopcast.learning.metrics import (
    absolute_error,
    mae_points,
    mape_percent,
    mdape_percent,
    r_squared,
    relative_error,
    under_half_percent,
)
from hopcast.seeds import stream
from hopcast.statistics import LATENCIES

ALL_TARGETS = "all"
RESAMPLES = 2000
INTERVAL = (0.025, 0.975)
MEDIAN_BINS = 1000


def evaluate(predictions: pd.DataFrame, baselines: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """A row per experiment, model and target, and one for `all` targets if they are all latencies.

    `baselines` names each experiment's. Each figure is a mean over seeds. The loss has an MAE for a MAPE.
    """
    rows = []
    for experiment, runs in predictions.dropna(subset="actual").groupby("experiment", sort=False):
        networks = sorted(runs["network"].unique())
        draws = _draws(networks)
        for target, of_target, reported in _by_target(runs):
            measure, unit = measure_of(target)
            models = dict(iter(of_target.groupby("model", sort=False)))
            resampled = {name: _resampled(part, networks, draws) for name, part in models.items()}
            scores = {name: _scores(part, target) for name, part in models.items()}
            errors = {name: score[f"{measure}_{unit}"] for name, score in scores.items()}
            baseline = min(
                (name for name in baselines[str(experiment)] if name in errors), key=errors.__getitem__
            )
            for name in reported:
                rows.append(
                    {"experiment": experiment, "model": name, "target": target}
                    | scores[name]
                    | _interval(measure, resampled[name], unit)
                    | (_median_interval(models[name], networks, draws) if target == ALL_TARGETS else {})
                    | {"best_baseline": baseline, f"{measure}_gap_points": errors[name] - errors[baseline]}
                    | _interval(f"{measure}_gap", resampled[name] - resampled[baseline], "points")
                )
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=["experiment", "model", "target"])
    return table.assign(labels=predictions.attrs["labels"])


def measure_of(target: str) -> tuple[str, str]:
    """The name and the unit of a target's mean error."""
    return ("mae", "points") if target == "loss" else ("mape", "percent")


def paired_gap(first: pd.DataFrame, second: pd.DataFrame) -> tuple[float, float, float]:
    """The mean error of one set of predictions minus another's, in points, with its interval."""
    networks = sorted(first["network"].unique())
    draws = _draws(networks)
    gaps = _resampled(first, networks, draws) - _resampled(second, networks, draws)
    low, high = _interval("gap", gaps, "points").values()
    return _errors(first).mean() - _errors(second).mean(), low, high


def pooled_interval(values: NDArray[Any], networks: "pd.Series[str]") -> tuple[float, float]:
    """Of the mean of values that each belong to a network."""
    names = sorted(networks.unique())
    low, high = pd.Series(
        _resampled_mean(pd.Series(np.asarray(values), networks), names, _draws(names))
    ).quantile(list(INTERVAL))
    return low, high


def _draws(networks: list[str]) -> NDArray[np.int64]:
    """How often each resample draws each network. All models get the same draws, so gaps are paired."""
    return stream(0, "bootstrap").multinomial(len(networks), [1 / len(networks)] * len(networks), RESAMPLES)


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


def _resampled(runs: pd.DataFrame, networks: list[str], draws: NDArray[np.int64]) -> NDArray[np.float64]:
    return _resampled_mean(pd.Series(_errors(runs), runs["network"]), networks, draws)


def _median_interval(runs: pd.DataFrame, networks: list[str], draws: NDArray[np.int64]) -> dict[str, float]:
    """From each network's counts in fine bins, since sorting each resample would take minutes."""
    errors, numbers = _errors(runs), pd.Index(networks).get_indexer(pd.Index(runs["network"]))
    tops = np.quantile(errors, np.linspace(0, 1, MEDIAN_BINS + 1)[1:])
    counts = np.zeros((len(networks), MEDIAN_BINS))
    np.add.at(counts, (numbers, np.searchsorted(tops, errors)), 1)
    below = (draws @ counts).cumsum(axis=1)
    medians = tops[(below < below[:, -1:] / 2).sum(axis=1)]
    return _interval("mdape", medians if len(networks) > 1 else medians * np.nan, "percent")


def _resampled_mean(
    errors: "pd.Series[float]", networks: list[str], draws: NDArray[np.int64]
) -> NDArray[np.float64]:
    totals = errors.groupby(level=0).agg(["sum", "count"]).reindex(networks, fill_value=0)
    sums, counts = (draws @ totals.to_numpy(np.float64)).T
    means = sums / np.where(counts > 0, counts, np.nan)
    return means if (totals["count"] > 0).sum() > 1 else np.full(len(draws), np.nan)


def _interval(name: str, samples: NDArray[np.float64], unit: str) -> dict[str, float]:
    low, high = pd.Series(samples).quantile(list(INTERVAL))
    return {f"{name}_low_{unit}": low, f"{name}_high_{unit}": high}
