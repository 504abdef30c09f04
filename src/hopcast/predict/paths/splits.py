"""One answer for a split flow, over all its packets, from the answers for its parts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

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
_NAMES = (*_LEVELS, "max_s", "mean_s", "variance_s2", "loss")
# So many parts are mixed at a time, which keeps the arrays in the processor's cache.
_PARTS_AT_ONCE = 2048
Ends = dict[str, tuple[Floats, Floats]]


def _mixed_quantiles_s(curves_s: Floats, weights: Floats) -> Floats:
    """Return [flows, _WANTED] for `curves_s` of [flows, parts, _LEVELS].

    Between two levels, the share of a part's later packets falls exponentially.
    """
    curves_s = np.maximum.accumulate(curves_s, axis=2)
    flows = len(curves_s)
    corners_s = np.sort(curves_s.reshape(flows, -1), axis=1)
    rows = np.arange(flows)[:, None]

    def is_enough(logs: Floats) -> Flags:
        later: Floats = np.einsum("fp,fpw->fw", weights, np.exp(logs))
        return later <= (1 - _WANTED) * (1 + 1e-9)

    # First find the two corners around each quantile. Between those, each part's logarithm is one line.
    low = np.zeros((flows, len(_WANTED)), np.int64)
    high = np.full_like(low, corners_s.shape[1] - 1)
    while (high - low > 1).any():
        middle = (low + high) // 2
        is_high = is_enough(_later_logs(curves_s, corners_s[rows, middle])[0])
        low = np.where(is_high, low, middle)
        high = np.where(is_high, middle, high)
    start_s = corners_s[rows, low]
    logs, slopes = _later_logs(curves_s, start_s)
    low_s = start_s
    high_s = corners_s[rows, high]
    for _ in range(_BISECTIONS):
        middle_s = (low_s + high_s) / 2
        is_high = is_enough(logs + slopes * (middle_s - start_s)[:, None])
        low_s = np.where(is_high, low_s, middle_s)
        high_s = np.where(is_high, middle_s, high_s)
    return np.where(np.isnan(corners_s[:, -1:]), np.nan, high_s)


def _later_logs(curves_s: Floats, times_s: Floats) -> tuple[Floats, Floats]:
    """Return as [flows, parts, times] the logarithm of the share of later packets, and its slope."""
    logs = np.log1p(-np.array(list(_LEVELS.values())))
    passed = np.zeros((*curves_s.shape[:2], times_s.shape[1]), np.int8)
    for level in range(len(logs)):
        passed += curves_s[:, :, level, None] <= times_s[:, None]
    level = np.clip(passed - 1, 0, len(logs) - 2)
    start_s = np.take_along_axis(curves_s, level, axis=2)
    width_s = np.take_along_axis(curves_s, level + 1, axis=2) - start_s
    is_between = (passed > 0) & (passed < len(logs))
    slopes = np.divide(np.diff(logs)[level], width_s, out=np.zeros(level.shape), where=is_between)
    between = logs[level] + slopes * (times_s[:, None] - start_s)
    return np.select([is_between, passed > 0], [between, -50.0], 0.0), slopes


def _mixed_ends_s(lows_s: Floats, highs_s: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Both are [flows, parts, _LEVELS]. Nothing is assumed between two levels, so the ends err outwards."""
    levels = np.array(list(_LEVELS.values()))
    flows = len(weights)

    def reaching(curves_s: Floats, steps: Floats, wanted: Floats) -> Floats:
        corners_s = curves_s.reshape(flows, -1)
        order = np.argsort(corners_s, axis=1)
        reached = np.take_along_axis((weights[:, :, None] * steps).reshape(flows, -1), order, 1).cumsum(
            axis=1
        )
        sorted_s = np.column_stack([np.take_along_axis(corners_s, order, 1), np.full(flows, np.inf)])
        return np.take_along_axis(sorted_s, (reached[:, None] < wanted[:, None]).sum(axis=2), 1)

    lows_s = np.maximum.accumulate(np.where(np.isnan(lows_s), 0, lows_s), axis=2)
    highs_s = np.minimum.accumulate(np.where(np.isnan(highs_s), np.inf, highs_s)[..., ::-1], axis=2)[
        ..., ::-1
    ]
    return (
        reaching(lows_s, np.diff(levels, append=1), _WANTED * (1 + 1e-12)),
        reaching(highs_s, np.diff(levels, prepend=0), _WANTED * (1 - 1e-12)),
    )


def _weighted(weights: Floats, values: Floats) -> Floats:
    """Both are [flows, parts]."""
    sums: Floats = (weights * values).sum(axis=1)
    return sums


class _Parts:
    """Those of some flows that have equally many. Each array is [flows, parts]."""

    def __init__(self, estimates: Mapping[str, Estimate], parts: Ints, shares: Floats) -> None:
        self._values = {name: own.value[parts] for name, own in estimates.items()}
        self._estimates = estimates
        self._parts = parts
        self._shares = shares
        arriving = shares * (1 - np.nan_to_num(self._values["loss"]))
        totals = arriving.sum(axis=1, keepdims=True)
        self._weights = np.divide(arriving, totals, out=shares.copy(), where=totals > 0)
        """Each part's share of the packets that arrive."""
        means_s = self._values["mean_s"]
        self._mean_s = _weighted(self._weights, means_s)
        self._between_s = np.sqrt(_weighted(self._weights, (means_s - self._mean_s[:, None]) ** 2))

    def mixed(self) -> dict[str, tuple[Floats, Floats, Floats]]:
        """By statistic, return the flows' values, and their likely and their sure ends as [2, flows]."""
        likely = self._ends(is_sure=False)
        sure = self._ends(is_sure=True)
        return {
            name: (values, np.array(likely[name]), np.array(sure[name]))
            for name, values in self._mixed_values().items()
        }

    def _mixed_values(self) -> dict[str, Floats]:
        values = self._values
        curves_s = np.dstack([values[name] for name in _LEVELS])
        return dict(zip(QUANTILES, _mixed_quantiles_s(curves_s, self._weights).T, strict=True)) | {
            "min_s": values["min_s"].min(axis=1),
            "max_s": values["max_s"].max(axis=1),
            "mean_s": self._mean_s,
            "variance_s2": _weighted(self._weights, values["variance_s2"]) + self._between_s**2,
            "loss": _weighted(self._shares, values["loss"]),
        }

    def _ends(self, is_sure: bool) -> Ends:
        """A sure end of a quantile counts the lost packets, so there each part weighs by what it sends."""
        lows = {}
        highs = {}
        for name, own in self._estimates.items():
            lows[name], highs[name] = (end[self._parts] for end in (own.sure if is_sure else own.likely))
        weights = self._weights
        curves_s = [np.dstack([each[name] for name in _LEVELS]) for each in (lows, highs)]
        lows_s, highs_s = _mixed_ends_s(curves_s[0], curves_s[1], self._shares if is_sure else weights)
        # The parts' means may lie anywhere in their intervals, which moves the spread between them.
        unsure_s = np.sqrt(_weighted(weights, (highs["mean_s"] - lows["mean_s"]) ** 2))
        return dict(zip(QUANTILES, zip(lows_s.T, highs_s.T, strict=True), strict=True)) | {
            "min_s": (lows["min_s"].min(axis=1), highs["min_s"].min(axis=1)),
            "max_s": (lows["max_s"].max(axis=1), highs["max_s"].max(axis=1)),
            "mean_s": (_weighted(weights, lows["mean_s"]), _weighted(weights, highs["mean_s"])),
            "variance_s2": (
                _weighted(weights, lows["variance_s2"]) + np.maximum(self._between_s - unsure_s, 0) ** 2,
                _weighted(weights, highs["variance_s2"]) + (self._between_s + unsure_s) ** 2,
            ),
            "loss": (_weighted(self._shares, lows["loss"]), _weighted(self._shares, highs["loss"])),
        }


def _batches(part_counts: Ints, is_mixed: Flags) -> Iterator[Ints]:
    """Yield the mixed flows, in groups that have equally many parts."""
    for count in np.unique(part_counts[is_mixed]).tolist():
        flows = np.flatnonzero(is_mixed & (part_counts == count))
        yield from np.array_split(flows, min(math.ceil(len(flows) * count / _PARTS_AT_ONCE), len(flows)))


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
    of_parts = {name: answer.estimate(name) for name in _NAMES}
    part_counts = np.diff(starts)
    flows = []
    found = []
    for batch in _batches(part_counts, is_mixed):
        parts = starts[batch, None] + np.arange(part_counts[batch[0]])
        flows.append(batch)
        with np.errstate(invalid="ignore"):
            found.append(_Parts(of_parts, parts, shares[parts]).mixed())
    mixed = np.concatenate([np.empty(0, np.int64), *flows])
    statistics = {}
    for name in _NAMES if found else ():
        value, likely, sure = (np.hstack(each) for each in zip(*(own[name] for own in found), strict=True))
        reasons = _first_texts(first_text(of_parts[name].why_high, of_parts[name].why_widened), owners)
        statistics[name] = replace(
            Estimate.of(value, Interval(*likely), Interval(*sure)), why_high=reasons[mixed]
        )
    whole = whole.with_flows(
        mixed, Answer.of(answer.basis, len(mixed), statistics=statistics), np.arange(len(mixed))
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
