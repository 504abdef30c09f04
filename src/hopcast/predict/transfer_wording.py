"""The table of flows of transfers, as `simulate` and `predict` print it and as the report shows it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd

from hopcast.answers.forecast_table import BASE_CASE, lower, upper
from hopcast.base.errors import some
from hopcast.network.flow import Flow
from hopcast.predict.wording import slo_text, span_text
from hopcast.tables.statistics import MIN_PACKETS_BEYOND, QUANTILES, is_supported, short_name, slo_name
from hopcast.tables.transfer_statistics import (
    ALL_SIZES,
    COMPLETION,
    MEASURES,
    SIZE_CLASSES,
    SLOWDOWN,
    SUMMARIES,
    SizeRange,
    TransferStatistic,
)
from hopcast.tables.value_text import value_text

Row = Mapping[Any, Any]
Limits = Mapping[TransferStatistic, float]

SIMULATED_SUMMARIES = {
    COMPLETION: ("mean", "p50", "p99", "p99_9", "max"),
    SLOWDOWN: ("mean", "p50", "p99", "max"),
}
PREDICTED_SUMMARIES = {COMPLETION: ("mean", "p50", "p99"), SLOWDOWN: ("p50", "p99")}
MAX_NAMED_ENDS = 3
LEGEND = (
    "completion: from a transfer's start until its last byte is acknowledged. "
    "slowdown: that over its time in the idle network."
)
UNFINISHED_SIMULATED = (
    "unfinished: still under way when the run stopped waiting. It counts as taking for ever (∞)."
)
UNFINISHED_PREDICTED = (
    "unfinished: it outlasted its run, so it is late. The values count the least that it would take."
)
FEW_SIMULATED = f"few: under {MIN_PACKETS_BEYOND} transfers lie beyond this quantile."
FEW_PREDICTED = "few: too few transfers, or too few spells of congestion, lie beyond this quantile."


@dataclass(frozen=True)
class Line:
    """A flow in one case, or one range of its sizes."""

    label: str
    is_range: bool
    values: tuple[str, ...]
    spans: tuple[str, ...]
    """The interval of each value, or nothing."""
    slo: str
    verdict: str


@dataclass(frozen=True)
class TransferTable:
    headings: list[tuple[str, str]]
    """Of the values. Each has the measure that it stands under, or nothing, and its own name."""
    lines: list[Line]
    legend: list[str]

    @property
    def measures(self) -> list[tuple[str, int]]:
        """What stands above the headings, from left to right, with how many of them each spans."""
        return [(measure, len(list(own))) for measure, own in groupby(self.headings, lambda pair: pair[0])]


def sizes_of(row: Row) -> SizeRange:
    return SizeRange(row["over_bytes"], row["up_to_bytes"])


def limits_of(flow: Flow) -> Limits:
    return {statistic: limit for name, limit in flow.slo if (statistic := TransferStatistic.named(name))}


def has_enough_transfers(row: Row, statistic: TransferStatistic) -> bool:
    return is_supported(f"{statistic.summary}_s", row["transfers"])


def lacks_episodes(row: Row, statistic: TransferStatistic) -> bool:
    """Whether it is a quantile of which the runs show only the lower end.

    Unfinished transfers that reach it leave its interval open too, but that is a finding and no lack.
    """
    is_open = row.get(upper(statistic.name)) == math.inf
    is_reached = row["transfers_unfinished"] > (1 - statistic.level) * row["transfers"]
    return is_open and f"{statistic.summary}_s" in QUANTILES and not is_reached


def rows_by_flow(by_size: pd.DataFrame) -> dict[str, list[Row]]:
    """Return the rows of each flow of transfers. The first is over all its sizes."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in by_size.dropna(subset="transfers").to_dict("records"):
        rows[row["flow"]].append(row)
    return rows


def _worth_showing(rows: Sequence[Row], limits: Limits, with_classes: bool) -> list[Row]:
    """Return the rows over all sizes and with a limit. A flow's only size class would repeat the first."""
    wanted = {ALL_SIZES, *(statistic.sizes for statistic in limits)}
    if with_classes and sum(sizes_of(row) in SIZE_CLASSES for row in rows) > 1:
        wanted.update(SIZE_CLASSES)
    return [row for row in rows if sizes_of(row) in wanted]


def _limits_by_range(rows: Sequence[Row], limits: Limits) -> dict[SizeRange, dict[str, float]]:
    """A limit stands in the row of its sizes. Without such a row, it stands in the first and names them."""
    by_range: dict[SizeRange, dict[str, float]] = {sizes_of(row): {} for row in rows}
    for statistic, limit in limits.items():
        if statistic.sizes in by_range:
            by_range[statistic.sizes][statistic._replace(sizes=ALL_SIZES).name] = limit
        else:
            by_range[ALL_SIZES][statistic.name] = limit
    return by_range


def _cell(row: Row, column: str) -> tuple[str, str]:
    """Return a value and its interval. A withheld value keeps that, since a verdict may rest on it."""
    statistic = TransferStatistic.named(column)
    if math.isnan(row[column]):
        return "-" if statistic or sizes_of(row) == ALL_SIZES else "", ""
    if column.startswith("transfers"):
        return f"{row[column]:,.0f}", ""
    if not statistic:
        return value_text(column, row[column]), ""
    is_withheld = lacks_episodes(row, statistic) or not has_enough_transfers(row, statistic)
    value = "few" if is_withheld else value_text(column, row[column])
    has_span = upper(column) in row and (row[lower(column)] > 0 or row[upper(column)] < math.inf)
    return value, span_text(row, column) if has_span else ""


def _line(row: Row, columns: Sequence[str], limits: Mapping[str, float]) -> Line:
    values, spans = zip(*(_cell(row, column) for column in columns), strict=True)
    case = row.get("case", BASE_CASE)
    label = sizes_of(row).text or (row["flow"] if case == BASE_CASE else f"{row['flow']} ({case})")
    verdict = row["verdict"] if isinstance(row.get("verdict"), str) else ""
    return Line(label, sizes_of(row) != ALL_SIZES, values, spans, slo_text(limits), verdict)


def _heading(column: str) -> tuple[str, str]:
    if statistic := TransferStatistic.named(column):
        return statistic.measure, short_name(statistic.summary)
    return "", column.removeprefix("transfers_") if column.startswith("transfers") else slo_name(column)


def _statistics(flows: Sequence[Flow], is_predicted: bool) -> list[TransferStatistic]:
    """Return the usual ones, and in a prediction also those of the SLOs."""
    usual = PREDICTED_SUMMARIES if is_predicted else SIMULATED_SUMMARIES
    limited = {(each.measure, each.summary) for flow in flows for each in limits_of(flow) if is_predicted}
    return [
        TransferStatistic(measure, summary)
        for measure in MEASURES
        for summary in (*SUMMARIES, "max")
        if summary in usual[measure] or (measure, summary) in limited
    ]


def transfer_table(cases: Sequence[pd.DataFrame], flows: Sequence[Flow], with_classes: bool) -> TransferTable:
    """Return the table of these `flows`. Each case is a table by size, of a simulation or of a forecast."""
    is_predicted = "verdict" in cases[0]
    has_unfinished = any((case["transfers_unfinished"] > 0).any() for case in cases)
    columns = [
        "transfers",
        *(["transfers_unfinished"] if has_unfinished else []),
        *(statistic.name for statistic in _statistics(flows, is_predicted)),
        "loss",
        *([] if is_predicted else ["goodput_bps"]),
    ]
    of_cases = [rows_by_flow(case) for case in cases]
    lines = []
    for flow in flows:
        limits = limits_of(flow) if is_predicted else {}
        for of_case in of_cases:
            rows = _worth_showing(of_case[flow.name], limits, with_classes)
            by_range = _limits_by_range(rows, limits)
            lines += [_line(row, columns, by_range[sizes_of(row)]) for row in rows]

    legend = [LEGEND]
    if has_unfinished:
        legend.append(UNFINISHED_PREDICTED if is_predicted else UNFINISHED_SIMULATED)
    if any("few" in line.values for line in lines):
        few = FEW_PREDICTED if is_predicted else FEW_SIMULATED
        are_all_listed = all(flow.transfers and flow.transfers.listed for flow in flows)
        legend.append(f"{few} {'-o writes it all the same.' if are_all_listed else 'Raise --duration.'}")
    return TransferTable(list(map(_heading, columns)), lines, legend)


def ends_text(flow: Flow) -> str:
    """As in 'from h0, h1, h2 and 29 more to client'."""
    senders = some(flow.senders, MAX_NAMED_ENDS)
    if set(flow.senders) == set(flow.receivers):
        return f"among {senders}"
    return f"from {senders} to {some(flow.receivers, MAX_NAMED_ENDS)}"
