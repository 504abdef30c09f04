"""One answer for a split flow, over all its packets, from the answers for its parts."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, Estimate, Interval, first_text, texts
from hopcast.base.arrays import Flags, Floats, Ints, Texts
from hopcast.network.equal_paths import in_parts, wholes
from hopcast.network.model import Network
from hopcast.predict.prediction import Prediction, Predictor, Remarks
from hopcast.tables.statistics import QUANTILES

SPLIT = "it is split over several equal paths"
_LEVELS = {"min_s": 0.0, **QUANTILES}
_WANTED = np.array(list(QUANTILES.values()))
_BISECTIONS = 45
Ends = dict[str, tuple[Any, Any]]


def _mixed_quantiles_s(curves_s: Floats, weights: Floats) -> Floats:
    """`curves_s` is [parts, _LEVELS]. Between two levels, the share of later packets falls exponentially."""
    curves_s = np.maximum.accumulate(curves_s, axis=1)
    logs = np.log1p(-np.array(list(_LEVELS.values())))
    low_s = np.full(len(_WANTED), curves_s.min())
    high_s = np.full(len(_WANTED), curves_s.max())
    for _ in range(_BISECTIONS):
        middle_s = (low_s + high_s) / 2
        later = weights @ np.exp([np.interp(middle_s, curve, logs, right=-50) for curve in curves_s])
        is_enough = later <= (1 - _WANTED) * (1 + 1e-9)
        low_s = np.where(is_enough, low_s, middle_s)
        high_s = np.where(is_enough, middle_s, high_s)
    return high_s


def _mixed_ends_s(lows_s: Floats, highs_s: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Both are [parts, _LEVELS]. Nothing is assumed between two levels, so the ends err outwards."""
    levels = np.array(list(_LEVELS.values()))

    def reaching(curves_s: Floats, steps: Floats, wanted: Floats) -> Floats:
        order = np.argsort(curves_s, axis=None)
        reached = np.cumsum(np.outer(weights, steps).ravel()[order])
        return np.append(curves_s.ravel()[order], np.inf)[np.searchsorted(reached, wanted)]

    lows_s = np.maximum.accumulate(np.where(np.isnan(lows_s), 0, lows_s), axis=1)
    highs_s = np.minimum.accumulate(np.where(np.isnan(highs_s), np.inf, highs_s)[:, ::-1], axis=1)[:, ::-1]
    return (
        reaching(lows_s, np.diff(levels, append=1), _WANTED * (1 + 1e-12)),
        reaching(highs_s, np.diff(levels, prepend=0), _WANTED * (1 - 1e-12)),
    )


class _Parts:
    """Those of one flow."""

    def __init__(self, estimates: Mapping[str, Estimate], parts: slice, shares: Floats) -> None:
        self._values = {name: own.value[parts] for name, own in estimates.items()}
        self._estimates = estimates
        self._parts = parts
        self._shares = shares
        arriving = shares * (1 - np.nan_to_num(self._values["loss"]))
        self._weights = arriving / arriving.sum() if arriving.any() else shares
        """Each part's share of the packets that arrive."""
        self._between_s = math.sqrt(self._weights @ (self._values["mean_s"] - self._mean_s) ** 2)

    @property
    def _mean_s(self) -> float:
        return float(self._weights @ self._values["mean_s"])

    def values(self) -> dict[str, float]:
        values = self._values
        curves_s = np.column_stack([values[name] for name in _LEVELS])
        return dict(zip(QUANTILES, _mixed_quantiles_s(curves_s, self._weights), strict=True)) | {
            "min_s": values["min_s"].min(),
            "max_s": values["max_s"].max(),
            "mean_s": self._mean_s,
            "variance_s2": float(self._weights @ values["variance_s2"]) + self._between_s**2,
            "loss": float(self._shares @ values["loss"]),
        }

    def ends(self, is_sure: bool) -> Ends:
        """A sure end of a quantile counts the lost packets, so there each part weighs by what it sends."""
        lows = {}
        highs = {}
        for name, own in self._estimates.items():
            lows[name], highs[name] = (end[self._parts] for end in (own.sure if is_sure else own.likely))
        weights = self._weights
        curves_s = [np.column_stack([each[name] for name in _LEVELS]) for each in (lows, highs)]
        quantiles_s = _mixed_ends_s(curves_s[0], curves_s[1], self._shares if is_sure else weights)
        # The parts' means may lie anywhere in their intervals, which moves the spread between them.
        unsure_s = math.sqrt(weights @ (highs["mean_s"] - lows["mean_s"]) ** 2)
        return dict(zip(QUANTILES, zip(*quantiles_s, strict=True), strict=True)) | {
            "min_s": (lows["min_s"].min(), highs["min_s"].min()),
            "max_s": (lows["max_s"].max(), highs["max_s"].max()),
            "mean_s": (weights @ lows["mean_s"], weights @ highs["mean_s"]),
            "variance_s2": (
                weights @ lows["variance_s2"] + max(self._between_s - unsure_s, 0) ** 2,
                weights @ highs["variance_s2"] + (self._between_s + unsure_s) ** 2,
            ),
            "loss": (self._shares @ lows["loss"], self._shares @ highs["loss"]),
        }


def _first_texts(of_parts: Texts, owners: Ints) -> Texts:
    """For each flow, return the first text of any of its parts."""
    found = texts(owners[-1] + 1)
    having = np.flatnonzero(of_parts.astype(bool))[::-1]
    found[owners[having]] = of_parts[having]
    return found


def _mixed(answer: Answer, owners: Ints, shares: Floats, is_mixed: Flags) -> Answer:
    """`owners` has each part's flow. Flows that are not mixed get the estimates of their first part."""
    count = len(is_mixed)
    starts = np.searchsorted(owners, np.arange(count + 1))
    whole = Answer.of(answer.basis, count).with_flows(np.arange(count), answer, starts[:-1])
    names = (*_LEVELS, "max_s", "mean_s", "variance_s2", "loss")
    of_parts = {name: answer.estimate(name) for name in names}
    flows = np.flatnonzero(is_mixed)
    parts = [_Parts(of_parts, slice(*starts[flow : flow + 2]), shares[owners == flow]) for flow in flows]
    with np.errstate(invalid="ignore"):
        found = [(each.values(), each.ends(is_sure=False), each.ends(is_sure=True)) for each in parts]
    statistics = {}
    for name in names if parts else ():
        likely, sure = (Interval(*np.array([each[k][name] for each in found]).T) for k in (1, 2))
        mixed = Estimate.of(np.array([values[name] for values, _, _ in found]), likely, sure)
        reasons = _first_texts(first_text(of_parts[name].why_high, of_parts[name].why_widened), owners)
        statistics[name] = replace(mixed, why_high=reasons[flows])
    whole = whole.with_flows(
        flows, Answer.of(answer.basis, len(flows), statistics=statistics), np.arange(len(flows))
    )
    return replace(
        whole,
        causes=np.maximum.reduceat(answer.causes, starts[:-1]),
        faults=_first_texts(answer.faults, owners),
        doubts=_first_texts(answer.doubts, owners),
        caveats=_first_texts(answer.caveats, owners),
        saw_no_loss=np.logical_and.reduceat(answer.saw_no_loss, starts[:-1]),
        longest_s=np.maximum.reduceat(answer.longest_s, starts[:-1]),
    )


def over_splits(network: Network, is_wanted: Flags, predictor: Predictor) -> Prediction:
    """Return the prediction for a network with split flows. Each shows the hops of its slowest part."""
    parts = in_parts(network)
    if parts is network:
        return predictor(network, is_wanted)
    owners = np.array(wholes(parts)[1])
    of_parts = predictor(parts, is_wanted[owners])
    rates_bps = np.array([part.rate_bps for part in parts.flows])
    shares = rates_bps / np.bincount(owners, rates_bps)[owners]
    is_split = np.bincount(owners) > 1

    means_s = pd.Series(of_parts.answer.estimate("mean_s").value).fillna(math.inf)
    details = of_parts.details.loc[means_s.groupby(owners).idxmax()].reset_index(drop=True)
    if "packets" in details:
        details["packets"] = np.bincount(owners, of_parts.details["packets"])
    for name in {"propagation_s", "queueing_s"}.intersection(details.columns):
        details[name] = np.bincount(owners, shares * of_parts.details[name])
    remarks: list[Remarks] = [()] * len(is_split)
    for owner, own in zip(owners, of_parts.remarks, strict=True):
        remarks[owner] = tuple(dict.fromkeys((*remarks[owner], *own)))
    whole = replace(
        of_parts,
        answer=_mixed(of_parts.answer, owners, shares, is_split & is_wanted),
        measured=_mixed(
            of_parts.measured, owners, shares, np.zeros(len(is_split), bool)
        ),  # no probe is split
        details=details,
        remarks=remarks,
    )
    return whole.remarking(is_split, SPLIT)
