"""What `hopcast predict` prints."""

import math
from itertools import groupby
from pathlib import Path

from hopcast.answers.forecast_table import BASE_CASE, VARIATION_BOUND
from hopcast.base.units import format_time
from hopcast.cli.output import MAX_PRINTED_FLOWS, Row, print_columns
from hopcast.cli.transfers import print_transfers
from hopcast.predict.forecast import Forecast
from hopcast.predict.wording import (
    CONFIDENCE,
    FEW,
    method,
    remarks,
    shown_latencies,
    slo_text,
    slowest_text,
    span_text,
)
from hopcast.tables.statistics import LATENCIES, VARIATION, is_supported, slo_name
from hopcast.tables.value_text import value_text

USUAL = ("mean_s", "p50_s", "p99_s", "p99_9_s")
ALWAYS_SHOWN = ("variance_s2", "loss")
HEADINGS = {"bound_s": "worst case", "goodput_bps": "goodput", VARIATION_BOUND: "at most"}


def print_forecasts(results: list[Forecast], by_size: bool, output: Path | None) -> None:
    for _, cases in groupby(results, lambda result: result.network.name):
        _print(list(cases), by_size, output)
    print(CONFIDENCE)


def _columns(result: Forecast) -> list[str]:
    """The usual latencies, and those of the SLOs."""
    known: list[str] = [name for name in LATENCIES if not result.model or name in result.model.header.targets]
    wanted = {name for slo in result.slos.values() for name in slo} | set(USUAL)
    chosen = [name for name in known if name in wanted]
    return chosen if len(chosen) > 2 else known[:4]


def _others(result: Forecast) -> list[str]:
    """The columns after the latencies."""
    columns = ["bound_s", "variance_s2", "loss", "goodput_bps"]
    if any(VARIATION in slo for slo in result.slos.values()):
        columns[1:1] = VARIATION, VARIATION_BOUND
    return [name for name in columns if name in ALWAYS_SHOWN or result.flows[name].notna().any()]


def _lines(result: Forecast, row: Row, columns: list[str], others: list[str]) -> list[list[str]]:
    """The prediction, its interval, and the simulation if that is not the model."""
    shown = shown_latencies(result, row)
    blank = [""] * 3
    verdict = [slowest_text(row), slo_text(result.slos[row["flow"]]), row["verdict"]]
    values = [format_time(row[name]) if name in shown or math.isnan(row[name]) else "few" for name in columns]
    lines = [
        [
            *values,
            *(value_text(name, row[name]) for name in others),
            *(cell if isinstance(cell, str) else "" for cell in verdict),
        ]
    ]
    labels = [row["flow"] if result.case == BASE_CASE else f"  {result.case}"]
    spans = [span_text(row, name) if name in shown else "" for name in columns]
    with_span = {"loss", "goodput_bps", *result.slos[row["flow"]]} - {VARIATION}
    spans += [span_text(row, name) if name in with_span else "" for name in others]
    if any(spans):
        lines.append([*spans, *blank])
        labels.append("    90%")
    if result.model and not math.isnan(row["sim_mean_s"]):
        values = [
            format_time(row[f"sim_{n}"]) if is_supported(n, row["sim_packets"]) else "few" for n in columns
        ]
        values += [value_text(name, row[f"sim_{name}"]) if f"sim_{name}" in row else "" for name in others]
        lines.append([*values, *blank])
        labels.append("    simulation")
    return [[label, *line] for label, line in zip(labels, lines, strict=True)]


def _print_latencies(results: list[Forecast], output: Path | None) -> list[str]:
    """Print the table of the flows of packets, and return the lines that explain it."""
    base = results[0]
    flows = base.packet_flows
    columns = _columns(results[0])
    others = _others(base)
    headings = [HEADINGS.get(name, slo_name(name)) for name in (*columns, *others)]
    lines = [["flow", *headings, "slowest hop", "SLO", "verdict"]]
    most = MAX_PRINTED_FLOWS if output else len(flows)
    for rows in zip(*(result.packet_flows.head(most).to_dict("records") for result in results), strict=True):
        lines += [
            line
            for result, row in zip(results, rows, strict=True)
            for line in _lines(result, row, columns, others)
        ]
    if not any(base.slos[name] for name in flows["flow"]):
        lines = [line[:-2] for line in lines]
    print_columns(lines, [0, *range(len(headings) + 1, len(lines[0]))])
    if most < len(flows):
        print(f"... and {len(flows) - most:,} more flows, in {output}")
    print()
    return [FEW] if any("few" in line[1 : len(columns) + 1] for line in lines) else []


def _print(results: list[Forecast], by_size: bool, output: Path | None) -> None:
    base = results[0]
    print(f"{base.network.name}: {method(base)}\n")
    legend = []
    if len(base.packet_flows):
        legend += _print_latencies(results, output)
    if base.transfer_flows:
        cases = [result.by_size for result in results]
        legend += print_transfers(cases, base.transfer_flows, by_size, output)
    said = set()
    for result in results:
        for remark in remarks(result):
            if remark not in said:
                print(remark if result is base else f"With {result.case}: {remark}")
            said.add(remark)
    for line in legend:
        print(line)
