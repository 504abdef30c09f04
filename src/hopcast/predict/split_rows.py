"""One row for a split flow, over all its packets, from the rows of its parts."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.network.flow import Flow
from hopcast.predict.forecast_table import (
    MEETS,
    MEETS_IN_SIMULATION,
    MISSES,
    SHORT_CUT,
    SIMULATED,
    lower,
    upper,
)
from hopcast.predict.learnt_verdict import Evidence, Loss, judge
from hopcast.predict.verdict import Verdict, worst
from hopcast.tables.statistics import QUANTILES

Row = dict[Any, Any]
_LEVELS = {"min_s": 0.0, **QUANTILES}
_WANTED = np.array(list(QUANTILES.values()))
_BISECTIONS = 45


def _column(rows: Sequence[Row], name: str) -> Floats:
    return np.array([row.get(name, math.nan) for row in rows], np.float64)


def _curves_s(rows: Sequence[Row], names: Iterable[str]) -> Floats:
    """[parts, names], made to rise. What is unknown counts as infinite."""
    curves_s = np.column_stack([_column(rows, name) for name in names])
    return np.maximum.accumulate(np.where(np.isnan(curves_s), np.inf, curves_s), axis=1)


def _mixed_quantiles_s(curves_s: Floats, weights: Floats) -> Floats:
    """`curves_s` is [parts, _LEVELS]. Between two levels, the share of later packets falls exponentially."""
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


def _mixed_ends_s(curves_s: Floats, weights: Floats, is_upper: bool) -> Floats:
    """Of the parts' lower or upper ends. It assumes nothing between two levels, so it errs outwards."""
    levels = np.array(list(_LEVELS.values()))
    steps = np.diff(levels, prepend=0) if is_upper else np.diff(levels, append=1)
    order = np.argsort(curves_s, axis=None)
    reached = np.cumsum(np.outer(weights, steps).ravel()[order])
    return np.append(curves_s.ravel()[order], np.inf)[np.searchsorted(reached, _WANTED * (1 - 1e-12))]


def _statistics(rows: Sequence[Row], shares: Floats) -> Row:
    row: Row = {
        name: float(shares @ np.nan_to_num(_column(rows, name)))
        for name in ("loss", lower("loss"), upper("loss"))
    }
    weights = shares * (1 - np.nan_to_num(_column(rows, "loss")))
    weights /= weights.sum()
    means_s = _column(rows, "mean_s")
    row |= zip(QUANTILES, _mixed_quantiles_s(_curves_s(rows, _LEVELS), weights), strict=True)
    for end in (lower, upper):
        ends_s = _mixed_ends_s(_curves_s(rows, map(end, _LEVELS)), weights, is_upper=end is upper)
        row |= zip(map(end, QUANTILES), ends_s, strict=True)
    for name in ("min_s", lower("min_s"), upper("min_s")):
        row[name] = _column(rows, name).min()
    for name in ("mean_s", lower("mean_s"), upper("mean_s")):
        row[name] = float(weights @ _column(rows, name))
    row["max_s"] = row[lower("max_s")] = _column(rows, "max_s").max()

    # The parts' means may lie anywhere in their intervals, which moves the spread between them.
    between_s = math.sqrt(weights @ (means_s - row["mean_s"]) ** 2)
    unsure_s = math.sqrt(weights @ (_column(rows, upper("mean_s")) - _column(rows, lower("mean_s"))) ** 2)
    spreads_s = {
        "variance_s2": between_s,
        lower("variance_s2"): max(between_s - unsure_s, 0),
        upper("variance_s2"): between_s + unsure_s,
    }
    for name, spread_s in spreads_s.items():
        row[name] = float(weights @ _column(rows, name)) + spread_s**2
    row["packets"] = _column(rows, "packets").sum()
    return row


def _verdict(flow: Flow, parts: list[Verdict], row: Row) -> Verdict:
    """If all parts keep a limit, so does the whole. That is not so for the jitter."""
    slo = dict(flow.slo)
    of_parts = worst(parts)
    is_met = of_parts.word in (MEETS, MEETS_IN_SIMULATION)
    is_missed = len(slo) == 1 and all(part.word == MISSES for part in parts)
    if is_missed or (is_met and "variance_s2" not in slo):
        return of_parts
    judged = {"variance_s2": slo["variance_s2"], "loss": 1.0} if is_met else slo
    loss = Loss(row["loss"], row[lower("loss")], row[upper("loss")], "in simulation")
    of_whole = judge(judged, Evidence(row, loss))
    if is_met:
        return worst([of_parts, of_whole])
    return worst([of_whole, Verdict(MEETS_IN_SIMULATION)])


def whole_row(flow: Flow, parts: Sequence[Flow], rows: Sequence[Row]) -> Row:
    """Its slowest hop is that of its slowest part."""
    remarks = [
        *dict.fromkeys(remark for row in rows for remark in row.get("remarks", [])),
        "it is split over several equal paths",
    ]
    if stuck := [row for row in rows if pd.isna(row["mean_s"])]:
        judged = worst(row["judged"] for row in stuck) if flow.slo else None
        return {"note": stuck[0]["note"], "judged": judged, "remarks": remarks}
    shares = np.array([part.rate_bps for part in parts]) / flow.rate_bps
    row = _statistics(rows, shares)
    slowest = max(rows, key=lambda each: each["mean_s"])
    row |= {name: slowest.get(name) for name in ("slowest_hop", "slowest_cause", "queueing_hop", "note")}
    row |= {name: float(shares @ _column(rows, name)) for name in ("propagation_s", "queueing_s")}
    row["method"] = SHORT_CUT if any(each.get("method") == SHORT_CUT for each in rows) else SIMULATED
    row["is_unsettled"] = any(each.get("is_unsettled") for each in rows)
    judged = _verdict(flow, [each["judged"] for each in rows], row) if flow.slo else None
    return row | {"judged": judged, "remarks": remarks}
