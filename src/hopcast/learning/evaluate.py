"""Scoring predictions, with intervals that resample whole networks, since errors cluster by network."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hopcast.config.models import BASELINES
from hopcast.learning.metrics import mape_percent, mdape_percent, relative_error
from hopcast.seeds import stream

ALL_TARGETS = "all"
RESAMPLES = 2000
INTERVAL = (0.025, 0.975)


def evaluate(predictions: pd.DataFrame) -> pd.DataFrame:
    """A row per experiment, model and target, and one for `all` targets. Each figure is a mean over seeds."""
    rows = []
    for experiment, runs in predictions.groupby("experiment", sort=False):
        networks = sorted(set(runs["network"]))
        draws = _draws(networks)
        for target, of_target in _by_target(runs):
            models = dict(iter(of_target.groupby("model", sort=False)))
            resampled = {name: _resampled_mape(part, networks, draws) for name, part in models.items()}
            scores = {name: _scores(part) for name, part in models.items()}
            baseline = min(
                (name for name in BASELINES if name in scores), key=lambda n: scores[n]["mape_percent"]
            )
            for name in models:
                gap = resampled[name] - resampled[baseline]
                rows.append(
                    {"experiment": experiment, "model": name, "target": target}
                    | scores[name]
                    | _interval("mape", resampled[name], "percent")
                    | {"best_baseline": baseline}
                    | {"mape_gap_points": scores[name]["mape_percent"] - scores[baseline]["mape_percent"]}
                    | _interval("mape_gap", gap, "points")
                )
    return pd.DataFrame(rows).assign(labels=predictions.attrs["labels"])


def paired_gap(first: pd.DataFrame, second: pd.DataFrame) -> tuple[float, float, float]:
    """The MAPE of one set of predictions minus another's, in points, with its interval."""
    networks = sorted(set(first["network"]))
    draws = _draws(networks)
    gaps = _resampled_mape(first, networks, draws) - _resampled_mape(second, networks, draws)
    low, high = _interval("gap", gaps, "points").values()
    return _scores(first)["mape_percent"] - _scores(second)["mape_percent"], low, high


def _draws(networks: list[str]) -> NDArray[np.int64]:
    """How often each resample draws each network. All models get the same draws, so gaps are paired."""
    return stream(0, "bootstrap").multinomial(len(networks), [1 / len(networks)] * len(networks), RESAMPLES)


def _by_target(runs: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    yield ALL_TARGETS, runs
    for target, part in runs.groupby("target", sort=False):
        yield str(target), part


def _scores(runs: pd.DataFrame) -> dict[str, Any]:
    seeds = [(part["actual"], part["predicted"]) for _, part in runs.groupby("seed")]
    mape, mdape = (pd.Series([metric(*seed) for seed in seeds]) for metric in (mape_percent, mdape_percent))
    return {
        "seeds": len(seeds),
        "networks": runs["network"].nunique(),
        "flows": len(runs.drop_duplicates(["network", "flow"])),
        "mape_percent": mape.mean(),
        "mdape_percent": mdape.mean(),
        "mape_seed_sd_points": mape.std(),
        "mdape_seed_sd_points": mdape.std(),
    }


def _resampled_mape(runs: pd.DataFrame, networks: list[str], draws: NDArray[np.int64]) -> NDArray[np.float64]:
    errors = pd.Series(100 * relative_error(runs["actual"], runs["predicted"]), runs["network"])
    totals = errors.groupby(level=0).agg(["sum", "count"]).reindex(networks, fill_value=0)
    sums, counts = (draws @ totals.to_numpy(np.float64)).T
    mape: NDArray[np.float64] = sums / np.where(counts > 0, counts, np.nan)
    return mape if (totals["count"] > 0).sum() > 1 else np.full(len(draws), np.nan)


def _interval(name: str, samples: NDArray[np.float64], unit: str) -> dict[str, float]:
    low, high = pd.Series(samples).quantile(list(INTERVAL))
    return {f"{name}_low_{unit}": low, f"{name}_high_{unit}": high}
