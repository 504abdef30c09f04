"""The network-calculus paper's claims, tested on a study's own numbers."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from hopcast.evaluation.bootstrap import Estimate
from hopcast.evaluation.evaluate import paired_gap
from hopcast.tables.statistics import QUANTILES, short_name

EQUAL_WITHIN = 1e-6
# A claim that rests on trained models is judged only if each was trained with this many seeds.
LEAST_SEEDS = 3
CANNOT_TELL = "cannot tell"
Claim = tuple[str, str, str]


def why_undecided(*trained: pd.DataFrame) -> str:
    """Why these predictions of trained models can neither confirm nor refute a claim. Empty if they can."""
    seeds = min(rows["seed"].nunique() for rows in trained)
    if seeds == 1:
        return f"A claim needs {LEAST_SEEDS} seeds. One seed leaves out the training's own variance."
    if seeds < LEAST_SEEDS:
        return (
            f"A claim needs {LEAST_SEEDS} seeds. {seeds} seeds say too little of the training's own variance."
        )
    if min(rows["network"].nunique() for rows in trained) == 1:
        return "One test network gives no interval."
    return ""


def verdict_on(gaps: Iterable[Estimate]) -> str:
    """The verdict on a claim that all these gaps in error are below zero."""
    intervals = [gap.interval() for gap in gaps]
    below = [high < 0 for _, high in intervals]
    if any(below):
        return "holds" if all(below) else "holds in part"
    return "does not hold" if all(low > 0 for low, _ in intervals) else "not confirmed"


def _judged(claim: str, gaps: Mapping[str, Estimate], evidence: str, undecided: str) -> Claim:
    """`gaps` are by target, and are listed after the `evidence`."""
    listed = "; ".join(
        "{} {:+.1f} ({:+.1f} to {:+.1f})".format(short_name(name), gap.value, *gap.interval())
        for name, gap in gaps.items()
    )
    if undecided:
        return claim, CANNOT_TELL, f"{undecided} {evidence}: {listed}."
    return claim, verdict_on(gaps.values()), f"{evidence}: {listed}."


def _of_target(rows: pd.DataFrame, target: str) -> pd.DataFrame:
    return rows[rows["target"] == target]


def _shared_targets(first: pd.DataFrame, second: pd.DataFrame) -> list[str]:
    return [name for name in first["target"].unique() if name in set(second["target"])]


def _bounds_help(with_bounds: pd.DataFrame, without: pd.DataFrame) -> Claim:
    claim = "Bounds help to predict the high quantiles"
    high = [
        name
        for name in _shared_targets(with_bounds, without)
        if name == "max_s" or QUANTILES.get(name, 0) >= 0.9
    ]
    if not high:
        return claim, "not tested", "No target is p90 or above."
    gaps = {name: paired_gap(_of_target(with_bounds, name), _of_target(without, name)) for name in high}
    return _judged(
        claim, gaps, "MAPE with bounds minus without, in points", why_undecided(with_bounds, without)
    )


def _bounds_hold(held_out: pd.DataFrame) -> Claim:
    """Whether the bounds that the model saw are bounds. Infinite ones say nothing, and are left out."""
    statistic = short_name(held_out["statistic"].iloc[0])
    share = held_out["share"].iloc[0]
    claim = f"Not the paper's: the bounds hold for {100 * share:g}% of the held-out flows' {statistic}"
    ratio = held_out[["tfa_s", "sfa_s"]].min(axis=1) / held_out["actual_s"]
    ratio = ratio[np.isfinite(ratio)]
    if ratio.empty:
        return claim, "not tested", f"No held-out flow has a finite bound and a label for {statistic}."
    holds = ratio >= 1
    in_networks = holds.groupby(held_out["network"]).all()
    low, median, high = ratio.quantile([0.1, 0.5, 0.9])
    origin = "are fitted in each fold" if held_out["fitted"].all() else "are not fitted"
    evidence = (
        f"The service curves {origin}. TFA and SFA both hold for {holds.sum():,} of {len(holds):,} flows "
        f"({holds.mean():.1%}), and for all flows in {in_networks.sum():,} of {len(in_networks):,} networks. "
        f"The lesser is {median:.2f} times the {statistic} at the median, and {low:.2f} to {high:.2f} times "
        "for the middle 80% of the flows."
    )
    return claim, "holds" if holds.mean() >= share else "does not hold", evidence


def _sfa_never_above(bounds: pd.DataFrame, held_out: pd.DataFrame) -> Claim:
    claim = "SFA is never above TFA"
    sentences = []
    is_refuted = False
    for opening, table in (("", bounds), ("On the fitted service curves, ", held_out[held_out["fitted"]])):
        ratio = (table["sfa_s"] / table["tfa_s"]).dropna()
        if ratio.empty:
            continue
        above = (ratio > 1 + EQUAL_WITHIN).sum()
        is_refuted |= above > 0
        sentences.append(
            f"{opening}SFA is above TFA for {above:,} of {len(ratio):,} flows; "
            f"the highest ratio is {ratio.max():.2f}."
        )
    if not sentences:
        return claim, "not tested", "No flow has both bounds."
    return claim, "does not hold" if is_refuted else "holds", " ".join(sentences)


def _no_tighter(bounds: pd.DataFrame, method: str) -> Claim:
    claim = f"{method.upper()} is no tighter than TFA and SFA"
    ratio = (bounds[f"{method}_s"] / bounds[["tfa_s", "sfa_s"]].min(axis=1)).dropna()
    if ratio.empty:
        needs = "bound.ulp_time_limit_s and " if method == "ulp" else ""
        return claim, "not tested", f"It needs {needs}bound.engine: dnc, as in config/tools.yaml."
    below = (ratio < 1 - EQUAL_WITHIN).sum()
    evidence = (
        f"It is below both for {below:,} of {len(ratio):,} flows; the lowest ratio is {ratio.min():.2f}."
    )
    return claim, "does not hold" if below else "holds", evidence


def _beats_lookup(model: pd.DataFrame, lookup: pd.DataFrame) -> Claim:
    claim = "Not the paper's: the GNN has a lower median error than a lookup by hop count"
    gaps = {
        name: paired_gap(_of_target(model, name), _of_target(lookup, name), of_medians=True)
        for name in _shared_targets(model, lookup)
    }
    return _judged(claim, gaps, "Its MdAPE minus hop-count's, in points", why_undecided(model))


def check_claims(
    with_bounds: pd.DataFrame,
    without: pd.DataFrame,
    lookup: pd.DataFrame,
    bounds: pd.DataFrame,
    held_out_bounds: pd.DataFrame,
) -> pd.DataFrame:
    """From the predictions with and without bounds, those of `hop-count`, and two tables of bounds.

    The analyses are compared on the study's `bounds`. The model was given the `held_out_bounds`.
    """
    with_bounds, without, lookup = (rows.dropna(subset="actual") for rows in (with_bounds, without, lookup))
    claims = [
        _bounds_help(with_bounds, without),
        _sfa_never_above(bounds, held_out_bounds),
        *(_no_tighter(bounds, method) for method in ("pmoo", "tma", "ulp")),
        _beats_lookup(with_bounds, lookup),
        _bounds_hold(held_out_bounds),
    ]
    return pd.DataFrame(claims, columns=["claim", "verdict", "evidence"]).assign(
        labels=with_bounds.attrs["labels"]
    )
