"""`hopcast predict`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.cli.output import MAX_PRINTED_FLOWS, Row, check_output, print_columns, write_output
from hopcast.errors import HopcastError
from hopcast.predict.cases import Question, as_table, forecasts
from hopcast.predict.table import BASE_CASE, CANNOT_TELL, FORECAST, MISSES, lower, upper
from hopcast.statistics import LATENCIES, MIN_PACKETS_BEYOND, is_supported, short_name
from hopcast.units import format_time

if TYPE_CHECKING:
    from hopcast.predict.forecast import Forecast

USUAL = ("mean_s", "p50_s", "p99_s", "p99_9_s")


def predict_command(question: Question, output: Path | None, report: Path | None) -> bool:
    """Whether every SLO is met, in every case."""
    inputs = [question.network, question.flows, question.gamma, question.probes]
    check_output(output, inputs)
    check_output(report, inputs, (".html",))
    if report and question.network.is_dir():
        raise HopcastError("--report draws one network, not a folder of them")
    results = list(forecasts(question))
    table = as_table(results)
    from hopcast.predict.wording import CONFIDENCE

    if report:
        from hopcast.figures.forecast_report import write_forecast_report

        write_forecast_report(results, report)
    if output:
        write_output(FORECAST, table, output)
    for name in dict.fromkeys(table["network"]):
        _print([result for result in results if result.network.name == name], output)
    print(CONFIDENCE)
    return not table["verdict"].isin([MISSES, CANNOT_TELL]).any()


def _columns(result: "Forecast") -> list[str]:
    """The usual latencies, and those of the SLOs."""
    known: list[str] = [name for name in LATENCIES if not result.model or name in result.model.header.targets]
    wanted = {name for slo in result.slos.values() for name in slo} | set(USUAL)
    chosen = [name for name in known if name in wanted]
    return chosen if len(chosen) > 2 else known[:4]


def _span(row: Row, name: str) -> str:
    low, high = format_time(row[lower(name)]), format_time(row[upper(name)])
    if math.isnan(row[upper(name)]) or low == high:
        return ""
    number, _, unit = low.partition(" ")
    return f"{number if high.endswith(f' {unit}') else low}–{high}"


def _spread(row: Row, prefix: str = "") -> list[str]:
    loss = row[f"{prefix}loss"]
    return [
        format_time(row[f"{prefix}variance_s2"] ** 0.5),
        "-" if math.isnan(loss) else f"{100 * loss:.3g}%",
    ]


def _lines(result: "Forecast", row: Row, columns: list[str]) -> list[list[str]]:
    """The prediction, its interval, and the simulation if that is not the model."""
    from hopcast.predict.wording import shown_latencies, slo_text

    shown, blank = shown_latencies(result, row), [""] * 3
    verdict = [row["slowest_hop"], slo_text(result.slos[row["flow"]]), row["verdict"]]
    values = [format_time(row[name]) if name in shown or math.isnan(row[name]) else "few" for name in columns]
    lines = [[*values, *_spread(row), *(cell if isinstance(cell, str) else "" for cell in verdict)]]
    labels = [row["flow"] if result.case == BASE_CASE else f"  {result.case}"]
    if any(spans := [_span(row, name) * (name in shown) for name in columns]):
        lines.append([*spans, "", "", *blank])
        labels.append("    90%")
    if result.model and not math.isnan(row["sim_mean_s"]):
        values = [
            format_time(row[f"sim_{n}"]) if is_supported(n, row["sim_packets"]) else "few" for n in columns
        ]
        lines.append([*values, *_spread(row, "sim_"), *blank])
        labels.append("    simulation")
    return [[label, *line] for label, line in zip(labels, lines, strict=True)]


def _print(results: list["Forecast"], output: Path | None) -> None:
    from hopcast.predict.wording import method, remarks

    base, columns = results[0], _columns(results[0])
    lines = [["flow", *map(short_name, columns), "jitter", "loss", "slowest hop", "SLO", "verdict"]]
    most = MAX_PRINTED_FLOWS if output else len(base.flows)
    for rows in zip(*(result.flows.head(most).to_dict("records") for result in results), strict=True):
        lines += [
            line for result, row in zip(results, rows, strict=True) for line in _lines(result, row, columns)
        ]
    if not any(base.slos.values()):
        lines = [line[:-2] for line in lines]
    print(f"{base.network.name}: {method(base)}\n")
    print_columns(lines, [0, *range(len(columns) + 3, len(lines[0]))])
    if most < len(base.flows):
        print(f"... and {len(base.flows) - most:,} more flows, in {output}")
    print()
    said = set()
    for result in results:
        for remark in remarks(result):
            if remark not in said:
                print(remark if result is base else f"With {result.case}: {remark}")
            said.add(remark)
    if any("few" in line[1 : len(columns) + 1] for line in lines):
        print(f"few: under {MIN_PACKETS_BEYOND} packets lie beyond this quantile.")
