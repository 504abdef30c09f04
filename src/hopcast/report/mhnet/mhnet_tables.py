"""The MHNet paper's Tables 1 and 5, and its claim about Algorithm 1, from a study's results.

An experiment that is named after one of the paper's traffic models gets the paper's values beside its own.
"""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from hopcast.base.error_measures import mae_points
from hopcast.evaluation.curves import at_largest_size
from hopcast.evaluation.evaluate import paired_gap
from hopcast.report.netcalc.claims import CANNOT_TELL, verdict_on, why_undecided
from hopcast.tables.statistics import MHNET_TARGETS

# For delay, jitter and loss.
PAPER_R2 = {
    "constant-bitrate": (0.9959, 0.9609, 0.9415),
    "on-off": (0.9951, 0.9722, 0.9326),
    "autocorrelated": (0.9967, 0.9689, 0.9387),
    "modulated": (0.9863, 0.9739, 0.9362),
    "all-multiplexed": (0.9947, 0.9752, 0.9826),
}
# For each of those: IoU of flows and of links, then Gamma of flows and of links.
PAPER_OVERLAP = {
    "constant-bitrate": ((0.84, 0.77, 0.91, 0.99), (0.80, 0.75, 0.88, 0.99), (0.79, 0.77, 0.92, 0.99)),
    "on-off": ((0.80, 0.78, 0.90, 0.99), (0.77, 0.77, 0.87, 0.99), (0.76, 0.77, 0.89, 0.99)),
    "autocorrelated": ((0.83, 0.80, 0.90, 0.99), (0.82, 0.79, 0.89, 0.99), (0.82, 0.79, 0.94, 0.99)),
    "modulated": ((0.81, 0.81, 0.90, 0.99), (0.78, 0.81, 0.90, 0.99), (0.79, 0.81, 0.92, 0.99)),
    "all-multiplexed": ((0.80, 0.79, 0.90, 0.99), (0.78, 0.78, 0.89, 0.99), (0.73, 0.77, 0.88, 0.99)),
}


def r_squared_table(metrics: pd.DataFrame, models: Mapping[str, str]) -> pd.DataFrame:
    """The paper's Table 1. `models` names each experiment's MHNet."""
    metrics = at_largest_size(metrics)
    is_mhnet = metrics["model"] == metrics["experiment"].map(dict(models))
    rows = metrics[is_mhnet & metrics["target"].isin(MHNET_TARGETS)]
    paper = {
        (name, t): r2
        for name, values in PAPER_R2.items()
        for t, r2 in zip(MHNET_TARGETS, values, strict=True)
    }
    return rows.reindex(columns=["experiment", "model", "target", "r2", "seeds", "labels"]).assign(
        r2_paper=[paper.get(key, math.nan) for key in zip(rows["experiment"], rows["target"], strict=True)]
    )


def interpretation_table(experiments: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each experiment's scores as means over its seeds."""
    rows = []
    for experiment, table in experiments.items():
        means = table.drop(columns="seed").groupby(["target", "of", "model", "labels"], sort=False).mean()
        for row in means.reset_index().assign(seeds=table["seed"].nunique()).to_dict("records"):
            iou = gamma = None
            if experiment in PAPER_OVERLAP:
                values = PAPER_OVERLAP[experiment][MHNET_TARGETS.index(row["target"])]
                flows_iou, links_iou, flows_gamma, links_gamma = values
                iou, gamma = (links_iou, links_gamma) if row["of"] == "links" else (flows_iou, flows_gamma)
            rows.append({"experiment": experiment} | row | {"iou_paper": iou, "gamma_paper": gamma})
    return pd.DataFrame(rows)


def balance_table(predictions: pd.DataFrame, pairs: Sequence[Sequence[str]]) -> pd.DataFrame:
    """The loss's MAE with and without Algorithm 1, for each (experiment, balanced model, other model)."""
    losses = at_largest_size(predictions[predictions["target"] == "loss"]).dropna(subset="actual")
    rows = []
    for experiment, balanced_model, plain_model in pairs:
        own = losses[losses["experiment"] == experiment]
        with_it = own[own["model"] == balanced_model]
        without = own[own["model"] == plain_model]
        if with_it.empty:
            continue
        balanced, plain = (
            pd.Series([mae_points(part["actual"], part["predicted"]) for _, part in each.groupby("seed")])
            for each in (with_it, without)
        )
        gap = paired_gap(with_it, without)
        undecided = why_undecided(with_it, without)
        scores = (len(plain), (balanced < plain).sum(), balanced.mean(), plain.mean(), gap.value)
        verdict = CANNOT_TELL if undecided else verdict_on([gap])
        rows.append((experiment, *scores, *gap.interval(), verdict, undecided, predictions.attrs["labels"]))
    maes = ["balanced_mae_points", "plain_mae_points", "gap_points", "gap_low_points", "gap_high_points"]
    return pd.DataFrame(
        rows, columns=["experiment", "seeds", "seeds_won", *maes, "verdict", "note", "labels"]
    )
