"""The network-calculus paper's claims, tested on a study's own numbers."""

import pandas as pd

from hopcast.learning.evaluate import paired_gap
from hopcast.learning.metrics import mdape_percent
from hopcast.statistics import QUANTILES, short_name

EQUAL_WITHIN = 1e-6
Claim = tuple[str, str, str]


def _bounds_help(with_bounds: pd.DataFrame, without: pd.DataFrame) -> Claim:
    claim = "Bounds help to predict the high quantiles"
    high = [
        name for name in with_bounds["target"].unique() if name == "max_s" or QUANTILES.get(name, 0) >= 0.9
    ]
    if not high:
        return claim, "not tested", "No target is p90 or above."
    gaps = {
        name: paired_gap(*(rows[rows["target"] == name] for rows in (with_bounds, without))) for name in high
    }
    helped = sum(upper < 0 for _, _, upper in gaps.values())
    listed = "; ".join(
        f"{short_name(name)} {gap:+.1f} ({lower:+.1f} to {upper:+.1f})"
        for name, (gap, lower, upper) in gaps.items()
    )
    verdict = "holds" if helped == len(high) else "holds in part" if helped else "not confirmed"
    return claim, verdict, f"MAPE with bounds minus without, in points: {listed}."


def _sfa_never_above(bounds: pd.DataFrame) -> Claim:
    claim, ratio = "SFA is never above TFA", (bounds["sfa_s"] / bounds["tfa_s"]).dropna()
    if ratio.empty:
        return claim, "not tested", "No flow has both bounds."
    above = (ratio > 1 + EQUAL_WITHIN).sum()
    evidence = (
        f"SFA is above TFA for {above:,} of {len(ratio):,} flows; the highest ratio is {ratio.max():.2f}."
    )
    return claim, "does not hold" if above else "holds", evidence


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
    ours, theirs = (
        rows.groupby(["target", "seed"], sort=False)
        .apply(lambda part: mdape_percent(part["actual"], part["predicted"]))
        .groupby("target", sort=False)
        .mean()
        for rows in (model, lookup[lookup["target"].isin(model["target"])])
    )
    behind = [
        f"{short_name(name)} ({ours[name]:.1f} against {theirs[name]:.1f})"
        for name in ours.index[ours >= theirs]
    ]
    verdict = "holds" if not behind else "does not hold" if len(behind) == len(ours) else "holds in part"
    evidence = f"Its median errors are {ours.min():.1f}% to {ours.max():.1f}%, "
    evidence += f"and hop-count's {theirs.min():.1f}% to {theirs.max():.1f}%."
    if behind:
        evidence += f" It does not beat hop-count on {', '.join(behind)}."
    return "Not the paper's: the GNN has a lower median error than a lookup by hop count", verdict, evidence


def check_claims(
    with_bounds: pd.DataFrame, without: pd.DataFrame, lookup: pd.DataFrame, bounds: pd.DataFrame
) -> pd.DataFrame:
    """From the predictions with and without bounds, those of `hop-count`, and the table of bounds."""
    claims = [
        _bounds_help(with_bounds, without),
        _sfa_never_above(bounds),
        *(_no_tighter(bounds, method) for method in ("pmoo", "tma", "ulp")),
        _beats_lookup(with_bounds, lookup),
    ]
    return pd.DataFrame(claims, columns=["claim", "verdict", "evidence"]).assign(
        labels=with_bounds.attrs["labels"]
    )
