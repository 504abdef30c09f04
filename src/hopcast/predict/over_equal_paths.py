"""A model's answers for flows with equal paths: over all parts of a split, and over the likely hashes."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from hopcast.bounds.guarantees import guarantees
from hopcast.network.equal_paths import in_parts, is_hashed, wholes
from hopcast.network.model import Network
from hopcast.predict.collisions import Collisions
from hopcast.predict.forecast import Answers
from hopcast.predict.forecast_table import CANNOT_TELL, MISSES, WITH_INTERVAL, lower, upper
from hopcast.predict.short_cut.quick_verdicts import ShortCut, Status
from hopcast.predict.split_rows import whole_row
from hopcast.predict.verdict import BY_HASH, Verdict, worst
from hopcast.tables.statistics import QUANTILES

Row = dict[Any, Any]
Answerer = Callable[[Network], Answers]
"""Of a network whose flows each have one path."""
SPREAD = "its values are for hashes that spread the flows evenly, and its intervals cover collisions"
ONLY_SPREAD = "its values are for hashes that spread the flows evenly, and collisions can make them worse"
TOO_MANY = "the hashes can place the flows around it in more ways than were simulated"
NO_BOUND = "no bound confirms its maximum for every hash"


def _over_splits(network: Network, answerer: Answerer) -> Answers:
    parts = in_parts(network)
    answers = answerer(parts)
    if parts is network:
        return answers
    flows, places = wholes(parts)
    rows = []
    for flow, (_, own) in zip(flows, groupby(range(len(places)), places.__getitem__), strict=True):
        indices = list(own)
        own_rows = [answers.rows[index] for index in indices]
        is_split = parts.flows[indices[0]].whole is not None
        rows.append(whole_row(flow, [parts.flows[i] for i in indices], own_rows) if is_split else own_rows[0])
    return replace(answers, rows=rows)


def _widen(row: Row, other: Row) -> None:
    """Another placement that overloads a link has no values, and takes the upper ends away."""
    for name in WITH_INTERVAL:
        if not np.isnan(row.get(upper(name), np.nan)):
            row[lower(name)] = np.fmin(row[lower(name)], other.get(lower(name), np.nan))
            row[upper(name)] = max(
                row[upper(name)], np.nan_to_num(other.get(upper(name), np.nan), nan=np.inf, posinf=np.inf)
            )
    if upper("loss") in row:
        row[upper("loss")] = min(row[upper("loss")], 1)


def _over_placements(verdicts: list[Verdict]) -> Verdict:
    misses = [verdict for verdict in verdicts if verdict.word == MISSES]
    if misses and len(misses) < len(verdicts):
        return Verdict(CANNOT_TELL, f"{BY_HASH}: with some, {misses[0].reason}")
    return worst(verdicts)


def _with_bounds(network: Network, rows: list[Row], affected: list[int]) -> None:
    """A bound of one placement is none of the others."""
    if not any(rows[index].get("bound_s", np.nan) > 0 for index in affected):
        return
    table = guarantees([network]).flows
    for index in affected:
        row = rows[index]
        row["bound_s"] = table["bound_s"].replace(np.inf, np.nan)[index]
        if "max_s" in dict(network.flows[index].slo) and isinstance(table["reason"][index], str):
            row["judged"] = worst([row["judged"], Verdict(CANNOT_TELL, NO_BOUND)])


def over_equal_paths(network: Network, answerer: Answerer, is_plain: bool, only_judges: bool) -> Answers:
    """The short cut may vouch for flows if the model `is_plain`, which is to say the simulation itself."""
    answers = _over_splits(network, answerer)
    if not any(map(is_hashed, network.flows)):
        return answers
    rows = answers.rows
    short_cut = ShortCut(network)
    collisions = Collisions(network, short_cut)
    affected = np.flatnonzero(collisions.is_affected).tolist()
    ends = short_cut.intact_ends()
    statuses = short_cut.statuses(short_cut.table, ends)
    is_clear = is_plain & np.isfinite(ends.scale_s) & np.isin(statuses, (Status.FINE, Status.DISTANCE))
    unclear = sorted(
        (index for index in affected if not is_clear[index]), key=lambda index: not short_cut.has_slo[index]
    )
    placements = collisions.worst_for(
        [index for index in unclear if short_cut.has_slo[index] or not only_judges]
    )
    others = [_over_splits(placed, answerer).rows for placed in placements.networks]
    uppers = {
        upper(name): ends.upper(name) for name in ("mean_s", "min_s", *QUANTILES, "variance_s2", "loss")
    }

    for index in affected:
        row = rows[index]
        is_covered = is_clear[index] or index in placements.covered
        row["remarks"] = [*row.get("remarks", []), SPREAD if is_covered else ONLY_SPREAD]
        if is_clear[index]:
            safe = {name: own[index] for name, own in uppers.items()}
            if is_hashed(network.flows[index]):
                safe |= {lower(name): ends.nearest_s[index] for name in ("mean_s", "min_s", *QUANTILES)}
            _widen(row, row | safe)
            continue
        for other in others:
            _widen(row, other[index])
        if network.flows[index].slo:
            verdicts = [row["judged"], *(other[index]["judged"] for other in others)]
            row["judged"] = _over_placements(verdicts)
            if not is_covered:
                row["judged"] = worst([row["judged"], Verdict(CANNOT_TELL, TOO_MANY)])
    _with_bounds(network, rows, affected)
    return replace(answers, left_to_hash=frozenset(affected))
